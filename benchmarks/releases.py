"""Whole commands of this checkout beside those of an earlier commit, run in turns on the same inputs.

Both label with models that the earlier commit trained, and the senses that they give are compared.
"""

import io
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.harness import Run, option_parser, print_table, run_command, start
from wsdgpu import sample
from wsdgpu.evaluation.datasets import Datasets
from wsdgpu_kernels.targets.folder import cache_folder

ROOT = Path(__file__).resolve().parents[1]
LAST_RELEASE = "e323487"
SHORT_SECONDS = 2.5  # Shorter commands are run three times as often, as their times vary more.
COLUMNS = ["Command", "Before, s", "Now, s", "Speed-up", "Peak before, MB", "Peak now, MB"]


def unpacked(commit: str) -> Path:
    """Return a copy of a commit's files. It is kept, so that its kernels are compiled only once."""
    folder = cache_folder() / "releases" / commit
    if not folder.exists():
        archive = subprocess.run(["git", "archive", commit], cwd=ROOT, capture_output=True, check=True).stdout
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder, filter="data")
    return folder


def commands(datasets: Datasets, earlier: Path, folder: Path, *, quick: bool) -> dict[str, list[Any]]:
    """Make the inputs, and return each command's arguments. A last `-o` and its ending ask for an output."""
    task = datasets.senseval3()
    oanc, *others = sorted(datasets.corpora(), key=lambda corpus: "oanc" not in str(corpus))
    corpora = [sample.UNLABELED] if quick else [oanc, *others]
    running_text = sample.UNLABELED if quick else oanc
    unlabeled = [part for corpus in corpora for part in ("--unlabeled", corpus)]
    model = folder / "senseval3.model"
    answers = folder / "senseval3.ans"
    sentence = folder / "sentence.txt"
    sentence.write_text("She left the bank to watch the play.")
    run_command("train", task.train, "--unlabeled", running_text, "-o", model, checkout=earlier)
    run_command("label", task.test, "--model", model, "-o", answers, checkout=earlier)
    return {
        "label the OANC, built-in": ["label", running_text, "-o", ".parquet"],
        "label both corpora, 57 experts": ["label", *corpora, "--model", model, "-o", ".parquet"],
        "train, bootstrap": ["train", task.train, *unlabeled, "--method", "bootstrap", "-o", ".model"],
        "train, default": ["train", task.train, *unlabeled, "-o", ".model"],
        "train, no raw text": ["train", task.train, "-o", ".model"],
        "train, 24 rows": ["train", sample.LABELED, "--unlabeled", sample.UNLABELED, "-o", ".model"],
        "label a test file": ["label", task.test, "--model", model, "-o", ".jsonl"],
        "label a sentence, built-in": ["label", sentence],
        "label a sentence, 57 experts": ["label", sentence, "--model", model],
        "suggest": ["suggest", sample.LABELED, "--unlabeled", running_text, "-o", ".csv"],
        "inspect": ["inspect", model, "--html", folder / "report.html"],
        "score": ["score", answers, task.key],
        "demo": ["demo"],
        "--help": ["--help"],
    }


def run_once(arguments: list[Any], checkout: Path, output: Path) -> Run:
    if arguments[-2:-1] == ["-o"]:
        output = output.with_suffix(arguments[-1])
        output.unlink(missing_ok=True)
        arguments = [*arguments[:-1], output]
    return run_command(*arguments, checkout=checkout)


def same_senses(first: Path, second: Path) -> str:
    """Compare two files of records, wherever both have one for the same span."""
    key = ["doc", "start", "end"]
    before, now = (pq.read_table(path, columns=[*key, "sense"]) for path in (first, second))
    both = before.join(now.rename_columns([*key, "new"]), key, join_type="inner")
    same = pc.sum(pc.equal(both["sense"], both["new"])).as_py() or 0
    return f"{len(before):,} records before and {len(now):,} now; {same:,} have the same span and sense"


def main() -> None:
    parser = option_parser(__doc__)
    parser.add_argument("--commit", default=LAST_RELEASE, help="the earlier one (default: the last release)")
    parser.add_argument("--repeats", type=int, default=2, help="the best of so many runs counts")
    parser.add_argument("--only", default="", metavar="TEXT", help="times only the commands with this in their names")
    options = parser.parse_args()
    datasets, _ = start(options)
    checkouts = {"before": unpacked(options.commit), "now": ROOT}
    comparisons = []

    def rows(folder: Path) -> Iterator[list[Any]]:
        for name, arguments in commands(datasets, checkouts["before"], folder, quick=options.quick).items():
            if options.only not in name:
                continue
            runs: dict[str, list[Run]] = {side: [] for side in checkouts}
            repeats = options.repeats
            while len(runs["now"]) < repeats:
                for side, checkout in checkouts.items():
                    runs[side].append(run_once(arguments, checkout, folder / side))
                if runs["before"][-1].seconds < SHORT_SECONDS and not options.quick:
                    repeats = 3 * options.repeats
            before, now = (min(runs[side]) for side in checkouts)
            if arguments[-1] == ".parquet":
                comparisons.append(f"{name}: {same_senses(folder / 'before.parquet', folder / 'now.parquet')}")
            speed_up = before.seconds / now.seconds
            yield [name, before.seconds, now.seconds, speed_up, before.peak_megabytes, now.peak_megabytes]

    with tempfile.TemporaryDirectory() as folder:
        print_table(COLUMNS, rows(Path(folder)))
    print("", *comparisons, sep="\n")


if __name__ == "__main__":
    main()
