from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plain import forms, tokenized
from wsdgpu.text.pipeline import ENGLISH, NEUTRAL, Pipeline
from wsdgpu.text.tokenizer import Tokenizer, characters_before
from wsdgpu_kernels.text import spelling, splitting
from wsdgpu_kernels.text.sentences import CUT_WINDOW, RUN_ON

AWKWARD = st.text("ab Z9.,'’n t-!\"\n\u00a0é\u0301中👍\u200d…", max_size=60)


@pytest.fixture(scope="module")
def pipeline(cpu):
    return Pipeline(NEUTRAL, cpu)


def sentences(pipeline, text):
    text_batch = tokenized(pipeline, [text])
    return [" ".join(part) for part in np.split(forms(text_batch), text_batch.sentence_start[1:-1])]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I can't; it's Lee’s, isn't it?", "I ca n't ; it 's Lee ’s , is n't it ?"),
        ("Mr. J. Smith left the U.S. in May.", "Mr. J. Smith left the U.S. in May ."),
        ("$1,000.50 at 3:30, well-known", "$ 1,000.50 at 3:30 , well - known"),
        ("``Wait...'' -- (yes)", "`` Wait ... '' -- ( yes )"),
        ("nai\u0308ve\u00a0Ärzte, дом 银行", "nai\u0308ve Ärzte , дом 银 行"),
    ],
)
def test_tokens_are_the_treebanks_and_tokenized_text_stays_as_it_is(pipeline, text, expected):
    assert forms(tokenized(pipeline, [text])) == forms(tokenized(pipeline, [expected])) == expected.split()


def test_a_word_hashes_alike_whatever_its_case_accents_or_quotes(cpu):
    pipeline = Pipeline(ENGLISH, cpu)
    same = [("Café", "CAFE\u0301"), ("STRASSE", "straße"), ("n’t", "n't"), ("“", "''"), ("—", "--"), ("Dr.", "dr")]
    first, second = (tokenized(pipeline, list(side)).tokens.word for side in zip(*same, strict=True))
    assert first.tolist() == second.tolist() and len(set(first)) == len(same)


def test_sentences_end_at_end_marks_and_blank_lines_but_not_at_line_ends(pipeline):
    text = 'Title\r\n\r\nDr. Lee said "Go!" and\n  left. "Why?" She knew.'
    assert sentences(pipeline, text) == ["Title", 'Dr. Lee said " Go ! " and left . "', 'Why ? "', "She knew ."]


@pytest.mark.parametrize("vocabulary", [1, 3, 1000])
def test_text_with_no_end_marks_is_cut_at_the_same_places_wherever_reading_starts(pipeline, vocabulary):
    words = [f"w{number}" for number in np.random.default_rng(0).integers(0, vocabulary, 1500)]
    whole = tokenized(pipeline, [" ".join(words)]).sentence_start
    later = tokenized(pipeline, [" ".join(words[333:])]).sentence_start + 333
    assert np.diff(whole).max() <= RUN_ON + CUT_WINDOW
    assert whole[whole > 333 + RUN_ON].tolist() == later[later > 333 + RUN_ON].tolist()


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(AWKWARD, max_size=4), st.integers(1, 9))
def test_tokens_cover_all_but_spaces_however_the_text_is_cut_into_pieces(pipeline, texts, piece_bytes):
    text_batch = tokenized(pipeline, texts)
    in_pieces = tokenized(Pipeline(NEUTRAL, replace(pipeline.device, piece_bytes=piece_bytes)), texts)
    assert "".join(forms(text_batch)) == "".join("".join(texts).split())
    assert (
        forms(text_batch) == forms(in_pieces) == [form for text in texts for form in forms(tokenized(pipeline, [text]))]
    )
    starts = characters_before(pipeline.device, text_batch.texts.data, text_batch.start)
    assert all("".join(texts).startswith(form, start) for form, start in zip(forms(text_batch), starts, strict=True))


def random_texts(seed):
    """Every ASCII character, among letters, digits and the signs that the rules name."""
    rng = np.random.default_rng(seed)
    parts = [*map(chr, range(128)), *"aeZntsS019 .,:'-" * 12, *"’é\u0301中ß\u212a", "Mr", "international", "ABCDEFGH"]
    return ["".join(parts[at] for at in rng.integers(len(parts), size=rng.integers(200))) for _ in range(1000)]


def test_the_table_of_byte_pairs_cuts_text_as_the_full_rules_do(pipeline, cpu, monkeypatch):
    monkeypatch.setattr("wsdgpu.text.tokenizer.byte_pairs", lambda: np.full(256 * 256, splitting.UNDECIDED, np.uint8))
    text_batch = tokenized(pipeline, random_texts(0))
    np.testing.assert_equal(
        Tokenizer(cpu).split(text_batch.texts), (text_batch.start, text_batch.end, text_batch.first_token)
    )


@pytest.mark.parametrize("are_tokens", [True, False])
def test_the_quick_way_spells_tokens_and_any_other_spans_as_the_full_rules_do(pipeline, cpu, are_tokens):
    text_batch = tokenized(pipeline, random_texts(1))
    data, start, end = text_batch.texts.data, text_batch.start, text_batch.end
    if not are_tokens:
        start, end = start[:-2], np.where(np.arange(len(start) - 2) % 5, start[2:], start[:-2])
    expected = spelling.Spellings(
        *np.zeros((2, len(start)), np.int64), np.full(len(start), spelling.UNSPELLED, np.uint8)
    )
    cpu.run(spelling.spell, len(start), data, start, end, pipeline.tokenizer.alphabet, expected)
    np.testing.assert_equal(pipeline.tokenizer.spell(data, start, end), expected)
