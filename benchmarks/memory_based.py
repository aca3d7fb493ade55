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
from wsdgpu.core.settings import PAPERS_POOL_SIZE, Settings
from wsdgpu.evaluation.datasets import Datasets
from wsdgpu.evaluation.kuebler2009_study import Part, Study
from wsdgpu.learners.neighbors import NeighborPredictor
from wsdgpu.learners.neighbors_selection import fit_neighbors
from wsdgpu.lexicon.dictionary import read_dictionary
from wsdgpu.lexicon.lesk import Lesk
from wsdgpu.lexicon.wordnet import WordNet
from wsdgpu.training.annotation import lesk_proposals


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def classify_pools(study: Study, k: int) -> np.ndarray:
    """Store the labeled rows, weigh all 20 features, and give each pool row a sense."""

    def one(part: Part) -> np.ndarray:
        rows, put = part.rows, study.device.put
        experts = fit_neighbors(rows, rows.labeled, Settings(selection="none", neighbors=(k,)))
        predictor, pool = NeighborPredictor(study.device, experts, rows.labels.senses), rows.pool
        return study.device.get(predictor.classify(put(rows.word[pool]), rows.values[put(pool)]).support.argmax(axis=1))

    return np.concatenate(list(study.device.map(one, study.parts)))


def write_timbl_files(study: Study, folder: Path) -> list[tuple[Path, Path]]:
    files = []
    for part in study.parts:
        values, labeled, pool = study.device.get(part.rows.values), part.rows.labeled, part.rows.pool
        for word in np.unique(part.rows.word[pool]):
            own, pooled = part.rows.word[labeled.row] == word, pool[part.rows.word[pool] == word]
            files.append((folder / f"{len(files)}.train", folder / f"{len(files)}.test"))
            write_rows(files[-1][0], values[labeled.row[own]], labeled.sense[own])
            write_rows(files[-1][1], values[pooled], 0 * pooled)
    return files


def compare_with_timbl(study: Study, files: list[tuple[Path, Path]], k: int) -> None:
    threads = study.device.threads
    ours, seconds = timed(lambda: classify_pools(study, k))
    with ThreadPoolExecutor(threads) as pool:
        runs, whole = timed(lambda: list(pool.map(lambda pair: run_timbl(*pair, k), files)))
    classifying = sum(taken for _, taken in runs) / threads
    same = int((np.concatenate([read_senses(output) for output, _ in runs]) == ours).sum())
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
    device, settings = device_from(arguments), Settings(method="knn-filter", pool_size=arguments.pool_size)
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
