"""A spaCy component that labels the text of documents, and puts the records on their tokens."""

import inspect
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from spacy.pipeline import Pipe
from spacy.tokens import Doc, Token
from spacy.util import minibatch

import wsdgpu
from wsdgpu.core.errors import WsdError
from wsdgpu.core.schemas import WORDNET_COLUMNS
from wsdgpu.labeling import api
from wsdgpu.labeling.options import LabelOptions
from wsdgpu.models.loading import AnyModel, absolute_location, load_model

MODEL_FILE = "experts.model"
PLACE_COLUMNS = ("doc", "start", "end", "text")
# Declared before any record is seen, since with n_process the parent gets documents but no records.
ANSWER_COLUMNS = (
    "lemma",
    "pos",
    "sense",
    "probability",
    "source",
    "ranked",
    "sentence",
    "supersense_probability",
    *WORDNET_COLUMNS,
)


class SenseLabeler(Pipe):
    """Sets `token._.sense` and the other answers, and lists the labeled words and phrases in `doc.spans[name]`."""

    def __init__(self, name: str, model: str | None, options: dict[str, Any], prefix: str) -> None:
        try:  # A wrong option is reported now, and not at the first document.
            call = inspect.signature(api.label).bind([], model, **options)
            LabelOptions(**call.arguments.get("options", {}))
        except TypeError as error:
            raise WsdError(f"the options of the component {name} go to wsdgpu.label: {error}") from None
        self.name = name
        self.options = options
        self.prefix = prefix
        # A path is read when first needed: a saved pipeline's config still names a file that may be gone.
        self._model: AnyModel | str | None = None if model is None else absolute_location(model)
        self._attributes: list[str] = []
        self._declare(ANSWER_COLUMNS)

    def __call__(self, doc: Doc) -> Doc:
        self._label([doc])
        return doc

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 1000) -> Iterator[Doc]:
        """Label documents in batches, which is far quicker than one by one."""
        for docs in minibatch(stream, batch_size):
            try:
                self._label(docs)
            except Exception as error:
                self.get_error_handler()(self.name, self, docs, error)
            else:
                yield from docs

    def to_disk(self, path: str | Path, *, exclude: Sequence[str] = ()) -> None:
        """Save the model in a folder. The built-in model needs no file."""
        model = self._loaded_model()
        if model:
            model.save(Path(path, MODEL_FILE))
        else:
            Path(path, MODEL_FILE).unlink(missing_ok=True)  # Of a pipeline that was saved here before.

    def from_disk(self, path: str | Path, *, exclude: Sequence[str] = ()) -> "SenseLabeler":
        """Load the model that `to_disk` saved."""
        file = Path(path, MODEL_FILE)
        if self._model or file.exists():
            self._model = load_model(file)
        return self

    def to_bytes(self, *, exclude: Sequence[str] = ()) -> bytes:
        """The model's file, or nothing for the built-in model."""
        with tempfile.TemporaryDirectory() as folder:
            self.to_disk(folder)
            return Path(folder, MODEL_FILE).read_bytes() if self._model else b""

    def from_bytes(self, data: bytes, *, exclude: Sequence[str] = ()) -> "SenseLabeler":
        """Load the model that `to_bytes` gave."""
        with tempfile.TemporaryDirectory() as folder:
            if data:
                Path(folder, MODEL_FILE).write_bytes(data)
            return self.from_disk(folder)

    def _loaded_model(self) -> AnyModel | None:
        if isinstance(self._model, str):
            self._model = load_model(self._model)
        return self._model

    def _declare(self, columns: Iterable[str]) -> None:
        for attribute in (self.prefix + column for column in columns):
            if not Token.has_extension(attribute):
                Token.set_extension(attribute, default=None)
            elif any(part is not None for part in Token.get_extension(attribute)):
                raise WsdError(f'token._.{attribute} is taken; give the component {self.name} a "prefix" in its config')
            if attribute not in self._attributes:
                self._attributes.append(attribute)

    def _label(self, docs: list[Doc]) -> None:
        records = wsdgpu.label([doc.text for doc in docs], self._loaded_model(), **self.options)
        columns = [column for column in records.column_names if column not in PLACE_COLUMNS]
        self._declare(columns)
        by_doc: list[list[dict[str, Any]]] = [[] for _ in docs]
        for record in records.to_pylist():
            by_doc[int(record["doc"])].append(record)
        for doc, own in zip(docs, by_doc, strict=True):
            if self.name in doc.spans:
                self._forget(doc)
            self._annotate(doc, own, columns)

    def _annotate(self, doc: Doc, records: list[dict[str, Any]], columns: list[str]) -> None:
        spans = [doc.char_span(one["start"], one["end"], one["sense"], alignment_mode="expand") for one in records]
        doc.spans[self.name] = spans
        # Of several records in one token, the likeliest is written last.
        for record, span in sorted(zip(records, spans, strict=True), key=lambda pair: pair[0]["probability"]):
            for answers in (token._ for token in span if not token.is_space):
                for column in columns:
                    answers.set(self.prefix + column, record[column])

    def _forget(self, doc: Doc) -> None:
        for answers in (token._ for token in doc):
            if answers.get(self.prefix + "sense") is not None:
                for attribute in self._attributes:
                    answers.set(attribute, None)
