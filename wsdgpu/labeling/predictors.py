"""Putting a model's experts on a device, behind the features that they were trained on."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from wsdgpu.device import Array, Device
from wsdgpu.features import sparse, symbolic
from wsdgpu.learners.linear_experts import LinearPredictor
from wsdgpu.learners.neighbors import NeighborExperts, NeighborPredictor
from wsdgpu.model import Model
from wsdgpu.text.tokenizer import Passages
from wsdgpu_kernels.annotated import Occurrences

# Gives a row of probabilities for each of some annotated occurrences and their words.
Predictor: TypeAlias = Callable[[Passages, Occurrences, Array], Array]


def make_predictor(model: Model, device: Device) -> Predictor:
    return (_neighbors if isinstance(model.experts, NeighborExperts) else _linear)(model, device)


def _neighbors(model: Model, device: Device) -> Predictor:
    experts = NeighborPredictor(device, model.experts, model.sense_counts)

    def predict(passages: Passages, occurrences: Occurrences, word: Array) -> Array:
        return experts.classify(word, symbolic.extract(device, passages, occurrences)).support

    return predict


def _linear(model: Model, device: Device) -> Predictor:
    experts = LinearPredictor(device, model.experts, model.sense_counts, model.settings.final_rule)

    def predict(passages: Passages, occurrences: Occurrences, word: Array) -> Array:
        dense = device.xp.zeros((len(word), 0), np.float32)
        return experts.probabilities(word, sparse.extract(device, passages, occurrences), dense)

    return predict
