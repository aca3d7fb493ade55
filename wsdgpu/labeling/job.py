"""All that decides a run's records, in a form that can be sent to a worker."""

import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from wsdgpu import __version__
from wsdgpu.core.device import Device
from wsdgpu.core.errors import WsdError
from wsdgpu.formats.corpus import Reader
from wsdgpu.formats.streams.sources import Source
from wsdgpu.labeling.engine import Engine
from wsdgpu.labeling.labeler import Labeler
from wsdgpu.labeling.options import LabelOptions
from wsdgpu.labeling.shards import SHARD_FORMAT
from wsdgpu.models.encoder_head import BUILT_IN_HEAD
from wsdgpu.models.loading import absolute_location, load_model, model_digest


@dataclass(frozen=True)
class Job:
    """A model, and how to read and label with it."""

    model_location: str | None  # an absolute path or a URL; None for the built-in model
    reader: Reader
    options: LabelOptions
    model_digest: str | None = None  # set by `pinned`

    def pinned(self) -> "Job":
        """The same job with nothing left to the machine or the moment, so that workers and later runs label alike."""
        uses_built_in = self.model_location is None or self.options.all_words
        options = self.options.settled() if uses_built_in else self.options
        options = replace(options, wordnet=_absolute(options.wordnet), dictionary=_absolute(options.dictionary))
        if options.head:
            options = replace(options, head=absolute_location(options.head))
        if options.encoder and os.path.isdir(options.encoder):
            options = replace(options, encoder=_absolute(options.encoder))
        return replace(self, options=options, model_digest=self._digest())

    def engine(
        self, device: Device, *, with_items: bool = False, as_codes: bool = True, with_conllu: bool = False
    ) -> Engine:
        """Put the model on a device. Raises WsdError if its file has changed since the job was pinned."""
        model = load_model(self.model_location)
        if self.model_digest and self._digest() != self.model_digest:
            raise WsdError(f"{self.model_location or 'the built-in model'} is not the model that this run began with")
        labeler = Labeler(model, device, self.options, with_conllu=with_conllu)
        return Engine(labeler, self.reader.carried, with_items=with_items, as_codes=as_codes)

    def description(self, sources: Sequence[Source], shard_bytes: int) -> dict[str, Any]:
        """What a folder of shards notes of a pinned job. Two runs can share a folder if this is the same for both."""
        files = hashlib.sha256()
        for source in sources:
            files.update(json.dumps([source.name, source.size, source.version]).encode())
        return {
            "shard format": SHARD_FORMAT,
            "release": __version__,
            "model": self.model_digest,
            "built-in model": model_digest(None) if self.options.all_words else None,
            "inputs": {"files": len(sources), "digest": files.hexdigest()},
            "reading options": self.reader.description(),
            "labeling options": asdict(self.options),
            "shard size": shard_bytes,
        }

    def _digest(self) -> str:
        """Of the model's file, and of the head's if there is one. A head checks its encoder's weights itself."""
        digest = model_digest(self.model_location)
        if self.options.accurate:
            digest += "+" + model_digest(self.options.head or str(BUILT_IN_HEAD))
        return digest


def _absolute(path: str | None) -> str | None:
    return path and os.path.abspath(os.path.expanduser(path))
