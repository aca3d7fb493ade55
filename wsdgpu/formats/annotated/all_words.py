"""Running text with many tagged words: SemCor's XML, and the unified all-words XML of Raganato et al. (2017)."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from xml.parsers import expat

import pyarrow as pa

from wsdgpu.core.errors import WsdError
from wsdgpu.core.schemas import POS_OF_TYPE
from wsdgpu.formats.examples import Example, Span, examples_table
from wsdgpu.formats.streams.whole_file import check_size, read_head

# An example keeps the sentences within this many words, which is more than any feature looks.
CONTEXT_WORDS = 64
LONGEST_CONTEXT_SIDE = 4000  # characters
_POS_OF_TAG = {"NOUN": "n", "PROPN": "n", "VERB": "v", "AUX": "v", "ADJ": "a", "ADV": "r"}
_ROOT = re.compile(rb"<contextfile[\s>]|<corpus[\s>].*?<text[\s>].*?<sentence[\s>]", re.DOTALL)
_LEVELS = {"text": 1, "context": 1, "sentence": 2, "s": 2, "wf": 3, "punc": 3, "instance": 3}
_BRACKETS = {"-LRB-": "(", "-RRB-": ")", "-LCB-": "{", "-RCB-": "}", "-LSB-": "[", "-RSB-": "]"}
_LEANS_LEFT = re.compile(r"[.,;:!?%)\]}]+|n't|'(s|ll|d|re|ve|m)?", re.IGNORECASE)
_LEANS_RIGHT = ("(", "[", "{", "$", "`")
_ADJECTIVE_MARKER = re.compile(r"\((a|p|ip)\)")


class Instance(NamedTuple):
    id: str
    lemma: str  # with spaces
    pos: str | None
    span: Span  # in characters
    senses: list[str]
    place: str


class TaggedText(NamedTuple):
    """A document, spaced and punctuated as it would be typed."""

    name: str
    text: str
    instances: list[Instance]
    word_starts: list[int]
    sentence_starts: list[int]
    language: str | None


def is_all_words(head: bytes) -> bool:
    head = head.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    return head.startswith(b"<") and bool(_ROOT.search(head[:4096].lower()))


def tagged_files(path: Path) -> list[Path]:
    """The files of these formats in a folder, or the file itself."""
    if not path.exists():
        raise WsdError(f"{path}: no such file or folder")
    files = sorted(path.rglob("[!.]*.[xX][mM][lL]")) if path.is_dir() else [path]
    if not (files := [file for file in files if file.is_file() and is_all_words(read_head(file))]):
        raise WsdError(f"{path}: found no SemCor or all-words XML")
    return files


def read_tagged_texts(path: Path, left_out: Counter[str] | None = None) -> list[TaggedText]:
    """`left_out` counts SemCor's tags that are no sense of their word in WordNet 3.0, by cause."""
    check_size(path, path.stat().st_size)
    reader = _Reader(path, Counter() if left_out is None else left_out)
    try:
        with path.open("rb") as file:
            reader.parser.ParseFile(file)
    except expat.ExpatError as error:
        raise WsdError(f"{path}, line {error.lineno}: broken XML ({expat.ErrorString(error.code)})") from None
    except (LookupError, ValueError) as error:
        raise WsdError(f"{path}: the declared encoding cannot be read ({error}). Save the file as UTF-8") from None
    return reader.texts


def tagged_examples(texts: Iterable[TaggedText]) -> pa.Table:
    """A row of EXAMPLES for each instance."""
    rows = []
    for tagged in texts:
        words, edges = tagged.word_starts, [*tagged.sentence_starts, len(tagged.text)]
        for identifier, lemma, pos, (start, end), senses, place in tagged.instances:
            word = bisect_left(words, start)
            first = edges[bisect_right(edges, words[max(word - CONTEXT_WORDS, 0)]) - 1]
            stop = edges[bisect_right(edges, words[min(word + CONTEXT_WORDS, len(words) - 1)])]
            first, stop = max(first, start - LONGEST_CONTEXT_SIDE), min(stop, end + LONGEST_CONTEXT_SIDE)
            context, span = tagged.text[first:stop], (start - first, end - first)
            rows.append(Example(None, lemma, pos, identifier, context, span, senses, place, tagged.language))
    return examples_table(rows)


@dataclass
class _Typist:
    """Joins tokens as they stood before they were split."""

    parts: list[str] = field(default_factory=list)
    length: int = 0
    word_starts: list[int] = field(default_factory=list)
    sentence_starts: list[int] = field(default_factory=list)
    gap: str = ""  # before the next token
    in_quotes: bool = False
    has_ended: bool = True

    def type_sentence(self, tokens: list[str]) -> list[Span]:
        spans = []
        # A heading has no full stop, so only a blank line keeps it from the next sentence.
        self.gap, self.in_quotes = (" " if self.has_ended else "\n\n") * bool(self.length), False
        for place, token in enumerate(tokens):
            is_quote = token in ("``", "''", '"')
            closes = is_quote and (token == "''" or self.in_quotes or not any(map(str.isalnum, tokens[place:][:3])))
            gap = "" if place and (closes or _LEANS_LEFT.fullmatch(token)) else self.gap
            written = '"' if is_quote else "'" if token == "`" else _BRACKETS.get(token, token)
            self.parts += [gap, written]
            self.word_starts.append(self.length + len(gap))
            self.length += len(gap) + len(written)
            spans.append((self.word_starts[-1], self.length))
            self.in_quotes = not closes if is_quote else self.in_quotes
            self.gap = "" if (is_quote and not closes) or _BRACKETS.get(token, token) in _LEANS_RIGHT else " "
        self.sentence_starts.append(spans[0][0])
        self.has_ended = bool({".", "!", "?"} & set(tokens[-3:]))
        return spans


