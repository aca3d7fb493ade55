import numpy as np
import pyarrow as pa
import pytest

import wsdgpu
from wsdgpu import WsdError, sample
from wsdgpu.analysis.discovering.clustering import cluster_rows
from wsdgpu.cli.main import main
from wsdgpu.features.vectors import unit_rows

BLOOD = [
    "The blood bank gave plasma to the hospital.",
    "Doctors asked the bank for blood for a patient.",
    "Donors give blood and plasma to the bank at the clinic.",
]


def named(table):
    senses = ["river" if "ducks" in str(row).lower() else "finance" for row in table.to_pylist()]
    return table.set_column(1, "sense", pa.array(senses))


def test_named_groups_are_labeled_data(cpu):
    table = wsdgpu.discover(sample.UNLABELED, "bank", groups=2, device=cpu)
    assert table.select(["word", "sense", "group", "share"]).to_pylist() == [
        {"word": "bank", "sense": "", "group": group, "share": 0.5} for group in (1, 2)
    ]
    assert sorted("river" in words for words in table["typical words"].to_pylist()) == [False, True]
    model = wsdgpu.train(named(table), sample.UNLABELED, device=cpu)
    assert model.report["bank"]["labeled"] == 16
    assert wsdgpu.label(sample.NEW.read_text().split("\n\n"), model, device=cpu)["sense"].to_pylist() == [
        "finance",
        "river",
        "finance",
    ]


@pytest.mark.parametrize("ending", ["csv", "tsv", "xlsx", "jsonl", "parquet"])
def test_the_command_writes_a_table_that_train_knows(tmp_path, capsys, ending):
    path = str(tmp_path / f"groups.{ending}")
    command = ["discover", "--word", "bank.n", "--word", "zebra", "--unlabeled", str(sample.UNLABELED), "-o", path]
    assert main(command) == 0 and "no occurrence of zebra" in capsys.readouterr().err
    assert main(command) == 1 and "may hold your labels" in capsys.readouterr().err
    with pytest.raises(WsdError, match="no group has a sense yet"):
        wsdgpu.train(path)


def test_a_file_with_some_groups_named_and_text_like_a_formula(cpu, tmp_path, caplog):
    raw = ["=" + line for line in sample.UNLABELED.read_text().split("\n\n")]
    wsdgpu.discover({"text": raw}, ["bank", "plant"], groups=2, output=tmp_path / "g.csv", device=cpu)
    text = (tmp_path / "g.csv").read_text()
    assert ",=" not in text and ',"=' not in text
    (tmp_path / "g.csv").write_text(text.replace("bank,,1", "bank,a,1").replace("bank,,2", "bank,b,2"))
    assert [word.senses for word in wsdgpu.train(tmp_path / "g.csv", device=cpu).words] == [("a", "b")]
    assert "left out 2 of the groups" in caplog.text


def test_with_a_model_only_unfamiliar_uses_are_grouped(cpu):
    model = wsdgpu.train(sample.LABELED, device=cpu)
    raw = {"text": [*sample.UNLABELED.read_text().split("\n\n"), *BLOOD]}
    (group,) = wsdgpu.discover(raw, "bank", model=model, device=cpu).to_pylist()
    shown = {text.replace("<head>", "").replace("</head>", "") for name, text in group.items() if "sentence" in name}
    assert shown == {*BLOOD, ""} and group["share"] == round(3 / 19, 3) and group["pos"] == "n"
    assert len(wsdgpu.discover(raw, "plant", model=model, device=cpu)) == 0


def test_what_cannot_be_discovered(cpu, tiny_model_path):
    for options, message in [
        ({}, "needs raw text, and a word or a model"),
        ({"words": "zebra"}, "no occurrence of zebra"),
        ({"words": "bank", "groups": 0}, "between 1 and 100"),
        ({"words": "bank", "vectors": "none"}, "needs word vectors"),
        ({"model": tiny_model_path}, "cannot tell how familiar"),
    ]:
        with pytest.raises(WsdError, match=message):
            wsdgpu.discover(sample.UNLABELED, device=cpu, **options)


def test_clusters_follow_separate_clouds_even_a_small_one():
    rng = np.random.default_rng(0)
    truth = np.repeat([0, 1, 2], [200, 50, 5])
    rows = unit_rows(np.eye(16)[truth] + rng.normal(0, 0.03, (len(truth), 16))).astype(np.float32)
    assert len(set(zip(truth, cluster_rows(rows, 3, rng).cluster, strict=True))) == 3
    assert set(cluster_rows(rows[[0, 0, 0]], 3, rng).cluster) == {0}
