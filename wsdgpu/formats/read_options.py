"""How to read a corpus."""

from dataclasses import dataclass

from wsdgpu.core.errors import WsdError
from wsdgpu.core.schemas import DOCUMENTS, RANKED_SENSES, RECORDS, SENTENCE, WORDNET_COLUMNS

FORMATS = ("text", "wikiextractor", "jsonl", "csv", "parquet", "xlsx", "conllu", "senseval", "all-words")
TAKEN_NAMES = {*DOCUMENTS.names, *RECORDS.names, *WORDNET_COLUMNS, RANKED_SENSES.name, SENTENCE.name}


@dataclass(frozen=True)
class ReadOptions:
    format: str | None = None  # one of FORMATS; None goes by each file's ending and first bytes
    encoding: str = "utf-8"
    text_column: str = "text"
    id_column: str = "id"  # only a column of this name may be absent
    carry: tuple[str, ...] = ()
    target_columns: tuple[str, ...] = ()  # set by the reader, for a table that names its own target words

    def __post_init__(self) -> None:
        if self.format not in (None, *FORMATS):
            raise WsdError(f"{self.format!r} is not a format. Choose from {', '.join(FORMATS)}")
        try:
            "".encode(self.encoding)
        except (LookupError, ValueError):
            raise WsdError(f"{self.encoding!r} is not a known text encoding") from None
        if len(set(self.carried_names)) < len(self.carry):
            raise WsdError("a column is carried twice")

    @property
    def columns(self) -> list[str]:
        """What a table reader gives, in order."""
        return [self.text_column, self.id_column, *self.carry, *self.target_columns]

    @property
    def required(self) -> list[str]:
        return [self.text_column, *([] if self.id_column == "id" else [self.id_column]), *self.carry]

    @property
    def carried_names(self) -> list[str]:
        return [f"input_{name}" if name in TAKEN_NAMES else name for name in self.carry]


DEFAULT_READING = ReadOptions()
