"""A rough estimate of a job's time on one core, by which `auto` takes the CPU for a small job."""

from wsdgpu.labeling.options import LabelOptions
from wsdgpu.models.loading import AnyModel
from wsdgpu.models.trained import Model

# Bytes of text that one core labels in a second. Only their order of magnitude matters.
TRAINED_RATE = 30e6
ALL_WORDS_RATE = 5e6
ENCODER_RATE = 50e3
ACCURATE_RATE = 2e3


def core_seconds(text_bytes: float, model: AnyModel, options: LabelOptions) -> float:
    """About how long one core would take to label this much text."""
    if options.accurate:
        return text_bytes / ACCURATE_RATE
    if getattr(model, "encoder", None):
        return text_bytes / ENCODER_RATE
    if isinstance(model, Model) and not options.all_words:
        return text_bytes / TRAINED_RATE
    return text_bytes / ALL_WORDS_RATE
