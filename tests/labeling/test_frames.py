import sys
import types

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from corpora import prose
from wsdgpu.core.errors import WsdError
from wsdgpu.formats.tables.frames import like, to_arrow
from wsdgpu.formats.tables.labeled_table import Columns
from wsdgpu.labeling.frames import label_frame
from wsdgpu.labeling.labeler import Labeler
from wsdgpu.labeling.options import LabelOptions
from wsdgpu.models.trained import Model

TEXTS = ["The bank lent money.", None, "😀 A plant grew."]


@pytest.fixture(scope="module")
def labeler(tiny_model_path, cpu):
    return Labeler(Model.load(tiny_model_path), cpu, LabelOptions())


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_frame_comes_back_as_its_own_kind(labeler, make):
    frame = make({"Body": TEXTS, "key": [7, 8, 9], "year": [2001, 2002, 2003]})
    records = label_frame(labeler, frame, columns=Columns(text="body", id="key"), carry=["year"])
    assert type(records) is type(frame)
    found = to_arrow(records).select(["doc", "start", "text", "year"]).to_pydict()
    assert found == {"doc": ["7", "9"], "start": [4, 4], "text": ["bank", "plant"], "year": [2001, 2003]}
    assert len(label_frame(labeler, frame[:0], columns=Columns(text="body"))) == 0
    with pytest.raises(WsdError, match="no column is named 'text'"):
        label_frame(labeler, frame)


@pytest.mark.parametrize("make", [list, iter, pd.Series, pl.Series, pa.array])
def test_strings_are_named_by_position(labeler, make):
    assert to_arrow(label_frame(labeler, make(TEXTS)))["doc"].to_pylist() == ["0", "2"]


def test_a_long_string_is_labeled_in_pieces(labeler):
    text = prose(0, 30_000)
    records = label_frame(labeler, text).to_pylist()
    assert records[-1]["end"] > 1 << 20 and all(text[row["start"] : row["end"]] == row["text"] for row in records)


def test_rows_may_name_their_targets(labeler):
    frame = pd.DataFrame({"text": ["The plant by the bank."] * 2, "word": ["bank", "plant"]})
    assert label_frame(labeler, frame, targets=True)["text"].tolist() == ["bank", "plant"]
    with pytest.raises(WsdError, match="row 1: nothing says which word"):
        label_frame(labeler, frame.assign(word=["bank", ""]), targets=True)


def test_what_is_not_text_is_refused(labeler):
    for wrong in [5, [1, 2], pd.DataFrame({"text": [1.5]})]:
        with pytest.raises(WsdError):
            label_frame(labeler, wrong)


def test_strings_that_are_not_utf8_are_refused(labeler):
    with pytest.raises(WsdError, match="not UTF-8"):
        label_frame(labeler, pa.array([b"The bank \xf7"]).view(pa.string()))


def test_a_stand_in_for_cudf_goes_by_way_of_arrow(monkeypatch):
    class DataFrame:
        __module__ = "cudf.core.dataframe"

        ndim = 2

        def __init__(self, table):
            self.to_arrow = lambda preserve_index: table

    DataFrame.from_arrow = DataFrame
    monkeypatch.setitem(sys.modules, "cudf", types.SimpleNamespace(DataFrame=DataFrame))
    table = pa.table({"text": TEXTS})
    result = like(DataFrame(None), table)
    assert isinstance(result, DataFrame) and to_arrow(result) == table
