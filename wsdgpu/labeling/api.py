"""`wsdgpu.label`: from text in memory to a frame of records."""

import math
import os
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from wsdgpu.core.choosing_device import AnyDevice, open_device
from wsdgpu.core.device import Device
from wsdgpu.formats.tables.labeled_table import DEFAULT_COLUMNS, Columns
from wsdgpu.formats.text_size import bytes_in_memory
from wsdgpu.labeling.frames import label_frame
from wsdgpu.labeling.job_size import core_seconds
from wsdgpu.labeling.labeler import Labeler
from wsdgpu.labeling.options import LabelOptions
from wsdgpu.models.loading import AnyModel, load_model

_opened_devices: dict[tuple[AnyDevice, str], Device] = {}


def label(
    texts: Any,
    model: AnyModel | str | os.PathLike[str] | None = None,
    *,
    columns: Columns = DEFAULT_COLUMNS,
    carry: Sequence[str] = (),
    targets: bool = False,
    device: AnyDevice = "auto",
    **options: Any,
) -> Any:
    """Label a string, strings or a data frame, and give the records as an Arrow table or a frame of the same library.

    `model` is a Model, a path or a URL. With none, the built-in one labels all words. With `targets`, each row names
    the word to label, as the rows of a labeled table do. `options` are the fields of `LabelOptions`.
    Raises WsdError for a mistake in any of these.
    """
    loaded = load_model(model)
    chosen = LabelOptions(**options)
    if not isinstance(device, Device):
        seconds = core_seconds(bytes_in_memory(texts), loaded, chosen)
        device = _device(device, seconds if math.isinf(seconds) else round(seconds))
    return label_frame(_labeler(loaded, device, chosen), texts, columns=columns, carry=carry, targets=targets)


@lru_cache(maxsize=16)
def _device(request: AnyDevice, seconds: float) -> Device:
    """Calls that end up on the same hardware get the same Device, and so the same Labeler."""
    device = open_device(request, core_seconds=seconds)
    return _opened_devices.setdefault((request, device.name), device)


@lru_cache(maxsize=2)
def _labeler(model: AnyModel, device: Device, options: LabelOptions) -> Labeler:
    """Putting a model on a device costs far more than labeling a sentence, and callers often label in a loop."""
    return Labeler(model, device, options)
