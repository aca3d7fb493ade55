"""Train the lexicon, the tagger and the parser on EWT, open GUM and WordNet, and report on EWT's development set."""

import argparse
from pathlib import Path

import numpy as np

from scripts.english import learning
from scripts.english.lexicon import build_lexicon, stored_lexicon
from scripts.english.treebank import Treebank, read_treebank
from wsdgpu.core.arrays import strings
from wsdgpu.core.choosing_device import open_device
from wsdgpu.text.pipeline import ENGLISH, WEIGHTS, load_lexicon, load_tokenizer, problem_count
from wsdgpu_kernels.text import parser, tagger
from wsdgpu_kernels.text.annotated import Tokens
from wsdgpu_kernels.text.tokens import KIND, UPPER

TAGGER_ROWS, PARSER_ROWS = 1 << 17, 1 << 18
TAGGER_EPOCHS, PARSER_EPOCHS, FOLDS = 8, 10, 5
CPU = open_device("cpu")


def run_tagger(tokens: Tokens, starts, stops, lexicon: tagger.Lexicon, weights: np.ndarray) -> np.ndarray:
    """Return the lexicon entry of each token."""
    entry, word_class = np.zeros((2, len(tokens.word)), np.int32)
    CPU.run(
        tagger.tag_sentences,
        problem_count(starts),
        starts,
        stops,
        tokens,
        lexicon,
        weights.view(np.int64),
        entry,
        word_class,
    )
    return lexicon.entries[entry]


def train_tagger(bank: Treebank, chosen: np.ndarray, lexicon: tagger.Lexicon) -> np.ndarray:
    entries = run_tagger(bank.blank(), bank.starts, bank.stops, lexicon, np.zeros((1, 64), np.int8))
    only_tag = entries[:, tagger.ONLY_TAG] * (bank.gold.shape & KIND != UPPER)
    inputs = bank.starts[chosen], bank.stops[chosen], bank.blank(), bank.gold, entries[:, tagger.WORD_CLASS].copy()
    return learning.train(
        TAGGER_ROWS, 64, TAGGER_EPOCHS, lambda w, s, _: learning.tagging_pass(w, s, *inputs, only_tag)
    )


def train_parser(bank: Treebank, lexicon: tagger.Lexicon) -> np.ndarray:
    """The parser learns from tags with a tagger's usual mistakes: each fold's come from a tagger of the others."""
    tokens, fold = bank.blank(), np.arange(len(bank.starts)) // 200 % FOLDS

    def tag_fold(number: int) -> None:
        weights = train_tagger(bank, fold != number, lexicon)
        run_tagger(tokens, bank.starts[fold == number], bank.stops[fold == number], lexicon, weights)

    def one_pass(weights: np.ndarray, squares: np.ndarray, epoch: int) -> None:
        forest = parser.empty_forest(np, len(tokens.word))
        learning.parsing_pass(weights, squares, bank.starts, bank.stops, tokens, bank.gold, forest, 0.9 * (epoch > 0))

    list(CPU.map(tag_fold, range(FOLDS)))
    return learning.train(PARSER_ROWS, 32, PARSER_EPOCHS, one_pass)


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("data", type=Path, help="a folder with treebanks/ and wordnet-3.0/")
    data = options.parse_args().data
    tokenizer = load_tokenizer(CPU)
    bank = read_treebank(
        tokenizer, data / "treebanks/ewt/en_ewt-ud-train.conllu", data / "treebanks/gum-open/train.conllu"
    )
    forms, entries = build_lexicon(data / "wordnet-3.0", bank)
    lexicon = load_lexicon(tokenizer, strings(forms), entries)
    weights = {
        "tagger": train_tagger(bank, np.ones(len(bank.starts), bool), lexicon),
        "parser": train_parser(bank, lexicon),
    }
    np.savez_compressed(WEIGHTS / f"{ENGLISH}.npz", **weights, **stored_lexicon(forms, entries))

    held = read_treebank(tokenizer, data / "treebanks/ewt/en_ewt-ud-dev.conllu")
    tokens = held.blank()
    run_tagger(tokens, held.starts, held.stops, lexicon, weights["tagger"])
    forest, packed = parser.empty_forest(np, len(tokens.word)), weights["parser"].view(np.int64)
    CPU.run(
        parser.parse_sentences,
        problem_count(held.starts),
        held.starts,
        held.stops,
        tokens,
        packed,
        forest,
        np.ones_like(tokens.tag),
    )
    for name in ("tag", "lemma", "head", "relation"):
        print(f"{name}: {np.mean(getattr(tokens, name) == getattr(held.gold, name)):.2%} right")


main()
