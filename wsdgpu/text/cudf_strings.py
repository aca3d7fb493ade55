"""A cuDF column of strings as batches of text on the GPU, with no copy of its bytes."""

from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from wsdgpu.core.arrays import spans_within
from wsdgpu.core.device import Array, Device
from wsdgpu.core.errors import WsdError
from wsdgpu.formats.documents.batches import ROW_BYTES
from wsdgpu.formats.tables.frames import NOT_UTF8
from wsdgpu.text.tokenizer import Texts


class DeviceStrings(NamedTuple):
    """The bytes of a column of strings on a GPU, and where each string starts."""

    device: Device
    data: Array
    offsets: np.ndarray  # on the host, which cuts the batches

    def spans(self) -> Iterator[slice]:
        """Yield the rows of each batch."""
        return spans_within(np.diff(self.offsets) + ROW_BYTES, self.device.batch_bytes)

    def texts(self, rows: slice) -> Texts:
        """Return some rows as a batch. Raises WsdError if they are not valid UTF-8."""
        offsets = self.offsets[rows.start : rows.stop + 1]
        texts = Texts(self.data[int(offsets[0]) : int(offsets[-1])], self.device.put(offsets - offsets[0]))
        if not is_utf8(self.device.xp, texts):
            raise WsdError(NOT_UTF8)
        return texts


def view_strings(device: Device, series: Any) -> DeviceStrings | None:
    """Return a view of a cuDF series.

    Return None if it holds no strings, has no bytes on the GPU, or has a row that is too long for one batch.
    """
    column, _ = series.to_pylibcudf()
    if column.type().id().name != "STRING" or not column.size():
        return None
    if column.null_count():  # A null row may still span bytes.
        column, _ = series.fillna("").to_pylibcudf()
    bounds = column.child(0)
    if column.data() is None or bounds.data() is None:
        return None
    device.xp.cuda.Device().synchronize()  # cuDF may be working on another stream.
    first = bounds.offset() + column.offset()
    all_offsets = _view(device, bounds.data(), np.dtype(bounds.type().id().name.lower()))
    offsets = device.get(all_offsets[first : first + column.size() + 1]).astype(np.int64)
    if not 0 < np.diff(offsets).max() <= device.batch_bytes:
        return None
    return DeviceStrings(device, _view(device, column.data(), np.dtype(np.uint8)), offsets)


def _view(device: Device, span: Any, dtype: np.dtype) -> Array:
    """pylibcudf promises only a pointer and a size. CuPy holds on to what it is given, which keeps the span alive."""
    interface = {"data": (span.ptr, False), "shape": (span.size // dtype.itemsize,), "typestr": dtype.str, "version": 3}
    return device.xp.asarray(SimpleNamespace(__cuda_array_interface__=interface, span=span))


def is_utf8(xp: Any, texts: Texts) -> bool:
    """Return whether each text is valid UTF-8. cuDF does not check, and kernels would read past the end of bad text."""
    data, offsets = texts
    high = xp.flatnonzero(data >= 0x80)
    leads = high[data[high] >= 0xC0]
    lead = data[leads]
    stop = offsets[xp.searchsorted(offsets, leads, side="right")]
    length = 2 + (lead >= 0xE0).astype(np.int64) + (lead >= 0xF0)
    if int(length.sum()) != len(high) or bool((leads + length > stop).any()):
        return False
    pair = lead.astype(np.int64) << 8 | data[leads + 1]
    is_overlong = (pair < 0xC280) | (pair >> 5 == 0xE080 >> 5) | (pair >> 4 == 0xF080 >> 4)
    is_surrogate = pair >> 5 == 0xEDA0 >> 5
    is_past_unicode = pair >= 0xF490
    bad = is_overlong | is_surrogate | is_past_unicode
    for step in (1, 2, 3):
        bad |= data[leads + xp.minimum(step, length - 1)] & 0xC0 != 0x80
    return not bool(bad.any())
