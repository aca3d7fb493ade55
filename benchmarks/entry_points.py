"""Every command and Python entry point on a tiny, a usual and a ten-times input.

A command is timed whole, with its start-up. A Python call is timed in a process that has made it once before.
"""

import logging
import random
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv
import spacy
from sklearn.feature_extraction.text import CountVectorizer

import wsdgpu
from benchmarks.harness import option_parser, print_table, run_command, start
from wsdgpu.core.device import Device
from wsdgpu.core.errors import WsdError
from wsdgpu.evaluation.datasets import Datasets
from wsdgpu.formats.labeled import read_examples
from wsdgpu.formats.streams.sources import find_sources
from wsdgpu.integrations.sklearn import BootstrapClassifier
from wsdgpu.integrations.spacy_component import SenseLabeler


class Size(NamedTuple):
    rows: int  # of line, hard, serve and interest
    files: int  # of SemCor
    words: int  # of the first corpus, such as OANC
    few_words: int  # for what is meant for less text


TINY, USUAL, QUICK = Size(60, 1, 5000, 100), Size(1500, 5, 400_000, 40_000), Size(300, 2, 50_000, 5000)
LABELED_SHARE = 20  # the estimator gets the label of every 20th row


class SourceData(NamedTuple):
    """All that inputs are cut from, shuffled so that a part is like the whole."""

    rows: pa.Table
    semcor: list[Path]
    corpus: list[str]

    @classmethod
    def of(cls, datasets: Datasets, root: str) -> "SourceData":
        def marked(row: dict[str, Any]) -> dict[str, str]:
            text, start, end = row["text"].encode(), row["start"], row["end"]
            text = b"%b<head>%b</head>%b" % (text[:start], text[start:end], text[end:])
            return {"word": row["lemma"], "pos": row["pos"], "sense": row["senses"][0], "text": text.decode()}

        rows = list(map(marked, read_examples(datasets.four_words().values()).to_pylist()))
        semcor = sorted(Path(root).glob("**/brown[12]/**/br-*.xml"))
        if not semcor:
            raise WsdError(f"{root} holds no SemCor")
        corpus = [source.location for source in find_sources(datasets.corpora()[0])]
        for items in (rows, semcor, corpus):
            random.Random(0).shuffle(items)
        return cls(pa.Table.from_pylist(rows), semcor, corpus)

    def texts(self, words: int) -> Iterator[str]:
        for path in self.corpus:
            pieces = re.findall(r"\S+\s*", Path(path).read_text(errors="replace"))[:words]
            yield "".join(pieces)
            if not (words := words - len(pieces)):
                return
        raise WsdError("the corpus is too small")


@dataclass
class Inputs:
    """The files and frames of one size, each made when it is first needed."""

    source_data: SourceData
    size: Size
    folder: Path
    device: Device
    usual: "Inputs | None" = None  # gives the labels and the model where the raw text is what grows

    def __truediv__(self, name: str) -> Path:
        self.folder.mkdir(exist_ok=True)
        return self.folder / name

    @property
    def frame(self) -> pa.Table:
        return self.source_data.rows[: self.size.rows]

    @cached_property
    def table(self) -> Path:
        pyarrow.csv.write_csv(self.frame, path := self / "labeled.csv")
        return path

    @property
    def semcor(self) -> list[Path]:
        return self.source_data.semcor[: self.size.files]

    @cached_property
    def texts(self) -> list[str]:
        return list(self.source_data.texts(self.size.words))

    @cached_property
    def few_texts(self) -> list[str]:
        return list(self.source_data.texts(self.size.few_words))

    @cached_property
    def corpus(self) -> Path:
        return self._folder_of("corpus", self.texts)

    @cached_property
    def small_corpus(self) -> Path:
        return self._folder_of("small", self.few_texts)

    @cached_property
    def model(self) -> Path:
        wsdgpu.train(self.table, device=self.device).save(path := self / "four.model")
        return path

    @cached_property
    def semcor_model(self) -> Path:
        if not (path := self / "semcor.model").exists():
            wsdgpu.train(self.semcor, device=self.device).save(path)
        return path

    @cached_property
    def records(self) -> Path:
        wsdgpu.label_corpus(self.table, path := self / "records.csv", self.usual.model, device=self.device)
        return path

    def _folder_of(self, name: str, texts: list[str]) -> Path:
        (folder := self / name).mkdir()
        for number, text in enumerate(texts):
            (folder / f"{number}.txt").write_text(text)
        return folder


# A name, the field of Size that grows, and the arguments.
COMMANDS: list[tuple[str, str, Callable[[Inputs], list[Any]]]] = [
    ("train", "rows", lambda x: ["train", x.table, "-o", x / "out.model"]),
    ("train --unlabeled", "words", lambda x: ["train", x.usual.table, "--unlabeled", x.corpus, "-o", x / "out.model"]),
    ("train, SemCor", "files", lambda x: ["train", *x.semcor, "-o", x / "semcor.model"]),
    ("inspect --html, SemCor", "files", lambda x: ["inspect", x.semcor_model, "--html", x / "report.html"]),
    ("suggest", "words", lambda x: ["suggest", x.usual.table, "--unlabeled", x.corpus, "-o", x / "next.xlsx"]),
    ("label --model", "words", lambda x: ["label", x.corpus, "--model", x.usual.model, "-o", x / "out.parquet"]),
    ("label --model, a table", "rows", lambda x: ["label", x.table, "--model", x.usual.model, "-o", x / "out.csv"]),
    ("label, built-in", "words", lambda x: ["label", x.corpus, "--no-gloss", "-o", x / "out.parquet"]),
    ("label, built-in, .xlsx", "few_words", lambda x: ["label", x.small_corpus, "--no-gloss", "-o", x / "out.xlsx"]),
    ("score", "rows", lambda x: ["score", x.records, x.table]),
]
ONCE = ("demo", "doctor", "--help")


