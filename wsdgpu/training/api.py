"""`wsdgpu.train`: from the user's inputs to a model."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from wsdgpu.core.choosing_device import AnyDevice, open_device
from wsdgpu.core.errors import WsdError
from wsdgpu.core.settings import BY_METHOD, Settings
from wsdgpu.core.stopwatch import Stopwatch
from wsdgpu.core.terminal import some_of
from wsdgpu.formats.streams.losses import OnLoss, refuse
from wsdgpu.formats.tables.labeled_table import DEFAULT_COLUMNS, Columns
from wsdgpu.learners.estimators import check_solver
from wsdgpu.lexicon.dictionary import read_dictionary
from wsdgpu.lexicon.lesk import Lesk
from wsdgpu.lexicon.wordnet import WordNet
from wsdgpu.models.trained import Model
from wsdgpu.text.pipeline import ENGLISH
from wsdgpu.text.words import Word
from wsdgpu.training.annotation import lesk_proposals
from wsdgpu.training.definitions import described_by_wordnet
from wsdgpu.training.extra_examples import read_sentences
from wsdgpu.training.gathering import Reading, gather_training_set, with_sentences
from wsdgpu.training.job_size import core_seconds
from wsdgpu.training.long_forms import without_common_words
from wsdgpu.training.methods import METHODS
from wsdgpu.training.trainer import TrainingSet, train_model

log = logging.getLogger(__name__)

# A table of senses may list thousands of words at no cost, so by default their pools share a total that fits in memory.
POOL_FOR_ALL_DEFINED_WORDS = 350_000
LEAST_DEFAULT_POOL = 200


def train(
    labeled: Any,
    unlabeled: Any = (),
    *,
    key: str | os.PathLike[str] | None = None,
    exclude: Any = (),
    examples: Sequence[str | os.PathLike[str]] | str | os.PathLike[str] = (),
    wordnet: str | os.PathLike[str] | None = None,
    dictionary: str | os.PathLike[str] | None = None,
    columns: Columns = DEFAULT_COLUMNS,
    encoding: str | None = None,
    device: AnyDevice = "auto",
    on_loss: OnLoss | None = None,
    stopwatch: Stopwatch | None = None,
    **settings: Any,
) -> Model:
    """Learn an expert for each word of `labeled`, and return the model.

    `labeled` is labeled examples, tables of senses or both, as a path, a data frame or a list of them. The raw text
    `unlabeled` and the text to `exclude` from the pools are each a path, a list of paths or a data frame. `examples`
    are files of sentences to add to the pools. `wordnet` describes senses that are named by its keys, and with
    `dictionary` it serves the Lesk annotator.
    `settings` are the fields of `Settings`. A `stopwatch` is filled with each stage's time.

    Raises WsdError for bad settings or labeled data, and for raw text that cannot be read, unless `on_loss` takes it.
    """
    chosen = Settings(**settings)
    if os.path.isdir(chosen.encoder):  # The model may be used from another folder.
        chosen = replace(chosen, encoder=os.path.abspath(chosen.encoder))
    method = METHODS[chosen.method]
    watch = stopwatch or Stopwatch()
    reading = Reading(columns, encoding, on_loss or refuse)
    with watch.stage("read"):
        table, definitions = reading.labeled(labeled, key)
        table, long_forms = without_common_words(table, reading.long_forms(labeled))
        if not method.uses_lesk and (dictionary or (wordnet and not definitions)):
            raise WsdError(
                f"--wordnet and --dictionary serve the Lesk annotator, and the method {chosen.method} has none. "
                "To learn from definitions, give their table beside the labeled files"
            )
        definitions = described_by_wordnet(definitions, wordnet)
        sentences = read_sentences(examples, columns.text, encoding)
        entries = read_dictionary(dictionary, encoding) if dictionary else []
        raw_bytes = reading.text_bytes(unlabeled)
    defined_words = len({definition.word for definition in definitions})
    if defined_words and settings.get("pool_size", BY_METHOD) == BY_METHOD:
        share = max(POOL_FOR_ALL_DEFINED_WORDS // defined_words, LEAST_DEFAULT_POOL)
        chosen = replace(chosen, pool_size=min(chosen.pool_size, share))
    device = open_device(device, core_seconds=core_seconds(table, raw_bytes, chosen, defined_words))
    check_solver(chosen, device)
    watch.device = device.name
    with watch.stage("read"):
        lexicon = WordNet(wordnet) if method.uses_lesk else None
        data = gather_training_set(table, unlabeled, exclude, chosen, device, reading, definitions, long_forms)
        if lexicon and chosen.wordnet_examples and data.pipeline.name == ENGLISH:
            sentences += lexicon.examples
        data = with_sentences(data, sentences, exclude, chosen, reading)
    _warn_of_single_senses(data.inventory.words)
    if definitions:
        _warn_of_unseen_words(data)
    if lexicon:
        with watch.stage("annotate"):
            lesk = Lesk(data.pipeline, lexicon, entries)
            data = replace(data, proposals=lesk_proposals(lesk, data.inventory.words, data.pools))
    model = train_model(data, chosen, watch)
    _warn_of_unknown_senses(model, data)
    return model


def _warn_of_single_senses(words: list[Word]) -> None:
    names = [word.name for word in words if len(word.senses) == 1]
    if names:
        log.warning(
            "Only one sense is labeled or defined for %s. Every occurrence will get that sense, marked only-sense; "
            "add another sense to tell them apart, or label with --all-words to keep WordNet's others",
            some_of(names),
        )


def _warn_of_unseen_words(data: TrainingSet) -> None:
    unseen = [word.name for word, rows in zip(data.inventory.words, data.rows, strict=True) if not rows]
    if unseen:
        log.warning("No raw text has %s, so the definitions alone decide; more text would help", some_of(unseen))


def _warn_of_unknown_senses(model: Model, data: TrainingSet) -> None:
    """A defined word's sense has no prototype if it has no example, and no word of its description has a vector."""
    if not model.prototypes or not any(data.descriptions):
        return
    is_known = map(np.any, model.prototypes.topics)
    unknown = []
    for word, description in zip(model.words, data.descriptions, strict=True):
        own = [f"{sense!r} of {word.name}" for sense in word.senses if not next(is_known)]
        if description:
            unknown += own
    if unknown:
        log.warning(
            "No known word describes %s, which can then be chosen only where no other sense fits; "
            "give a definition in everyday words, or an example",
            some_of(unknown),
        )
