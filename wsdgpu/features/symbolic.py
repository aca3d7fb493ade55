"""The symbolic features of occurrences: a row of 20 values, which are only ever compared for equality."""

import numpy as np
import pyarrow as pa

from wsdgpu.core.device import Array, Device
from wsdgpu.core.stopwatch import Stopwatch
from wsdgpu.features.sparse import REACH
from wsdgpu.text.examples import chunks
from wsdgpu.text.pipeline import Pipeline, surroundings
from wsdgpu.text.tokenizer import TextBatch
from wsdgpu_kernels.features import symbols
from wsdgpu_kernels.text.annotated import Occurrences


def extract(device: Device, text_batch: TextBatch, occurrences: Occurrences) -> Array:
    """The features of tagged occurrences, as int32 [occurrences, SYMBOLS]."""
    values = device.xp.zeros((len(occurrences.first), symbols.SYMBOLS), np.int32)
    device.run(symbols.extract, len(values), text_batch.tokens, occurrences, REACH, values)
    return values


def of_examples(pipeline: Pipeline, examples: pa.Table, watch: Stopwatch) -> Array:
    """The features of a table of examples whose spans are known. They need tags, but no parse."""
    device = pipeline.device
    parts = [device.xp.zeros((0, symbols.SYMBOLS), np.int32)]
    for _, text_batch, occurrences in chunks(pipeline, examples):
        pipeline.tag(text_batch, *surroundings(device, occurrences, REACH))
        with watch.stage("features"):
            parts.append(extract(device, text_batch, occurrences))
    return device.xp.concatenate(parts)
