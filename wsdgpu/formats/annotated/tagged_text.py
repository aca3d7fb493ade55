"""Running text with many tagged words, whichever format it came in."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import pyarrow as pa

from wsdgpu.formats.documents.pieces import cut_document
from wsdgpu.formats.examples import Example, Span, examples_table
from wsdgpu.formats.format import CorpusRequest, Format, Part
from wsdgpu.formats.streams.losses import Place
from wsdgpu.formats.streams.stream import Stream

# An example keeps the sentences within this many words, which is more than any feature looks.
CONTEXT_WORDS = 64
MAX_CONTEXT_SIDE = 4000  # characters
SENTENCE_ENDS = frozenset(".!?")
_SPELLINGS = {"-LRB-": "(", "-RRB-": ")", "-LCB-": "{", "-RCB-": "}", "-LSB-": "[", "-RSB-": "]", "`": "'"}
_QUOTES = ("``", "''", '"')
_NO_SPACE_BEFORE = re.compile(r"[.,;:!?%)\]}]+|n't|'(s|ll|d|re|ve|m)?", re.IGNORECASE)
_NO_SPACE_AFTER = ("(", "[", "{", "-LRB-", "-LCB-", "-LSB-", "$")


class Instance(NamedTuple):
    """A tagged word."""

    id: str
    lemma: str  # with spaces; empty if the file gives none
    pos: str | None
    span: Span  # in characters
    senses: list[str]
    place: Place


class TaggedText(NamedTuple):
    """A document, spaced and punctuated as it would be typed."""

    name: str
    text: str
    instances: list[Instance]
    word_starts: list[int]
    sentence_starts: list[int]
    language: str | None


def tagged_examples(texts: Iterable[TaggedText]) -> pa.Table:
    """Return a row of EXAMPLES for each instance."""
    rows = []
    for tagged in texts:
        words = tagged.word_starts
        sentence_edges = [*tagged.sentence_starts, len(tagged.text)]
        for identifier, lemma, pos, (start, end), senses, place in tagged.instances:
            word = bisect_left(words, start)
            first_word = words[max(word - CONTEXT_WORDS, 0)]
            last_word = words[min(word + CONTEXT_WORDS, len(words) - 1)]
            first = max(sentence_edges[bisect_right(sentence_edges, first_word) - 1], start - MAX_CONTEXT_SIDE)
            stop = min(sentence_edges[bisect_right(sentence_edges, last_word)], end + MAX_CONTEXT_SIDE)
            context = tagged.text[first:stop]
            span = (start - first, end - first)
            rows.append(Example(None, lemma or None, pos, identifier, context, span, senses, place, tagged.language))
    return examples_table(rows)


def tagged_format(
    name: str, recognizes: Callable[[Stream], object], read_tagged: Callable[[Stream], list[TaggedText]]
) -> Format:
    """Return the format whose files `read_tagged` reads. Such a file is known by its content alone."""

    def read_corpus(stream: Stream, request: CorpusRequest) -> Iterator[Part]:
        texts = read_tagged(stream)
        gives_examples = request.with_targets and any(tagged.instances for tagged in texts)
        for tagged in texts:
            if gives_examples:
                yield tagged_examples([tagged])
            else:
                yield from cut_document(f"{stream.name}:{tagged.name}", [tagged.text.encode()], request.piece_bytes)

    return Format(
        name,
        recognizes=recognizes,
        also_under=(".txt", ".xml"),
        read_corpus=read_corpus,
        read_examples=lambda stream: tagged_examples(read_tagged(stream)),
        read_tagged=read_tagged,
    )


class Detokenizer:
    """Joins the tokens of one document as they stood before they were split."""

    def __init__(self) -> None:
        self.word_starts: list[int] = []
        self.sentence_starts: list[int] = []
        self._parts: list[str] = []
        self._length = 0
        self._has_full_stop = True

    def add_sentence(self, tokens: Sequence[str]) -> list[Span]:
        """Add a sentence of one token or more, and return the span of each token in the document."""
        # A heading has no full stop, so only a blank line keeps it from the next sentence.
        gap = "" if not self._length else " " if self._has_full_stop else "\n\n"
        in_quotes = False
        spans = []
        for index, token in enumerate(tokens):
            is_quote = token in _QUOTES
            closes = is_quote and (token == "''" or in_quotes or not any(map(str.isalnum, tokens[index : index + 3])))
            if index and (closes or _NO_SPACE_BEFORE.fullmatch(token)):
                gap = ""
            spans.append(self._write(gap, '"' if is_quote else _SPELLINGS.get(token, token)))
            if is_quote:
                in_quotes = not closes
            opens = (is_quote and not closes) or token in _NO_SPACE_AFTER or token == "`"
            gap = "" if opens else " "
        self.sentence_starts.append(spans[0][0])
        self._has_full_stop = not SENTENCE_ENDS.isdisjoint(tokens[-3:])
        return spans

    def finish(self, name: str, instances: list[Instance], language: str | None) -> TaggedText:
        """Return the document."""
        return TaggedText(name, "".join(self._parts), instances, self.word_starts, self.sentence_starts, language)

    def _write(self, gap: str, word: str) -> Span:
        start = self._length + len(gap)
        self._parts += [gap, word]
        self._length = start + len(word)
        self.word_starts.append(start)
        return start, self._length
