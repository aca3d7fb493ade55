"""Tiny runs that between them launch every kernel. Each returns plain values that all devices must agree on."""

import wsdgpu
from devices.scenarios_abbreviations import abbreviations
from devices.scenarios_matrices import integer_products, valued_matrix
from devices.scenarios_memory import memory_based
from devices.scenarios_senses import senses
from devices.scenarios_solvers import solvers
from devices.scenarios_suggesting import suggesting

LABELED = """word,sense,text
bank,money,The bank lent money.
bank,money,Banks don't lend cash.
bank,river,Mr. Lee's boat left the bank.
bank,river,Reeds line the river bank.
interest rate,cost,Interest rates rose.
"""
UNLABELED = "A bank lent cash.\n\nThe boat hit the river bank.\n\nOur café’s bank has 1,000.50 in money."


def write_inputs(folder):
    (folder / "labeled.csv").write_text(LABELED, encoding="utf-8")
    (folder / "raw.txt").write_text(UNLABELED, encoding="utf-8")
    return folder / "labeled.csv", folder / "raw.txt"


def bootstrap(device, folder):
    settings = {
        "tolerance": 0.002,
        "maxent_c": 1.0,
        "thresholds": (0.4, 0.6),
        "max_rounds": 2,
        "sample_size": 2,
        "resize_tolerance": 0.3,
    }
    model = wsdgpu.train(*write_inputs(folder), method="bootstrap", device=device, **settings)
    texts = ["“Banks lend money!” She saw reeds on the bank. The interest rate fell.", "bank " + "a b c d e f g " * 19]
    return [model.report, wsdgpu.label(texts, model, top=2, sentence=True, device=device).to_pylist()]


def vectors(device, folder):
    labeled, raw = write_inputs(folder)
    raw.write_text(UNLABELED + "\n\nMoney, the boat. " * 4, encoding="utf-8")
    learned = wsdgpu.train(labeled, raw, vectors="learn", pool_size=0, tolerance=1.0, device=device).vectors
    (folder / "vectors.txt").write_text("lend 1 0\nmoney 1 0.2\nriver 0 1\nboat 0.1 1\nthe 0.5 0.5\n")
    model = wsdgpu.train(labeled, raw, vectors=str(folder / "vectors.txt"), tolerance=0.01, device=device)
    return [learned.keys.tolist(), model.report, wsdgpu.label("Our bank has money.", model, device=device).to_pylist()]


def all_words(device, folder):
    own = wsdgpu.train(write_inputs(folder)[0], method="nb", device="cpu")
    text = "The bank gave the well-known café up, James Cook. Cook re-read a@b.org."
    return wsdgpu.label(text, own, all_words=True, pos="n,a,v", top=2, gloss=False, device=device).to_pylist()


SCENARIOS = {
    scenario.__name__: scenario
    for scenario in (
        bootstrap,
        solvers,
        vectors,
        memory_based,
        valued_matrix,
        integer_products,
        suggesting,
        senses,
        abbreviations,
        all_words,
    )
}
