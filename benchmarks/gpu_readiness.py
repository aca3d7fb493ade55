"""How ready the code is for a GPU, measured without one: the host's ceiling, a census, and the compiler's figures."""

from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import benchmarks.gpu_prices as prices
import wsdgpu
from benchmarks.census import Census, CensusWatch, Launch, Tally, kernel_times_on_cpu
from benchmarks.compiler_report import resources_of
from benchmarks.harness import model_of_both_tasks, option_parser, print_table, start
from benchmarks.host_ceiling import COLUMNS as HOST_COLUMNS
from benchmarks.host_ceiling import host_ceiling_rows
from wsdgpu.core.device import Device
from wsdgpu.evaluation.datasets import Datasets
from wsdgpu.models.trained import Model
from wsdgpu_kernels.catalog import all_kernels

HEAVY_SHARE = 0.05
LEAST_MILLISECONDS = 2  # of a kernel's estimate, for it to be listed
PARTS = ("host", "census", "compiler")


def estimate(tally: Tally) -> dict[str, float]:
    """Price a stage, as if the host and the GPU never worked at the same time."""
    launches = [launch for of_kernel in tally.launches.values() for launch in of_kernel]
    queuing = sum(prices.REPLAYED_LAUNCH if launch.is_replayed else prices.LAUNCH for launch in launches)
    operations = tally.operations * prices.CUPY_OPERATION + tally.touched_bytes / prices.OPERATION_BYTES_PER_SECOND
    waits = (tally.waits + 2 * tally.replays) * prices.WAIT
    copies = tally.bytes_to_gpu / prices.TO_GPU_BYTES_PER_SECOND + tally.bytes_to_host / prices.TO_HOST_BYTES_PER_SECOND
    return {
        "Kernels": sum(launch.seconds for launch in launches),
        "Launching": queuing,
        "CuPy and waits": operations + waits,
        "Copies": copies,
        "Host": tally.host_seconds,
    }


def traffic_row(name: str, tally: Tally) -> list[Any]:
    launches = [launch for of_kernel in tally.launches.values() for launch in of_kernel]
    replayed = sum(launch.is_replayed for launch in launches)
    megabytes = [size // 10**6 for size in (tally.bytes_to_gpu, tally.bytes_to_host)]
    return [name, len(launches) - replayed, replayed, tally.operations, tally.waits, *megabytes]


def usual_threads(launches: list[Launch]) -> int:
    """Half of a kernel's work is done in launches with at least this many threads."""
    half = sum(launch.cpu_seconds for launch in launches) / 2
    for launch in sorted(launches, key=lambda launch: -launch.threads):
        half -= launch.cpu_seconds
        if half <= 0:
            return launch.threads
    return 0


def heavy_kernel_rows(name: str, census: Census, cpu_seconds: Counter[str]) -> Iterator[list[Any]]:
    kernels = all_kernels()
    for kernel, seconds in cpu_seconds.most_common():
        share = seconds / cpu_seconds.total()
        launches = census.fitting.launches[kernel] + census.rest.launches[kernel]
        if share > HEAVY_SHARE and launches:
            widest = max(launch.threads for launch in launches)
            stack = resources_of(kernels[kernel]).stack_bytes
            yield [name, f"`{kernel}`", f"{share:.0%}", len(launches), widest, usual_threads(launches), stack]


def census_jobs(datasets: Datasets, experts: Model, *, quick: bool) -> dict[str, Callable[..., object]]:
    """Each job takes a device, and perhaps a stopwatch."""
    sample = datasets.senseval3()
    oanc = [corpus for corpus in datasets.corpora() if "oanc" in str(corpus)]
    corpora = oanc if quick else datasets.corpora()
    texts = [path.read_text(encoding="utf-8") for path in sorted(Path(oanc[0]).rglob("*.txt"))[:: 4 if quick else 1]]

    def training(method: str) -> Callable[..., object]:
        def job(device: Device, stopwatch: CensusWatch | None = None) -> object:
            return wsdgpu.train(
                sample.train, corpora, exclude=sample.test, method=method, device=device, stopwatch=stopwatch
            )

        return job

    return {
        "train, default": training("vectors"),
        "train, bootstrap": training("bootstrap"),
        f"label, {len(experts.words)} experts": lambda device, _=None: wsdgpu.label(texts, experts, device=device),
        "label, built-in": lambda device, _=None: wsdgpu.label(texts, gloss=False, device=device),
    }


def report_census(datasets: Datasets, experts: Model, *, quick: bool) -> None:
    traffic, heavy, estimates, fitting = [], [], [], []
    for name, job in census_jobs(datasets, experts, quick=quick).items():
        census = Census()
        job(census.device, census.stopwatch)
        heavy += heavy_kernel_rows(name, census, kernel_times_on_cpu(job))
        if census.fitting.operations:
            traffic += [traffic_row(f"{name}: fitting", census.fitting), traffic_row(f"{name}: the rest", census.rest)]
            parts = estimate(census.fitting)
            estimates.append([name, *(f"{seconds:.3f}" for seconds in (*parts.values(), sum(parts.values())))])
            for kernel, launches in census.fitting.launches.items():
                milliseconds = 1000 * sum(launch.seconds for launch in launches)
                if milliseconds > LEAST_MILLISECONDS:
                    fitting.append([name, f"`{kernel}`", len(launches), milliseconds])
        else:
            traffic.append(traffic_row(name, census.rest))
    print_table(["Job", "Launches", "Replayed", "CuPy operations", "Waits", "To the GPU, MB", "Back, MB"], traffic)
    print_table(["Job", "Kernel", "CPU share", "Launches", "Most threads", "Usual threads", "Stack, bytes"], heavy)
    print_table(["Fitting", "Kernel", "Launches", "Estimate, ms"], fitting)
    print_table(["Fitting, estimated seconds", *estimate(Tally()), "In all"], estimates)


def compiler_rows() -> Iterator[list[Any]]:
    for name, kernel in all_kernels().items():
        resources = resources_of(kernel)
        yield [f"`{name}`", *resources, "yes" if resources.can_launch else "NO"]


def main() -> None:
    parser = option_parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    datasets, (cpu, *_) = start(options)
    experts = model_of_both_tasks(datasets, cpu, method="vectors") if {"host", "census"} & set(options.parts) else None
    if "host" in options.parts:
        print_table(HOST_COLUMNS, host_ceiling_rows(datasets, experts, quick=options.quick))
    if "census" in options.parts:
        report_census(datasets, experts, quick=options.quick)
    if "compiler" in options.parts:
        columns = ["Kernel", "Threads", "Registers", "Stack, bytes", "Spills, bytes", "Shared, bytes", "Fits"]
        print_table(columns, compiler_rows())


if __name__ == "__main__":
    main()
