"""How to read a corpus."""

from dataclasses import dataclass

from wsdgpu.core.errors import WsdError
from wsdgpu.core.schemas import DOCUMENTS, RANKED_SENSES, RECORDS, SENTENCE, WORDNET_COLUMNS
from wsdgpu.formats.detection import FORMATS
from wsdgpu.formats.streams.stream import check_encoding

TAKEN_NAMES = {*DOCUMENTS.names, *RECORDS.names, *WORDNET_COLUMNS, RANKED_SENSES.name, SENTENCE.name}


@dataclass(frozen=True)
class ReadOptions:
    """How to read a corpus. Raises WsdError for an unknown format or encoding, or a column that is carried twice."""

    format: str | None = None  # None goes by each file's ending and first bytes
    encoding: str = "utf-8"
    text_column: str = "text"
    id_column: str = "id"  # A table may lack a column named "id", but must have one of any other name.
    carry: tuple[str, ...] = ()  # the columns to copy into the records

    def __post_init__(self) -> None:
        if self.format not in (None, *FORMATS):
            raise WsdError(f"{self.format!r} is not a format. Choose from {', '.join(sorted(FORMATS))}")
        check_encoding(self.encoding)
        if len(set(self.carried_names)) < len(self.carry):
            raise WsdError("a column is carried twice")

    @property
    def carried_names(self) -> list[str]:
        """The names that the carried columns have in the records."""
        return [f"input_{name}" if name in TAKEN_NAMES else name for name in self.carry]


DEFAULT_READING = ReadOptions()
