"""Finding the public data sets, by their files' names, anywhere under one folder."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from wsdgpu.core.errors import WsdError

SENSEVAL2 = "Senseval-2, from http://www.hipposmond.com/senseval2/Results/senseval2-corpora.tgz"
SENSEVAL3 = "Senseval-3, from http://web.eecs.umich.edu/~mihalcea/senseval/senseval3/data.html"
FOUR_WORDS = "line, hard, serve and interest, from NLTK's `senseval` data"
ALL_WORDS = "the all-words framework, from http://lcl.uniroma1.it/wsdeval/data/WSD_Evaluation_Framework.zip"
CORPORA = (
    "Wikipedia (https://dumps.wikimedia.org/enwiki/latest/, through WikiExtractor) "
    "or the OANC (https://anc.org/data/oanc/download/)"
)


class LexicalSample(NamedTuple):
    name: str
    train: Path  # holds its own answers
    test: Path
    key: Path  # of the test set
    sensemap: Path


class Datasets:
    """Each set is looked for when it is asked for, so ask for all that a run needs before any long work."""

    def __init__(self, root: str | os.PathLike[str], unlabeled: Sequence[str] = (), wordnet: str | None = None) -> None:
        self.root, self._unlabeled, self._wordnet = Path(root), list(unlabeled), wordnet
        if not self.root.is_dir():
            raise WsdError(f"{root}: no such folder. Give the one in which the data sets are unpacked")

    def senseval2(self) -> LexicalSample:
        train = self._find(SENSEVAL2, "eng-lex-sample.training.xml")
        test = self._find(SENSEVAL2, "eng-lex-sample.evaluation.xml", "eng-lex-samp.evaluation.xml", near=train)
        key, sensemap = (self._find(SENSEVAL2, name, near=test) for name in ("key", "sensemap"))
        return LexicalSample("Senseval-2", train, test, key, sensemap)

    def senseval3(self) -> LexicalSample:
        endings = "train", "test", "test.key", "sensemap"
        return LexicalSample("Senseval-3", *(self._find(SENSEVAL3, f"EnglishLS.{ending}") for ending in endings))

    def senseval3_dictionary(self) -> Path:
        return self._find(SENSEVAL3, "EnglishLS.dictionary.mapping.xml")

    def four_words(self) -> dict[str, Path]:
        return {word: self._find(FOUR_WORDS, f"{word}.pos") for word in ("line", "hard", "serve", "interest")}

    def all_words(self, task: str) -> tuple[Path, Path]:
        """A task's texts and its key."""
        return self._find(ALL_WORDS, f"{task}.data.xml"), self._find(ALL_WORDS, f"{task}.gold.key.txt")

    def wordnet(self) -> str | Path | None:
        """None leaves it to the reader, which looks in the usual places and says how to get one."""
        found = [file.parent for file in self._files.get("data.noun", [])] + self._files.get("wordnet.zip", [])
        return self._wordnet or next(iter(found), None)

    def corpora(self) -> list[str]:
        """The user's own or, if none is given, the folders whose names begin with "corpus"."""
        found = self._unlabeled or sorted(str(path) for path in self.root.iterdir() if _is_corpus(path.name))
        if not found:
            raise WsdError(
                f"{self.root} has no folder whose name begins with 'corpus'. Give raw English text with --unlabeled, "
                f"such as {CORPORA}"
            )
        return found

    @cached_property
    def _files(self) -> dict[str, list[Path]]:
        files: dict[str, list[Path]] = {}
        seen = set()
        for folder, folders, names in os.walk(self.root, followlinks=True):
            is_new = (real := os.path.realpath(folder)) not in seen
            seen.add(real)
            folders[:] = sorted(
                name for name in folders if is_new and not (_is_corpus(name) and Path(folder) == self.root)
            )
            for name in names:
                files.setdefault(name.lower(), []).append(Path(folder, name))
        return files

    def _find(self, source: str, *names: str, near: Path | None = None) -> Path:
        """Senseval-2 uses a name in several tasks, so of equal names take the one that shares most of a path."""
        found = [file for name in names for file in self._files.get(name.lower(), [])]
        if not found:
            raise WsdError(f"there is no {names[0]} under {self.root}. It is part of {source}")
        return max(found, key=lambda file: len(set(file.parents) & set(near.parents if near else ())))


def _is_corpus(name: str) -> bool:
    return name.lower().startswith("corpus")
