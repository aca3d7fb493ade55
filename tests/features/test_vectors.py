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
from wsdgpu.features.vectors import LEAST_WEIGHT, SHIPPED_FILE, SUMS, VectorFeatures, shipped_vectors
from wsdgpu.formats.vector_text import read_vector_text
from wsdgpu.text.pipeline import ENGLISH, NEUTRAL, Pipeline
from wsdgpu_kernels.features import vectors as kernels
from wsdgpu_kernels.text.tagset import RELATIONS, TAGS


def plain_sums(vectors, tokens, at, sentence):
    rank = {key: number for number, key in enumerate(vectors.keys.tolist())}
    sums = np.zeros((len(SUMS), vectors.values.shape[1]))
    for other in set(range(max(at - 50, 0), min(at + 51, len(tokens.word)))) - {at}:
        if (known := rank.get(tokens.lemma[other], rank.get(tokens.word[other]))) is None:
            continue
        relation = RELATIONS[tokens.relation[other]] if other + tokens.head[other] == at else ""
        holds = {
            kernels.LEFT: other < at,
            kernels.RIGHT: other > at,
            kernels.IN_SENTENCE: other in sentence,
            kernels.CONTENT: TAGS[tokens.tag[other]][:2] in ("NN", "VB", "JJ") and known >= kernels.COMMON_WITH_TAGS,
            kernels.OBJECT_LIKE: relation in ("object", "adjective", "compound"),
            kernels.FUNCTION: relation in ("case", "particle", "determiner", "adverb"),
            kernels.LINKED: at + tokens.head[at] == other
            or relation in ("object", "adjective", "compound", "subject", "oblique", "complement", "conjunct"),
        }
        for part, (needs, decay, _) in enumerate(SUMS):
            weight = decay ** (abs(other - at) - 1)
            if weight >= LEAST_WEIGHT and all(true for bit, true in holds.items() if needs & bit):
                sums[part] += weight * vectors.values[known]
    return np.concatenate(
        [one * np.sqrt(square / max(one @ one, 1e-9)) for one, (*_, square) in zip(sums, SUMS, strict=True)]
    )


def test_the_dense_block_is_the_weighted_sums(cpu):
    pipeline, vectors = Pipeline(ENGLISH, cpu), shipped_vectors()
    passages = tokenized(pipeline, [prose(3, 14)])
    some = np.arange(0, len(passages.start), 7)
    occurrences = passages.occurrences(cpu, some, some)
    pipeline.annotate(passages, occurrences, 50)
    sentences = map(range, occurrences.sentence_start, occurrences.sentence_stop)
    expected = [
        plain_sums(vectors, passages.tokens, at, sentence) for at, sentence in zip(some, sentences, strict=True)
    ]
    np.testing.assert_allclose(VectorFeatures(cpu, vectors)(passages, occurrences), expected, atol=1e-4)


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
