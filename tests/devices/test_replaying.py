"""What a GPU does to make launches cheap, checked without one."""

import sys
from dataclasses import replace
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest

from plain import random_batch
from wsdgpu.core.settings import Settings
from wsdgpu.learners.bootstrap import bootstrap
from wsdgpu_kernels.text.matching import mix_pairs


class RecordingTarget:
    """Like a CUDA graph, it notes a function's launches once without making them, and then only repeats those."""

    def __init__(self, cpu):
        self.cpu, self.recording, self.replays = cpu, None, 0

    def launch(self, *launch):
        (self.cpu.target.launch if self.recording is None else lambda *one: self.recording.append(one))(*launch)

    def replayable(self, launches):
        recorded = self.recording = []
        launches()
        self.recording = None

        def replay():
            self.replays += 1
            for launch in recorded:
                self.launch(*launch)

        return replay


def test_replayed_rounds_add_the_same_rows(cpu):
    target = RecordingTarget(cpu)
    settings = Settings(method="bootstrap", sample_size=25)
    direct, replayed = (
        bootstrap(random_batch(device, 8, senses=[2, 9], labeled=40, pool=150), settings, np.arange(2))
        for device in (cpu, replace(cpu, target=target))
    )
    np.testing.assert_equal(vars(replayed), vars(direct))
    assert target.replays == len(direct.qualities) > 2


@pytest.fixture
def gpu(monkeypatch):
    """The GPU target over one mock, which stands for CuPy, numba-cuda and the compiled kernel."""
    pytest.importorskip("numba_cuda", reason="needs the cuda extra")
    from wsdgpu_kernels.targets import gpu

    calls = mock.MagicMock()
    monkeypatch.setitem(sys.modules, "cupy", calls.cupy)
    monkeypatch.setattr(gpu, "cuda", calls.cuda)
    monkeypatch.setattr(gpu, "compiled", lambda _: calls.kernel)
    gpu._view_of_memory.cache_clear()
    yield gpu, calls
    gpu._view_of_memory.cache_clear()


def on_gpu(address, size=3, is_contiguous=True):
    flags = SimpleNamespace(c_contiguous=is_contiguous)
    return SimpleNamespace(
        data=SimpleNamespace(ptr=address), shape=(size,), size=size, dtype=np.dtype("i8"), flags=flags
    )


def test_a_piece_of_memory_is_wrapped_once_for_each_shape(gpu):
    target, calls = gpu
    for _ in range(3):
        target.launch(mix_pairs, 2, (on_gpu(512), on_gpu(512), on_gpu(512, size=2)))
    wrapped = [call.args[0].__cuda_array_interface__ for call in calls.cuda.as_cuda_array.call_args_list]
    assert [(one["data"][0], one["shape"]) for one in wrapped] == [(512, (3,)), (512, (2,))]
    with pytest.raises(TypeError, match="contiguous"):
        target.launch(mix_pairs, 2, (on_gpu(512, is_contiguous=False),))


def test_launches_run_once_and_are_then_captured_on_their_own_stream_and_replayed(gpu):
    target, calls = gpu
    replay = target.replayable(lambda: target.launch(mix_pairs, 1, ()))
    for _ in range(3):
        replay()
    target.launch(mix_pairs, 1, ())
    streams = [call.args[0][2] for call in calls.kernel.__getitem__.call_args_list]
    assert streams == [0, calls.cuda.external_stream.return_value, 0]
    names = [call[0].rpartition(".")[2] for call in calls.cupy.mock_calls if "__" not in call[0]]
    replaying = ["launch", "deviceSynchronize"]
    expected = [
        "Stream",
        "deviceSynchronize",
        "begin_capture",
        "end_capture",
        *replaying,
        "deviceSynchronize",
        *replaying,
    ]
    assert names == expected
