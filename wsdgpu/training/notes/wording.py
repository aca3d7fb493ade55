"""Finding out what features stand for, from examples that have them.

A hash cannot be read back. So each template is applied here to all that an example offers, and the hashes that match
are put into words. tests/describing/test_wording.py holds this together with the kernels `templates` and `symbols`.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from wsdgpu.core.arrays import first_equal, flat
from wsdgpu.text.examples import Chunk, annotated
from wsdgpu.text.lexicon import lexicon_forms
from wsdgpu.text.pipeline import ENGLISH, Pipeline
from wsdgpu.training.notes.phrases import relation_noun, symbol_phrase, tag_at, tag_phrase, with_article, word_at
from wsdgpu_kernels.core import hashing
from wsdgpu_kernels.core.hashing import mix
from wsdgpu_kernels.features import symbols, templates
from wsdgpu_kernels.features.templates import LOCAL_WINDOW
from wsdgpu_kernels.text import tagset
from wsdgpu_kernels.text.annotated import Occurrences, Tokens
from wsdgpu_kernels.text.tokens import IDEOGRAPH, KIND

# A longer token is an address or code or, in a script with no spaces, a whole sentence.
LONGEST_WORD = 30
ALL_TAGS = np.arange(len(tagset.TAGS))


class Wording(NamedTuple):
    text: str  # empty if it is not to be shown
    about: tuple[str, ...] = ()  # Two features that share one of these say much the same.


HIDDEN = Wording("")
# Some hashes, a number beside each, and what puts that number into words.
Template: TypeAlias = tuple[np.ndarray, np.ndarray, Callable[[int], Wording]]


class Text:
    """An annotated chunk on the host."""

    def __init__(self, pipeline: Pipeline, chunk: Chunk, examples: pa.Table) -> None:
        device, passages = pipeline.device, chunk.passages
        self.tokens = Tokens(*map(device.get, passages.tokens))
        self.occurrences = Occurrences(*map(device.get, chunk.occurrences))
        self._device, self._data = device, device.get(passages.texts.data).tobytes()
        self._start, self._end = device.get(passages.start), device.get(passages.end)
        self._given = flat(examples["tokens"]).flatten()
        self._lexicon = device.get(pipeline.lexicon.slots) if pipeline.name == ENGLISH else None

    def distinct(self, column: np.ndarray) -> np.ndarray:
        """A token for each value of a column."""
        put = self._device.put
        first = self._device.get(first_equal(self._device, put(column), put([0, len(column)], np.int64)))
        return np.flatnonzero(first == np.arange(len(column)))

    def word(self, at: int) -> str:
        if len(self._given):
            return self._given[at]["form"].as_py().lower()
        return self._data[self._start[at] : self._end[at]].decode().lower()

    def lemma(self, at: int) -> str:
        if len(self._given) and (given := self._given[at]["lemma"].as_py()) and self.is_inflected(at):
            return given.lower()
        if self._lexicon is None or not self.is_inflected(at):
            return self.word(at)
        return lexicon_forms()[hashing.find(self._lexicon, 0, len(self._lexicon), int(self.tokens.lemma[at]))].as_py()

    def is_inflected(self, at: int) -> bool:
        return self.tokens.lemma[at] != self.tokens.word[at]


Templates: TypeAlias = Callable[[Text], Iterator[Template]]


def put_into_words(pipeline: Pipeline, examples: pa.Table, keys: np.ndarray, kinds: Templates) -> dict[int, Wording]:
    """The wordings of features that the examples have. Of equally telling ones, the earlier is the plainer."""
    wanted, found = np.unique(keys), dict[int, tuple[int, Wording]]()
    for chunk in annotated(pipeline, examples, templates.LARGE_WINDOW):
        for rank, (hashes, numbers, describe) in enumerate(kinds(Text(pipeline, chunk, examples[chunk.rows]))):
            hits = wanted.take(np.searchsorted(wanted, hashes), mode="clip") == hashes
            for key, number in zip(hashes[hits].tolist(), numbers[hits].tolist(), strict=True):
                if key not in found:
                    wording = describe(number)
                    found[key] = rank, HIDDEN if any(len(word) > LONGEST_WORD for word in wording.about) else wording
    return {key: wording for key, (_, wording) in sorted(found.items(), key=lambda item: item[1][0])}


def _mixed(kind: int | np.ndarray, values: np.ndarray) -> np.ndarray:
    return mix(np.broadcast_to(kind, values.shape), values)


def _about(pattern: str, spell: Callable[[int], str]) -> Callable[[int], Wording]:
    return lambda at: Wording(pattern.format(word := spell(at)), (word,))


def _tagged(step: int, tag: int) -> Wording:
    """A tag that is further away means little to a reader."""
    return Wording(tag_at(tag, step)) if tag and abs(step) < 2 else HIDDEN


def sparse_templates(text: Text) -> Iterator[Template]:
    tokens, found, zero = text.tokens, text.occurrences, np.zeros(1, np.int64)
    steps = np.arange(-LOCAL_WINDOW, LOCAL_WINDOW + 1)
    near = np.where(steps < 0, found.first[:, None], found.last[:, None]) + steps
    inside = (found.sentence_start[:, None] <= near) & (near < found.sentence_stop[:, None])
    yield from _linked_words(text)
    yield from _phrases(text, near, inside)
    for place, step in enumerate(steps.tolist()):
        at = near[inside[:, place], place]
        yield _mixed(templates.WORD_AT + place, tokens.word[at]), at, _about(word_at("{}", step), text.word)
        outside = Wording("first in its sentence") if step == -1 else HIDDEN
        yield _mixed(templates.WORD_AT + place, zero), zero, partial(lambda wording, _: wording, outside)
    at = text.distinct(tokens.lemma)
    for kind, window in (
        (templates.SMALL_TOPIC, templates.SMALL_WINDOW),
        (templates.MEDIUM_TOPIC, templates.MEDIUM_WINDOW),
        (templates.LARGE_TOPIC, templates.LARGE_WINDOW),
    ):
        yield _mixed(kind, tokens.lemma[at]), at, _about(f'"{{}}" within {window} words', text.lemma)
    yield _mixed(templates.CAPITALIZED, zero), zero, lambda _: Wording("written with a capital")
    yield from _roles(text)
    for place, step in enumerate(steps.tolist()):
        yield _mixed(templates.TAG_AT + place, ALL_TAGS), ALL_TAGS, partial(_tagged, step)


def _phrases(text: Text, near: np.ndarray, inside: np.ndarray) -> Iterator[Template]:
    found, words = text.occurrences, np.where(inside, text.tokens.word.take(near, mode="clip"), 0)
    words[:, LOCAL_WINDOW] = 0
    words_before = np.append(0, np.cumsum(text.tokens.shape & KIND <= IDEOGRAPH))

    def describe(places: range, row: int) -> Wording:
        if not (inside[row, places[0]] and inside[row, places[-1]]):
            return HIDDEN
        start, stop = min(near[row, places[0]], found.first[row]), near[row, places[-1]] + 1
        sentence = words_before[found.sentence_stop[row]] - words_before[found.sentence_start[row]]
        if words_before[stop] - words_before[start] == sentence:  # A model holds no whole sentence.
            return HIDDEN
        shown = [text.word(near[row, place]) if place != LOCAL_WINDOW else "_" for place in places]
        return Wording(f'the phrase "{" ".join(shown)}"', tuple(word for word in shown if word != "_"))

    for left in reversed(range(LOCAL_WINDOW + 1)):
        run = np.full(len(near), templates.COLLOCATION + left)
        for place in range(left, left + LOCAL_WINDOW + 1):
            run = mix(run, words[:, place])
            if place >= LOCAL_WINDOW and place > left:
                yield run, np.arange(len(near)), partial(describe, range(left, place + 1))


def _links(text: Text) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """For the occurrences' heads, and then for their dependents: the kind, the lower tokens and the other ends."""
    found, head = text.occurrences, np.arange(len(text.tokens.head)) + text.tokens.head
    owner = np.searchsorted(found.first, np.arange(len(head)), side="right") - 1
    is_target = (owner >= 0) & (np.arange(len(head)) <= found.last[owner])
    targets, dependents = np.flatnonzero(is_target & ~is_target[head]), np.flatnonzero(~is_target & is_target[head])
    yield templates.HEAD, targets, head[targets]
    yield templates.CHILD, dependents, dependents


