"""All that decides a run's records, in a form that can be sent to a worker."""

import hashlib
import os
from dataclasses import dataclass, replace

from wsdgpu.core.device import Device
from wsdgpu.core.errors import WsdError
from wsdgpu.formats.corpus import Reader
from wsdgpu.labeling.engine import Engine
from wsdgpu.labeling.labeler import Labeler
from wsdgpu.labeling.options import LabelOptions
from wsdgpu.models.all_words import BUILT_IN
from wsdgpu.models.loading import load_model


@dataclass(frozen=True)
class Job:
    model_path: str | None  # None for the built-in model
    reader: Reader
    options: LabelOptions
    model_digest: str | None = None

    def pinned(self) -> "Job":
        """For shards, which other workers and later runs must label alike."""
        options = self.options.settled() if self.model_path is None or self.options.all_words else self.options
        paths = options.wordnet, options.dictionary
        wordnet, dictionary = (path and os.path.abspath(os.path.expanduser(path)) for path in paths)
        options = replace(options, wordnet=wordnet, dictionary=dictionary)
        return replace(self, options=options, model_digest=self._digest())

    def engine(self, device: Device, *, with_items: bool = False, as_codes: bool = True) -> Engine:
        model = load_model(self.model_path)
        if self.model_digest and self._digest() != self.model_digest:
            raise WsdError(f"{self.model_path or BUILT_IN} is not the model that this run began with")
        return Engine(
            Labeler(model, device, self.options), self.reader.carried, with_items=with_items, as_codes=as_codes
        )

    def _digest(self) -> str:
        with open(self.model_path or BUILT_IN, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
