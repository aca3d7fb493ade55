"""Counting what a run did."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa

from wsdgpu.formats.streams.losses import Loss, OnLoss


@dataclass(frozen=True)
class Summary:
    documents: int = 0
    words: int = 0
    labels: int = 0  # records that have a sense, fallbacks included
    fallbacks: int = 0  # labels that no evidence chose
    unanswered: int = 0  # instances whose word has no expert
    skipped_rows: int = 0
    losses: int = 0  # skipped rows and files, damaged archives, and lines with invalid bytes

    def __add__(self, other: "Summary") -> "Summary":
        return Summary(*(count + getattr(other, name) for name, count in vars(self).items()))

    def __str__(self) -> str:
        shown = {name: count for name, count in vars(self).items() if count or name != "unanswered"}
        return ", ".join(f"{name.replace('_', ' ')} {count:,}" for name, count in shown.items())


class Result(NamedTuple):
    """What became of one batch."""

    records: pa.Table
    summary: Summary
    losses: Sequence[Loss]


@dataclass
class Tally:
    """Counts results and losses as they pass."""

    on_loss: OnLoss
    summary: Summary = Summary()

    def lose(self, loss: Loss) -> None:
        self.summary += Summary(skipped_rows=int(loss.kind == "row"), losses=1)
        self.on_loss(loss)

    def records(self, results: Iterable[Result]) -> Iterator[pa.Table]:
        for result in results:
            self.summary += result.summary
            for loss in result.losses:
                self.lose(loss)
            yield result.records
