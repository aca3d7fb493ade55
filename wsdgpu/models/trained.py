"""A trained model of some words, and what its file holds."""

import os
import zipfile
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

import numpy as np

from wsdgpu.core.settings import Settings
from wsdgpu.features.vectors import WordVectors
from wsdgpu.learners.linear_experts import LinearExperts
from wsdgpu.learners.neighbors import NeighborExperts
from wsdgpu.models.file import read_arrays, read_model_file, read_vectors, stored_vectors, write_model_file
from wsdgpu.text.words import USES, Word

NOTES = "notes.json"
EXPERT_KINDS: dict[str, Any] = {"linear": LinearExperts, "neighbors": NeighborExperts}


class EncoderMark(NamedTuple):
    identity: str  # a hash of its weights
    width: int


@dataclass(frozen=True, eq=False)
class Model:
    words: list[Word]
    experts: Any  # one of EXPERT_KINDS
    settings: Settings
    pipeline: str
    report: dict[str, Any] = field(default_factory=dict)  # what happened to each word in training
    vectors: WordVectors | None = None
    encoder: EncoderMark | None = None  # if labeling needs the one that the settings name
    notes: bytes = b""  # JSON, which only `inspect` reads

    @property
    def sense_counts(self) -> np.ndarray:
        return np.array([len(word.senses) for word in self.words], np.int64)

    def summary(self) -> str:
        def total(count: str) -> int:
            return sum(word.get(count, 0) for word in self.report.values())

        text = (
            f"Learned {len(self.words):,} word{'s' * (len(self.words) != 1)} from {total('labeled'):,} labeled examples"
        )
        if total("pool"):
            text += f" and {total('added'):,} of {total('pool'):,} unlabeled ones"
        if validated := total("validated"):
            text += f"\nCross-validated accuracy {total('right') / validated:.1%}"
            text += f"; the most frequent sense gets {total('most_frequent') / validated:.1%}"
        return text

    def save(self, path: str | os.PathLike[str]) -> None:
        vectors, parts = stored_vectors(self.vectors)
        header = {
            "pipeline": self.pipeline,
            "experts": next(name for name, kind in EXPERT_KINDS.items() if isinstance(self.experts, kind)),
            "vectors": vectors,
            "encoder": self.encoder,
            "settings": asdict(self.settings),
            "words": [vars(word) for word in self.words],
            "report": self.report,
        }
        write_model_file(path, header, {"experts": self.experts, **parts} | ({NOTES: self.notes} if self.notes else {}))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Model":
        return read_model_file(path, cls.read)

    @classmethod
    def read(cls, header: dict[str, Any], archive: zipfile.ZipFile) -> "Model":
        experts = read_arrays(archive, "experts", EXPERT_KINDS[header["experts"]])
        vectors, encoder = read_vectors(header, archive), header["encoder"] and EncoderMark(*header["encoder"])
        words = [Word(**{**word, "senses": tuple(word["senses"])}) for word in header["words"]]
        settings, notes = Settings(**header["settings"]), archive.read(NOTES) if NOTES in archive.namelist() else b""
        model = cls(words, experts, settings, header["pipeline"], header["report"], vectors, encoder, notes)
        dense_width = (vectors.width if vectors else 0) + (encoder.width if encoder else 0)
        are_sound = words and all(map(_is_sound, words))
        if not (are_sound and experts.is_sound(model.sense_counts, dense_width)):
            raise ValueError("its parts do not fit together")
        return model


def _is_sound(word: Word) -> bool:
    texts = word.name, word.lemma, word.pos, *word.senses, *word.forms
    return (
        bool(word.senses)
        and all(isinstance(text, str) for text in texts)
        and set("".join(word.forms.values())) <= set(USES)
    )
