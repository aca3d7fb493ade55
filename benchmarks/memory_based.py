"""Time the nearest-neighbor kernel against `timbl`, and feature selection and Lesk annotation, on Senseval-3."""

import argparse
import shutil
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.hardware import hardware
from benchmarks.timbl import read_senses, run_timbl, write_rows
from wsdgpu.cli.options import add_device_options, device_from
from wsdgpu.core.choosing_device import open_device
from wsdgpu.core.settings import PAPERS_POOL_SIZE, Settings
from wsdgpu.evaluation.datasets import Datasets
from wsdgpu.evaluation.kuebler2009_study import Part, Study
from wsdgpu.learners.neighbors import classify_rows
from wsdgpu.learners.neighbors_selection import fit_neighbors
from wsdgpu.lexicon.dictionary import read_dictionary
from wsdgpu.lexicon.lesk import Lesk
from wsdgpu.lexicon.wordnet import WordNet
from wsdgpu.training.annotation import lesk_proposals


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    """Return the result of some work, and the seconds that it took."""
    start = time.perf_counter()
    result = work()
    return result, time.perf_counter() - start


def classify_pools(study: Study, k: int) -> np.ndarray:
    """Store the labeled rows, weigh all 20 features, and return a sense for each pool row."""

    def classify(part: Part) -> np.ndarray:
        experts = fit_neighbors(part.rows, part.rows.labeled, Settings(selection="none", neighbors=(k,)))
        support = classify_rows(part.rows, experts, part.rows.pool).support
        return study.device.get(support.argmax(axis=1))

    return np.concatenate(list(study.device.map(classify, study.parts)))


def write_timbl_files(study: Study, folder: Path) -> list[tuple[Path, Path]]:
    """Write each word's labeled rows and its pool as `timbl` reads them, and return those pairs of files."""
    files: list[tuple[Path, Path]] = []
    for part in study.parts:
        values = study.device.get(part.rows.values)
        labeled = part.rows.labeled
        pool = part.rows.pool
        for word in np.unique(part.rows.word[pool]):
            train = folder / f"{len(files)}.train"
            test = folder / f"{len(files)}.test"
            is_own = part.rows.word[labeled.row] == word
            own_pool = pool[part.rows.word[pool] == word]
            write_rows(train, values[labeled.row[is_own]], labeled.sense[is_own])
            write_rows(test, values[own_pool], np.zeros_like(own_pool))
            files.append((train, test))
    return files


def compare_with_timbl(study: Study, files: list[tuple[Path, Path]], k: int) -> None:
    """Print how long we and `timbl` take to classify the pools on the same cores, and how many senses agree."""
    threads = study.device.threads
    ours, seconds = timed(lambda: classify_pools(study, k))
    with ThreadPoolExecutor(threads) as pool:
        runs, whole = timed(lambda: list(pool.map(lambda pair: run_timbl(*pair, k), files)))
    classifying = sum(taken for _, taken in runs) / threads
    theirs = np.concatenate([read_senses(output) for output, _ in runs])
    same = int((theirs == ours).sum())
    print(
        f"k = {k}: wsdgpu {seconds:.2f} s; timbl {whole:.2f} s ({whole / seconds:.0f} times as long), "
        f"of which classifying {classifying:.2f} s ({classifying / seconds:.0f} times); {same:,} of {len(ours):,} agree"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, metavar="DIR", help="as for `wsdgpu reproduce`")
    parser.add_argument("--unlabeled", action="append", default=[], metavar="PATH")
    parser.add_argument("--pool-size", type=int, default=PAPERS_POOL_SIZE, metavar="N")
    add_device_options(parser)
    arguments = parser.parse_args()
    if not shutil.which("timbl"):
        parser.error("this needs the timbl program; on Debian, apt install timbl")
    device = open_device(device_from(arguments))
    settings = Settings(method="knn-filter", pool_size=arguments.pool_size)
    datasets = Datasets(arguments.data, arguments.unlabeled)
    print(hardware(device))
    study = Study(datasets, device, settings)
    print(f"{len(study.words)} words, {len(study.data.pools.examples):,} pool examples")
    classify_pools(study, 1)  # Loads the kernels.
    with tempfile.TemporaryDirectory() as folder:
        files = write_timbl_files(study, Path(folder))
        for k in settings.neighbors:
            compare_with_timbl(study, files, k)

    def select(part: Part) -> Any:
        return fit_neighbors(part.rows, part.rows.labeled, settings)

    _, seconds = timed(lambda: list(device.map(select, study.parts)))
    print(f"Selecting features and k: {seconds:.2f} s")
    dictionary = read_dictionary(datasets.senseval3_dictionary())
    lesk, loading = timed(lambda: Lesk(study.data.pipeline, WordNet(datasets.wordnet()), dictionary))
    _, seconds = timed(lambda: lesk_proposals(lesk, study.words, study.data.pools))
    print(f"Lesk annotation, from the pools' text: {seconds:.2f} s, after {loading:.2f} s to load WordNet")


if __name__ == "__main__":
    main()
