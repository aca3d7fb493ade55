"""What raw text says of each spelling: its usual case, its tags, its company, and how famous a name is."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.cluster import MiniBatchKMeans

from scripts.finder.questions import count_phrases, look_up_all
from wsdgpu.features.vectors import shipped_vectors, unit_rows
from wsdgpu.formats.corpus import read_documents
from wsdgpu.lexicon.finder import Finder
from wsdgpu.lexicon.finder_weights import table_keys
from wsdgpu.lexicon.lexeme_table import chained_keys, tokenize_lemmas
from wsdgpu.lexicon.sense_index import POS, SenseIndex
from wsdgpu.text.examples import batches
from wsdgpu.text.tokenizer import TextBatch
from wsdgpu_kernels.lexicon import lexemes
from wsdgpu_kernels.lexicon.individuals import FAME_STEPS
from wsdgpu_kernels.lexicon.letter_case import ANY_CASE, CASE, IS_HYPHEN, IS_INITIAL, LOWER_CASE, PROSE, usage_of
from wsdgpu_kernels.text.tagset import TAGS
from wsdgpu_kernels.text.tokens import KIND, UPPER

# A spelling that WordNet lacks gets traits if raw text has it this often.
LEAST_COUNT = 25
CLUSTERS = 255
TAG_GROUPS = 5  # the parts of speech, and all else
CAPITAL_SHARES = (0, 0.03, 0.1, 0.3, 0.6, 0.9, 0.98)
COMPANY_SHARES = (0.1, 0.3, 0.6)
TOP_TAG_SHARES = (0.6, 0.8, 0.95)
# For each time that a surname stands in the full name of someone whom WordNet lacks, it means that one this often.
MENTIONS_OF_A_NAME = 3
# A person is prominent who has this share of the mentions of the most mentioned one of the same name.
PROMINENT_SHARE = 1 / 3


@dataclass
class Counts:
    """Each array has a row for each row of a finder's table."""

    cases: np.ndarray  # [rows, 4], within sentences of prose
    tags: np.ndarray  # [rows, TAG_GROUPS]
    before_hyphen: np.ndarray
    before_capital: np.ndarray  # with a capital itself
    after_capital: np.ndarray
    in_unknown_name: np.ndarray  # either of those, and in no phrase of WordNet
    phrases: np.ndarray  # [rows, 2]: in lower case, and with capitals


def mended_batches(finder: Finder, corpora: Sequence[Path]) -> Iterator[TextBatch]:
    """Yield the text of some corpora as the finder sees it."""
    for documents in read_documents([str(corpus) for corpus in corpora]):
        for _, text_batch in batches(finder.pipeline, documents):
            yield finder.mend(text_batch)


def frequent_spellings(finder: Finder, corpora: Sequence[Path]) -> np.ndarray:
    """Return the sorted keys of the words that the corpora have at least LEAST_COUNT times."""
    keys = []
    counts = []
    for text_batch in mended_batches(finder, corpora):
        words = text_batch.tokens.word[text_batch.tokens.shape & KIND <= UPPER]
        distinct, count = np.unique(words, return_counts=True)
        keys.append(distinct)
        counts.append(count.astype(np.int32))
    distinct, place = np.unique(table_keys(np.concatenate(keys)), return_inverse=True)
    return distinct[np.bincount(place, np.concatenate(counts)) >= LEAST_COUNT]


