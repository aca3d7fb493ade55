"""Parsing CoNLL-U into a table with a row for each word."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsdgpu.formats.streams.stream import Stream

ID, FORM, LEMMA, UPOS, XPOS, _, HEAD, RELATION, _, MISC = range(10)
TOKEN_LINE = r"^[0-9]{1,6}(?:[-.][0-9]{1,6})?\t[^\t]+(?:\t[^\t]*){4}\t(?:[0-9]{1,6}|_)(?:\t[^\t]*){3}$"


def read_words(stream: Stream) -> Iterator[pa.Table]:
    """Give whole sentences. Joined, the `surface` column is the text, with a sentence on each line."""
    line, document = 1, (0, stream.name)
    waiting: list[bytes] = []
    for block in stream.lines():
        if b"\r" in block:
            block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        end = max(block.rfind(b"\n\n"), block.rfind(b"\n#")) + 1  # between two sentences
        if end:
            whole, waiting = b"".join([*waiting, block[:end]]), []
            words, document = _parse(whole, line, document, stream)
            line += whole.count(b"\n")
            yield words
        waiting.append(block[end:])
    yield _parse(b"".join(waiting), line, document, stream)[0]


def _flags(array: pa.Array) -> np.ndarray:
    return array.to_numpy(zero_copy_only=False)


def _parse(
    block: bytes, first_line: int, document: tuple[int, str], stream: Stream
) -> tuple[pa.Table, tuple[int, str]]:
    """`document` is the line and the name of the document that is open, before and after the block."""
    lines = pc.ascii_rtrim(pc.split_pattern(pa.array([block], pa.string()), "\n").values, " ")
    between = _flags(pc.match_substring_regex(lines, r"^(?:#|\s*$)"))
    sentences = np.cumsum(between)
    valid = _flags(pc.match_substring_regex(lines, TOKEN_LINE))
    at = np.flatnonzero(valid & _flags(pc.match_substring_regex(lines, r"^[0-9]+\t")))
    cells = pc.split_pattern(lines.take(at), "\t")
    numbers = pc.list_element(cells, ID).cast(pa.int32()).to_numpy()
    heads = pc.replace_substring(pc.list_element(cells, HEAD), "_", "0").cast(pa.int32()).to_numpy()
    sentence = sentences[at]
    first, end = np.searchsorted(sentence, sentence), np.searchsorted(sentence, sentence, "right")
    faults = [
        (np.flatnonzero(~between & ~valid), "not a CoNLL-U line of ten cells with tabs between them"),
        (at[(numbers != np.arange(len(at)) - first + 1) | (heads > end - first)], "the ID or the HEAD is out of order"),
    ]
    skipped: dict[int, tuple[int, str]] = {}
    for places, cause in faults:
        for place in places.tolist():
            skipped.setdefault(sentences[place], (first_line + place, f"{cause}, so the sentence is skipped"))
    for fault in sorted(skipped.values()):
        stream.skip_row(*fault)
    kept = ~np.isin(sentence, list(skipped))
    at, cells, numbers, heads = at[kept], cells.filter(kept), numbers[kept], heads[kept]

    documents = [document] + [
        (first_line + place, lines[place].as_py().partition("=")[2].strip() or f"{stream.name}:{first_line + place}")
        for place in np.flatnonzero(_flags(pc.match_substring_regex(lines, r"^#\s*newdoc\b"))).tolist()
    ]
    opened, names = zip(*documents, strict=True)
    which = np.searchsorted(opened, first_line + at) - 1
    ranges = np.flatnonzero(valid & _flags(pc.match_substring_regex(lines, r"^[0-9]+-")))
    ranges = ranges[~np.isin(sentences[ranges], list(skipped))]
    surface, size = _surfaces(cells, numbers, lines.take(ranges).to_pylist(), np.searchsorted(at, ranges))
    columns = {
        "line": first_line + at,
        "doc_line": np.array(opened)[which],
        "doc": pa.array(names).take(which),
        "surface": surface,
        "size": size,
        "opens_sentence": numbers == 1,
        "form": pc.list_element(cells, FORM),
        "head": np.where(heads > 0, heads - numbers, 0),
    }
    for name, index in {"lemma": LEMMA, "upos": UPOS, "xpos": XPOS, "relation": RELATION, "misc": MISC}.items():
        cell = pc.list_element(cells, index)
        columns[name] = pc.if_else(pc.is_in(cell, pa.array(["_", ""])), None, cell)
    return pa.table(columns), documents[-1]


def _surfaces(
    cells: pa.Array, numbers: np.ndarray, ranges: list[str], firsts: np.ndarray
) -> tuple[pa.Array, np.ndarray]:
    """What each word adds to the text, and the bytes of its span. `ranges` are the lines of contractions."""
    forms = pc.list_element(cells, FORM)
    sizes = pc.binary_length(forms).to_numpy().copy()
    joined = _flags(pc.match_substring(pc.list_element(cells, MISC), "SpaceAfter=No")).copy()
    written: dict[int, str] = {}
    for line, first in zip(ranges, firsts.tolist(), strict=True):
        cell = line.split("\t")
        low, high = map(int, cell[ID].split("-"))
        last = first + high - low
        if not first < last < len(numbers) or (numbers[first], numbers[last]) != (low, high):
            continue  # it names words that are not there, so those that are stand as they are
        joined[first:last], joined[last] = True, "SpaceAfter=No" in cell[MISC]
        if "".join(forms[first : last + 1].to_pylist()) != cell[FORM]:  # as in "au" for "à le": they share the span
            written |= dict.fromkeys(range(first, last), "") | {last: cell[FORM]}
            sizes[first : last + 1] = len(cell[FORM].encode())
    rewritten = np.isin(np.arange(len(forms)), list(written))
    forms = pc.replace_with_mask(forms, rewritten, pa.array([written[at] for at in sorted(written)], pa.string()))
    after = pa.array([" ", "", "\n"]).take(np.where(np.roll(numbers, -1) == 1, 2, joined))
    return pc.binary_join_element_wise(forms, after, "").cast(pa.large_string()), sizes
