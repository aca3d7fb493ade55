"""BootstrapClassifier beside scikit-learn's SelfTrainingClassifier, on line, hard, serve and interest.

A seed holds out a quarter of a word's examples and labels a few of the rest. Every classifier has one thread.
"""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.semi_supervised import SelfTrainingClassifier
from threadpoolctl import threadpool_limits

from benchmarks.harness import option_parser, print_table, start
from wsdgpu.core.settings import Settings
from wsdgpu.formats.labeled import read_examples
from wsdgpu.integrations.sklearn import BootstrapClassifier

LABELED, SEEDS, WINDOW = 50, 5, 5
# scikit-learn's learners get our smoothing and penalty. All else is at its default.
BAYES, MAXENT = MultinomialNB(alpha=Settings.smoothing), LogisticRegression(alpha=1 / Settings.maxent_c)
SUPERVISED = {"MultinomialNB, labeled rows alone": BAYES, "LogisticRegression, labeled rows alone": MAXENT}
SEMI_SUPERVISED = {
    "SelfTrainingClassifier(MultinomialNB)": SelfTrainingClassifier(BAYES),
    "SelfTrainingClassifier(LogisticRegression)": SelfTrainingClassifier(MAXENT),
    "BootstrapClassifier()": BootstrapClassifier(),
    'BootstrapClassifier(final_learner="maxent")': BootstrapClassifier(final_learner="maxent"),
}


def counts_and_senses(path: Any) -> tuple[Any, np.ndarray]:
    """The words and word pairs near each example's target, if two examples have them."""
    windows, senses = [], []
    for example in read_examples(path).select(["text", "start", "senses"]).to_pylist():
        text, target = example["text"].encode(), example["start"]
        windows.append(b" ".join(text[:target].split()[-WINDOW:] + text[target:].split()[: WINDOW + 1]))
        senses.append(example["senses"][0])
    counts = CountVectorizer(ngram_range=(1, 2), min_df=2).fit_transform(windows)
    return counts, np.unique(senses, return_inverse=True)[1]


def trial(name: str, X: Any, senses: np.ndarray, seed: int) -> tuple[float, float]:
    """Accuracy in percent, and the milliseconds of the fit."""
    test, train = np.split(np.random.default_rng(seed).permutation(len(senses)), [len(senses) // 4])
    train = train[:LABELED] if name in SUPERVISED else train
    rows, y = X[train], np.where(np.arange(len(train)) < LABELED, senses[train], -1)
    classifier = clone((SUPERVISED | SEMI_SUPERVISED)[name])
    began = time.perf_counter()
    classifier.fit(rows, y)
    seconds = time.perf_counter() - began
    return 100 * classifier.score(X[test], senses[test]), 1000 * seconds


def table_rows(words: list[tuple[Any, np.ndarray]], seeds: int) -> Iterator[list[Any]]:
    for name in SUPERVISED | SEMI_SUPERVISED:
        accuracy, milliseconds = np.array(
            [[trial(name, *word, seed) for word in words] for seed in range(seeds)]
        ).transpose(2, 0, 1)
        by_seed = accuracy.mean(axis=1)
        yield [name, *accuracy.mean(axis=0), f"{by_seed.mean():.2f} ± {by_seed.std(ddof=1):.2f}", milliseconds.mean()]


def main() -> None:
    parser = option_parser(__doc__)
    parser.set_defaults(device="cpu")
    options = parser.parse_args()
    paths, seeds = start(options)[0].four_words(), SEEDS
    if options.quick:
        paths, seeds = {"interest": paths["interest"]}, 2
    counts = [counts_and_senses(path) for path in paths.values()]
    weighted = [(TfidfTransformer().fit_transform(X), senses) for X, senses in counts]
    with threadpool_limits(1):
        trial("BootstrapClassifier()", *counts[0], 0)  # Loads the kernels.
        for title, words in ("Counts", counts), ("Tf-idf", weighted):
            print_table([title, *paths, "Mean ± s.d. over seeds", "Fit, ms"], table_rows(words, seeds))


if __name__ == "__main__":
    main()