class _Token(NamedTuple):
    element: str
    attributes: dict[str, str]
    place: str
    characters: list[str]


class _Reader:
    def __init__(self, path: Path, left_out: Counter[str]) -> None:
        self.path, self.left_out, self.texts = path, left_out, list[TaggedText]()
        self.parser = expat.ParserCreate()
        self.parser.buffer_text = True
        self.parser.StartElementHandler, self.parser.EndElementHandler = self._open, self._close
        self.parser.CharacterDataHandler = self._characters
        self.parser.EntityDeclHandler = self.parser.SkippedEntityHandler = self._refuse_entity
        self._language: str | None = None
        self._is_semcor, self._name, self._typist, self._instances = False, "", _Typist(), list[Instance]()
        self._sentence: list[_Token] = []
        self._level = 0  # 1 in a text, 2 in a sentence, 3 in a token

    @property
    def _place(self) -> str:
        return f"{self.path}, line {self.parser.CurrentLineNumber}"

    def _refuse_entity(self, name: str, *_: object) -> None:
        raise WsdError(f"{self._place}: the entity {name!r} is not one of XML's own; write the character itself")

    def _open(self, element: str, attributes: dict[str, str]) -> None:
        element, attributes = element.lower(), {name.lower(): value.strip() for name, value in attributes.items()}
        if element in ("corpus", "contextfile"):
            self._is_semcor, self._language = element == "contextfile", attributes.get("lang", "").lower() or None
        if element not in _LEVELS:
            return
        if _LEVELS[element] != self._level + 1:
            raise WsdError(f"{self._place}: <{element}> is out of place; words go in sentences, and those in texts")
        self._level += 1
        if self._level == 1:
            self._name = attributes.get("id") or attributes.get("filename") or self.path.stem
        elif self._level == 3:
            self._sentence.append(_Token(element, attributes, self._place, []))

    def _characters(self, text: str) -> None:
        if self._level == 3:
            self._sentence[-1].characters.append(text)
        elif self._level and text.strip():
            raise WsdError(f"{self._place}: {text.strip()[:40]!r} is in no <wf> or <instance>")

    def _close(self, element: str) -> None:
        level = _LEVELS.get(element.lower())
        self._level -= level is not None
        if level == 2 and self._sentence:
            self._end_sentence()
        elif level == 1:
            typist = self._typist
            starts = typist.word_starts, typist.sentence_starts
            self.texts.append(TaggedText(self._name, "".join(typist.parts), self._instances, *starts, self._language))
            self._typist, self._instances = _Typist(), []

    def _end_sentence(self) -> None:
        words = [" ".join("".join(token.characters).replace("_", " ").split()) for token in self._sentence]
        number, count = len(self._typist.sentence_starts), len(self._instances)
        spans = self._typist.type_sentence(words)
        for (element, attributes, place, _), span in zip(self._sentence, spans, strict=True):
            senses = self._semcor_senses(attributes) if self._is_semcor else []
            if element != "instance" and not senses:
                continue
            if senses:
                identifier = f"{self._name}.s{number:03}.t{len(self._instances) - count:03}"
                pos = POS_OF_TYPE.get(senses[0].partition("%")[2][:1])
            else:
                identifier, pos = attributes.get("id", ""), _POS_OF_TAG.get(attributes.get("pos", "").upper())
            if not (identifier and attributes.get("lemma") and span[0] < span[1]):
                raise WsdError(f"{place}: a tagged word needs an id, a lemma and some text")
            self._instances.append(
                Instance(identifier, attributes["lemma"].replace("_", " "), pos, span, senses, place)
            )
        self._sentence = []

    def _semcor_senses(self, attributes: dict[str, str]) -> list[str]:
        """A sense number of 0 is SemCor's mark for a sense that WordNet has dropped."""
        if "lexsn" not in attributes:
            return []
        if "pn" in attributes:
            self.left_out["names tagged with a class"] += 1
            return []
        numbers = attributes.get("wnsn", "").split(";")
        senses = [
            f"{attributes.get('lemma')}%{_ADJECTIVE_MARKER.sub('', sense)}"
            for at, sense in enumerate(attributes["lexsn"].split(";"))
            if numbers[at : at + 1] != ["0"]
        ]
        self.left_out["senses that WordNet 3.0 lacks"] += not senses
        return senses
