"""Opening a model file, whichever kind it holds."""

import os
from typing import TypeAlias

from wsdgpu.models.all_words import KIND, AllWordsModel
from wsdgpu.models.file import read_model_file
from wsdgpu.models.trained import Model

AnyModel: TypeAlias = Model | AllWordsModel


def load_model(model: AnyModel | str | os.PathLike[str] | None) -> AnyModel:
    """None stands for the built-in model."""
    if model is None:
        return AllWordsModel.built_in()
    if isinstance(model, Model | AllWordsModel):
        return model
    return read_model_file(
        model, lambda header, archive: (AllWordsModel if header["experts"] == KIND else Model).read(header, archive)
    )
