"""A trained model, and its file: a zip of JSON and NumPy arrays, with no pickle."""

import json
import os
import zipfile
import zlib
from dataclasses import asdict, dataclass, field, fields
from tokenize import TokenError
from typing import Any, NamedTuple

import numpy as np

from wsdgpu.atomic import atomic_write
from wsdgpu.errors import WsdError
from wsdgpu.features.vectors import SHIPPED, WordVectors, shipped_vectors
from wsdgpu.learners.linear_experts import LinearExperts
from wsdgpu.learners.neighbors import NeighborExperts
from wsdgpu.settings import Settings
from wsdgpu.words import USES, Word

FORMAT_VERSION = 1
# The feature templates. Like a text pipeline, they never change under their name.
FEATURES = "le-1"
NOTES = "notes.json"
EXPERT_KINDS: dict[str, Any] = {"linear": LinearExperts, "neighbors": NeighborExperts}
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    TokenError,
    EOFError,
    LookupError,
    TypeError,
    ValueError,
    AttributeError,
    RuntimeError,
    SyntaxError,
    MemoryError,
)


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
    notes: bytes = b""  # JSON, which only `inspect` reads. Older models have none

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
        has_own_vectors = self.vectors is not None and self.vectors is not shipped_vectors()
        header = {
            "format": FORMAT_VERSION,
            "pipeline": self.pipeline,
            "features": FEATURES,
            "experts": next(name for name, kind in EXPERT_KINDS.items() if isinstance(self.experts, kind)),
            "vectors": "own" if has_own_vectors else self.vectors and SHIPPED,
            "encoder": self.encoder,
            "settings": asdict(self.settings),
            "words": [vars(word) for word in self.words],
            "report": self.report,
        }
        with atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive:
            # With no dates inside, equal models are equal files.
            archive.writestr(zipfile.ZipInfo("model.json"), json.dumps(header))
            _write_arrays(archive, "experts", self.experts)
            if has_own_vectors:
                _write_arrays(archive, "vectors", self.vectors)
            if self.notes:
                archive.writestr(zipfile.ZipInfo(NOTES), self.notes)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Model":
        with open(path, "rb") as file:
            try:
                return cls._read(zipfile.ZipFile(file), str(path))
            except (*_DAMAGE, OSError) as error:
                raise WsdError(f"{path} is not a wsdgpu model, or it is damaged ({error})") from error

    @classmethod
    def _read(cls, archive: zipfile.ZipFile, name: str) -> "Model":
        header = json.loads(archive.read("model.json"))
        if header["format"] != FORMAT_VERSION or header["features"] != FEATURES:
            raise WsdError(f"{name} was made by a later version of wsdgpu; upgrade to use it")
        experts = _read_arrays(archive, "experts", EXPERT_KINDS[header["experts"]])
        sources: dict[str | None, Any] = {
            None: lambda: None,
            SHIPPED: shipped_vectors,
            "own": lambda: _read_arrays(archive, "vectors", WordVectors),
        }
        vectors, encoder = sources[header["vectors"]](), header["encoder"] and EncoderMark(*header["encoder"])
        words = [Word(**{**word, "senses": tuple(word["senses"])}) for word in header["words"]]
        settings, notes = Settings(**header["settings"]), archive.read(NOTES) if NOTES in archive.namelist() else b""
        model = cls(words, experts, settings, header["pipeline"], header["report"], vectors, encoder, notes)
        dense_width = (vectors.width if vectors else 0) + (encoder.width if encoder else 0)
        are_sound = words and all(map(_is_sound, words)) and (not vectors or vectors.is_sound())
        if not (are_sound and experts.is_sound(model.sense_counts, dense_width)):
            raise ValueError("its parts do not fit together")
        return model


def _write_arrays(archive: zipfile.ZipFile, folder: str, arrays: Any) -> None:
    for part in fields(arrays):
        with archive.open(f"{folder}/{part.name}.npy", "w", force_zip64=True) as member:
            np.lib.format.write_array(member, getattr(arrays, part.name), allow_pickle=False)


def _read_arrays(archive: zipfile.ZipFile, folder: str, kind: Any) -> Any:
    members = (archive.open(f"{folder}/{part.name}.npy") for part in fields(kind))
    return kind(*(np.lib.format.read_array(member, allow_pickle=False) for member in members))


def _is_sound(word: Word) -> bool:
    texts = word.name, word.lemma, word.pos, *word.senses, *word.forms
    return (
        bool(word.senses)
        and all(isinstance(text, str) for text in texts)
        and set("".join(word.forms.values())) <= set(USES)
    )
