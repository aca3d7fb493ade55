"""The entry point for spaCy, which imports it whenever it makes any pipeline. So it imports nothing more."""

from typing import Any

from spacy.language import Language


@Language.factory("wsdgpu", default_config={"model": None, "options": {}, "prefix": ""})
def make_sense_labeler(nlp: Language, name: str, model: str | None, options: dict[str, Any], prefix: str) -> Any:
    """Make the component that `nlp.add_pipe("wsdgpu")` asks for."""
    from wsdgpu.integrations.spacy_component import SenseLabeler

    return SenseLabeler(name, model, options, prefix)
