"""The goals for a GPU, beside the same machine's CPU: fitting a task, fitting many words, and labeling to shards."""

import json
import shutil
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import wsdgpu
from benchmarks.harness import count_words, model_of_both_tasks, option_parser, print_table, run_command, start
from benchmarks.scaling import POOL_OF_COPIES, REAL_WORDS, subset
from wsdgpu.core.device import Device
from wsdgpu.core.settings import Settings
from wsdgpu.core.stopwatch import Stopwatch
from wsdgpu.evaluation.datasets import Datasets
from wsdgpu.formats.corpus import Reader
from wsdgpu.formats.labeled import read_examples
from wsdgpu.formats.read_options import DEFAULT_READING
from wsdgpu.formats.streams.losses import refuse
from wsdgpu.formats.streams.sources import find_sources
from wsdgpu.training.gathering import gather_training_set
from wsdgpu.training.trainer import train_model

METHODS = ("vectors", "bootstrap")
PARTS = ("task", "words", "labeling")
LABELING_COLUMNS = ["Model", "Device", "Million words", "Seconds", "Million a second", "One sentence, s", "Peak, MB"]
REPEATS = 3
FILE_BYTES = 30 << 20
# How many words each job labels. A run must be long beside its start-up, and the devices differ tenfold.
WORDS = {
    ("experts", "cuda"): 2000e6,
    ("experts", "cpu"): 250e6,
    ("built-in", "cuda"): 500e6,
    ("built-in", "cpu"): 60e6,
}


def task_rows(datasets: Datasets, devices: list[Device]) -> Iterator[list[Any]]:
    """Train on Senseval-3. The first call on each device loads the kernels, and is not counted."""
    sample = datasets.senseval3()
    for method in METHODS:
        for device in devices:
            watches = [Stopwatch() for _ in range(1 + REPEATS)]
            for watch in watches:
                options = {"exclude": sample.test, "method": method, "device": device, "stopwatch": watch}
                wsdgpu.train(sample.train, datasets.corpora(), **options)
            fitting = statistics.median(watch.seconds["fit"] for watch in watches[1:])
            whole = statistics.median(watch.total() for watch in watches[1:])
            yield [f"`{method}`", device.name, fitting, whole]


def many_words_rows(datasets: Datasets, devices: list[Device], count: int) -> Iterator[list[Any]]:
    """Train on copies of Senseval-3's words, as `benchmarks.scaling` does."""
    examples = read_examples(datasets.senseval3().train)
    for method in METHODS:
        settings = Settings(method=method, pool_size=POOL_OF_COPIES)
        for device in devices:
            data = gather_training_set(examples, datasets.corpora(), (), settings, device)
            for words in (REAL_WORDS, count):  # The first loads the kernels.
                watch = Stopwatch()
                copies = subset(data, np.arange(words) % REAL_WORDS, POOL_OF_COPIES, device)
                train_model(copies, settings, watch, with_notes=False)
            yield [f"`{method}`", device.name, count, watch.seconds["fit"], watch.total()]


def write_json_lines(datasets: Datasets, folder: Path) -> list[tuple[Path, int]]:
    """Write the corpora as files of JSON Lines, and return each with the number of its words."""
    sources = find_sources(datasets.corpora())
    files = []
    for number, batch in enumerate(Reader.for_sources(sources, DEFAULT_READING).batches(sources, FILE_BYTES, refuse)):
        path = folder / f"{number}.jsonl"
        rows = batch.select(["doc", "text"]).to_pylist()
        lines = [json.dumps({"id": row["doc"], "text": row["text"]}, ensure_ascii=False) + "\n" for row in rows]
        path.write_text("".join(lines), encoding="utf-8")
        files.append((path, count_words(row["text"] for row in rows)))
    return files


def repeat_files(files: list[tuple[Path, int]], least_words: float, folder: Path) -> int:
    """Fill a new folder with copies of the files in turn, and return the number of words in it."""
    folder.mkdir()
    words = copies = 0
    while words < least_words:
        path, own_words = files[copies % len(files)]
        shutil.copyfile(path, folder / f"{copies:05}.jsonl")
        words += own_words
        copies += 1
    return words


def labeling_rows(datasets: Datasets, devices: list[Device], scale: float) -> Iterator[list[Any]]:
    """Time whole commands, from JSON Lines to Parquet shards."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        files = write_json_lines(datasets, folder)
        experts = model_of_both_tasks(datasets, devices[0], method="vectors")
        experts.save(folder / "experts.model")
        sentence = folder / "sentence.txt"
        sentence.write_text("The bank will begin to use a simple argument.")
        models = {"experts": ["--model", folder / "experts.model"], "built-in": []}
        for name, model in models.items():
            for device in devices:
                options = [*model, "--device", device.name]
                for _ in range(2):  # The first may compile.
                    start_up = run_command("label", sentence, "-o", folder / "one.parquet", *options)
                words = repeat_files(files, scale * WORDS[name, device.name], folder / "corpus")
                run = run_command("label", folder / "corpus", "-o", folder / "shards", *options)
                shutil.rmtree(folder / "corpus")
                shutil.rmtree(folder / "shards")
                shown = f"{len(experts.words)} experts" if model else name
                rate = words / run.seconds / 1e6
                yield [shown, device.name, round(words / 1e6), run.seconds, rate, start_up.seconds, run.peak_megabytes]


def main() -> None:
    parser = option_parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    datasets, devices = start(options)
    scale = 0.1 if options.quick else 1
    if "task" in options.parts:
        print_table(["Senseval-3", "Device", "Fit, s", "Whole `train()`, s"], task_rows(datasets, devices))
    if "labeling" in options.parts:
        print_table(LABELING_COLUMNS, labeling_rows(datasets, devices, scale))
    if "words" in options.parts:
        rows = many_words_rows(datasets, devices, round(10_000 * scale))
        print_table(["Method", "Device", "Words", "Fit, s", "With features, s"], rows)


if __name__ == "__main__":
    main()
