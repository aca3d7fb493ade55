"""The default method: an SVM on sparse features and word vectors, which teaches itself on the pool."""

from collections.abc import Iterable

import pyarrow as pa

from wsdgpu.core.settings import Settings
from wsdgpu.core.stopwatch import Stopwatch
from wsdgpu.features.dense import DenseFeatures
from wsdgpu.features.vector_sources import choose_vectors
from wsdgpu.learners.batch import Batch
from wsdgpu.text.pipeline import Pipeline
from wsdgpu.text.words import Word
from wsdgpu.training.groups import Group, batch_with_topics
from wsdgpu.training.method import Fitted, Method
from wsdgpu.training.standardizing import Scaling, standardize
from wsdgpu.training.teaching import FOLDS, TeachingData, teach


class Vectors(Method):
    """The methods `encoder` and `distill` build on this one."""

    uses_pool = True
    takes_definitions = True
    seconds_per_row = 7e-5

    def dense_features(self, pipeline: Pipeline, settings: Settings, raw_text: Iterable[pa.Table]) -> DenseFeatures:
        return DenseFeatures(pipeline.device, choose_vectors(settings.vectors, pipeline, raw_text))

    def featurize(self, pipeline: Pipeline, group: Group, settings: Settings, watch: Stopwatch) -> TeachingData:
        batch, topics = batch_with_topics(pipeline, group, settings, watch)
        with watch.stage("features"):
            batch, scaling = standardize(batch, group.dense.encoder_width)
            return self.teaching_data(batch, scaling, group.dense, settings)._replace(topics=topics)

    def teaching_data(self, batch: Batch, scaling: Scaling, dense: DenseFeatures, settings: Settings) -> TeachingData:
        """Decide what the teacher and the student see of a standardized batch. Here both see all of it."""
        topic_columns = dense.vectors.values.shape[1] if dense.vectors else 0
        return TeachingData(batch, batch, scaling, settings.pool_weight, topic_columns)

    def fit(self, features: TeachingData, words: list[Word], settings: Settings) -> Fitted:
        return teach(features, settings)

    def rows(self, features: TeachingData) -> Batch:
        return features.student

    def describe_validation(self, settings: Settings, *, has_added: bool) -> str:
        text = f"Accuracy is from {FOLDS}-fold cross-validation on the labeled examples."
        return f"{text} For a word with few of them, it is that of the pool's teacher." if has_added else text


METHOD = Vectors()
