import numpy as np

from wsdgpu.features.topics import TopicFeatures
from wsdgpu.features.vectors import shipped_vectors
from wsdgpu.text.pipeline import ENGLISH, Pipeline


def test_topic_vectors_stay_what_stored_prototypes_were_made_of(cpu):
    texts = ["a firm that lends money", "loans and mortgages", "the shore of a river", "", "qzx"]
    topics = TopicFeatures(cpu, shipped_vectors()).of_texts(Pipeline(ENGLISH, cpu), texts)
    assert not topics[3:].any()
    np.testing.assert_allclose(
        [*(topics[:3] @ topics[0]), *topics[0, :3]], [1.0, 0.716, -0.061, -0.123, -0.047, -0.027], atol=0.01
    )
