"""A trained model, and its file: a zip of JSON and NumPy arrays, with no pickle."""

import json
import os
import zipfile
import zlib
from dataclasses import asdict, dataclass, field, fields
from tokenize import TokenError
from typing import Any

import numpy as np

from wsdgpu.atomic import atomic_write
from wsdgpu.errors import WsdError
from wsdgpu.learners.linear_experts import LinearExperts
from wsdgpu.learners.neighbors import NeighborExperts
from wsdgpu.settings import Settings
from wsdgpu.words import USES, Word

FORMAT_VERSION = 1
# The feature templates. Like a text pipeline, they never change under their name.
FEATURES = "le-1"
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


@dataclass(frozen=True, eq=False)
class Model:
    words: list[Word]
    experts: Any  # one of EXPERT_KINDS
    settings: Settings
    pipeline: str
    report: dict[str, Any] = field(default_factory=dict)  # what happened to each word in training

    @property
    def sense_counts(self) -> np.ndarray:
        return np.array([len(word.senses) for word in self.words], np.int64)

    def summary(self) -> str:
        labeled, pool, added = (
            sum(word.get(count, 0) for word in self.report.values()) for count in ("labeled", "pool", "added")
        )
        words = f"{len(self.words):,} word{'s' * (len(self.words) != 1)}"
        return f"Learned {words} from {labeled:,} labeled examples" + f" and {added:,} of {pool:,} unlabeled ones" * (
            pool > 0
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        header = {
            "format": FORMAT_VERSION,
            "pipeline": self.pipeline,
            "features": FEATURES,
            "experts": next(name for name, kind in EXPERT_KINDS.items() if isinstance(self.experts, kind)),
            "settings": asdict(self.settings),
            "words": [vars(word) for word in self.words],
            "report": self.report,
        }
        with atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive:
            # With no dates inside, equal models are equal files.
            archive.writestr(zipfile.ZipInfo("model.json"), json.dumps(header))
            for part in fields(self.experts):
                with archive.open(f"{part.name}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, getattr(self.experts, part.name), allow_pickle=False)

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
        kind = EXPERT_KINDS[header["experts"]]
        experts = kind(
            *(np.lib.format.read_array(archive.open(f"{part.name}.npy"), allow_pickle=False) for part in fields(kind))
        )
        words = [Word(**{**word, "senses": tuple(word["senses"])}) for word in header["words"]]
        model = cls(words, experts, Settings(**header["settings"]), header["pipeline"], header["report"])
        if not (words and all(map(_is_sound, words)) and experts.is_sound(model.sense_counts, 0)):
            raise ValueError("its parts do not fit together")
        return model


def _is_sound(word: Word) -> bool:
    texts = word.name, word.lemma, word.pos, *word.senses, *word.forms
    return (
        bool(word.senses)
        and all(isinstance(text, str) for text in texts)
        and set("".join(word.forms.values())) <= set(USES)
    )
