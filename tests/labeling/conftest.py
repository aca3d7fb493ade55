import gzip
import json

import pyarrow.parquet as pq
import pytest

from corpora import prose
from wsdgpu.core.choosing_device import open_device
from wsdgpu.labeling.corpus import label_corpus


@pytest.fixture(scope="session")
def cpu():
    return open_device("cpu", threads=2)


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """Small files, and large ones of three kinds, with one bad row."""
    folder = tmp_path_factory.mktemp("corpus")
    for number in range(30):
        (folder / f"small-{number}.txt").write_bytes(prose(number, number).encode())
    (folder / "large.txt").write_bytes(prose(30, 4000).encode())
    (folder / "one-line.txt.gz").write_bytes(gzip.compress(" ".join(prose(31, 3000).split()).encode()))
    rows = [json.dumps({"text": prose(number, 5)}) for number in range(300)]
    (folder / "rows.jsonl").write_text("\n".join([*rows[:200], "{cut", *rows[200:]]))
    return folder


@pytest.fixture(scope="session")
def undisturbed(corpus, tiny_model_path, cpu, tmp_path_factory):
    """The records and the summary of a run that cuts no document."""
    output = tmp_path_factory.mktemp("undisturbed") / "labels.parquet"
    summary = label_corpus(corpus, output, tiny_model_path, device=cpu)
    assert summary.labels > 5000 and summary.losses == 1
    return pq.read_table(output), summary