def estimator(x: Inputs) -> Callable[[], Any]:
    matrix = CountVectorizer().fit_transform(x.frame["text"].to_pylist())
    senses = np.unique(x.frame["sense"].to_pylist(), return_inverse=True)[1]
    y = np.where(np.arange(len(senses)) % LABELED_SHARE, -1, senses)
    return lambda: BootstrapClassifier().fit(matrix, y).predict(matrix)


def spacy_component(x: Inputs) -> Callable[[], Any]:
    """With the built-in model. spaCy's own tokenizing is not timed."""
    component = SenseLabeler("wsdgpu", None, {"gloss": False, "device": x.device}, "")
    docs = list(spacy.blank("en").pipe(x.few_texts))
    return lambda: list(component.pipe(docs))


def scoring(x: Inputs) -> Callable[[], Any]:
    key = {str(number): sense for number, sense in enumerate(x.frame["sense"].to_pylist())}
    return call(wsdgpu.score, key, key)


def call(function: Callable[..., Any], *arguments: Any, **options: Any) -> Callable[[], Any]:
    return lambda: function(*arguments, **options)


# Likewise, with a function that prepares the call.
CALLS: list[tuple[str, str, Callable[[Inputs], Callable[[], Any]]]] = [
    ("train()", "rows", lambda x: call(wsdgpu.train, x.frame, device=x.device)),
    ("inspect(), SemCor", "files", lambda x: call(wsdgpu.inspect, x.semcor_model)),
    ("suggest()", "words", lambda x: call(wsdgpu.suggest, x.usual.frame, pa.table({"text": x.texts}), device=x.device)),
    ("label(model)", "words", lambda x: call(wsdgpu.label, x.texts, x.usual.model, device=x.device)),
    ("label(), built-in", "words", lambda x: call(wsdgpu.label, x.texts, gloss=False, device=x.device)),
    (
        "label_corpus(model), shards",
        "words",
        lambda x: call(wsdgpu.label_corpus, x.corpus, x / "shards", x.usual.model, device=x.device, overwrite=True),
    ),
    ("score()", "rows", scoring),
    ("BootstrapClassifier", "rows", estimator),
    ("spaCy component", "few_words", spacy_component),
]


def row(name: str, grows: str, sizes: list[Inputs], seconds: list[float], peak: int | None) -> list[Any]:
    amounts = " / ".join(f"{getattr(x.size, grows):,}" for x in sizes)
    shown = (f"{one:.{2 if one >= 0.1 else 4}f}" for one in seconds)
    return [f"`{name}`", f"{amounts} {grows.removeprefix('few_')}", *shown, f"{seconds[2] / seconds[1]:.1f}", peak]


def table_rows(sizes: list[Inputs], wanted: re.Pattern[str], cpu_time: bool) -> Iterator[list[Any]]:
    clock, shown = (time.process_time, "cpu_seconds") if cpu_time else (time.perf_counter, "seconds")

    def timed(function: Callable[[], Any]) -> float:
        began = clock()
        function()
        return clock() - began

    calls = [entry for entry in CALLS if wanted.search(entry[0])]
    for *_, prepare in calls:  # This also compiles the kernels for the commands.
        prepare(sizes[0])()
    for name, grows, arguments in (entry for entry in COMMANDS if wanted.search(entry[0])):
        device = [] if name.startswith(("inspect", "score")) else ["--device", sizes[0].device.name]
        runs = [run_command(*arguments(x), *device) for x in sizes]
        yield row(name, grows, sizes, [getattr(run, shown) for run in runs], round(runs[-1].peak_megabytes))
    for name in filter(wanted.search, ONCE):
        run = min(run_command(name) for _ in range(2))
        yield [f"`{name}`", None, getattr(run, shown), None, None, None, round(run.peak_megabytes)]
    for name, grows, prepare in calls:
        yield row(name, grows, sizes, [timed(prepare(x)) for x in sizes], None)


def main() -> None:
    parser = option_parser(__doc__)
    parser.add_argument("--only", default="", type=re.compile, metavar="PATTERN", help="the entry points to time")
    parser.add_argument("--cpu-time", action="store_true", help="in place of the time on the clock, on a busy machine")
    options = parser.parse_args()
    logging.disable()
    datasets, devices = start(options)
    source_data, size = SourceData.of(datasets, options.data), QUICK if options.quick else USUAL
    with tempfile.TemporaryDirectory() as folder:
        usual = Inputs(source_data, size, Path(folder, "usual"), devices[-1])
        usual.usual = usual
        tiny = replace(usual, size=TINY, folder=Path(folder, "tiny"))
        large = replace(usual, size=Size(*(10 * amount for amount in size)), folder=Path(folder, "large"))
        columns = ["Entry point", "Inputs", "Tiny, s", "Usual, s", "Ten times, s", "Growth", "Peak, MB"]
        print_table(columns, table_rows([tiny, usual, large], options.only, options.cpu_time))


if __name__ == "__main__":
    main()
