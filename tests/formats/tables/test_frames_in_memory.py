import pyarrow as pa
import pytest

import wsdgpu

TEXTS = ["The bank lent money.", "A plant grew."]
TABLE = pa.table({"text": TEXTS})


class OnlyAStream:
    def __init__(self, data):
        self.__arrow_c_stream__ = data.__arrow_c_stream__


class Dataset:
    """Acts as a Hugging Face dataset does: it iterates over dicts, and can be asked for Arrow."""

    num_rows = 2

    def with_format(self, kind):
        return {"arrow": TABLE}[kind]


@pytest.mark.parametrize(
    "make",
    [
        TABLE.to_reader,
        lambda: TABLE.to_batches()[0],
        lambda: iter(TABLE.to_batches(1)),
        lambda: OnlyAStream(TABLE),
        lambda: OnlyAStream(TABLE["text"]),
        lambda: (text for text in TEXTS),
        lambda: iter(TABLE.to_pylist()),
        lambda: dict(enumerate(TEXTS)).values(),
        Dataset,
    ],
    ids=range(9),
)
def test_label_takes_any_arrow_stream_or_iterable(tiny_model_path, cpu, make):
    records = wsdgpu.label(make(), tiny_model_path, device=cpu)
    assert records.select(["doc", "text"]).to_pydict() == {"doc": ["0", "1"], "text": ["bank", "plant"]}
