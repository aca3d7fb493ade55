"""`wsdgpu.count`: from records to a table of how often each sense is used, or to a report."""

import logging
import os
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from wsdgpu.analysis.counting import LEVELS
from wsdgpu.analysis.counting.grouping import decoded
from wsdgpu.analysis.counting.inputs import is_path, open_records
from wsdgpu.analysis.counting.outputs import PAGE_ENDINGS, counts_output, ending_of, write_counts
from wsdgpu.analysis.counting.report import CORPUS_REPORT, report_data
from wsdgpu.analysis.counting.shares import FIGURES, counts_table
from wsdgpu.analysis.counting.tally import WORD, tally
from wsdgpu.core.errors import WsdError
from wsdgpu.core.terminal import some_of
from wsdgpu.formats.read_options import DEFAULT_READING, ReadOptions
from wsdgpu.formats.record_files import NUMBER_COLUMNS
from wsdgpu.formats.streams.sources import PathLike, find_sources
from wsdgpu.formats.tables.frames import like
from wsdgpu.formats.tables.labeled_table import DEFAULT_COLUMNS, Columns
from wsdgpu.formats.texts import frame_texts, read_texts
from wsdgpu.lexicon.wordnet import find_wordnet

log = logging.getLogger(__name__)


class Request(NamedTuple):
    """What to count, and where a report gets its sentences and glosses. The fields are as for `count`."""

    by: Sequence[str]
    level: str
    words: Sequence[str]
    corpus: Any
    read: ReadOptions
    targets: Columns
    wordnet: PathLike | None


def count(
    records: Any,
    by: str | Sequence[str] = (),
    *,
    level: str = "sense",
    words: str | Sequence[str] = (),
    output: PathLike | None = None,
    overwrite: bool = False,
    corpus: Any = None,
    read: ReadOptions = DEFAULT_READING,
    targets: Columns = DEFAULT_COLUMNS,
    wordnet: PathLike | None = None,
) -> Any:
    """Count each word's senses in `records`, which are a frame, a path or a list of paths.

    Return `lemma`, `pos`, the `by` columns, `sense`, `count`, `share`, `share_low`, `share_high` and `expected`, as
    a frame of the records' library or else as an Arrow table. `level` may be "supersense". `words` limits the count
    to some lemmas, or names such as "bank.n".

    The table is also written to `output`, unless that ends in .html and gets the corpus report. The report quotes the
    records' sentences or the `corpus`, which is paths or a frame and is read as `read` and `targets` say.

    Raises WsdError for bad records or arguments.
    """
    by = [by] if isinstance(by, str) else by
    words = [words] if isinstance(words, str) else words
    request = Request(by, level, words, corpus, read, targets, wordnet)
    return like(records, decoded(coded_counts(records, request, output, overwrite=overwrite)))


def coded_counts(records: Any, request: Request, output: PathLike | None, *, overwrite: bool) -> pa.Table:
    """Do the work of `count`, and return its table with the text still coded, which takes far less memory."""
    by, level, words, corpus, read, targets, wordnet = request
    by = list(dict.fromkeys(by))
    is_report = output is not None and ending_of(output) in PAGE_ENDINGS
    _check_choices(by, level)
    if not is_report and (corpus is not None or wordnet):
        raise WsdError("--corpus and --wordnet serve only the report. Name an output that ends in .html")
    if wordnet:
        find_wordnet(wordnet)
    texts = _texts(corpus, read, targets)
    inputs = [given for given in (records, corpus) if is_path(given)]
    destination = None if output is None else counts_output(output, inputs, overwrite)

    with open_records(records, words, is_read_twice=is_report) as opened:
        sums = tally(opened, by, level, ["synset", "gloss"] if is_report else ["synset"])
        if words and not len(sums.sums):
            raise WsdError(f"the records have no word {some_of([repr(word) for word in words])}")
        if sums.unanswered:
            log.warning("Records that have no sense are left out: %d", sums.unanswered)
        if destination and is_report:
            data = report_data(opened, sums, by, level, texts, wordnet)
            with destination.open() as file:
                file.write(CORPUS_REPORT.page(data, _title(records)))
            if data["has_sentences"]:
                log.info("The report quotes the corpus, so share it only with those who may read that")
    counts = counts_table(sums, by)
    if destination and not is_report:
        write_counts(destination, counts)
    return counts


def _check_choices(by: Sequence[str], level: str) -> None:
    if level not in LEVELS:
        raise WsdError(f"{level!r} is not a level. Choose from {', '.join(LEVELS)}")
    for name in by:
        if name in (*WORD, "sense", *FIGURES):
            raise WsdError(f"the counts have a column {name!r} of their own, so they cannot be split by it")
        if name in (*NUMBER_COLUMNS, "sentence", "ranked"):
            raise WsdError(f"nearly every record has its own {name!r}. Split by 'doc', or by a carried column")


def _texts(corpus: Any, read: ReadOptions, targets: Columns) -> Iterable[tuple[str, str]] | None:
    if corpus is None:
        return None
    if not is_path(corpus):
        return frame_texts(corpus, read)
    find_sources(corpus)  # A wrong path is refused now, and not after all the counting.
    return read_texts(corpus, read=read, targets=targets)


def _title(records: Any) -> str:
    if not is_path(records):
        return "Senses in the corpus"
    paths = records if isinstance(records, list | tuple) else [records]
    names = [os.path.basename(os.fspath(path).rstrip("/")) for path in paths]
    return f"Senses in {some_of(['the corpus' if name in ('-', '.', '') else name for name in names], 2)}"
