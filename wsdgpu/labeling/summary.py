"""Counting what a run did."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa

from wsdgpu.core.errors import WsdError
from wsdgpu.formats.streams.losses import Loss, OnLoss


@dataclass(frozen=True)
class Summary:
    """The counts of a run, or of a part of one. Summaries can be added."""

    documents: int = 0
    words: int = 0
    labels: int = 0  # records that have a sense, fallbacks included
    fallbacks: int = 0  # labels that no evidence chose
    unanswered: int = 0  # instances whose word has no expert
    skipped_rows: int = 0
    losses: int = 0  # skipped rows and files, damaged archives, and lines with invalid bytes

    def __add__(self, other: "Summary") -> "Summary":
        return Summary(*(count + getattr(other, name) for name, count in vars(self).items()))

    def require_documents(self) -> None:
        """Raise WsdError if there were losses, and nothing else to read."""
        if self.losses and not self.documents:
            raise WsdError("no document could be read")

    def __str__(self) -> str:
        shown = {name: count for name, count in vars(self).items() if count or name != "unanswered"}
        return ", ".join(f"{name.replace('_', ' ')} {count:,}" for name, count in shown.items())


class Result(NamedTuple):
    """What became of one batch."""

    records: pa.Table
    summary: Summary
    losses: Sequence[Loss]


class Tally:
    """Counts results and losses as they pass, and tells `on_loss` of each loss. Several threads may share one."""

    def __init__(self, on_loss: OnLoss) -> None:
        self.summary = Summary()
        self._on_loss = on_loss
        self._lock = threading.Lock()

    def lose(self, loss: Loss) -> None:
        """Count a loss and pass it on."""
        with self._lock:
            self.summary += Summary(skipped_rows=int(loss.kind == "row"), losses=1)
            self._on_loss(loss)

    def records(self, results: Iterable[Result]) -> Iterator[pa.Table]:
        """Give the records of each result, and count the rest of it."""
        for result in results:
            with self._lock:
                self.summary += result.summary
            for loss in result.losses:
                self.lose(loss)
            yield result.records
