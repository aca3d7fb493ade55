"""All that decides a run's records, in a form that can be sent to a worker."""

import hashlib
from dataclasses import dataclass

from wsdgpu.device import Device
from wsdgpu.errors import WsdError
from wsdgpu.formats.corpus import Reader
from wsdgpu.formats.sources import PathLike
from wsdgpu.labeling.engine import Engine
from wsdgpu.labeling.labeler import Labeler, LabelOptions
from wsdgpu.model import Model


@dataclass(frozen=True)
class Job:
    model_path: str
    model_digest: str
    reader: Reader
    options: LabelOptions

    def engine(self, device: Device, *, with_items: bool = False) -> Engine:
        model = Model.load(self.model_path)
        if file_digest(self.model_path) != self.model_digest:
            raise WsdError(f"{self.model_path} is not the model that this run began with")
        return Engine(Labeler(model, device, self.options), self.reader.carried, with_items=with_items)


def file_digest(path: PathLike) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
