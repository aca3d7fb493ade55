"""What the host allows a GPU at best: the cost of each step of labeling that stays on the CPU, and how it spreads.

The steps are reading files into batches, making records of the device's answers, and encoding them as Parquet.
Making records counts in full, though a GPU takes over its search for offsets and its copying of the words' text.
"""

import json
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pyarrow as pa

from benchmarks.harness import count_words
from wsdgpu.core.choosing_device import open_device, usable_cores
from wsdgpu.core.device import Device
from wsdgpu.evaluation.datasets import Datasets
from wsdgpu.formats.corpus import Reader
from wsdgpu.formats.read_options import DEFAULT_READING
from wsdgpu.formats.streams.losses import refuse
from wsdgpu.formats.streams.sources import Source, find_sources
from wsdgpu.formats.writers.parquet import write_parquet
from wsdgpu.labeling.engine import Engine
from wsdgpu.labeling.labeler import Labeled, Labeler
from wsdgpu.labeling.options import LabelOptions
from wsdgpu.labeling.shards import SHARD_BYTES
from wsdgpu.models.loading import AnyModel, load_model

COLUMNS = ["Model", "Input", "Host step", "CPU seconds", "Million words a second a core", "Threads", "Speed-up"]
REPEATS = 3


class ReplayingLabeler(Labeler):
    """Labels a batch once. When it sees that batch again, it only makes the records of the same answers anew."""

    def __init__(self, model: AnyModel, device: Device) -> None:
        super().__init__(model, device, LabelOptions(gloss=False))
        self._calls: list[tuple[Any, ...]] = []
        self._seen: dict[int, tuple[list[tuple[Any, ...]], Labeled]] = {}

    def make_records(self, *arguments: Any) -> Any:
        self._calls.append(arguments)
        return super().make_records(*arguments)

    def label_documents(self, documents: pa.Table) -> Labeled:
        batch = documents["text"].chunk(0).buffers()[2].address
        if batch not in self._seen:
            self._calls = []
            labeled = super().label_documents(documents)
            self._seen[batch] = self._calls, labeled
        calls, labeled = self._seen[batch]
        tables = [Labeler.make_records(self, *arguments)[0] for arguments in calls]
        return labeled._replace(coded_records=pa.concat_tables(tables))


def host_ceiling_rows(datasets: Datasets, experts: AnyModel, *, quick: bool = False) -> Iterator[list[Any]]:
    """Give rows under COLUMNS for the model `experts` and the built-in one, on one shard of Wikipedia in two formats.

    The speed-up is that of every core doing the step at once, as the threads of shards do, over one core doing it.
    """
    cpu = open_device("cpu", threads=1)
    cores = usable_cores()
    with tempfile.TemporaryDirectory() as folder:
        articles = _wikipedia_files(datasets, SHARD_BYTES // 4 if quick else SHARD_BYTES)
        inputs = {"WikiExtractor": articles, "JSON Lines": _as_json_lines(articles, cpu, Path(folder, "wiki.jsonl"))}
        models = {f"{len(experts.words)} experts": experts, "built-in": load_model(None)}
        for model_name, model in models.items():
            for input_name, sources in inputs.items():
                words, steps = _host_steps(model, sources, cpu)
                for step_name, step in steps.items():
                    seconds = min(_cpu_seconds(step) for _ in range(REPEATS))
                    speed_up = cores * _wall_seconds(step, 1) / _wall_seconds(step, cores)
                    yield [model_name, input_name, step_name, seconds, words / seconds / 1e6, cores, speed_up]


def _host_steps(model: AnyModel, sources: Sequence[Source], cpu: Device) -> tuple[int, dict[str, Callable[[], None]]]:
    """Give the number of words in the files, and a function that does each step for all of them."""
    batches = list(_batches(sources, cpu))
    engine = Engine(ReplayingLabeler(model, cpu), pa.schema([]), as_codes=True)
    records = [engine.label(batch).records for batch in batches]

    def read() -> None:
        for _ in _batches(sources, cpu):
            pass

    def make_records() -> None:
        for batch in batches:
            engine.label(batch)

    def write() -> None:
        write_parquet(pa.MockOutputStream(), engine.schema, records)

    def together() -> None:
        read()
        make_records()
        write()

    words = sum(count_words(batch["text"].to_pylist()) for batch in batches)
    return words, {"reading": read, "records": make_records, "Parquet": write, "together": together}


def _batches(sources: Sequence[Source], cpu: Device) -> Iterator[pa.Table]:
    return Reader.for_sources(sources, DEFAULT_READING).batches(sources, cpu.batch_bytes, refuse)


def _wikipedia_files(datasets: Datasets, most_bytes: int) -> list[Source]:
    chosen = []
    for source in find_sources(datasets.corpora()):
        if Path(source.name).name.startswith("wiki_") and most_bytes > 0:
            chosen.append(source)
            most_bytes -= source.size or 0
    if not chosen:
        raise SystemExit("this benchmark needs a corpus of WikiExtractor's files")
    return chosen


def _as_json_lines(sources: Sequence[Source], cpu: Device, path: Path) -> list[Source]:
    with path.open("w", encoding="utf-8") as file:
        for batch in _batches(sources, cpu):
            for row in batch.select(["doc", "text"]).to_pylist():
                file.write(json.dumps({"id": row["doc"], "text": row["text"]}, ensure_ascii=False) + "\n")
    return find_sources(path)


def _cpu_seconds(step: Callable[[], None]) -> float:
    began = time.process_time()
    step()
    return time.process_time() - began


def _wall_seconds(step: Callable[[], None], threads: int) -> float:
    """The least time that so many threads take to do the step once each."""

    def once() -> float:
        began = time.perf_counter()
        with ThreadPoolExecutor(threads) as pool:
            for future in [pool.submit(step) for _ in range(threads)]:
                future.result()
        return time.perf_counter() - began

    return min(once() for _ in range(REPEATS))
