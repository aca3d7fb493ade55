"""Choosing what to label next, for a labeled word and a new one, with word vectors and without."""

import wsdgpu

LABELED = {"word": ["bank"] * 2, "sense": ["money", "river"], "text": ["The bank lent money.", "A river bank."]}
UNLABELED = {"text": ["A bank lent cash.", "The river bank had money.", "Boat by the bank.", "The boat left a river."]}


def suggesting(device, folder):
    (folder / "vectors.txt").write_text("lend 1 0\nmoney 1 0.2\nriver 0 1\nboat 0.1 1\nthe 0.5 0.5\n")
    options = {"words": ["bank", "cash"], "count": 2, "language": "neutral", "device": device}
    sources = str(folder / "vectors.txt"), "none"
    return [wsdgpu.suggest(LABELED, UNLABELED, vectors=source, **options).to_pylist() for source in sources]
