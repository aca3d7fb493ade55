"""An all-words model and its file. The built-in model is one."""

import os
import zipfile
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from wsdgpu.features.vectors import WordVectors
from wsdgpu.lexicon.sense_index import SenseIndex
from wsdgpu.models.file import read_arrays, read_model_file, read_vectors, stored_vectors, write_model_file
from wsdgpu.models.shared_experts import SharedExperts
from wsdgpu.text.pipeline import ENGLISH

KIND = "all-words"
# Like a text pipeline, the built-in model never changes under its name.
BUILT_IN = Path(__file__).with_name("weights") / "wordnet-1.model"
# Its scores are surer than it is right. This temperature fits SemEval-2007 best.
BUILT_IN_TEMPERATURE = 1.15


@dataclass(frozen=True, eq=False)
class AllWordsModel:
    """A model that gives a sense to every word of a WordNet."""

    index: SenseIndex
    experts: SharedExperts
    vectors: WordVectors
    report: dict[str, Any]  # what it learned from
    pipeline: str = ENGLISH
    temperature: float = 1.0  # what its scores are divided by; no file holds it

    def summary(self) -> str:
        """A line that says how much the model knows."""
        ambiguous = (self.index.sense_counts > 1).sum()
        return (
            f"Knows {len(self.index):,} words of WordNet with {len(self.index.namesake):,} senses. "
            f"{ambiguous:,} have several, and {self.experts.has_expert.sum():,} of those have an expert"
        )

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the model to one file, as `write_model_file` does."""
        vectors_name, vector_parts = stored_vectors(self.vectors)
        header = {"experts": KIND, "pipeline": self.pipeline, "vectors": vectors_name, "report": self.report}
        parts = {"index": self.index, "experts": self.experts, **vector_parts}
        write_model_file(path, header, parts, zipfile.ZIP_DEFLATED, overwrite=overwrite)

    @classmethod
    def read(cls, header: dict[str, Any], archive: zipfile.ZipFile) -> "AllWordsModel":
        """Read an open model file, for `read_model_file`. Raises ValueError if its arrays do not fit together."""
        index = read_arrays(archive, "index", SenseIndex)
        experts = read_arrays(archive, "experts", SharedExperts)
        vectors = read_vectors(header, archive)
        if not (vectors and index.is_sound() and experts.is_sound(index, vectors)):
            raise ValueError("its parts do not fit together")
        return cls(index, experts, vectors, dict(header["report"]), str(header["pipeline"]))

    @staticmethod
    @cache
    def built_in() -> "AllWordsModel":
        """The model that comes with the package. It is read once."""
        return replace(read_model_file(BUILT_IN, AllWordsModel.read), temperature=BUILT_IN_TEMPERATURE)
