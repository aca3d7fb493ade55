"""`wsdgpu.label`: from text in memory to a frame of records."""

import os
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from wsdgpu.core.choosing_device import AnyDevice, open_device
from wsdgpu.formats.tables.labeled_table import DEFAULT_COLUMNS, Columns
from wsdgpu.labeling.frames import label_frame
from wsdgpu.labeling.labeler import Labeler
from wsdgpu.labeling.options import LabelOptions
from wsdgpu.models.loading import AnyModel, load_model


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
    """Label a string, a list of strings or a data frame, and give the records as an Arrow table or a like frame.

    With no model, the built-in one labels all words. With `targets`, each row names the word to label, as the rows of
    a labeled table do. `options` are the fields of `LabelOptions`.
    """
    labeler = _labeler(load_model(model), device, LabelOptions(**options))
    return label_frame(labeler, texts, columns=columns, carry=carry, targets=targets)


@lru_cache(maxsize=2)
def _labeler(model: AnyModel, device: AnyDevice, options: LabelOptions) -> Labeler:
    """Putting a model on a device costs far more than labeling a sentence, and callers often label in a loop."""
    return Labeler(model, open_device(device), options)
