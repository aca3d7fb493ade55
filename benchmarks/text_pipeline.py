"""Accuracy of the English pipeline from raw text, and its speed on one core."""

import argparse
import time
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa

from benchmarks.hardware import hardware
from wsdgpu.core.choosing_device import open_device
from wsdgpu.formats.corpus import read_documents
from wsdgpu.text.pipeline import ENGLISH, Pipeline
from wsdgpu.text.tokenizer import Passages
from wsdgpu_kernels.text import tagset


def annotate_all(pipeline: Pipeline, passages: Passages, parse: bool) -> Passages:
    starts = passages.sentence_start
    pipeline.tag(passages, starts[:-1], starts[1:])
    if parse:
        pipeline.parse(passages, passages.occurrences(pipeline.device, starts[:-1], starts[1:] - 1))
    return passages


def accuracy(pipeline: Pipeline, treebank: Path) -> dict[str, float]:
    """A gold token counts as wrong unless one of ours has exactly its span."""
    table = pa.concat_tables(read_documents(treebank))
    gold = pipeline.read(table)
    ours = annotate_all(pipeline, pipeline.tokenizer.tokenize(gold.texts), parse=True)
    at = np.minimum(np.searchsorted(ours.start, gold.start), len(ours.start) - 1)
    same = (ours.start[at] == gold.start) & (ours.end[at] == gold.end)
    figures = {
        "tokens": same.mean(),
        "tags": (same & (ours.tokens.tag[at] == gold.tokens.tag)).mean(),
        "lemmas": (same & (ours.tokens.lemma[at] == gold.tokens.lemma)).mean(),
    }
    for relation in (tagset.SUBJECT, tagset.OBJECT, tagset.ADJECTIVE):
        arcs = []
        for side in (gold, ours):
            child = np.flatnonzero(side.tokens.relation == relation)
            arcs.append(set(zip(side.start[child], side.start[child + side.tokens.head[child]], strict=True)))
        figures[f"{tagset.RELATIONS[relation]} F1"] = 2 * len(arcs[0] & arcs[1]) / (len(arcs[0]) + len(arcs[1]))
    return figures


def tokens_per_second(pipeline: Pipeline, batches: list[pa.Table], parse: bool) -> float:
    start = time.perf_counter()
    count = sum(len(annotate_all(pipeline, pipeline.read(batch), parse).start) for batch in batches)
    return count / (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, type=Path)
    data, pipeline = parser.parse_args().data, Pipeline(ENGLISH, open_device("cpu", threads=1))
    print(hardware(pipeline.device))
    for treebank in ("pud/en_pud-ud-test.conllu", "ewt/en_ewt-ud-test.conllu"):
        figures = accuracy(pipeline, data / "treebanks" / treebank)
        print(treebank, *(f"{name} {value:.2%}" for name, value in figures.items()), sep="  ")
    batches = list(islice(read_documents(data / "corpus-wikipedia-2015", batch_bytes=pipeline.device.batch_bytes), 40))
    for name, parse in (("bytes to tags and lemmas", False), ("with every sentence parsed", True)):
        print(f"{name}: {tokens_per_second(pipeline, batches, parse) / 1e6:.2f} million tokens a second")


if __name__ == "__main__":
    main()
