"""What the methods that fit one linear learner to the labeled examples share."""

from dataclasses import dataclass

from wsdgpu.core.settings import Settings
from wsdgpu.core.stopwatch import Stopwatch
from wsdgpu.learners.batch import Batch
from wsdgpu.learners.cross_validation import describe_cross_validation, validate_linear
from wsdgpu.learners.final import fit_supervised
from wsdgpu.text.pipeline import Pipeline
from wsdgpu.text.words import Word
from wsdgpu.training.groups import Group, linear_batch
from wsdgpu.training.method import Fitted, Method


@dataclass
class Supervised(Method):
    """One of `settings.LINEAR_LEARNERS` on the sparse features."""

    learner: str

    def featurize(self, pipeline: Pipeline, group: Group, settings: Settings, watch: Stopwatch) -> Batch:
        return linear_batch(pipeline, group, settings, watch)

    def fit(self, features: Batch, words: list[Word], settings: Settings) -> Fitted:
        validation, factors = validate_linear(self.learner, features, settings)
        experts = fit_supervised(self.learner, features, settings, factors)
        return Fitted(experts, validation, [{} for _ in words])

    def describe_validation(self, settings: Settings, *, has_added: bool) -> str:
        return describe_cross_validation(self.learner, has_added=has_added)
