"""Word sense disambiguation in batches, on the CPU or a GPU."""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

# Imported on first use, so that the command line starts quickly.
_HOMES = {
    "Cluster": "labeling.cluster",
    "Columns": "formats.tables.labeled_table",
    "LabelOptions": "labeling.options",
    "Model": "models.trained",
    "ReadOptions": "formats.read_options",
    "Settings": "core.settings",
    "WsdError": "core.errors",
    "discover": "analysis.discovering.api",
    "abbreviations": "analysis.abbreviations",
    "count": "analysis.counting.api",
    "inspect": "analysis.inspection.api",
    "label": "labeling.api",
    "label_corpus": "labeling.corpus",
    "open_device": "core.choosing_device",
    "read_texts": "formats.texts",
    "score": "evaluation.scorer",
    "suggest": "analysis.suggesting.api",
    "train": "training.api",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'wsdgpu' has no attribute {name!r}")
    return getattr(import_module(f"wsdgpu.{_HOMES[name]}"), name)
