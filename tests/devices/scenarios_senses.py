"""Training from definitions beside one label, with a word that the text lacks, discovering groups, and a correction."""

import wsdgpu

SENSES = {
    "word": ["bank", "bank", "mole", "mole"],
    "sense": ["money", "river", "spy", "animal"],
    "definition": ["a firm that lends", "a shore for a boat", "lend", "river"],
}
LABELED = {"word": ["bank"], "sense": ["money"], "text": ["The bank lent money."]}
UNLABELED = {"text": ["A bank lent cash.", "The river bank.", "Boat by the bank.", "Money left the bank."]}


def senses(device, folder):
    # The commonest words do not count towards a topic.
    common = "".join(f"w{rank} {rank % 3 - 1} {rank % 5 - 2}\n" for rank in range(20))
    (folder / "vectors.txt").write_text(common + "lend 1 0\nmoney 1 0.2\nriver 0 1\nboat 0.1 1\n")
    options = {"vectors": str(folder / "vectors.txt"), "device": device}
    model = wsdgpu.train([SENSES, LABELED], UNLABELED, tolerance=0.01, **options)
    records = wsdgpu.label("Our bank has money. A mole had a boat.", model, familiarity=True, device=device)
    groups = wsdgpu.discover(UNLABELED, "bank", **options)
    correction = wsdgpu.train(LABELED, vectors=options["vectors"], device="cpu")
    corrected = wsdgpu.label("Our bank.", correction, all_words=True, top=2, sentence=True, gloss=False, device=device)
    return [model.report, records.to_pylist(), corrected.to_pylist(), groups["share"].to_pylist()]
