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
    """The files of a task in which a few words are to be disambiguated."""

    name: str
    train: Path  # holds its own answers
    test: Path
    key: Path  # of the test set
    sensemap: Path


class Datasets:
    """The data sets under a folder. Each method raises WsdError, saying where to get its set, if that is missing.

    A set is looked for when it is asked for, so ask for all that a run needs before any long work.
    """

    def __init__(self, root: str | os.PathLike[str], unlabeled: Sequence[str] = (), wordnet: str | None = None) -> None:
        self.root = Path(root)
        self._unlabeled = list(unlabeled)
        self._wordnet = wordnet
        if not self.root.is_dir():
            raise WsdError(f"{root}: no such folder. Give the one in which the data sets are unpacked")

    def senseval2(self) -> LexicalSample:
        """Return the English lexical sample of Senseval-2."""
        train = self._find(SENSEVAL2, "eng-lex-sample.training.xml")
        test = self._find(SENSEVAL2, "eng-lex-sample.evaluation.xml", "eng-lex-samp.evaluation.xml", near=train)
        key = self._find(SENSEVAL2, "key", near=test)
        sensemap = self._find(SENSEVAL2, "sensemap", near=test)
        return LexicalSample("Senseval-2", train, test, key, sensemap)

    def senseval3(self) -> LexicalSample:
        """Return the English lexical sample of Senseval-3."""
        endings = "train", "test", "test.key", "sensemap"
        return LexicalSample("Senseval-3", *(self._find(SENSEVAL3, f"EnglishLS.{ending}") for ending in endings))

    def senseval3_dictionary(self) -> Path:
        """Return the file that gives Senseval-3's senses their glosses and WordNet keys."""
        return self._find(SENSEVAL3, "EnglishLS.dictionary.mapping.xml")

    def four_words(self) -> dict[str, Path]:
        """Return the labeled examples of line, hard, serve and interest, by word."""
        return {word: self._find(FOUR_WORDS, f"{word}.pos") for word in ("line", "hard", "serve", "interest")}

    def all_words(self, task: str) -> tuple[Path, Path]:
        """Return the texts and the key of an all-words task, such as `semeval2007`."""
        return self._find(ALL_WORDS, f"{task}.data.xml"), self._find(ALL_WORDS, f"{task}.gold.key.txt")

    def wordnet(self) -> str | Path | None:
        """Return the user's WordNet or one under the folder. None leaves the reader to look in the usual places."""
        found = [file.parent for file in self._files.get("data.noun", [])] + self._files.get("wordnet.zip", [])
        return self._wordnet or next(iter(found), None)

    def corpora(self) -> list[str]:
        """Return the user's raw text or, if none is given, the folders whose names begin with "corpus"."""
        found = self._unlabeled or sorted(str(path) for path in self.root.iterdir() if _is_corpus(path.name))
        if not found:
            raise WsdError(
                f"{self.root} has no folder whose name begins with 'corpus'. Give raw English text with --unlabeled, "
                f"such as {CORPORA}"
            )
        return found

    @cached_property
    def _files(self) -> dict[str, list[Path]]:
        """All files by their names in lower case, but for those of the corpora, which are many."""
        files: dict[str, list[Path]] = {}
        seen = set()
        for folder, folders, names in os.walk(self.root, followlinks=True):
            real_path = os.path.realpath(folder)
            if real_path in seen:  # Links may lead in a circle.
                folders.clear()
            seen.add(real_path)
            is_root = Path(folder) == self.root
            folders[:] = sorted(name for name in folders if not (is_root and _is_corpus(name)))
            for name in names:
                files.setdefault(name.lower(), []).append(Path(folder, name))
        return files

    def _find(self, source: str, *names: str, near: Path | None = None) -> Path:
        """Senseval-2 uses a name in several tasks, so of equal names take the one that shares most of a path."""
        found = [file for name in names for file in self._files.get(name.lower(), [])]
        if not found:
            raise WsdError(f"there is no {names[0]} under {self.root}. It is part of {source}")
        nearby_folders = set(near.parents) if near else set()
        return max(found, key=lambda file: len(nearby_folders.intersection(file.parents)))


def _is_corpus(name: str) -> bool:
    return name.lower().startswith("corpus")
