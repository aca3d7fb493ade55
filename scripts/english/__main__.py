"""Train the lexicon, the tagger and the parser on EWT, open GUM and WordNet, and report on EWT's development set."""

import argparse
from pathlib import Path

import numpy as np

from scripts.english import learning
from scripts.english.lexicon import build_lexicon, stored_lexicon
from scripts.english.treebank import Treebank, read_treebank
from wsdgpu.core.arrays import strings
from wsdgpu.core.choosing_device import open_device
from wsdgpu.text.lexicon import load_lexicon
from wsdgpu.text.pipeline import new_forest, run_parser, run_tagger
from wsdgpu.text.shipped import ENGLISH_WEIGHTS, WEIGHTS
from wsdgpu.text.tokenizer import Tokenizer
from wsdgpu_kernels.text.annotated import Tokens
from wsdgpu_kernels.text.parser import MOVES
from wsdgpu_kernels.text.tagger import ONLY_TAG, Lexicon, Lookups
from wsdgpu_kernels.text.tokens import KIND, UPPER

TAGGER_ROWS = 1 << 17
TAGGER_COLUMNS = 64
TAGGER_EPOCHS = 8
PARSER_ROWS = 1 << 18
PARSER_EPOCHS = 10
EXPLORATION = 0.9  # how often the parser follows its own move, right or wrong, after the first epoch
FOLDS = 5
SENTENCES_KEPT_TOGETHER = 200
CPU = open_device("cpu")


def tag(tokens: Tokens, starts: np.ndarray, stops: np.ndarray, lexicon: Lexicon, weights: np.ndarray) -> Lookups:
    """Tag whole sentences with int8 weights, and return what the lexicon says of their tokens."""
    return run_tagger(CPU, tokens, starts, stops, stops, lexicon, weights.view(np.int64))


def train_tagger(bank: Treebank, chosen: np.ndarray, lexicon: Lexicon) -> np.ndarray:
    """Return the weights of a tagger that learns from the chosen sentences."""
    lookups = tag(bank.blank(), bank.starts, bank.stops, lexicon, np.zeros((1, TAGGER_COLUMNS), np.int8))
    only_tag = lexicon.entries[lookups.entry, ONLY_TAG] * (bank.gold.shape & KIND != UPPER)
    starts = bank.starts[chosen]
    stops = bank.stops[chosen]
    tokens = bank.blank()

    def one_pass(weights: np.ndarray, squares: np.ndarray, _epoch: int) -> None:
        learning.tagging_pass(weights, squares, starts, stops, tokens, bank.gold, lookups.word_class, only_tag)

    return learning.train(TAGGER_ROWS, TAGGER_COLUMNS, TAGGER_EPOCHS, one_pass)


def train_parser(bank: Treebank, lexicon: Lexicon) -> np.ndarray:
    """Return the parser's weights.

    It learns from tags with a tagger's usual mistakes: each fold is tagged by a tagger that learned from the others.
    """
    tokens = bank.blank()
    forest = new_forest(CPU, len(tokens.word))
    fold = np.arange(len(bank.starts)) // SENTENCES_KEPT_TOGETHER % FOLDS

    def tag_fold(number: int) -> None:
        weights = train_tagger(bank, fold != number, lexicon)
        tag(tokens, bank.starts[fold == number], bank.stops[fold == number], lexicon, weights)

    def one_pass(weights: np.ndarray, squares: np.ndarray, epoch: int) -> None:
        exploration = EXPLORATION if epoch else 0.0
        learning.parsing_pass(weights, squares, bank.starts, bank.stops, tokens, bank.gold, forest, exploration)

    list(CPU.map(tag_fold, range(FOLDS)))
    return learning.train(PARSER_ROWS, MOVES, PARSER_EPOCHS, one_pass)


def report(bank: Treebank, lexicon: Lexicon, tagger: np.ndarray, parser: np.ndarray) -> None:
    """Print how much of a treebank's annotation the weights get right, from its gold tokens."""
    tokens = bank.blank()
    tag(tokens, bank.starts, bank.stops, lexicon, tagger)
    run_parser(CPU, tokens, bank.starts, bank.stops, np.ones_like(tokens.tag), parser.view(np.int64))
    for column in ("tag", "lemma", "head", "relation"):
        is_right = getattr(tokens, column) == getattr(bank.gold, column)
        print(f"{column}: {is_right.mean():.2%} right")


def main() -> None:
    """Train, write the weights, and report."""
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("data", type=Path, help="a folder with treebanks/ and wordnet-3.0/")
    data = options.parse_args().data
    treebanks = data / "treebanks"
    tokenizer = Tokenizer(CPU)
    bank = read_treebank(tokenizer, treebanks / "ewt/en_ewt-ud-train.conllu", treebanks / "gum-open/train.conllu")
    forms, entries = build_lexicon(data / "wordnet-3.0", bank)
    lexicon = load_lexicon(tokenizer, strings(forms), entries)
    tagger = train_tagger(bank, np.ones(len(bank.starts), bool), lexicon)
    parser = train_parser(bank, lexicon)
    path = WEIGHTS / f"{ENGLISH_WEIGHTS}.npz"
    np.savez_compressed(path, tagger=tagger, parser=parser, **stored_lexicon(forms, entries))
    report(read_treebank(tokenizer, treebanks / "ewt/en_ewt-ud-dev.conllu"), lexicon, tagger, parser)


if __name__ == "__main__":
    main()
