import numpy as np
import pytest

import wsdgpu
from symbol_rows import gain_ratios, ib1
from wsdgpu import Settings, sample
from wsdgpu.core.stopwatch import Stopwatch
from wsdgpu.formats.labeled import read_examples
from wsdgpu.learners.bootstrap import Committee
from wsdgpu.training.gathering import gather_training_set
from wsdgpu.training.groups import linear_batch
from wsdgpu_kernels.learners.linear import Subsets


def test_the_member_learns_from_added_rows_and_fills_its_own_part(cpu):
    settings = Settings(committee=("knn", "nb"), selection="none", neighbors=3)
    data = gather_training_set(read_examples(sample.LABELED), sample.UNLABELED, (), settings, cpu)
    batch = linear_batch(data.pipeline, data.group(slice(0, 2)), settings, Stopwatch())
    rows, start, stop = batch.labeled_rows(np.arange(2))
    for added in range(4):
        batch.whole.targets[batch.whole.first_target[stop + added] + 1] = 1
    arrays = Committee(batch, settings, 10).classify(Subsets(rows, start, stop + 4), Subsets(rows, stop + 4, stop + 14))
    for word in range(2):
        values = batch.symbols.values[start[word] :]
        senses = np.append(batch.labels.answer_sense[batch.labels.answer_word == word], [1] * 4)
        stored, drawn = values[: len(senses)], values[len(senses) :][:10]
        support = arrays.support[10 * word :][:10, batch.width[word] : 2 * batch.width[word]]
        assert np.allclose(support.sum(axis=1), 1)
        assert support.argmax(axis=1).tolist() == [
            ib1(stored, senses, gain_ratios(stored, senses), row, 3) for row in drawn
        ]


@pytest.mark.parametrize("committee", [("knn",), ("nb", "knn", "svm")])
def test_a_committee_with_knn_adds_rows(cpu, committee):
    settings = {"method": "bootstrap", "committee": committee, "resize": False, "stop_rule": False}
    model = wsdgpu.train(sample.LABELED, sample.UNLABELED, device=cpu, **settings)
    assert sum(word["added"] for word in model.report.values()) > 0
