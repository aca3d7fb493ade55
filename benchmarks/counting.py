"""The time and memory of `wsdgpu count` on the built-in model's records, and the size and opening time of its report.

Opening the report needs the `test` extra, and Chromium on the path.
"""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from benchmarks.harness import option_parser, print_table, run_command, start
from tests.browsers import DESKTOP, chromium

OPENINGS = 3


def counting_rows(records: Path, folder: Path, report_options: list[Any]) -> Iterator[list[Any]]:
    """Run each kind of count. The report is left in `folder`."""
    commands = {
        "Senses": ["-o", folder / "counts.csv"],
        "Supersenses": ["--level", "supersense", "-o", folder / "counts.csv"],
        "One word by document": ["--word", "bank", "--by", "doc", "-o", folder / "counts.csv"],
        "Report that quotes the corpus": [*report_options, "-o", folder / "report.html"],
    }
    for name, options in commands.items():
        run = run_command("count", records, *options)
        yield [name, run.seconds, run.cpu_seconds, run.peak_megabytes]


def opening_row(report: Path) -> list[Any]:
    """The page's words and megabytes, and the median time from asking for it until its first word is drawn."""
    seconds = []
    with chromium() as browser:
        for _ in range(OPENINGS):
            page = browser.new_page(viewport=DESKTOP)
            began = time.perf_counter()
            page.goto(report.as_uri())
            page.wait_for_selector("h2")
            seconds.append(time.perf_counter() - began)
            words = page.evaluate("data.words.length")
            page.close()
    return [words, report.stat().st_size / 1e6, sorted(seconds)[OPENINGS // 2]]


def main() -> None:
    """Label the corpora unless their records are given, and print both tables."""
    parser = option_parser(__doc__)
    parser.add_argument("--records", type=Path, metavar="FILE.parquet", help="of these corpora, if labeled already")
    options = parser.parse_args()
    datasets, _ = start(options)
    corpora = datasets.corpora()[:1] if options.quick else datasets.corpora()
    wordnet = ["--wordnet", Path(options.data, "wordnet-3.0")]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        records = options.records or folder / "records.parquet"
        if not options.records:
            run_command("label", *corpora, *wordnet, "--device", options.device, "-o", records)
        print(f"\n{pq.read_metadata(records).num_rows:,} records")
        report_options = [*wordnet, *(f"--corpus={corpus}" for corpus in corpora)]
        print_table(["Count", "Seconds", "CPU seconds", "Peak MB"], counting_rows(records, folder, report_options))
        print_table(["Words in the report", "MB", "Seconds to open"], [opening_row(folder / "report.html")])


if __name__ == "__main__":
    main()
