"""Finding out what features stand for, from examples that have them.

A hash cannot be read back. So each template is applied here to all that an example offers, and the hashes that match
are put into words. tests/training/notes/test_wording.py holds this together with the kernels `templates` and `symbols`.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from wsdgpu.training.notes.annotated_text import AnnotatedText
from wsdgpu.training.notes.phrases import relation_noun, symbol_phrase, tag_at, tag_phrase, with_article, word_at
from wsdgpu_kernels.core.hashing import mix
from wsdgpu_kernels.features import symbols, templates
from wsdgpu_kernels.features.templates import LOCAL_WINDOW
from wsdgpu_kernels.text import tagset
from wsdgpu_kernels.text.tokens import IDEOGRAPH, KIND

ALL_TAGS = np.arange(len(tagset.TAGS))
NO_TOKEN = np.zeros(1, np.int64)
TOPIC_WINDOWS = {
    templates.SMALL_TOPIC: templates.SMALL_WINDOW,
    templates.MEDIUM_TOPIC: templates.MEDIUM_WINDOW,
    templates.LARGE_TOPIC: templates.LARGE_WINDOW,
}


class Wording(NamedTuple):
    """A feature in plain words. Two that quote one word, or name one role, say much the same."""

    text: str  # empty if it is not to be shown
    quoted: Mapping[str, int] = MappingProxyType({})  # the words of the text that it has, with their hashes
    role: str = ""


HIDDEN = Wording("")


class Template(NamedTuple):
    """The features of one kind that a text may have."""

    hashes: np.ndarray
    numbers: np.ndarray  # one beside each hash, such as a token's position or a tag
    describe: Callable[[int], Wording]  # takes such a number


class Links(NamedTuple):
    """The syntactic links between occurrences and either their heads or their dependents."""

    kind: int  # templates.HEAD or templates.CHILD
    dependent: np.ndarray  # the lower token of each link, which holds its relation
    other: np.ndarray  # the token that is not the occurrence


type Templates = Callable[[AnnotatedText], Iterator[Template]]


def put_into_words(texts: list[AnnotatedText], keys: np.ndarray, kinds: Templates) -> dict[int, Wording]:
    """Return the wordings of those of some features that the texts have, by key, with the plainer kinds first."""
    wanted = np.unique(keys)
    wordings: dict[int, Wording] = {}
    ranks: dict[int, int] = {}
    for text in texts:
        for rank, template in enumerate(kinds(text)):
            nearest = wanted.take(np.searchsorted(wanted, template.hashes), mode="clip")
            is_wanted = nearest == template.hashes
            for key, number in zip(nearest[is_wanted].tolist(), template.numbers[is_wanted].tolist(), strict=True):
                if key not in wordings:
                    wordings[key] = template.describe(number)
                    ranks[key] = rank
    return {key: wordings[key] for key in sorted(ranks, key=ranks.__getitem__)}


def sparse_templates(text: AnnotatedText) -> Iterator[Template]:
    """The templates of the linear learners' features, the plainest first."""
    tokens = text.tokens
    occurrences = text.occurrences
    steps = np.arange(-LOCAL_WINDOW, LOCAL_WINDOW + 1)
    near = np.where(steps < 0, occurrences.first[:, None], occurrences.last[:, None]) + steps
    is_inside = (occurrences.sentence_start[:, None] <= near) & (near < occurrences.sentence_stop[:, None])
    links = _links(text)
    yield from _linked_words(text, links)
    yield from _phrases(text, near, is_inside)
    for place, step in enumerate(steps.tolist()):
        at = near[is_inside[:, place], place]
        describe = partial(_with_word, text, word_at("{}", step))
        yield Template(_mixed(templates.WORD_AT + place, tokens.word[at]), at, describe)
        yield _constant(templates.WORD_AT + place, Wording("first in its sentence") if step == -1 else HIDDEN)
    at = text.distinct(tokens.lemma)
    for kind, window in TOPIC_WINDOWS.items():
        yield Template(_mixed(kind, tokens.lemma[at]), at, partial(_with_lemma, text, f'"{{}}" within {window} words'))
    yield _constant(templates.CAPITALIZED, Wording("written with a capital"))
    yield from _roles(text, links)
    for place, step in enumerate(steps.tolist()):
        yield Template(_mixed(templates.TAG_AT + place, ALL_TAGS), ALL_TAGS, partial(_with_tag, step))


def symbol_keys(feature: int | np.ndarray, values: np.ndarray) -> np.ndarray:
    """One number for a symbolic feature and its value."""
    return values.astype(np.int64) * symbols.SYMBOLS + feature


def symbol_templates(text: AnnotatedText) -> Iterator[Template]:
    """The templates of the features of nearest neighbors, the plainest first."""
    at = text.distinct(text.tokens.word)
    values = text.tokens.word[at] >> 32
    steps = range(-symbols.WINDOW, symbols.WINDOW + 1)
    for step in sorted(steps, key=abs):
        yield Template(symbol_keys(symbols.TARGET + step, values), at, partial(_with_word, text, word_at("{}", step)))
    for feature in range(symbols.NOUN, symbols.SYMBOLS):
        pattern = f'"{{}}" as {symbol_phrase(symbols.NAMES[feature])}'
        yield Template(symbol_keys(feature, values), at, partial(_with_word, text, pattern))
    for step in steps:
        yield Template(symbol_keys(symbols.TARGET_TAG + step, ALL_TAGS), ALL_TAGS, partial(_with_tag, step))


