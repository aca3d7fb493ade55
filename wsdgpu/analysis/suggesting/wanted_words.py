"""The words to suggest examples of: those of the labeled data, and new ones that have only a name."""

import re
from collections.abc import Sequence

import pyarrow as pa

from wsdgpu.core.arrays import offsets_of
from wsdgpu.core.errors import WsdError
from wsdgpu.formats.tables.senses import Definition
from wsdgpu.text.inventory import Inventory, normalize_word, spellings_of
from wsdgpu.text.morphology import morphology
from wsdgpu.text.pipeline import ENGLISH, Pipeline
from wsdgpu.text.words import COARSE_TAGS, POS_OF_COARSE_TAG, Word
from wsdgpu.training.definitions import inventory_with_definitions

# A new word has this one sense, since a batch has no room for a word with none.
NO_SENSES = ("",)


def wanted_inventory(
    pipeline: Pipeline, examples: pa.Table, names: Sequence[str], definitions: Sequence[Definition] = ()
) -> Inventory:
    """The named words with their labeled examples, if they have any. With no names, every known word."""
    known, _ = inventory_with_definitions(pipeline, examples, definitions)
    if not names:
        return known
    edges = known.first_example
    wanted: dict[str, tuple[Word, pa.Table]] = {}
    for name in names:
        found = words_named(pipeline, known.words, name)
        for at in found:
            wanted[known.words[at].name] = known.words[at], known.examples[edges[at] : edges[at + 1]]
        if not found:
            new = _new_word(pipeline, name)
            wanted[new.name] = new, examples[:0]
    words = [wanted[name][0] for name in sorted(wanted)]
    tables = [wanted[name][1] for name in sorted(wanted)]
    return Inventory(words, pa.concat_tables(tables), offsets_of([len(table) for table in tables]))


def words_named(pipeline: Pipeline, words: Sequence[Word], name: str) -> list[int]:
    """Return the places of the words that a name such as `bank` or `bank.n` means. Raises WsdError for no word."""
    new = _new_word(pipeline, name)
    return [at for at, word in enumerate(words) if name == word.name or _is_meant(new, word)]


def _is_meant(new: Word, word: Word) -> bool:
    return normalize_word(new.lemma) == normalize_word(word.lemma) and (new.pos in word.pos or not word.pos)


def _new_word(pipeline: Pipeline, name: str) -> Word:
    """From a name such as `bank`, `bank.n`, `interest rate` or `US`."""
    with_pos = re.fullmatch(r"(.+)\.([nvar])", name.strip())
    typed, pos = with_pos.groups() if with_pos else (name, "")
    lemma = normalize_word(typed)
    capitals = typed.isupper() and len(typed) > 1
    if not any(map(str.isalnum, lemma)) or not lemma.isprintable():
        raise WsdError(f"{name!r} is not a word. Give one such as bank, bank.n or 'interest rate'")
    by_pos = pos and pipeline.name == ENGLISH
    spellings = morphology().forms(lemma, pos) if by_pos else sorted(spellings_of(lemma, pipeline))
    # A phrase is what it is, whatever its first word is tagged as.
    is_any = not pos or re.search("[ -]", lemma)
    coarse_tags = "".join(
        tag for tag, its_pos in zip(COARSE_TAGS, POS_OF_COARSE_TAG, strict=True) if is_any or its_pos in pos + "-"
    )
    lemma = lemma.upper() if capitals else lemma
    return Word(
        f"{lemma}.{pos}" if pos else lemma, lemma, pos, capitals, NO_SENSES, dict.fromkeys(spellings, coarse_tags)
    )
