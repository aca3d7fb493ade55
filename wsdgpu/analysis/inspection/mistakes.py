"""Finding the misjudged sentences in the labeled data that a user gives, since a model holds no sentences."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa

from wsdgpu.analysis.inspection.findings import Expert, Mistake, Notes
from wsdgpu.analysis.pages.quotes import quote
from wsdgpu.core.choosing_device import open_device
from wsdgpu.core.errors import WsdError
from wsdgpu.formats.tables.senses import Definition
from wsdgpu.labeling.labeler import Labeler
from wsdgpu.models.trained import Model
from wsdgpu.text.pipeline import Pipeline
from wsdgpu.training.definitions import inventory_with_definitions
from wsdgpu.training.notes.mistakes import noted_mistakes

SHOWN = 5  # of each confusion
REACH = 110  # characters on each side of the word

Guesses = list[tuple[int, str]]  # some rows of a word's examples, each with the sense that it got


def with_mistakes(
    model: Model, experts: list[Expert], notes: list[Notes], examples: pa.Table, definitions: Sequence[Definition]
) -> list[Expert]:
    """Give each word its misjudged EXAMPLES.

    If a word's examples are those that it was trained on, its notes say which were misjudged when held out. Any others
    are answered by the model. Raises WsdError if the examples have none of the model's words.
    """
    device = open_device("cpu")
    inventory, _ = inventory_with_definitions(Pipeline(model.pipeline, device), examples, definitions)
    edges = inventory.first_example.tolist()
    examples_of = {word.name: inventory.examples[edges[at] : edges[at + 1]] for at, word in enumerate(inventory.words)}
    labeler = None
    finished = []
    for expert, own_notes in zip(experts, notes, strict=True):
        # A word's name has a part of speech only if its labeled data gave one.
        own = examples_of.get(expert.name) or examples_of.get(expert.lemma)
        if not own:
            finished.append(expert)
            continue
        guesses = noted_mistakes(own_notes, own, [sense.name for sense in expert.senses])
        source = "held out"
        if guesses is None:
            labeler = labeler or Labeler(model, device)
            labeled = labeler.label_examples(own)
            guesses = list(zip(labeled.rows.tolist(), labeled.records["sense"].to_pylist(), strict=True))
            source = "model"
        finished.append(replace(expert, mistakes=_mistakes(expert, own, guesses), mistakes_source=source))
    if not any(expert.mistakes_source for expert in finished):
        raise WsdError(f"the labeled data has none of the model's words, which have names such as {experts[0].name!r}")
    return finished


def _mistakes(expert: Expert, examples: pa.Table, guesses: Guesses) -> list[Mistake]:
    known = {sense.name for sense in expert.senses}
    true_senses = examples["senses"].to_pylist()
    shown: Counter[tuple[str, str]] = Counter()
    mistakes = []
    for row, guess in guesses:
        sense = next((sense for sense in true_senses[row] if sense in known), None)
        if sense is None or guess not in known or guess in true_senses[row] or shown[sense, guess] == SHOWN:
            continue
        shown[sense, guess] += 1
        (example,) = examples.select(["text", "start", "end", "place"])[row : row + 1].to_pylist()
        encoded = example["text"].encode()
        start = len(encoded[: example["start"]].decode())
        end = len(encoded[: example["end"]].decode())
        mistakes.append(Mistake(sense, guess, quote(example["text"], start, end, REACH), example["place"] or ""))
    return mistakes
