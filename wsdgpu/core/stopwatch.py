"""Where the time of a run goes."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager


class Stopwatch:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Count a block's time, less that of the stages inside it."""
        start, counted = time.perf_counter(), sum(self.seconds.values())
        try:
            yield
        finally:
            inner = sum(self.seconds.values()) - counted
            self.seconds[name] += time.perf_counter() - start - inner

    @contextmanager
    def interleaved(self) -> Iterator[list["Stopwatch"]]:
        """For stages that alternate in several threads: share the time as the stopwatches put in the list do."""
        start, parts = time.perf_counter(), list[Stopwatch]()
        yield parts
        scale = (time.perf_counter() - start) / sum(sum(part.seconds.values()) for part in parts)
        for part in parts:
            for name, seconds in part.seconds.items():
                self.seconds[name] += seconds * scale
