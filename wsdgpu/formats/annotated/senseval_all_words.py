"""Senseval's own all-words files: tokenized texts in which each target is a <head> with an id."""

import re
from typing import NamedTuple

from wsdgpu.formats.annotated.entities import resolve_entities
from wsdgpu.formats.annotated.senseval import attribute, markup_head, read_markup, required_attribute, with_places
from wsdgpu.formats.annotated.tagged_text import SENTENCE_ENDS, Detokenizer, Instance, TaggedText, tagged_format
from wsdgpu.formats.streams.losses import Place
from wsdgpu.formats.streams.stream import Stream

_OPENING = re.compile(rb"<corpus[\s>][^<]*+(?:<(?!text[\s>])[^<]*+)*+<text[\s>]")
_HEAD_WITH_ID = re.compile(rb"<head\s(?:[^<>]*\s)?id\s*=")
_TAG = re.compile(r"<([/!?]?[A-Za-z][\w:.-]*+)(\s[^<>]*+|/)?>")
# The Penn Treebank's marks for words that are understood but not there, such as *-1, *T*-2 and *U*.
_TRACE = re.compile(r"\*(?:[A-Z?]+\*(?:-\d+)?|-\d+)")
_SENTENCE_TAGS = ("s", "/s", "sentence", "/sentence", "p", "/p")


class _Token(NamedTuple):
    word: str
    head: re.Match[str] | None = None  # its <head> tag, if it is a target
    place: Place | None = None


def _read_tagged(stream: Stream) -> list[TaggedText]:
    markup = read_markup(stream)
    texts: list[TaggedText] = []
    language = None
    text_tag: tuple[str, Place] | None = None  # the name and place of the open <text>
    head: re.Match[str] | None = None
    sentences: list[list[_Token]] = [[]]
    head_words: list[str] = []
    end = 0
    for tag, place in with_places(_TAG, markup, stream.name):
        words = resolve_entities(markup[end : tag.start()].replace("\\/", "/")).split()
        end = tag.end()
        name = tag[1].lower()
        if head:
            head_words += words
        elif text_tag:
            _add_words(words, sentences)
        if name == "corpus":
            language = attribute(tag, "lang").lower() or None
        elif name == "text" and not text_tag:
            text_tag = (attribute(tag, "id") or str(len(texts)), place)
        elif name == "head" and text_tag and not head:
            head = tag
            head_words = []
        elif name == "/head" and head and head_words:
            _add_token(_Token(" ".join(head_words).replace("_", " "), head, place), sentences)
            head = None
        elif name == "/text" and text_tag and not head:
            texts.append(_joined(text_tag[0], sentences, language))
            text_tag = None
            sentences = [[]]
        elif name in ("text", "/text", "head", "/head"):
            raise place.error(f"<{name}> is out of place, so a tag or a word before it is missing")
        elif name in _SENTENCE_TAGS:
            sentences.append([])
    if text_tag:
        raise text_tag[1].error("<text> never ends. Is the file cut short?")
    return texts


def _add_words(words: list[str], sentences: list[list[_Token]]) -> None:
    for word in words:
        if not _TRACE.fullmatch(word):
            _add_token(_Token(word), sentences)


def _add_token(token: _Token, sentences: list[list[_Token]]) -> None:
    """A sentence ends with its full stop and any closing marks after that."""
    last_words = [earlier.word for earlier in sentences[-1][-2:]]
    while last_words and last_words[-1] in ("''", ")", "-RRB-"):
        last_words.pop()
    if last_words and last_words[-1] in SENTENCE_ENDS and token.word not in ("''", ")", "-RRB-"):
        sentences.append([])
    sentences[-1].append(token)


def _joined(name: str, sentences: list[list[_Token]], language: str | None) -> TaggedText:
    detokenizer = Detokenizer()
    instances = []
    for sentence in filter(None, sentences):
        spans = detokenizer.add_sentence([token.word for token in sentence])
        for (_, head, place), span in zip(sentence, spans, strict=True):
            if head and place:
                lemma = attribute(head, "lemma").replace("_", " ")
                instances.append(Instance(required_attribute(head, "id", place), lemma, None, span, [], place))
    return detokenizer.finish(name, instances, language)


def _recognizes(stream: Stream) -> object:
    head = markup_head(stream)
    return _OPENING.search(head[:4096]) and _HEAD_WITH_ID.search(head)


FORMAT = tagged_format("senseval-all-words", _recognizes, _read_tagged)
