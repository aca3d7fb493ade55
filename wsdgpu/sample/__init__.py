"""A few sentences about "bank" and "plant", written for this project and model-labelled."""

from pathlib import Path

LABELED, UNLABELED, NEW = (Path(__file__).with_name(name) for name in ("labeled.tsv", "unlabeled.txt", "new.txt"))
