"""SemCor's XML, and the unified all-words XML of Raganato et al. (2017)."""

import re
from pathlib import PurePath
from typing import NamedTuple

from wsdgpu.core.schemas import POS_OF_TYPE
from wsdgpu.formats.annotated.senseval import markup_head
from wsdgpu.formats.annotated.tagged_text import Detokenizer, Instance, TaggedText, tagged_format
from wsdgpu.formats.documents.markup import MAX_DEPTH, TOO_DEEP
from wsdgpu.formats.documents.xml import new_parser, parse
from wsdgpu.formats.examples import POS_OF_UNIVERSAL_TAG
from wsdgpu.formats.streams.losses import Place
from wsdgpu.formats.streams.stream import Stream

_ROOT = re.compile(rb"<contextfile[\s>]|<corpus[\s>].*?<text[\s>].*?<sentence[\s>][^<]*+<(?:wf|instance)[\s>]", re.S)
_ADJECTIVE_MARKER = re.compile(r"\((a|p|ip)\)")
IN_TEXT, IN_SENTENCE, IN_TOKEN = 1, 2, 3
_LEVELS = {
    **dict.fromkeys(("text", "context"), IN_TEXT),
    **dict.fromkeys(("sentence", "s"), IN_SENTENCE),
    **dict.fromkeys(("wf", "punc", "instance"), IN_TOKEN),
}


def _read_tagged(stream: Stream) -> list[TaggedText]:
    reader = _Reader(stream)
    parse(reader.parser, stream)
    return reader.texts


class _Token(NamedTuple):
    element: str
    attributes: dict[str, str]
    place: Place
    characters: list[str]


class _Reader:
    """Takes the parser's events, and gathers `texts`."""

    def __init__(self, stream: Stream) -> None:
        self.texts: list[TaggedText] = []
        self.parser = new_parser()
        self.parser.StartElementHandler = self._open
        self.parser.EndElementHandler = self._close
        self.parser.CharacterDataHandler = self._characters
        self.parser.EntityDeclHandler = self._refuse_entity
        self.parser.SkippedEntityHandler = self._refuse_entity
        self._stream = stream
        self._language: str | None = None
        self._is_semcor = False
        self._depth = 0
        self._level = 0
        self._name = ""
        self._detokenizer = Detokenizer()
        self._instances: list[Instance] = []
        self._sentence: list[_Token] = []

    @property
    def _place(self) -> Place:
        return Place(self._stream.name, self.parser.CurrentLineNumber)

    def _refuse_entity(self, name: str, *_: object) -> None:
        raise self._place.error(f"the entity {name!r} is not one of XML's own; write the character itself")

    def _open(self, element: str, attributes: dict[str, str]) -> None:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise self._place.error(TOO_DEEP)
        element = element.lower()
        attributes = {name.lower(): value.strip() for name, value in attributes.items()}
        if element in ("corpus", "contextfile"):
            self._is_semcor = element == "contextfile"
            self._language = attributes.get("lang", "").lower() or None
        if element not in _LEVELS:
            return
        if _LEVELS[element] != self._level + 1:
            raise self._place.error(f"<{element}> is out of place; words go in sentences, and those in texts")
        self._level += 1
        if self._level == IN_TEXT:
            self._name = attributes.get("id") or attributes.get("filename") or PurePath(self._stream.name).stem
        elif self._level == IN_TOKEN:
            self._sentence.append(_Token(element, attributes, self._place, []))

    def _characters(self, text: str) -> None:
        if self._level == IN_TOKEN:
            self._sentence[-1].characters.append(text)
        elif self._level and text.strip():
            raise self._place.error(f"{text.strip()[:40]!r} is in no <wf> or <instance>")

    def _close(self, element: str) -> None:
        self._depth -= 1
        level = _LEVELS.get(element.lower())
        if level is None:
            return
        self._level -= 1
        if level == IN_SENTENCE and self._sentence:
            self._end_sentence()
        elif level == IN_TEXT:
            self.texts.append(self._detokenizer.finish(self._name, self._instances, self._language))
            self._detokenizer = Detokenizer()
            self._instances = []

    def _end_sentence(self) -> None:
        words = [_written("".join(token.characters)) for token in self._sentence]
        sentence_number = len(self._detokenizer.sentence_starts)
        earlier_instances = len(self._instances)
        spans = self._detokenizer.add_sentence(words)
        for (element, attributes, place, _), span in zip(self._sentence, spans, strict=True):
            senses = self._semcor_senses(attributes) if self._is_semcor else []
            if senses:
                identifier = f"{self._name}.s{sentence_number:03}.t{len(self._instances) - earlier_instances:03}"
                pos = POS_OF_TYPE.get(senses[0].partition("%")[2][:1])
            elif element == "instance":
                identifier = attributes.get("id", "")
                pos = POS_OF_UNIVERSAL_TAG.get(attributes.get("pos", "").upper())
            else:
                continue
            lemma = attributes.get("lemma", "").replace("_", " ")
            if not (identifier and lemma and span[0] < span[1]):
                raise place.error("a tagged word needs an id, a lemma and some text")
            self._instances.append(Instance(identifier, lemma, pos, span, senses, place))
        self._sentence = []

    def _semcor_senses(self, attributes: dict[str, str]) -> list[str]:
        if "lexsn" not in attributes:
            return []
        if "pn" in attributes:
            self._leave_out("names tagged with a class")
            return []
        numbers = attributes.get("wnsn", "").split(";")
        senses = []
        for index, sense in enumerate(attributes["lexsn"].split(";")):
            if numbers[index : index + 1] != ["0"]:  # SemCor's mark for a sense that WordNet has dropped
                senses.append(f"{attributes.get('lemma')}%{_ADJECTIVE_MARKER.sub('', sense)}")
        if not senses:
            self._leave_out("senses that WordNet 3.0 lacks")
        return senses

    def _leave_out(self, cause: str) -> None:
        if self._stream.left_out is not None:
            self._stream.left_out[cause] += 1


def _written(token: str) -> str:
    return " ".join(token.replace("_", " ").split())


FORMAT = tagged_format("all-words", lambda stream: _ROOT.search(markup_head(stream)[:4096]), _read_tagged)
