"""Memory-based experts, the Lesk annotator and the filters, on input small enough for the simulator."""

import wsdgpu
from wordnets import FACTORY, FLORA, MONEY, SHORE, write_wordnet

LABELED = f"""word,pos,sense,text
bank,n,{MONEY},The bank lent cash.
bank,n,{MONEY},A bank made loans.
bank,n,{SHORE},Reeds line the bank.
bank,n,{SHORE},Boats left the bank.
plant,n,{FACTORY},The plant closed.
plant,n,{FLORA},Water the plant.
plant,n,{FLORA},Feed the plant.
"""
UNLABELED = "The bank lent money.\n\nRivers line the bank.\n\nCut the plant."


def memory_based(device, folder):
    labeled, raw, wordnet = folder / "labeled.csv", folder / "raw.txt", write_wordnet(folder / "wordnet")
    labeled.write_text(LABELED)
    raw.write_text(UNLABELED)
    settings = {"neighbors": (1, 3), "max_distance": 12, "wordnet_examples": False}
    model = wsdgpu.train(labeled, raw, method="knn-filter", wordnet=wordnet, device=device, **settings)
    settings = {"committee": ("knn",), "selection": "none", "thresholds": (0.5,), "max_rounds": 1, "resize": False}
    committee = wsdgpu.train(labeled, raw, method="bootstrap", device=device, **settings)
    labels = wsdgpu.label(["Reeds hid the bank. The plant closed."], model, top=2, device=device)
    return [model.report, committee.report, labels.to_pylist()]
