"""The wordings are a twin of the kernels' templates. These tests fail if the two drift apart."""

import numpy as np
import pyarrow as pa
import pytest

from corpora import prose
from plain import examples, tokenized
from wsdgpu import sample
from wsdgpu.core.schemas import EXAMPLES
from wsdgpu.features import sparse, symbolic
from wsdgpu.formats.labeled import read_examples
from wsdgpu.text.examples import annotated
from wsdgpu.text.pipeline import ENGLISH, NEUTRAL, UNIVERSAL, Pipeline
from wsdgpu.training.notes.annotated_text import annotate
from wsdgpu.training.notes.phrases import symbol_phrase
from wsdgpu.training.notes.wording import put_into_words, sparse_templates, symbol_keys, symbol_templates
from wsdgpu_kernels.features.symbols import NAMES


def keys_of(pipeline, table, kinds):
    for _, text_batch, occurrences in annotated(pipeline, table, sparse.REACH):
        if kinds is sparse_templates:
            yield sparse.close_up(pipeline.device, sparse.extract(pipeline.device, text_batch, occurrences)).keys
        else:
            values = symbolic.extract(pipeline.device, text_batch, occurrences)
            yield symbol_keys(np.arange(len(NAMES)), values)[values != 0]


def worded(cpu, table, kinds=sparse_templates, name=ENGLISH):
    pipeline = Pipeline(name, cpu)
    keys = np.concatenate(list(keys_of(pipeline, table, kinds)))
    wordings = put_into_words(annotate(pipeline, table), keys, kinds)
    assert set(wordings) == set(keys.tolist())
    return {wording.text for wording in wordings.values()} - {""}


def marked(*texts):
    return examples(*(("x", text) for text in texts), names=("sense", "text"))


@pytest.mark.parametrize("name", [ENGLISH, NEUTRAL])
@pytest.mark.parametrize("kinds", [sparse_templates, symbol_templates])
def test_every_feature_of_every_token_is_recognized(cpu, kinds, name):
    text = prose(1, 8) + sample.UNLABELED.read_text()[:900]
    text_batch = tokenized(Pipeline(name, cpu), [text])
    count = len(text_batch.start)
    none = pa.nulls(count, EXAMPLES.field("tokens").type)
    table = pa.table({"text": [text] * count, "start": text_batch.start, "end": text_batch.end, "tokens": none})
    assert len(worded(cpu, table, kinds, name)) > 500


def test_each_template_has_its_own_words(cpu):
    text = "The mice said that the old <head>Banks</head> of Rivers were lending money."
    text += " It is a long way from here to Paris."
    found = worded(cpu, marked(text))
    assert found >= {
        *('"mouse" within 5 words', '"mouse" within 50 words', '"long" within 10 words', '"paris" within 50 words'),
        *('"that" 3 words before', '"old" right before', 'the form "banks"', '"rivers" 2 words after'),
        *('the phrase "that the old _"', 'the phrase "old _ of"', 'the phrase "_ of rivers were"'),
        *("written with a capital", "an adjective right before", "a preposition right after"),
        *('subject of "lend"', "is a subject", 'adjective "old"', "has a determiner (a determiner)"),
        *('prepositional object "river"', 'has a prepositional object with "of"'),
    }
    assert not found & {'"paris" within 10 words', '"way" within 5 words'}
    assert {'object "loan"', "first in its sentence"} <= worded(cpu, marked("<head>Repay</head> the loans now."))


def test_a_phrase_stands_as_one_word(cpu):
    found = worded(cpu, marked("They cut the <head>interest rates</head> of loans."))
    assert {'the phrase "the _ of"', '"loans" 2 words after', 'object of "cut"'} <= found


def test_symbols_are_put_into_words(cpu):
    found = worded(cpu, marked("Ducks swam to the <head>bank</head>, of course."), symbol_templates)
    assert {'"swam" as the nearest verb before', '"of" right after', '"to" 2 words before', "used as a noun"} <= found
    assert len(set(map(symbol_phrase, NAMES))) == len(NAMES)


def test_a_whole_sentence_is_not_shown(cpu):
    found = worded(cpu, marked("The <head>bank</head> closed."))
    assert {text for text in found if "phrase" in text} == {
        'the phrase "the _"',
        'the phrase "_ closed"',
        'the phrase "_ closed ."',
    }


def test_conllu_brings_its_own_forms_and_lemmas(cpu, tmp_path):
    rows = [
        "Die der DET 2 det _",
        "Bänke Bank NOUN 3 nsubj Sense=Sitz",
        "standen stehen VERB 0 root _",
        "da da ADV 3 advmod _",
    ]
    lines = ["{}\t{}\t{}\t{}\t_\t_\t{}\t{}\t_\t{}\n".format(at, *row.split()) for at, row in enumerate(rows, 1)]
    (tmp_path / "a.conllu").write_text("".join(lines) + "\n", encoding="utf-8")
    found = worded(cpu, read_examples(tmp_path / "a.conllu"), name=UNIVERSAL)
    assert {'subject of "stehen"', 'the form "bänke"', 'determiner "der"', '"die" right before'} <= found
