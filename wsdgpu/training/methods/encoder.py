"""An SVM on the labeled examples, with a frozen transformer's vector beside the default method's features."""

from collections.abc import Iterable

import pyarrow as pa

from wsdgpu.core.settings import Settings
from wsdgpu.features.dense import DenseFeatures
from wsdgpu.features.encoder import Encoder
from wsdgpu.features.vector_sources import choose_vectors
from wsdgpu.text.pipeline import Pipeline
from wsdgpu.training.methods.vectors import Vectors


class WithEncoder(Vectors):
    """The encoder's columns come first in the dense block."""

    uses_pool = False
    takes_definitions = False
    labels_with_encoder = True
    seconds_per_row = 0.07

    def dense_features(self, pipeline: Pipeline, settings: Settings, raw_text: Iterable[pa.Table]) -> DenseFeatures:
        encoder = Encoder(settings.encoder, pipeline.device, keep_on_disk=True)
        return DenseFeatures(pipeline.device, choose_vectors(settings.vectors, pipeline, raw_text), encoder)


METHOD = WithEncoder()
