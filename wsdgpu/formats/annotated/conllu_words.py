"""Parsing CoNLL-U into a table with a row for each word."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsdgpu.formats.streams.stream import Stream

ID, FORM, LEMMA, UPOS, XPOS, _, HEAD, RELATION, _, MISC = range(10)
TOKEN_LINE = r"^[0-9]{1,6}(?:[-.][0-9]{1,6})?\t[^\t]+(?:\t[^\t]*){4}\t(?:[0-9]{1,6}|_)(?:\t[^\t]*){3}$"
OPTIONAL_CELLS = {"lemma": LEMMA, "upos": UPOS, "xpos": XPOS, "relation": RELATION, "misc": MISC}


class _Document(NamedTuple):
    line: int  # of its `# newdoc`, or 0 for the start of the file
    name: str


def read_words(stream: Stream) -> Iterator[pa.Table]:
    """Yield tables of whole sentences. Joined, the `surface` column is the text, with a sentence on each line."""
    line = 1
    document = _Document(0, stream.name)
    waiting: list[bytes] = []
    for block in stream.lines():
        if b"\r" in block:
            block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        end = max(block.rfind(b"\n\n"), block.rfind(b"\n#")) + 1  # between two sentences
        if end:
            sentences = b"".join([*waiting, block[:end]])
            waiting.clear()
            words, document = _parse(sentences, line, document, stream)
            line += sentences.count(b"\n")
            yield words
        waiting.append(block[end:])
    words, _ = _parse(b"".join(waiting), line, document, stream)
    yield words


def _matches(lines: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(lines, pattern).to_numpy(zero_copy_only=False)


def _parse(block: bytes, first_line: int, open_document: _Document, stream: Stream) -> tuple[pa.Table, _Document]:
    """Return the words of some whole sentences, and the document that is open after them."""
    lines = pc.ascii_rtrim(pc.split_pattern(pa.array([block], pa.string()), "\n").values, " ")
    is_between_sentences = _matches(lines, r"^(?:#|\s*$)")
    sentence_of_line = np.cumsum(is_between_sentences)
    is_token = _matches(lines, TOKEN_LINE)
    word_lines = np.flatnonzero(is_token & _matches(lines, r"^[0-9]+\t"))
    cells = pc.split_pattern(lines.take(word_lines), "\t")
    numbers = pc.list_element(cells, ID).cast(pa.int32()).to_numpy()
    heads = pc.replace_substring(pc.list_element(cells, HEAD), "_", "0").cast(pa.int32()).to_numpy()

    is_out_of_order = _out_of_order(sentence_of_line[word_lines], numbers, heads)
    faults = {
        "not a CoNLL-U line of ten cells with tabs between them": np.flatnonzero(~is_between_sentences & ~is_token),
        "the ID or the HEAD is out of order": word_lines[is_out_of_order],
    }
    is_line_kept = _skip_sentences(faults, sentence_of_line, first_line, stream)
    is_word_kept = is_line_kept[word_lines]
    word_lines = word_lines[is_word_kept]
    cells = cells.filter(is_word_kept)
    numbers = numbers[is_word_kept]
    heads = heads[is_word_kept]

    documents = [open_document, *_new_documents(lines, first_line, stream.name)]
    document_lines = np.array([document.line for document in documents])
    document_of_word = np.searchsorted(document_lines, first_line + word_lines) - 1
    contraction_lines = np.flatnonzero(is_token & is_line_kept & _matches(lines, r"^[0-9]+-"))
    contractions = lines.take(contraction_lines).to_pylist()
    surface, size = _surfaces(cells, numbers, contractions, np.searchsorted(word_lines, contraction_lines))
    columns = {
        "line": first_line + word_lines,
        "doc_line": document_lines[document_of_word],
        "doc": pa.array([document.name for document in documents]).take(document_of_word),
        "surface": surface,
        "size": size,
        "opens_sentence": numbers == 1,
        "form": pc.list_element(cells, FORM),
        "head": np.where(heads > 0, heads - numbers, 0),
    }
    for name, index in OPTIONAL_CELLS.items():
        cell = pc.list_element(cells, index)
        columns[name] = pc.if_else(pc.is_in(cell, pa.array(["_", ""])), None, cell)
    return pa.table(columns), documents[-1]


def _out_of_order(sentence_of_word: np.ndarray, numbers: np.ndarray, heads: np.ndarray) -> np.ndarray:
    """Which words have an ID that is not their position, or a HEAD outside their sentence."""
    first_word = np.searchsorted(sentence_of_word, sentence_of_word)
    sentence_length = np.searchsorted(sentence_of_word, sentence_of_word, "right") - first_word
    position = np.arange(len(numbers)) - first_word + 1
    return (numbers != position) | (heads > sentence_length)


def _skip_sentences(
    faults: dict[str, np.ndarray], sentence_of_line: np.ndarray, first_line: int, stream: Stream
) -> np.ndarray:
    """Report one fault for each sentence that has any, and return which lines are in the other sentences."""
    skipped: dict[int, tuple[int, str]] = {}
    for cause, lines in faults.items():
        for line in lines.tolist():
            skipped.setdefault(sentence_of_line[line], (first_line + line, cause))
    for line, cause in sorted(skipped.values()):
        stream.skip_row(line, f"{cause}, so the sentence is skipped")
    return ~np.isin(sentence_of_line, list(skipped))


def _new_documents(lines: pa.Array, first_line: int, file: str) -> Iterator[_Document]:
    for index in np.flatnonzero(_matches(lines, r"^#\s*newdoc\b")).tolist():
        name = lines[index].as_py().partition("=")[2].strip()
        yield _Document(first_line + index, name or f"{file}:{first_line + index}")


def _surfaces(
    cells: pa.Array, numbers: np.ndarray, contractions: list[str], first_words: np.ndarray
) -> tuple[pa.Array, np.ndarray]:
    """What each word adds to the text, and the bytes of its span. `contractions` are lines with an ID such as 1-2."""
    forms = pc.list_element(cells, FORM)
    sizes = pc.binary_length(forms).to_numpy().copy()
    is_joined_to_next = _matches(pc.list_element(cells, MISC), "SpaceAfter=No").copy()
    new_forms: dict[int, str] = {}
    for line, first in zip(contractions, first_words.tolist(), strict=True):
        contraction = line.split("\t")
        low, high = map(int, contraction[ID].split("-"))
        last = first + high - low
        if not first < last < len(numbers) or (numbers[first], numbers[last]) != (low, high):
            continue  # It names words that are not there, so those that are stand as they are.
        is_joined_to_next[first:last] = True
        is_joined_to_next[last] = "SpaceAfter=No" in contraction[MISC]
        if "".join(forms[first : last + 1].to_pylist()) != contraction[FORM]:
            # As in "au" for "à le", the words share one span.
            new_forms |= dict.fromkeys(range(first, last), "")
            new_forms[last] = contraction[FORM]
            sizes[first : last + 1] = len(contraction[FORM].encode())
    is_rewritten = np.isin(np.arange(len(forms)), list(new_forms))
    replacements = pa.array([new_forms[word] for word in sorted(new_forms)], pa.string())
    forms = pc.replace_with_mask(forms, is_rewritten, replacements)
    ends_sentence = np.roll(numbers, -1) == 1
    after = pa.array([" ", "", "\n"]).take(np.where(ends_sentence, 2, is_joined_to_next))
    return pc.binary_join_element_wise(forms, after, "").cast(pa.large_string()), sizes
