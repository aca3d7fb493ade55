"""Turning a batch into its finished records."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsdgpu.core.arrays import arrow_numbers, numbers
from wsdgpu.core.errors import WsdError
from wsdgpu.formats.documents.batches import is_documents
from wsdgpu.formats.streams.losses import Loss
from wsdgpu.labeling.labeler import Labeled, Labeler
from wsdgpu.labeling.summary import Result, Summary

ROW_ERROR = re.compile(r"(?P<file>.*?), line (?P<line>\d+): (?P<cause>.*)")


class Engine:
    """Adds carried columns and counts to a Labeler's work, and makes batches smaller when memory runs short."""

    def __init__(self, labeler: Labeler, carried: pa.Schema, *, with_items: bool = False) -> None:
        self.labeler, self.carried, self.with_items = labeler, carried, with_items
        self.schema = pa.schema([*labeler.schema, *carried, *([("item", pa.string())] if with_items else [])])
        self._too_large = float("inf")

    def label(self, batch: pa.Table) -> Result:
        """`batch` is DOCUMENTS or EXAMPLES, followed by the carried columns."""
        if self.with_items and is_documents(batch):
            raise WsdError(
                f"{batch['doc'][0]} names no target words, so it has no answers to write. "
                "Give a Senseval file or a table with a word column, or write .jsonl, .csv or .parquet"
            )
        width = batch.num_columns - len(self.carried)
        plain = batch.select(range(width))
        kept = batch.columns[width:] + ([plain["item"]] if self.with_items else [])
        tables, words, losses = [], 0, []
        for first, outcome in self._label_in_parts(plain, 0):
            if isinstance(outcome, Loss):
                losses.append(outcome)
                continue
            values = [column.take(arrow_numbers(outcome.rows + first)) for column in kept]
            tables.append(pa.table(outcome.records.columns + values, schema=self.schema))
            words += outcome.words
        records = pa.concat_tables(tables) if tables else self.schema.empty_table()
        documents = np.count_nonzero(numbers(plain["own_start"]) == 0) if is_documents(plain) else len(plain)
        unanswered = records["sense"].null_count
        fallbacks = pc.sum(pc.match_substring(records["source"], "fallback"), min_count=0).as_py()
        summary = Summary(
            int(documents) - len(losses), words, len(records) - unanswered, fallbacks - unanswered, unanswered
        )
        return Result(records, summary, losses)

    def _label_in_parts(self, batch: pa.Table, first: int) -> Iterator[tuple[int, Labeled | Loss]]:
        """Halve a batch that does not fit, or that has an instance which cannot be labeled."""
        size, alone = batch["text"].nbytes, len(batch) == 1
        label = self.labeler.label_documents if is_documents(batch) else self.labeler.label_examples
        try:
            if size < self._too_large or alone:
                yield first, label(batch)
                return
        except MemoryError:
            if alone:
                raise WsdError(f"not enough memory to label {size:,} bytes of text") from None
            self._too_large = min(self._too_large, 0.75 * size)
        except WsdError as error:
            blamed = ROW_ERROR.fullmatch(str(error))
            if is_documents(batch) or not blamed:
                raise
            if alone:
                yield first, Loss(blamed["file"], int(blamed["line"]), "row", blamed["cause"])
                return
        half = len(batch) // 2
        yield from self._label_in_parts(batch[:half], first)
        yield from self._label_in_parts(batch[half:], first + half)
