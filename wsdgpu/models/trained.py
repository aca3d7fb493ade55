"""A trained model of some words, and what its file holds."""

import os
import zipfile
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

import numpy as np

from wsdgpu.core.settings import Settings
from wsdgpu.features.vectors import WordVectors
from wsdgpu.learners.calibration import Calibration
from wsdgpu.learners.linear_experts import LinearExperts
from wsdgpu.learners.neighbors import NeighborExperts
from wsdgpu.models.familiarity import Prototypes
from wsdgpu.models.file import read_arrays, read_model_file, read_vectors, stored_vectors, write_model_file
from wsdgpu.text.words import COARSE_TAGS, Word

NOTES = "notes.json"
EXPERT_KINDS: dict[str, Any] = {"linear": LinearExperts, "neighbors": NeighborExperts}


class EncoderMark(NamedTuple):
    """What tells a model's encoder from any other."""

    identity: str  # a hash of its weights
    width: int


@dataclass(frozen=True, eq=False)
class Model:
    """An expert for each of some words. `wsdgpu.train` makes one, and `wsdgpu.label` applies it."""

    words: list[Word]
    experts: Any  # one of EXPERT_KINDS
    settings: Settings
    pipeline: str
    report: dict[str, Any] = field(default_factory=dict)  # what happened to each word in training
    vectors: WordVectors | None = None
    encoder: EncoderMark | None = None  # if labeling needs the one that the settings name
    notes: bytes = b""  # JSON, which only `inspect` reads
    calibration: Calibration | None = None  # A model of format 1 has none.
    prototypes: Prototypes | None = None  # for `familiarity`. Only a model with word vectors has them.

    @property
    def sense_counts(self) -> np.ndarray:
        """How many senses each word has."""
        return np.array([len(word.senses) for word in self.words], np.int64)

    def summary(self) -> str:
        """Say in a line or two what was learned from, and how well."""

        def total(count: str) -> int:
            return sum(word.get(count, 0) for word in self.report.values())

        words = "1 word" if len(self.words) == 1 else f"{len(self.words):,} words"
        text = f"Learned {words} from {total('labeled'):,} labeled examples"
        if total("defined"):
            text = f"Learned {words} from {total('defined'):,} defined senses, {total('labeled'):,} labeled examples"
        if total("pool"):
            text += f" and {total('added'):,} of {total('pool'):,} unlabeled ones"
        validated = total("validated")
        if validated:
            text += f"\nCross-validated accuracy {total('right') / validated:.1%}"
            text += f"; the most frequent sense gets {total('most_frequent') / validated:.1%}"
        return text

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the model to a path or URL. Without `overwrite`, an existing file must be a model or empty."""
        vectors, vector_parts = stored_vectors(self.vectors)
        header = {
            "pipeline": self.pipeline,
            "experts": next(name for name, kind in EXPERT_KINDS.items() if isinstance(self.experts, kind)),
            "vectors": vectors,
            "encoder": self.encoder,
            "calibrated": self.calibration is not None,
            "prototypes": self.prototypes is not None,
            "settings": asdict(self.settings),
            "words": [vars(word) for word in self.words],
            "report": self.report,
        }
        parts = {"experts": self.experts, **vector_parts}
        if self.calibration:
            parts["calibration"] = self.calibration
        if self.prototypes:
            parts["prototypes"] = self.prototypes
        if self.notes:
            parts[NOTES] = self.notes
        write_model_file(path, header, parts, overwrite=overwrite)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Model":
        """Read a model file. Raises WsdError if it is damaged, or from a later version."""
        return read_model_file(path, cls.read)

    @classmethod
    def read(cls, header: dict[str, Any], archive: zipfile.ZipFile) -> "Model":
        """Make a model from an open file's parts. Raises ValueError if they do not fit together."""
        model = cls(
            words=[_read_word(word) for word in header["words"]],
            experts=read_arrays(archive, "experts", EXPERT_KINDS[header["experts"]]),
            settings=Settings(**header["settings"]),
            pipeline=header["pipeline"],
            report=header["report"],
            vectors=read_vectors(header, archive),
            encoder=EncoderMark(*header["encoder"]) if header["encoder"] else None,
            notes=archive.read(NOTES) if NOTES in archive.namelist() else b"",
            calibration=read_arrays(archive, "calibration", Calibration) if header.get("calibrated") else None,
            prototypes=read_arrays(archive, "prototypes", Prototypes) if header.get("prototypes") else None,
        )
        if not model._parts_fit():
            raise ValueError("its parts do not fit together")
        return model

    def _parts_fit(self) -> bool:
        if not self.words or not all(map(_is_sound, self.words)):
            return False
        if self.calibration and not self.calibration.is_sound(len(self.words)):
            return False
        if self.prototypes and not self.prototypes.is_sound(self.sense_counts.sum(), self.vectors):
            return False
        dense_width = sum(part.width for part in (self.vectors, self.encoder) if part)
        return self.experts.is_sound(self.sense_counts, dense_width)


def _read_word(stored: dict[str, Any]) -> Word:
    return Word(**{"knows_abbreviations": False, **stored, "senses": tuple(stored["senses"])})


def _is_sound(word: Word) -> bool:
    texts = word.name, word.lemma, word.pos, *word.senses, *word.forms
    return (
        bool(word.senses)
        and all(isinstance(text, str) for text in texts)
        and set("".join(word.forms.values())) <= set(COARSE_TAGS)
    )
