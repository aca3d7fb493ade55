"""Threads that work through streams of items, and give the results in order."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import Self

_this_thread = threading.local()


class Workers:
    """A pool of threads, to be used in a `with` block. Each thread calls `on_start` first.

    Several threads may call `map` at once. Their streams then share the pool, which stays busy while any has work.
    Leaving the block drops the items that have not begun, and waits for the others.
    """

    def __init__(self, threads: int, on_start: Callable[[], None]) -> None:
        self.threads = threads
        self._on_start = on_start
        self._abandoned = threading.Event()
        self._streams: set[object] = set()
        self._pool = ThreadPoolExecutor(threads, initializer=self._start_thread)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._abandoned.set()
        self._pool.shutdown(cancel_futures=True)

    def map[T, R](self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """Give `function(item)` for each item, in order. Items are drawn as needed, so few are in memory at a time."""
        pending: deque[Future[R]] = deque()
        stream = object()
        self._streams.add(stream)
        try:
            for item in items:
                pending.append(self._pool.submit(function, item))
                most_pending = max(2 * self.threads // len(self._streams), 1)
                while pending and (len(pending) > most_pending or pending[0].done()):
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            self._streams.remove(stream)

    def _start_thread(self) -> None:
        _this_thread.abandoned = self._abandoned
        self._on_start()


def is_worker_thread() -> bool:
    """Whether the calling thread belongs to a pool of `Workers`."""
    return hasattr(_this_thread, "abandoned")


def stop_if_abandoned() -> None:
    """Raise CancelledError in a worker whose results nobody waits for any more, as after Ctrl-C or an error."""
    if is_worker_thread() and _this_thread.abandoned.is_set():
        raise CancelledError
