"""Distillation: a teacher that sees an encoder's vectors labels the pool for a student that does without them."""

from collections.abc import Iterable

import pyarrow as pa

from wsdgpu.core.settings import Settings
from wsdgpu.core.stopwatch import Stopwatch
from wsdgpu.features.dense import DenseFeatures
from wsdgpu.features.vector_blending import blend
from wsdgpu.learners.batch import Batch
from wsdgpu.text.pipeline import Pipeline
from wsdgpu.training.encoded_definitions import definition_cosines
from wsdgpu.training.groups import Group
from wsdgpu.training.methods.encoder import WithEncoder
from wsdgpu.training.standardizing import Scaling
from wsdgpu.training.teaching import TeachingData


class Distill(WithEncoder):
    """The finished model is like the default method's, and labels without PyTorch."""

    uses_pool = True
    takes_definitions = True
    labels_with_encoder = False

    def dense_features(self, pipeline: Pipeline, settings: Settings, raw_text: Iterable[pa.Table]) -> DenseFeatures:
        dense = super().dense_features(pipeline, settings, raw_text)
        if settings.vectors != "auto" or not dense.vectors or not dense.encoder:
            return dense
        return DenseFeatures(pipeline.device, blend(dense.vectors, dense.encoder, pipeline), dense.encoder)

    def featurize(self, pipeline: Pipeline, group: Group, settings: Settings, watch: Stopwatch) -> TeachingData:
        data = super().featurize(pipeline, group, settings, watch)
        if not (data.topics and data.teacher_scaling and group.dense.encoder and any(group.descriptions)):
            return data
        with watch.stage("features"):
            cosines = definition_cosines(pipeline, group.dense.encoder, group, data.teacher, data.teacher_scaling)
        return data._replace(topics=data.topics._replace(encoder_cosines=pipeline.device.put(cosines)))

    def teaching_data(self, batch: Batch, scaling: Scaling, dense: DenseFeatures, settings: Settings) -> TeachingData:
        kept = slice(dense.encoder_width, None)
        student = batch.with_dense(batch.whole.dense[:, kept].copy())
        student_scaling = Scaling(scaling.means[:, kept].copy(), scaling.scales[:, kept].copy())
        return TeachingData(student, batch, student_scaling, settings.teacher_weight, teacher_scaling=scaling)


METHOD = Distill()