def _linked_words(text: Text) -> Iterator[Template]:
    def describe(kind: int, at: int) -> Wording:
        noun, is_head = relation_noun(text.tokens.relation[at]), kind == templates.HEAD
        lemma = text.lemma(at + text.tokens.head[at] * is_head)
        return Wording(f'{noun} of "{lemma}"' if is_head else f'{noun} "{lemma}"', (lemma,))

    for kind, at, other in _links(text):
        yield (
            mix(kind + text.tokens.relation[at].astype(np.int64), text.tokens.lemma[other]),
            at,
            partial(describe, kind),
        )


def _roles(text: Text) -> Iterator[Template]:
    tokens = text.tokens
    cases = np.flatnonzero((tokens.relation == tagset.CASE) & (tokens.head > 0))
    preposition = np.full(len(tokens.head), -1)
    np.maximum.at(preposition, cases + tokens.head[cases], cases)
    preposition[tokens.relation != tagset.OBLIQUE] = -1

    def describe(kind: int, with_tag: bool, at: int) -> Wording:
        noun, is_head = with_article(relation_noun(tokens.relation[at])), kind == templates.HEAD
        about = text.word(preposition[at]) if preposition[at] >= 0 else noun
        role = ("is " if is_head else "has ") + noun + f' with "{about}"' * (about != noun)
        tag = tag_phrase(tokens.tag[at + tokens.head[at] * is_head])
        return Wording(role + (f" of {tag}" if is_head else f" ({tag})") * with_tag, (about,))

    for kind, at, other in _links(text):
        word = np.where(preposition[at] >= 0, tokens.word[preposition[at]], 0)
        role = mix(templates.ROLE + (kind + tokens.relation[at].astype(np.int64)) * 256, word)
        yield role, at, partial(describe, kind, False)
        yield mix(role, tokens.tag[other]), at, partial(describe, kind, True)


def symbol_keys(feature: int | np.ndarray, values: np.ndarray) -> np.ndarray:
    """One number for a symbolic feature and its value."""
    return values.astype(np.int64) * symbols.SYMBOLS + feature


def symbol_templates(text: Text) -> Iterator[Template]:
    at, steps = text.distinct(text.tokens.word), range(-symbols.WINDOW, symbols.WINDOW + 1)
    values = text.tokens.word[at] >> 32
    for step in sorted(steps, key=abs):
        yield symbol_keys(symbols.TARGET + step, values), at, _about(word_at("{}", step), text.word)
    for feature in range(symbols.NOUN, symbols.SYMBOLS):
        yield symbol_keys(feature, values), at, _about(f'"{{}}" as {symbol_phrase(symbols.NAMES[feature])}', text.word)
    for step in steps:
        yield symbol_keys(symbols.TARGET_TAG + step, ALL_TAGS), ALL_TAGS, partial(_tagged, step)