def count_uses(finder: Finder, corpora: Sequence[Path]) -> Counts:
    """Count how the corpora use each spelling of the finder's table."""
    rows = len(finder.lexemes.keys)
    counts = Counts(
        np.zeros((rows, 4), np.int64),
        np.zeros((rows, TAG_GROUPS), np.int64),
        *np.zeros((4, rows), np.int64),
        np.zeros((rows, 2), np.int64),
    )
    group_of_tag = np.array([min(lexemes.pos_of_tag(tag), TAG_GROUPS - 1) for tag in range(len(TAGS))])
    for text_batch in mended_batches(finder, corpora):
        finder.pipeline.tag(text_batch, text_batch.sentence_start[:-1], text_batch.sentence_start[1:])
        marks = look_up_all(finder, text_batch)
        row = marks.row
        is_in_phrase = count_phrases(finder, text_batch, marks, counts.phrases)
        is_inner = (marks.style & IS_INITIAL == 0) & (usage_of(marks.style) == PROSE)
        has_capital = is_inner & (marks.style & CASE != LOWER_CASE)
        is_before_capital = has_capital & np.roll(has_capital, -1)
        is_after_capital = has_capital & np.roll(has_capital, 1)
        np.add.at(counts.cases.ravel(), (4 * row + (marks.style & CASE))[is_inner], 1)
        np.add.at(counts.tags.ravel(), TAG_GROUPS * row + group_of_tag[text_batch.tokens.tag], 1)
        np.add.at(counts.before_hyphen, row[np.roll(marks.style & IS_HYPHEN != 0, -1) & ~has_capital & is_inner], 1)
        np.add.at(counts.before_capital, row[is_before_capital], 1)
        np.add.at(counts.after_capital, row[is_after_capital], 1)
        np.add.at(counts.in_unknown_name, row[(is_before_capital | is_after_capital) & ~is_in_phrase], 1)
    return counts


def word_traits(finder: Finder, counts: Counts) -> np.ndarray:
    """Return the traits [rows, TRAITS] of the spellings of one token. Those that raw text lacks have only zeros."""
    total = counts.tags.sum(axis=1)
    inner = counts.cases.sum(axis=1)
    capitals = inner - counts.cases[:, LOWER_CASE]
    traits = np.zeros((len(total), lexemes.TRAITS), np.uint8)
    traits[:, lexemes.USUAL_CASE] = counts.cases.argmax(axis=1)
    traits[:, lexemes.CAPITAL_SHARE] = _capital_share(capitals, inner)
    others = MENTIONS_OF_A_NAME * (counts.in_unknown_name + 1) / (capitals + 1)
    is_person = _noun_kinds(finder) & lexemes.kinds_for(lexemes.PERSON, ANY_CASE) != 0
    traits[:, lexemes.FAME] = is_person * np.round(FAME_STEPS * np.clip(1 - others, 0, 1))
    traits[:, lexemes.FREQUENCY] = np.log2(total + 1) // 2
    traits[:, lexemes.CLUSTER] = _clusters(finder)
    traits[:, lexemes.TAG_PROFILE] = _tag_profiles(counts.tags)
    before = np.digitize(counts.before_capital / (capitals + 1), COMPANY_SHARES)
    after = np.digitize(counts.after_capital / (capitals + 1), COMPANY_SHARES)
    traits[:, lexemes.COMPANY] = (capitals >= 5) * (1 + 4 * before + after)
    traits[:, lexemes.IS_PREFIX] = counts.before_hyphen > 0.6 * counts.cases[:, LOWER_CASE] + 30
    traits[total < 3] = 0
    return traits


