"""Train the finder's weights. Run: python -m scripts.finder DATA

DATA holds semcor/, wordnet-3.0/, names/, corpus-oanc/ and corpus-wikipedia-2015/. Of Universal NER, only the
development part is read.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from scripts.finder import answers, traits
from scripts.finder.examples import gather_examples
from scripts.finder.fitting import fit
from scripts.finder.sense_kinds import sense_kinds, transparent_words
from wsdgpu.core.choosing_device import open_device
from wsdgpu.lexicon.finder import Finder
from wsdgpu.lexicon.finder_weights import SHIPPED_FILE, FinderWeights, table_keys
from wsdgpu.lexicon.lexeme_table import LOWER_CASE_WORD, hashed_sense_keys
from wsdgpu.lexicon.sense_index import SenseIndex
from wsdgpu.lexicon.wordnet import WordNet
from wsdgpu.text.pipeline import ENGLISH, Pipeline
from wsdgpu_kernels.lexicon.lexemes import READINGS, TRAITS

CORPORA = ("corpus-oanc", "corpus-wikipedia-2015")
NAMES_FILE = "names/en_ewt-ud-dev.iob2"
# Universal NER's text is short beside SemCor, and it alone is of today.
NAMES_REPEATS = 2


def describe_spellings(pipeline: Pipeline, wordnet: WordNet, index: SenseIndex, corpora: list[Path]) -> FinderWeights:
    """Return all that the finder knows before it is fitted: the kinds of senses, and the traits of spellings."""
    no_keys = np.zeros(0, np.int64)
    blank = FinderWeights(np.zeros((1, READINGS), np.int8), no_keys, np.zeros((0, TRAITS), np.int8), no_keys, no_keys)
    finder = Finder(pipeline, index, blank)
    kinds = sense_kinds(finder, wordnet)
    word_keys = finder.lexemes.keys[traits.rows_of_words(finder, index)]
    sense_keys = hashed_sense_keys(pipeline, index, word_keys)
    spellings = traits.frequent_spellings(finder, corpora)
    learned = replace(blank, spelling_keys=spellings, traits=np.zeros((len(spellings), TRAITS), np.int8))

    finder = Finder(pipeline, index, _with_kinds(learned, sense_keys, kinds))
    counts = traits.count_uses(finder, corpora)
    table = traits.word_traits(finder, counts)
    traits.add_phrase_traits(finder, index, counts, transparent_words(wordnet), table)
    learned = with_traits(learned, finder, table)
    return _with_kinds(learned, sense_keys, traits.with_prominent_people(finder, index, counts, kinds))


def with_traits(learned: FinderWeights, finder: Finder, table: np.ndarray) -> FinderWeights:
    """Return weights that hold a table of traits, which has a row for each of the finder's spellings."""
    described = np.flatnonzero(table[1:, :TRAITS].any(axis=1)) + 1
    keys = table_keys(finder.lexemes.keys[described])
    order = np.argsort(keys)
    return replace(learned, spelling_keys=keys[order], traits=table[described[order], :TRAITS].view(np.int8))


def _with_kinds(learned: FinderWeights, sense_keys: np.ndarray, kinds: np.ndarray) -> FinderWeights:
    is_listed = kinds != LOWER_CASE_WORD
    order = np.argsort(sense_keys[is_listed])
    return replace(learned, sense_keys=sense_keys[is_listed][order], sense_kinds=kinds[is_listed][order])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("-o", "--output", type=Path, default=SHIPPED_FILE)
    parser.add_argument("--hold-out", type=int, metavar="N", help="leave out every Nth text, to develop on")
    options = parser.parse_args()
    pipeline = Pipeline(ENGLISH, open_device("cpu"))
    wordnet = WordNet(options.data / "wordnet-3.0")
    index = SenseIndex.of(wordnet)
    learned = describe_spellings(pipeline, wordnet, index, [options.data / name for name in CORPORA])
    finder = Finder(pipeline, index, learned)
    semcor = answers.SemCorReader(index, finder.lexemes.sense_kinds).read(options.data / "semcor")
    names = answers.read_names(options.data / NAMES_FILE)
    if options.hold_out:
        del semcor[options.hold_out - 1 :: options.hold_out]
        del names[options.hold_out - 1 :: options.hold_out]
    examples = gather_examples(finder, semcor + NAMES_REPEATS * names)
    learned = with_traits(learned, finder, finder.lexemes.traits)
    replace(learned, weights=fit(examples)).save(options.output)


if __name__ == "__main__":
    main()
