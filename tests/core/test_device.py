import os
import stat
import sys
import threading
import time
from concurrent.futures import CancelledError
from itertools import count, islice

import pytest

import wsdgpu
from wsdgpu.core.atomic import atomic_write


def test_map_keeps_order_and_draws_few_items_ahead(cpu):
    drawn = count()
    assert list(islice(cpu.map(lambda number: number * number, drawn), 20)) == [number**2 for number in range(20)]
    assert next(drawn) <= 21 + 2 * cpu.threads


def test_long_work_ends_once_its_caller_has_failed(cpu):
    started, outcomes = threading.Event(), []

    def work(_):
        started.set()
        try:
            for _ in range(2000):
                cpu.stop_if_abandoned()
                time.sleep(0.01)
        except CancelledError:
            outcomes.append("stopped")

    def items():
        yield 1
        started.wait()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        list(cpu.map(work, items()))
    assert outcomes == ["stopped"]


def test_cuda_with_no_usable_gpu_says_what_is_missing(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(wsdgpu.WsdError, match=r"cupy.*\[cuda\]"):
        wsdgpu.open_device("cuda")
    assert wsdgpu.open_device("auto").name == "cpu"


def test_writing_to_a_pipe_leaves_it_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    with atomic_write(pipe) as file:
        file.write(b"data")
    assert os.read(reader, 10) == b"data" and stat.S_ISFIFO(pipe.stat().st_mode)
    os.close(reader)
