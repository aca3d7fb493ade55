"""Labeling the corpora with the 124 words of both Senseval tasks, beside spaCy with scikit-learn on the same cores."""

import multiprocessing
import re
import shutil
import tempfile
import time
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pyarrow as pa

from benchmarks.harness import (
    both_tasks,
    count_words,
    model_of_both_tasks,
    option_parser,
    print_table,
    run_command,
    start,
)
from wsdgpu.core.choosing_device import usable_cores
from wsdgpu.core.device import Device
from wsdgpu.evaluation.datasets import Datasets
from wsdgpu.formats.corpus import read_documents
from wsdgpu.labeling.api import label
from wsdgpu.models.trained import Model

BASELINE_SAMPLE_BYTES = 1_500_000
IN_MEMORY_BYTES = 100_000_000


def baseline_share(datasets: Datasets, texts: list[str], output: Path, together: Any, seconds: Any) -> None:
    from threadpoolctl import threadpool_limits

    from benchmarks.spacy_baseline import Baseline

    with threadpool_limits(1):
        baseline = Baseline(both_tasks(datasets))
        together.wait()
        began = time.perf_counter()
        baseline.label(texts, output)
        seconds.put(time.perf_counter() - began)


def baseline_rate(datasets: Datasets, texts: list[str], folder: Path) -> float:
    """Each core gets a process and a share. Loading, reading and uneven shares are not held against the baseline."""
    context, cores = multiprocessing.get_context("spawn"), usable_cores()
    together, seconds = context.Barrier(cores), context.Queue()
    shares = [(datasets, texts[core::cores], folder / f"{core}.parquet", together, seconds) for core in range(cores)]
    for share in shares:
        context.Process(target=baseline_share, args=share).start()
    return count_words(texts) / (sum(seconds.get(timeout=1800) for _ in shares) / cores)


def in_memory_rate(model: Model, texts: list[str], device: Device) -> float:
    table = pa.table({"text": pa.array(texts, pa.large_string())})
    label(table[:100], model, device=device)
    began = time.perf_counter()
    label(table, model, device=device)
    return count_words(texts) / (time.perf_counter() - began)


def main() -> None:
    parser = option_parser(__doc__)
    parser.add_argument("--method", default="vectors")
    parser.add_argument("--ten-times", action="store_true", help="label ten copies of the corpora too")
    options = parser.parse_args()
    datasets, devices = start(options)
    model = model_of_both_tasks(
        datasets, devices[-1], method=options.method, **({"pool_size": 500} if options.quick else {})
    )
    texts = [text for batch in read_documents(datasets.corpora()) for text in batch["text"].to_pylist()]
    size, words = sum(map(len, texts)), count_words(texts)
    sample, in_memory = (texts[:: max(size // most, 1)] for most in (BASELINE_SAMPLE_BYTES, IN_MEMORY_BYTES))
    print(f"{len(model.words)} words by the method {options.method}; {words:,} words of text, counted between spaces")

    def rows(folder: Path) -> Iterator[list[Any]]:
        model.save(folder / "model")
        (folder / "one.txt").write_text("She left the bank to watch the play.")
        slow = baseline_rate(datasets, sample, folder) if find_spec("en_core_web_sm") else None
        yield (
            ["spaCy and scikit-learn, on a sample", "", "", round(slow), 1, ""]
            if slow
            else ["spaCy's en_core_web_sm is not installed", *[""] * 5]
        )
        inputs = {"files to Parquet": (datasets.corpora(), words)}
        if options.ten_times:
            for copy in range(10):
                for number, corpus in enumerate(datasets.corpora()):
                    shutil.copytree(corpus, folder / "copies" / f"{copy}-{number}")
            inputs["ten times the files"] = [folder / "copies"], 10 * words
        for device in devices:
            common = "--model", folder / "model", "--device", device.name
            run = min(
                (run_command("label", folder / "one.txt", "-o", "-", *common) for _ in range(3)),
                key=lambda run: run.seconds,
            )
            yield [f"{device.name}: one sentence", run.seconds, "", "", "", run.peak_megabytes]
            for name, (paths, count) in inputs.items():
                run = run_command("label", *paths, "-o", folder / "out.parquet", *common)
                labels, rate = re.findall(r"labels ([\d,]*\d)", run.output)[-1], count / run.seconds
                yield [f"{device.name}: {name}", run.seconds, labels, rate, slow and rate / slow, run.peak_megabytes]
            rate = in_memory_rate(model, in_memory, device)
            yield [f"{device.name}: text in memory", "", "", rate, slow and rate / slow, ""]

    with tempfile.TemporaryDirectory() as folder:
        print_table(["Run", "Seconds", "Labels", "Words a second", "Speed-up", "Peak, MB"], rows(Path(folder)))


if __name__ == "__main__":
    main()
