"""The interface of a training method. No other module needs to know which method it is working with."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from wsdgpu.core.settings import Settings
from wsdgpu.core.stopwatch import Stopwatch
from wsdgpu.features.dense import DenseFeatures
from wsdgpu.learners.batch import Batch
from wsdgpu.learners.calibration import Validation
from wsdgpu.learners.linear_experts import LinearExperts
from wsdgpu.learners.neighbors import Answers, NeighborExperts, SymbolRows
from wsdgpu.models.familiarity import Prototypes
from wsdgpu.text.pipeline import Pipeline
from wsdgpu.text.words import Word
from wsdgpu.training.groups import Group

NOTHING_ADDED = Answers(np.zeros(0, np.int64), np.zeros(0, np.int64))


class Fitted(NamedTuple):
    """What a method has learned for a group of words."""

    experts: LinearExperts | NeighborExperts
    validation: Validation  # from `calibration.calibrate`
    reports: list[dict[str, Any]]  # for each word, the method's own figures
    added: Answers = NOTHING_ADDED  # the pool rows that were learned from
    prototypes: Prototypes | None = None  # for `familiarity`


class Method(ABC):
    """A way to train experts, in two steps over each group of words: `featurize`, and then `fit`."""

    uses_pool = False
    takes_definitions = False
    uses_lesk = False  # to label the pools before fitting
    labels_with_encoder = False  # whether the finished model needs the encoder
    # Roughly what one core spends on a labeled or pool example. It only decides whether to start a GPU.
    seconds_per_row = 5e-5

    def dense_features(self, pipeline: Pipeline, settings: Settings, raw_text: Iterable[pa.Table]) -> DenseFeatures:
        """Load or learn what makes the rows' dense columns. By default there are none, and no text is read."""
        return DenseFeatures(pipeline.device)

    @abstractmethod
    def featurize(self, pipeline: Pipeline, group: Group, settings: Settings, watch: Stopwatch) -> Any:
        """Return the features of a group's rows, in whatever form `fit` takes them."""

    @abstractmethod
    def fit(self, features: Any, words: list[Word], settings: Settings) -> Fitted:
        """Fit and cross-validate an expert for each word. An expert must not depend on the group's other words."""

    def rows(self, features: Any) -> Batch | SymbolRows:
        """Return the rows that the experts are fitted to, from which the notes for `inspect` are taken."""
        return features

    @abstractmethod
    def describe_validation(self, settings: Settings, *, has_added: bool) -> str:
        """Say how the accuracy that `inspect` shows was measured. `has_added` is whether any pool row was used."""
