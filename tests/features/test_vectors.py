import hashlib
import random

import numpy as np
import pyarrow as pa
import pytest

import wsdgpu
from corpora import prose
from plain import tokenized
from wsdgpu import sample
from wsdgpu.core.schemas import DOCUMENTS
from wsdgpu.features.vector_learning import learn_vectors
from wsdgpu.features.vectors import (
    INTEGER_SCALE,
    LEAST_WEIGHT,
    SHIPPED_FILE,
    SUMS,
    VectorFeatures,
    WordVectors,
    shipped_vectors,
)
from wsdgpu.formats.vector_text import read_vector_text
from wsdgpu.text.pipeline import ENGLISH, NEUTRAL, Pipeline
from wsdgpu_kernels.features import vectors as kernels
from wsdgpu_kernels.text.tagset import RELATIONS, TAGS


def plain_sums(vectors, tokens, first, last, sentence):
    """The dense block of one occurrence in a batch of one document."""
    rank_of = {key: rank for rank, key in enumerate(vectors.keys.tolist())}
    target = range(first, last + 1)
    sums = np.zeros((len(SUMS), vectors.values.shape[1]))
    for other in range(max(first - 50, 0), min(last + 51, len(tokens.word))):
        rank = rank_of.get(tokens.lemma[other], rank_of.get(tokens.word[other]))
        if rank is None or other in target:
            continue
        links = set()
        if other + tokens.head[other] in target:
            links.add(RELATIONS[tokens.relation[other]])
        if other in (first + tokens.head[first], last + tokens.head[last]):
            links.add("head")
        is_topical = TAGS[tokens.tag[other]][:2] in ("NN", "VB", "JJ") and rank >= kernels.COMMON_WITH_TAGS
        for number, part in enumerate(SUMS):
            weight = part.decay ** (max(first - other, other - last) - 1)
            conditions = [
                weight >= LEAST_WEIGHT,
                part.left if other < first else part.right,
                other in sentence or not part.in_sentence,
                is_topical or not part.topical_only,
                links & set(part.links) or not part.links,
            ]
            if all(conditions):
                sums[number] += weight * vectors.values[rank]
    scaled = [total * np.sqrt(part.square / max(total @ total, 1e-9)) for total, part in zip(sums, SUMS, strict=True)]
    return np.concatenate(scaled)


@pytest.mark.parametrize("size", [8, 160, 304, 584])
def test_the_dense_block_is_the_weighted_sums(cpu, size):
    rng = np.random.default_rng(size)
    vectors = WordVectors(shipped_vectors().keys[:3000], rng.integers(-127, 128, (3000, size), np.int8))
    pipeline = Pipeline(ENGLISH, cpu)
    text_batch = tokenized(pipeline, [prose(3, 14)])
    # Words and phrases, in no order.
    first = rng.permutation(np.arange(0, len(text_batch.start), 7))
    words = text_batch.occurrences(cpu, first, first)
    last = np.minimum(first + rng.integers(0, 3, len(first)), words.sentence_stop - 1)
    occurrences = text_batch.occurrences(cpu, first, last)
    pipeline.annotate(text_batch, occurrences, 50)
    sentences = map(range, occurrences.sentence_start, occurrences.sentence_stop)
    expected = [plain_sums(vectors, text_batch.tokens, *place) for place in zip(first, last, sentences, strict=True)]
    np.testing.assert_allclose(VectorFeatures(cpu, vectors)(text_batch, occurrences), expected, atol=1e-5)


@pytest.mark.parametrize(("size", "near_size"), [(8, 8), (160, 64), (304, 72)])
def test_the_block_of_integers_is_the_block_of_floats(cpu, size, near_size):
    rng = np.random.default_rng(size)
    vectors = WordVectors(shipped_vectors().keys[:3000], rng.integers(-127, 128, (3000, size), np.int8))
    features = VectorFeatures(cpu, vectors, near_size)
    pipeline = Pipeline(ENGLISH, cpu)
    text_batch = tokenized(pipeline, [prose(3, 14)])
    pipeline.annotate_all(text_batch)
    every = np.arange(len(text_batch.start))
    occurrences = text_batch.occurrences(cpu, every, every)
    integers = np.empty((len(every), features.width), np.int16)
    features.write_integers(text_batch, occurrences, features.look_up(text_batch, occurrences), integers)
    np.testing.assert_allclose(integers / INTEGER_SCALE, features(text_batch, occurrences), atol=1e-3)


def test_learned_vectors_bring_together_words_that_keep_the_same_company(cpu):
    rng, topics = random.Random(0), [[f"{letter}{number}" for number in range(40)] for letter in "abc"]
    texts = [" ".join(rng.choices(rng.choice(topics), k=60)) for _ in range(300)]
    pipeline = Pipeline(NEUTRAL, cpu)
    vectors = learn_vectors(pipeline, [pa.Table.from_pylist([{"text": text} for text in texts], DOCUMENTS)])
    keys = tokenized(pipeline, [" ".join(word for topic in topics for word in topic)]).tokens.word
    values = vectors.values[[vectors.keys.tolist().index(key) for key in keys]].astype(float)
    similarity = values @ values.T - 1e9 * np.eye(120)
    assert (similarity.argmax(axis=1) // 40 == np.arange(120) // 40).all()


@pytest.mark.parametrize(
    "text", ["a 1 2\nb c 3 -4e0\n", "\ufeff2 2\r\na 1 2 \r\n\r\nb c 3 -4 \r\n", "a\t1\t2\nb c\t3\t-4"]
)
def test_text_files_of_glove_and_word2vec_read_alike(tmp_path, text):
    (tmp_path / "v.txt").write_bytes(text.encode())
    words, values = read_vector_text(tmp_path / "v.txt")
    assert (words, values.tolist()) == (["a", "b c"], [[1, 2], [3, -4]])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"a 1 2\nb 3", "line 2"),
        (b"a 1 2\nb 3 x", "line 2"),
        (b"a 1 2\nb 3 4 5", "line 2"),
        (b"a 1 nan", "finite"),
        (b"2 1\na \xff\xfe", "text form"),
        (b"", "two"),
    ],
)
def test_a_bad_file_of_vectors_is_refused(tmp_path, content, cause):
    (tmp_path / "v.txt").write_bytes(content)
    with pytest.raises(wsdgpu.WsdError, match=cause):
        read_vector_text(tmp_path / "v.txt")


def test_a_model_keeps_its_users_vectors(cpu, tmp_path):
    money, water = ["loan", "money", "cash", "fee", "Zorgon"], ["river", "stream", "water", "boat", "blurf"]
    (tmp_path / "v.txt").write_text(
        "".join([f"{word} 1 0 0\n" for word in money] + [f"{word} 0 1 0\n" for word in water])
    )
    wsdgpu.train(sample.LABELED, vectors=str(tmp_path / "v.txt"), device=cpu).save(tmp_path / "m")
    (tmp_path / "v.txt").unlink()
    records = wsdgpu.label(["The bank and the zorgon.", "The bank and the blurf."], tmp_path / "m", device=cpu)
    assert records["sense"].to_pylist() == ["finance", "river"]


def test_shipped_vectors_never_change_under_their_name():
    assert hashlib.sha256(SHIPPED_FILE.read_bytes()).hexdigest()[:16] == "1c9e4e384fd41764"
