from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest

from plain import examples
from wsdgpu.core.settings import Settings
from wsdgpu.text.examples import span_texts
from wsdgpu.training.gathering import Reading, gather_training_set
from wsdgpu.training.pools import _Reservoir, _Sample

LABELED = [("bank", "money", "The bank lent us money, didn't it?"), ("bank", "river", "We sat on the bank.")]
PLANT = ("plant", "flora", "The plant by the bank has leaves.")
NUMBERED = [f"Visitor {number} walked to the bank." for number in range(400)]


def pools(device, texts, labeled=LABELED, exclude=(), **settings):
    data = gather_training_set(examples(*labeled), pa.table({"text": texts}), exclude, Settings(**settings), device)
    edges = data.pools.first_example
    return {
        word.name: data.pools.examples[start:stop]
        for word, start, stop in zip(data.inventory.words, edges, edges[1:], strict=False)
    }


def texts_of(pool):
    return pool["text"].to_pylist()


def test_a_pool_holds_the_words_forms_in_its_part_of_speech(cpu):
    texts = ["Two BANKS closed.", "She will bank the cheque.", "A banker left.", "Élise’s bank opened."]
    assert sorted(span_texts(pools(cpu, texts)["bank"])) == ["BANKS", "bank"]


def test_repeats_and_labeled_contexts_are_dropped_however_they_are_typed(cpu):
    texts = ["It rained. THE BANK lent us\nmoney - did n’t it ? Yes.", "A bank failed.", "Later. A  bank failed!"]
    assert texts_of(pools(cpu, texts)["bank"]) == ["A bank failed."]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("test.txt", "{} bank {}"),
        ("test.csv", "text\n{} <head>bank</head> {}"),
        (
            "test.xml",
            '<lexelt item="bank.n"><instance id="1"><context>{} <head>bank</head> {}</context></instance></lexelt>',
        ),
    ],
)
def test_a_planted_copy_of_an_excluded_context_is_gone(cpu, tmp_path, name, content):
    left, right = "The old", "on the corner of the square sold its building to a hotel chain."
    (tmp_path / name).write_text(content.format(left, right))
    # The second copy follows a heading, which becomes part of its sentence.
    texts = [*NUMBERED[:5], f"News. {left} bank {right} More news.", f"Town news\n{left} bank {right}"]
    assert len(pools(cpu, texts)["bank"]) == 7
    assert sorted(texts_of(pools(cpu, texts, exclude=tmp_path / name)["bank"])) == NUMBERED[:5]


def test_a_sample_depends_on_the_seed_and_the_word_alone(cpu):
    usual = texts_of(pools(cpu, NUMBERED, pool_size=50)["bank"])
    in_small_batches = replace(cpu, batch_bytes=300)
    assert len(usual) == 50
    assert usual == texts_of(pools(in_small_batches, NUMBERED[::-1], [*LABELED, PLANT], pool_size=50)["bank"])
    assert usual[:20] == texts_of(pools(cpu, NUMBERED, pool_size=20)["bank"])
    assert usual != texts_of(pools(cpu, NUMBERED, pool_size=50, seed=1)["bank"])


def test_sampling_is_even_over_the_corpus(cpu):
    samples = (pools(replace(cpu, batch_bytes=2000), NUMBERED, pool_size=100, seed=seed)["bank"] for seed in range(10))
    quarters = np.bincount([NUMBERED.index(text) // 100 for sample in samples for text in texts_of(sample)])
    assert np.abs(quarters - 250).max() < 45


def test_a_context_is_the_whole_sentences_within_fifty_tokens(cpu):
    filler = [f"Sentence {number} has exactly nine words in all here." for number in range(30)]
    (context,) = texts_of(pools(cpu, [" ".join([*filler[:15], "The bank shut.", *filler[15:]])])["bank"])
    assert context == " ".join([*filler[10:15], "The bank shut.", *filler[15:20]])


def test_threads_that_read_their_own_files_give_the_pools_and_losses_of_one_reader(cpu, tmp_path):
    # Each sentence comes in several files with other surroundings, and the first of them must win.
    rng = np.random.default_rng(0)
    texts = [f"File {at}. " + " ".join(rng.choice(NUMBERED, 200 if at % 9 == 4 else 5)) for at in range(40)]
    for at, text in enumerate(texts):
        (tmp_path / f"{at:02}.txt").write_text(text)
    for name in ("07-bad.txt.gz", "31-bad.txt.gz"):
        (tmp_path / name).write_bytes(b"\x1f\x8b and no more")
    losses = []
    device = replace(cpu, threads=3, batch_bytes=500)
    data = gather_training_set(
        examples(*LABELED), tmp_path, (), Settings(pool_size=50), device, Reading(on_loss=losses.append)
    )
    assert texts_of(data.pools.examples) == texts_of(pools(cpu, texts, pool_size=50)["bank"])
    assert [loss[0][-13:] for loss in losses] == ["07-bad.txt.gz", "31-bad.txt.gz"]


@pytest.mark.parametrize("seed", range(5))
def test_the_reservoir_keeps_each_words_lowest_priorities_and_the_first_of_repeats(cpu, seed):
    random = np.random.default_rng(seed)
    words, size = 40, 7
    reservoir = _Reservoir(cpu, SimpleNamespace(words=range(words)), size)
    first_row = [{} for _ in range(words)]
    count = 0
    for length in random.integers(0, 30, 100):
        word = np.sort(np.minimum(random.geometric(0.15, length), words - 2))
        priority = random.integers(-50, 50, length)
        rows = np.arange(count, count + length)
        count += length
        for own_word, own_priority, row in zip(word, priority, rows, strict=True):
            first_row[own_word].setdefault(own_priority, row)
        reservoir.add([_Sample(pa.table({"row": rows}), word, priority)])

    found = reservoir.pools()
    for word, own in enumerate(first_row):
        pool = found.examples["row"][found.first_example[word] : found.first_example[word + 1]]
        assert pool.to_pylist() == [own[priority] for priority in sorted(own)[:size]]
