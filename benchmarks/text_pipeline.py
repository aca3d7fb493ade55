"""Accuracy of the English pipeline from raw text, and its speed on one core."""

import argparse
import time
from collections.abc import Callable
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa

from benchmarks.hardware import hardware
from wsdgpu.core.choosing_device import open_device
from wsdgpu.formats.corpus import read_documents
from wsdgpu.text.pipeline import ENGLISH, Pipeline
from wsdgpu.text.tokenizer import TextBatch
from wsdgpu_kernels.text import tagset

TIMED_BATCHES = 40


def arcs(text_batch: TextBatch, relation: int) -> set[tuple[int, int]]:
    """The bytes at which the dependent and the head of each arc of one relation start."""
    dependent = np.flatnonzero(text_batch.tokens.relation == relation)
    head = dependent + text_batch.tokens.head[dependent]
    return set(zip(text_batch.start[dependent], text_batch.start[head], strict=True))


def accuracy(pipeline: Pipeline, treebank: Path) -> dict[str, float]:
    """Score the pipeline on a treebank's raw text. A gold token is wrong unless one of ours has exactly its span."""
    gold = pipeline.read(pa.concat_tables(read_documents(treebank)))
    ours = pipeline.tokenizer.tokenize(gold.texts)
    pipeline.annotate_all(ours)
    at = np.minimum(np.searchsorted(ours.start, gold.start), len(ours.start) - 1)
    same_span = (ours.start[at] == gold.start) & (ours.end[at] == gold.end)
    figures = {
        "tokens": same_span.mean(),
        "tags": (same_span & (ours.tokens.tag[at] == gold.tokens.tag)).mean(),
        "lemmas": (same_span & (ours.tokens.lemma[at] == gold.tokens.lemma)).mean(),
    }
    for relation in (tagset.SUBJECT, tagset.OBJECT, tagset.ADJECTIVE):
        gold_arcs = arcs(gold, relation)
        our_arcs = arcs(ours, relation)
        figures[f"{tagset.RELATIONS[relation]} F1"] = 2 * len(gold_arcs & our_arcs) / (len(gold_arcs) + len(our_arcs))
    return figures


def tokens_per_second(pipeline: Pipeline, batches: list[pa.Table], annotate: Callable[[TextBatch], None]) -> float:
    """How fast some batches are tokenized and then given to `annotate`."""
    start = time.perf_counter()
    count = 0
    for batch in batches:
        text_batch = pipeline.read(batch)
        annotate(text_batch)
        count += len(text_batch.start)
    return count / (time.perf_counter() - start)


def main() -> None:
    """Print the figures."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, type=Path)
    data = parser.parse_args().data
    pipeline = Pipeline(ENGLISH, open_device("cpu", threads=1))
    print(hardware(pipeline.device))
    for treebank in ("pud/en_pud-ud-test.conllu", "ewt/en_ewt-ud-test.conllu"):
        figures = accuracy(pipeline, data / "treebanks" / treebank)
        print(treebank, *(f"{name} {value:.2%}" for name, value in figures.items()), sep="  ")

    def tag_all(text_batch: TextBatch) -> None:
        pipeline.tag(text_batch, text_batch.first_token[:1], text_batch.first_token[-1:])

    corpus = read_documents(data / "corpus-wikipedia-2015", batch_bytes=pipeline.device.batch_bytes)
    batches = list(islice(corpus, TIMED_BATCHES))
    steps: dict[str, Callable[[TextBatch], None]] = {
        "bytes to tokens and sentences": lambda _: None,
        "bytes to tags and lemmas": tag_all,
        "with every sentence parsed": pipeline.annotate_all,
    }
    for name, annotate in steps.items():
        print(f"{name}: {tokens_per_second(pipeline, batches, annotate) / 1e6:.2f} million tokens a second")


if __name__ == "__main__":
    main()
