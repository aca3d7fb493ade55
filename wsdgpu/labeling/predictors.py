"""Putting a model's experts on a device, behind the features that they were trained on."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from wsdgpu.device import Array, Device
from wsdgpu.features import sparse
from wsdgpu.learners.linear_experts import LinearPredictor
from wsdgpu.model import Model
from wsdgpu.text.tokenizer import Passages
from wsdgpu_kernels.annotated import Occurrences

# Gives a row of probabilities for each of some annotated occurrences and their words.
Predictor: TypeAlias = Callable[[Passages, Occurrences, Array], Array]


def make_predictor(model: Model, device: Device) -> Predictor:
    experts = LinearPredictor(device, model.experts, model.sense_counts, model.settings.final_rule)

    def predict(passages: Passages, occurrences: Occurrences, word: Array) -> Array:
        dense = device.xp.zeros((len(word), 0), np.float32)
        return experts.probabilities(word, sparse.extract(device, passages, occurrences), dense)

    return predict
