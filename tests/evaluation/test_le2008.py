import json
import random

from wsdgpu.cli.main import main

TOPICS = {"money": ["loan", "cash", "fee", "account", "town"], "river": ["boat", "reed", "duck", "water", "town"]}


def write_sample(path, item, count, rng, key=None):
    instances, answers = [], []
    for number in range(count):
        sense = rng.choice(["money", "money", "river"])
        left, right = (" ".join(rng.choices(TOPICS[sense] + ["old", "big", "day"] * 4, k=3)) for _ in range(2))
        answer = "" if key else f'<answer senseid="{sense}"/>'
        instances.append(
            f'<instance id="i{number}">{answer}<context>{left} at a <head>bank</head> by {right}.</context></instance>'
        )
        answers.append(f"{item} i{number} {sense}\n")
    path.write_text(f'<lexelt item="{item}">{"".join(instances)}</lexelt>')
    if key:
        path.with_name(key).write_text("".join(answers))


def test_reproduce_writes_every_table_and_figure(tmp_path, capsys):
    rng, data, out = random.Random(0), tmp_path / "data", tmp_path / "out"
    (data / "corpus").mkdir(parents=True)
    for train, test, key, sensemap in (
        ("eng-lex-sample.training.xml", "eng-lex-sample.evaluation.xml", "key", "sensemap"),
        ("EnglishLS.train", "EnglishLS.test", "EnglishLS.test.key", "EnglishLS.sensemap"),
    ):
        write_sample(data / train, "bank.n", 30, rng)
        write_sample(data / test, "bank.n", 60, rng, key)
        (data / sensemap).write_text("money\nriver\n")
    for name in ("line.pos", "hard.pos", "serve.pos", "interest.pos", "corpus/raw.xml"):
        write_sample(data / name, "bank-n", 400, rng)
    assert main(["reproduce", "le2008", "--data", str(data), "-o", str(out), "--device", "cpu"]) == 0
    results = json.loads((out / "le2008.json").read_text())
    assert {f"table{number}" for number in range(3, 8)} < set(results) and len(list(out.glob("*.png"))) == 2
    chosen = next(row for row in results["table5"] if row["Model"] == "M3-two max")["Senseval-3"]
    by_seed = results["by_seed"]["Senseval-3"]["M3-two max"]
    assert (
        chosen["paper"] == 73.27
        and len(by_seed) == 5
        and abs(chosen["ours"] - sum(by_seed) / 5) < 1e-9
        and chosen["ours"] > 70
    )
    assert len(results["figure2"]["Senseval-2"]["M0-0.9"]) == 6 and 0 < results["figure3"]["M2-single"][-1] < 30
    # With the stop rule, Figure 3 has as many rounds as its longest run.
    assert all(row["Mean rounds"] <= len(results["figure3"][row["Model"]]) for row in results["figure3_ends"])
    assert len(results["rounds"]) == 12 and all(row["Median"] <= row["Most"] <= 100 for row in results["rounds"])
    assert "(73.27)" in capsys.readouterr().out
