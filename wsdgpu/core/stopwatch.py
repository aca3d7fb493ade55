"""Where the time of a run goes."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy


class Stopwatch:
    """The seconds that each stage of a run took, and the name of the device that the run chose."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)
        self.device = ""

    def total(self) -> float:
        """The seconds of all stages together."""
        return sum(self.seconds.values())

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Count a block's time, less that of the stages inside it."""
        start = time.perf_counter()
        counted = self.total()
        try:
            yield
        finally:
            inner = self.total() - counted
            self.seconds[name] += time.perf_counter() - start - inner

    @contextmanager
    def interleaved(self) -> Iterator[Callable[[], "Stopwatch"]]:
        """For stages that alternate in several threads. Give a function that makes a stopwatch for each task.

        The block's time is shared among the stages as those stopwatches' time is.
        """
        start = time.perf_counter()
        parts: list[Stopwatch] = []

        def new_watch() -> Stopwatch:
            part = copy(self)  # of the same class, which may observe the stages
            part.seconds = defaultdict(float)
            parts.append(part)
            return part

        yield new_watch
        scale = (time.perf_counter() - start) / sum(part.total() for part in parts)
        for part in parts:
            for name, seconds in part.seconds.items():
                self.seconds[name] += seconds * scale