def _mixed(kind: int, values: np.ndarray) -> np.ndarray:
    return mix(np.broadcast_to(kind, values.shape), values)


def _constant(kind: int, wording: Wording) -> Template:
    """The template of a feature that is about no token."""
    return Template(_mixed(kind, NO_TOKEN), NO_TOKEN, lambda _: wording)


def _with_word(text: AnnotatedText, pattern: str, at: int) -> Wording:
    word = text.word(at)
    return Wording(pattern.format(word), {word: int(text.tokens.word[at])})


def _with_lemma(text: AnnotatedText, pattern: str, at: int) -> Wording:
    lemma = text.lemma(at)
    return Wording(pattern.format(lemma), {lemma: int(text.tokens.lemma[at])})


def _with_tag(step: int, tag: int) -> Wording:
    """A tag that is further away than the next token means little to a reader."""
    return Wording(tag_at(tag, step)) if tag and abs(step) < 2 else HIDDEN


def _phrases(text: AnnotatedText, near: np.ndarray, is_inside: np.ndarray) -> Iterator[Template]:
    """Runs of words through the occurrence. `near` is [occurrence, place], the tokens of the local window."""
    occurrences = text.occurrences
    words = np.where(is_inside, text.tokens.word.take(near, mode="clip"), 0)
    words[:, LOCAL_WINDOW] = 0
    words_before = np.append(0, np.cumsum(text.tokens.shape & KIND <= IDEOGRAPH))
    sentence_words = words_before[occurrences.sentence_stop] - words_before[occurrences.sentence_start]

    def describe(places: range, row: int) -> Wording:
        if not (is_inside[row, places[0]] and is_inside[row, places[-1]]):
            return HIDDEN
        start = min(near[row, places[0]], occurrences.first[row])
        stop = near[row, places[-1]] + 1
        if words_before[stop] - words_before[start] == sentence_words[row]:  # A model holds no whole sentence.
            return HIDDEN
        shown = []
        quoted = {}
        for place in places:
            if place == LOCAL_WINDOW:
                shown.append("_")
            else:
                shown.append(text.word(near[row, place]))
                quoted[shown[-1]] = int(words[row, place])
        return Wording(f'the phrase "{" ".join(shown)}"', quoted)

    for left in reversed(range(LOCAL_WINDOW + 1)):
        run = np.full(len(near), templates.COLLOCATION + left)
        for place in range(left, left + LOCAL_WINDOW + 1):
            run = mix(run, words[:, place])
            if place >= LOCAL_WINDOW and place > left:
                yield Template(run, np.arange(len(near)), partial(describe, range(left, place + 1)))


def _links(text: AnnotatedText) -> list[Links]:
    occurrences = text.occurrences
    position = np.arange(len(text.tokens.head))
    head = position + text.tokens.head
    last_begun = np.searchsorted(occurrences.first, position, side="right") - 1
    is_target = (last_begun >= 0) & (position <= occurrences.last[last_begun])
    targets = np.flatnonzero(is_target & ~is_target[head])
    dependents = np.flatnonzero(~is_target & is_target[head])
    return [Links(templates.HEAD, targets, head[targets]), Links(templates.CHILD, dependents, dependents)]


def _linked_words(text: AnnotatedText, all_links: list[Links]) -> Iterator[Template]:
    """A relation with the lemma at its other end."""

    def describe(links: Links, link: int) -> Wording:
        noun = relation_noun(text.tokens.relation[links.dependent[link]])
        pattern = f'{noun} of "{{}}"' if links.kind == templates.HEAD else f'{noun} "{{}}"'
        return _with_lemma(text, pattern, links.other[link])

    for links in all_links:
        relation = text.tokens.relation[links.dependent].astype(np.int64)
        hashes = mix(links.kind + relation, text.tokens.lemma[links.other])
        yield Template(hashes, np.arange(len(hashes)), partial(describe, links))


def _roles(text: AnnotatedText, all_links: list[Links]) -> Iterator[Template]:
    """A relation with its preposition, if it has one; and the same with the tag at its other end."""
    tokens = text.tokens
    cases = np.flatnonzero((tokens.relation == tagset.CASE) & (tokens.head > 0))
    preposition_of = np.full(len(tokens.head), -1)
    np.maximum.at(preposition_of, cases + tokens.head[cases], cases)
    preposition_of[tokens.relation != tagset.OBLIQUE] = -1

    def describe(links: Links, link: int, *, with_tag: bool) -> Wording:
        is_head = links.kind == templates.HEAD
        noun = with_article(relation_noun(tokens.relation[links.dependent[link]]))
        role = f"is {noun}" if is_head else f"has {noun}"
        ending = ""
        if with_tag:
            tag = tag_phrase(tokens.tag[links.other[link]])
            ending = f" of {tag}" if is_head else f" ({tag})"
        preposition = preposition_of[links.dependent[link]]
        if preposition < 0:
            return Wording(role + ending, role=noun)
        return _with_word(text, role + ' with "{}"' + ending, preposition)

    for links in all_links:
        preposition = preposition_of[links.dependent]
        word = np.where(preposition >= 0, tokens.word[preposition], 0)
        relation = tokens.relation[links.dependent].astype(np.int64)
        hashes = mix(templates.ROLE + (links.kind + relation) * 256, word)
        numbers = np.arange(len(hashes))
        yield Template(hashes, numbers, partial(describe, links, with_tag=False))
        yield Template(mix(hashes, tokens.tag[links.other]), numbers, partial(describe, links, with_tag=True))
