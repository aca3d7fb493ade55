"""An all-words model and its file. The built-in model is one."""

import os
import zipfile
from dataclasses import dataclass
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


@dataclass(frozen=True, eq=False)
class AllWordsModel:
    index: SenseIndex
    experts: SharedExperts
    vectors: WordVectors
    report: dict[str, Any]  # what it learned from
    pipeline: str = ENGLISH

    def summary(self) -> str:
        index, has_expert = self.index, self.experts.has_expert
        return (
            f"Knows {len(index):,} words of WordNet with {len(index.namesake):,} senses. "
            f"{(index.sense_counts > 1).sum():,} have several, and {has_expert.sum():,} of those have an expert"
        )

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        vectors, parts = stored_vectors(self.vectors)
        header = {"experts": KIND, "pipeline": self.pipeline, "vectors": vectors, "report": self.report}
        write_model_file(
            path,
            header,
            {"index": self.index, "experts": self.experts, **parts},
            zipfile.ZIP_DEFLATED,
            overwrite=overwrite,
        )

    @classmethod
    def read(cls, header: dict[str, Any], archive: zipfile.ZipFile) -> "AllWordsModel":
        index, experts = read_arrays(archive, "index", SenseIndex), read_arrays(archive, "experts", SharedExperts)
        vectors = read_vectors(header, archive)
        if not (vectors and index.is_sound() and experts.is_sound(index, vectors)):
            raise ValueError("its parts do not fit together")
        return cls(index, experts, vectors, dict(header["report"]), str(header["pipeline"]))

    @staticmethod
    @cache
    def built_in() -> "AllWordsModel":
        return read_model_file(BUILT_IN, AllWordsModel.read)