def add_phrase_traits(
    finder: Finder, index: SenseIndex, counts: Counts, transparent: set[tuple[str, str]], traits: np.ndarray
) -> None:
    """Fill the rows of `traits` that belong to phrases."""
    lemmas = tokenize_lemmas(finder.pipeline, index)
    token_rows = look_up_all(finder, lemmas).row
    word = np.flatnonzero(np.diff(lemmas.first_token) > 1)
    row = rows_of_words(finder, index)[word]
    first = token_rows[lemmas.first_token[word]]
    last = token_rows[lemmas.first_token[word + 1] - 1]
    seen = counts.phrases[row].sum(axis=1)
    total = counts.tags.sum(axis=1)
    capital_share = _capital_share(counts.phrases[row, 1], seen)
    traits[row, lexemes.USUAL_CASE] = 2 * counts.phrases[row, 1] > seen
    traits[row, lexemes.CAPITAL_SHARE] = capital_share
    traits[row, lexemes.FREQUENCY] = np.log2(seen + 1) // 1.5
    for column, part in ((lexemes.FIRST_WORD_SHARE, first), (lexemes.LAST_WORD_SHARE, last)):
        rarity = np.log2((total[part] + 1) / (seen + 0.5))
        traits[row, column] = np.clip(rarity // 1.5, 0, 9) + 1
    sense_counts = np.bincount(row, index.sense_counts[word], len(traits))
    traits[row, lexemes.SENSE_COUNT] = np.minimum(sense_counts[row], 4)
    names = zip(index.lemmas.take(word).to_pylist(), (POS[pos] for pos in index.pos[word]), strict=True)
    is_transparent = np.array([name in transparent for name in names])
    traits[row[is_transparent], lexemes.IS_TRANSPARENT] = 1

    # "John Smith" is no commoner than its two parts would make it, so it says nothing of who is meant.
    by_chance = counts.before_capital[first] * counts.after_capital[last] / counts.before_capital.sum()
    fame = np.clip(1 - MENTIONS_OF_A_NAME * by_chance / (seen + 0.5), 0, 1)
    is_person = _noun_kinds(finder)[row] & lexemes.kinds_for(lexemes.PERSON, ANY_CASE) != 0
    traits[row, lexemes.FAME] = is_person * np.round(FAME_STEPS * fame)


def with_prominent_people(finder: Finder, index: SenseIndex, counts: Counts, kinds: np.ndarray) -> np.ndarray:
    """Return the kinds of senses, with a mark on the people whose full names raw text mentions most."""
    synset = finder.lexemes.synset
    person_cases = kinds >> 4 & ANY_CASE
    uses = counts.phrases[rows_of_words(finder, index), 1] / index.sense_counts
    mentions = np.bincount(synset, uses[index.word_of_sense], len(synset))[synset] * (person_cases != 0)
    most = np.maximum.reduceat(mentions, index.first_sense[:-1])[index.word_of_sense]
    return kinds | (person_cases << lexemes.PROMINENT_SHIFT) * (mentions >= PROMINENT_SHARE * most)


def rows_of_words(finder: Finder, index: SenseIndex) -> np.ndarray:
    """Return the row of each word's lemma in the finder's table."""
    lemmas = tokenize_lemmas(finder.pipeline, index)
    return _rows_of_keys(finder, chained_keys(finder.device, lemmas)[lemmas.first_token[1:] - 1])


def _rows_of_keys(finder: Finder, keys: np.ndarray) -> np.ndarray:
    row_of = {key: row for row, key in enumerate(table_keys(finder.lexemes.keys).tolist())}
    return np.array([row_of.get(key, lexemes.UNKNOWN_ROW) for key in table_keys(keys).tolist()])


def _noun_kinds(finder: Finder) -> np.ndarray:
    noun = finder.lexemes.entries[:, lexemes.NOUN]
    return finder.lexemes.word_kinds[noun] * (noun >= 0)


def _capital_share(capitals: np.ndarray, total: np.ndarray) -> np.ndarray:
    return (total >= 2) * np.digitize(capitals / np.maximum(total, 1), CAPITAL_SHARES)


def _tag_profiles(tags: np.ndarray) -> np.ndarray:
    """Return a number for each spelling's two commonest groups of tags, and how far the first leads."""
    order = np.argsort(-tags, axis=1, kind="stable")
    lead = np.digitize(tags.max(axis=1) / (tags.sum(axis=1) + 0.1), TOP_TAG_SHARES)
    second = np.where(lead == len(TOP_TAG_SHARES), order[:, 0], order[:, 1])
    return 1 + (order[:, 0] * TAG_GROUPS + second) * (len(TOP_TAG_SHARES) + 1) + lead


def _clusters(finder: Finder) -> np.ndarray:
    """Return the cluster of each spelling's word vector. An inflection that has none takes its lemma's."""
    vectors = shipped_vectors()
    k_means = MiniBatchKMeans(CLUSTERS, random_state=0, n_init=1, batch_size=4096)
    clusters = np.zeros(len(finder.lexemes.keys), np.uint8)
    clusters[_rows_of_keys(finder, vectors.keys)] = 1 + k_means.fit_predict(unit_rows(vectors.values.astype("f")))
    clusters[lexemes.UNKNOWN_ROW] = 0
    for column in (lexemes.VERB_BASE, lexemes.NOUN_BASE, lexemes.ADJECTIVE_BASE):
        clusters = np.where(clusters == 0, clusters[finder.lexemes.entries[:, column]], clusters)
    return clusters
