"""Putting a model's experts on a device, behind the features that they were trained on."""

from collections.abc import Callable

from wsdgpu.core.device import Array, Device
from wsdgpu.core.errors import WsdError
from wsdgpu.features import sparse, symbolic
from wsdgpu.features.dense import DenseFeatures
from wsdgpu.features.encoder import Encoder
from wsdgpu.learners.calibration import Calibrator
from wsdgpu.learners.linear_experts import LinearPredictor
from wsdgpu.learners.neighbors import NeighborExperts, NeighborPredictor
from wsdgpu.models.trained import Model
from wsdgpu.text.tokenizer import TextBatch
from wsdgpu_kernels.text.annotated import Occurrences

# Gives a row of probabilities for each of some annotated occurrences and their words.
type Predictor = Callable[[TextBatch, Occurrences, Array], Array]


def make_predictor(model: Model, device: Device) -> Predictor:
    """Put a model on a device. Raises WsdError if it needs an encoder whose weights have changed."""
    uncalibrated = _neighbors(model, device) if isinstance(model.experts, NeighborExperts) else _linear(model, device)
    if model.calibration is None:
        return uncalibrated
    calibrator = Calibrator(device, model.calibration, model.sense_counts)

    def predict(text_batch: TextBatch, occurrences: Occurrences, word: Array) -> Array:
        probabilities = uncalibrated(text_batch, occurrences, word)
        calibrator.apply(probabilities, word)
        return probabilities

    return predict


def _neighbors(model: Model, device: Device) -> Predictor:
    experts = NeighborPredictor(device, model.experts, model.sense_counts)

    def predict(text_batch: TextBatch, occurrences: Occurrences, word: Array) -> Array:
        return experts.classify(word, symbolic.extract(device, text_batch, occurrences)).support

    return predict


def _linear(model: Model, device: Device) -> Predictor:
    experts = LinearPredictor(device, model.experts, model.sense_counts, model.settings.final_rule)
    encoder = model.encoder and Encoder(model.settings.encoder, device, keep_on_disk=False)
    if encoder and (encoder.identity, encoder.width) != model.encoder:
        raise WsdError(f"the encoder {model.settings.encoder} has other weights than the model was trained on")
    dense = DenseFeatures(device, model.vectors, encoder or None)

    def predict(text_batch: TextBatch, occurrences: Occurrences, word: Array) -> Array:
        return experts.probabilities(
            word, sparse.extract(device, text_batch, occurrences), dense(text_batch, occurrences)
        )

    return predict
