"""Turning a batch into its finished records, whatever goes wrong with single rows or with memory."""

import math
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsdgpu.core.arrays import arrow_numbers, numbers
from wsdgpu.core.errors import InputError, WsdError
from wsdgpu.formats.documents.batches import is_documents
from wsdgpu.formats.streams.losses import Loss
from wsdgpu.labeling.conllu_lines import LINES
from wsdgpu.labeling.defined import with_earlier_definitions
from wsdgpu.labeling.labeler import Labeled, Labeler
from wsdgpu.labeling.summary import Result, Summary


class Engine:
    """Adds carried columns and counts to a Labeler's work, and makes batches smaller when memory runs short.

    `with_items` adds the column `item`, which answer files need. `as_codes` leaves repeated strings as codes, which
    the Parquet writer takes. If the labeler makes lines of CoNLL-U, those are given in place of the records.
    """

    def __init__(
        self, labeler: Labeler, carried: pa.Schema, *, with_items: bool = False, as_codes: bool = False
    ) -> None:
        self.labeler = labeler
        self.carried = carried
        self.with_items = with_items
        self.as_codes = as_codes
        self.schema = pa.schema([*labeler.schema, *carried])
        if with_items:
            self.schema = self.schema.append(pa.field("item", pa.string()))
        self._too_large = math.inf  # bytes of text

    def linked(self, batches: Iterable[pa.Table]) -> Iterator[pa.Table]:
        """Add to batches that come in order what `label` must know of the ones before them."""
        return with_earlier_definitions(batches) if self.labeler.options.definitions else iter(batches)

    def label(self, batch: pa.Table) -> Result:
        """Label a table of DOCUMENTS or EXAMPLES that ends with the carried columns."""
        if self.with_items and is_documents(batch):
            raise WsdError(
                f"{batch['doc'][0]} names no target words, so it has no answers to write. "
                "Give a Senseval file or a table with a word column, or write .jsonl, .csv or .parquet"
            )
        if self.labeler.with_conllu and not is_documents(batch):
            raise WsdError("CoNLL-U holds whole texts, and this input names its target words. Write .tsv or .key")
        width = batch.num_columns - len(self.carried)
        texts = batch.select(range(width))
        copied = batch.columns[width:]
        if self.with_items:
            copied.append(texts["item"])

        tables = []
        conllu = [LINES.empty_table()]
        losses = []
        words = 0
        for first_row, outcome in self._label_in_parts(texts, 0):
            if isinstance(outcome, Loss):
                losses.append(outcome)
            else:
                tables.append(self.finish(outcome, copied, first_row))
                words += outcome.words
                if outcome.conllu is not None:
                    conllu.append(outcome.conllu)
        records = pa.concat_tables(tables) if tables else self.schema.empty_table()
        summary = _summary(_count_documents(texts) - len(losses), words, records)
        return Result(pa.concat_tables(conllu) if self.labeler.with_conllu else records, summary, losses)

    def finish(self, labeled: Labeled, copied: list[pa.Array], first_row: int) -> pa.Table:
        """Give the records of a part of a batch that starts at `first_row`, with the batch's `copied` columns."""
        records = labeled.coded_records if self.as_codes else labeled.records
        values = [column.take(arrow_numbers(first_row + labeled.rows)) for column in copied]
        return pa.table(records.columns + values, self.schema.names)

    def _label_in_parts(self, batch: pa.Table, first_row: int) -> Iterator[tuple[int, Labeled | Loss]]:
        """Halve a batch that does not fit in memory, or that has a row which cannot be labeled."""
        size = batch["text"].nbytes
        is_one_row = len(batch) == 1
        label = self.labeler.label_documents if is_documents(batch) else self.labeler.label_examples
        try:
            if size < self._too_large or is_one_row:
                yield first_row, label(batch)
                return
        except MemoryError:
            if is_one_row:
                raise WsdError(f"not enough memory to label {size:,} bytes of text") from None
            self._too_large = min(self._too_large, 0.75 * size)
        except InputError as error:
            if is_documents(batch):
                raise
            if is_one_row:
                yield first_row, Loss(error.file, error.line, "row", error.cause)
                return
        half = len(batch) // 2
        yield from self._label_in_parts(batch[:half], first_row)
        yield from self._label_in_parts(batch[half:], first_row + half)


def _count_documents(batch: pa.Table) -> int:
    """A long document counts in its first piece."""
    return int(np.count_nonzero(numbers(batch["own_start"]) == 0)) if is_documents(batch) else len(batch)


def _summary(documents: int, words: int, records: pa.Table) -> Summary:
    # Chunk by chunk, since Arrow miscounts codes whose chunks have different dictionaries.
    counts = [entry for chunk in records["source"].chunks for entry in pc.value_counts(chunk).to_pylist()]
    fallbacks = sum(entry["counts"] for entry in counts if entry["values"] == "fallback")
    unanswered = records["sense"].null_count  # These have the source "fallback" too.
    return Summary(
        documents=documents,
        words=words,
        labels=len(records) - unanswered,
        fallbacks=fallbacks - unanswered,
        unanswered=unanswered,
    )
