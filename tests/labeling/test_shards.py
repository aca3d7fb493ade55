import errno
import itertools
import json
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import threading
import time
from dataclasses import asdict, replace
from pathlib import Path

import fsspec
import pandas as pd
import pyarrow.parquet as pq
import pytest
from fsspec.implementations.memory import MemoryFileSystem

from wsdgpu.core.errors import UnavailableError, WsdError
from wsdgpu.formats.corpus import ReadOptions
from wsdgpu.formats.streams.losses import refuse
from wsdgpu.formats.streams.sources import Source
from wsdgpu.labeling import cluster as cluster_module
from wsdgpu.labeling import shard_threads
from wsdgpu.labeling.cluster import Cluster, choose_gpu, rank_workers
from wsdgpu.labeling.corpus import label_corpus
from wsdgpu.labeling.folder import ShardFolder
from wsdgpu.labeling.job import Job
from wsdgpu.labeling.labeler import Labeler
from wsdgpu.labeling.options import LabelOptions

SMALL = 4000


@pytest.fixture
def run(corpus, tiny_model_path, cpu):
    def label(output, inputs=corpus, model=tiny_model_path, **options):
        return label_corpus(inputs, output, model, **{"device": cpu, "shard_bytes": SMALL} | options)

    return label


@pytest.fixture
def start(corpus, tiny_model_path):
    """Start the command, which is stopped when the test ends."""
    processes = []

    def command(output, *options, **keywords):
        arguments = [corpus, "-o", output, "--model", tiny_model_path, "--device", "cpu", "--shard-size", SMALL]
        words = [sys.executable, "-m", "wsdgpu", "label", *map(str, arguments), *options]
        processes.append(subprocess.Popen(words, stderr=subprocess.PIPE, text=True, **keywords))
        return processes[-1]

    yield command
    for process in processes:
        with process:
            process.kill()


def wait_for_shards(output, count, process):
    while len(list(output.glob("part-*"))) < count:
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.001)


@pytest.mark.parametrize(("shard_bytes", "fewest"), [(1500, 100), (50_000, 8), (32 << 20, 1)])
def test_any_shard_size_gives_the_same_records(run, undisturbed, tmp_path, shard_bytes, fewest):
    summary = run(tmp_path, shard_bytes=shard_bytes)
    assert (pq.read_table(tmp_path), summary) == undisturbed
    assert len(pd.read_parquet(tmp_path)) == summary.labels
    manifest = json.loads((tmp_path / "_manifest.json").read_text())
    assert manifest["summary"] == asdict(summary) and len(manifest["shards"]) >= fewest
    assert [shard["name"] for shard in manifest["shards"]] == sorted(path.name for path in tmp_path.glob("part-*"))


def test_resuming_redoes_only_what_is_missing_or_damaged(run, undisturbed, tmp_path, monkeypatch):
    run(tmp_path)
    shards = sorted(tmp_path.glob("part-*"))
    shards[3].unlink()
    shards[-1].write_bytes(shards[-1].read_bytes()[:-1])
    (tmp_path / f"_{shards[9].stem}.json").write_text('{"name": ')
    before = {path: path.stat().st_ino for path in shards if path.exists()}
    losses = []
    assert (run(tmp_path, on_loss=losses.append), pq.read_table(tmp_path)) == undisturbed[::-1]
    assert [path for path in shards if path.stat().st_ino != before.get(path)] == [shards[3], shards[9], shards[-1]]
    assert [loss.line for loss in losses] == [201]
    monkeypatch.delattr(Labeler, "label_documents")
    assert run(tmp_path) == undisturbed[1]
    with pytest.raises(WsdError, match="line 201"):
        run(tmp_path, on_loss=refuse)


def test_a_change_is_named_and_never_mixed_in(run, tiny_model_path, tmp_path):
    text, output = tmp_path / "a.txt", tmp_path / "labels"
    text.write_text("The bank shut. " * 9000)
    run(output, text)
    other_model = shutil.copy(tiny_model_path, tmp_path / "other.wsd")
    run(output, text, other_model)
    with open(other_model, "ab") as file:
        file.write(b"\0")
    changes = {
        "model": {"model": other_model},
        r"labeling options \[top\]": {"options": LabelOptions(top=2)},
        "reading options": {"read": ReadOptions(encoding="latin-1")},
        "shard size": {"shard_bytes": 5000},
    }
    for name, change in changes.items():
        with pytest.raises(WsdError, match=f"changed: {name}"):
            run(output, text, **change)
    text.write_text("The plant shut.")
    with pytest.raises(WsdError, match="changed: inputs"):
        run(output, text)
    run(output, text, overwrite=True)
    assert pq.read_table(output)["text"].to_pylist() == ["plant"]


def test_a_relative_path_to_wordnet_means_the_same_to_a_worker(tiny_model_path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    job = Job(str(tiny_model_path), None, LabelOptions(lesk=True, wordnet="dict")).pinned()
    assert (job.options.wordnet, job.options.dictionary) == (str(tmp_path / "dict"), None)


def test_an_input_that_changes_during_the_run_is_noticed(run, tmp_path, monkeypatch):
    text, real = tmp_path / "a.txt", ShardFolder.claim
    text.write_text("The bank shut.")
    monkeypatch.setattr(ShardFolder, "claim", lambda *a, **k: text.write_text("A plant.") and real(*a, **k))
    with pytest.raises(WsdError, match="changed during the run"):
        run(tmp_path / "labels", text)
    assert not list(tmp_path.glob("labels/part-*"))


def test_a_folder_of_other_files_is_left_alone(run, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(WsdError, match="holds other files"):
        run(tmp_path, overwrite=True)
    assert os.listdir(tmp_path) == ["notes.txt"]


def test_a_run_that_reads_nothing_leaves_the_folder_free(run, corpus, tmp_path):
    with pytest.raises(WsdError, match="no document could be read"):
        run(tmp_path, corpus / "rows.jsonl", read=ReadOptions(text_column="body"))
    assert run(tmp_path, corpus / "rows.jsonl").documents == 300


def test_of_two_jobs_that_race_for_a_folder_at_most_one_starts(tmp_path, monkeypatch):
    first, second = ShardFolder(str(tmp_path), {"n": 1}), ShardFolder(str(tmp_path), {"n": 2})
    real = ShardFolder._write_json
    monkeypatch.setattr(first, "_write_json", lambda *file: (second.claim(overwrite=False), real(first, *file)))
    with pytest.raises(WsdError, match="changed: n"):
        first.claim(overwrite=False)
    second.finish({})
    ShardFolder(str(tmp_path), {"n": 3}).claim(overwrite=True)
    with pytest.raises(WsdError, match="taken by another run"):
        second.finish({})


def test_a_url_whose_writes_stop_halfway_is_resumed(run, undisturbed, tmp_path, monkeypatch):
    url, real, rng = f"memory://{tmp_path.name}", MemoryFileSystem.pipe_file, random.Random(0)
    failures = 0

    def write_or_fail(filesystem, local, path):
        content = Path(local).read_bytes()
        fails = failures < 8 and rng.random() < 0.05
        real(filesystem, path, content[: len(content) // 2] if fails else content)
        if fails:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(MemoryFileSystem, "put_file", write_or_fail)
    monkeypatch.setattr(MemoryFileSystem, "mv", None)
    monkeypatch.setattr("wsdgpu.formats.streams.remote.RETRY_WAITS", ())
    while True:
        try:
            summary = run(url)
            break
        except WsdError:
            failures += 1
    assert failures > 3
    assert (pq.read_table(f"/{tmp_path.name}", filesystem=fsspec.filesystem("memory")), summary) == undisturbed


def test_a_full_disk_is_an_error_and_the_next_run_finishes(start, run, undisturbed, tmp_path):
    # Python would leave cut-off bytecode behind.
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1"}
    process = start(
        tmp_path, env=environment, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))
    )
    errors = process.communicate()[1]
    assert process.returncode == 1 and "File too large" in errors and "Traceback" not in errors
    assert not list(tmp_path.glob(".*")) and not (tmp_path / "_manifest.json").exists()
    assert (run(tmp_path), pq.read_table(tmp_path)) == undisturbed[::-1]


def test_runs_killed_at_random_moments_add_up_to_an_undisturbed_one(start, run, undisturbed, tmp_path):
    rng = random.Random(0)
    for count in sorted(rng.sample(range(1, 45), 3)):
        process = start(tmp_path)
        wait_for_shards(tmp_path, count, process)
        time.sleep(rng.random() / 200)
        process.kill()
        assert process.wait() == -signal.SIGKILL
    assert (run(tmp_path), pq.read_table(tmp_path)) == undisturbed[::-1]


def test_two_runs_share_a_folder(start, run, undisturbed, tmp_path):
    other = start(tmp_path)
    wait_for_shards(tmp_path, 1, other)
    assert run(tmp_path) == undisturbed[1] and other.wait() == 3
    assert pq.read_table(tmp_path) == undisturbed[0]


def test_a_cluster_gives_the_same_records_even_as_a_worker_dies(start, run, undisturbed, tmp_path):
    distributed = pytest.importorskip("distributed")
    settings = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **settings) as local:
        cluster = Cluster(local.scheduler_address, "cpu")
        process = start(tmp_path / "killed", "--scheduler", cluster.address)
        wait_for_shards(tmp_path / "killed", 10, process)
        os.kill(local.workers[0].pid, signal.SIGKILL)
        assert process.wait() == 3, process.stderr.read()
        assert pq.read_table(tmp_path / "killed") == undisturbed[0]

        local.scale(1)
        with pytest.raises(WsdError, match="has no word"):  # and leaves the folder free
            run(tmp_path / "one", device=cluster, options=LabelOptions(words="typo"))
        summary = run(tmp_path / "one", device=cluster, shard_bytes=60_000)
        assert (pq.read_table(tmp_path / "one"), summary) == undisturbed
        with pytest.raises(WsdError, match="folder of shards"):
            run(tmp_path / "labels.csv", device=cluster, shard_bytes=None)
    with pytest.raises(WsdError, match="not a scheduler's address"):
        run(tmp_path / "nowhere", device=Cluster("unknown://"))


def test_a_run_ends_when_all_workers_are_gone_and_keeps_its_shards(run, undisturbed, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(cluster_module, "WORKER_WAIT_SECONDS", 0.3)
    settings = {"host": "127.0.0.1", "processes": False, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, protocol="tcp", dashboard_address=None, **settings
    ) as local:

        def lose_the_workers(loss):
            local.sync(local.workers[0].close)

        with pytest.raises(WsdError, match="has had no workers"):
            run(tmp_path, device=Cluster(local.scheduler_address, "cpu"), on_loss=lose_the_workers)
    assert list(tmp_path.glob("part-*")) and not (tmp_path / "_manifest.json").exists()
    assert (run(tmp_path), pq.read_table(tmp_path)) == undisturbed[::-1]


def test_workers_spread_over_the_gpus_of_their_machine(monkeypatch):
    ranks = rank_workers(["tcp://a:2", "tcp://b:1", "tcp://a:1"], {})
    assert ranks == {"tcp://a:1": 0, "tcp://a:2": 1, "tcp://b:1": 0}
    assert rank_workers(["tcp://a:2", "tcp://a:9"], ranks) == {"tcp://a:2": 1, "tcp://a:9": 0}
    monkeypatch.setattr(cluster_module, "count_gpus", lambda: 2)
    assert [choose_gpu(Cluster("x"), rank) for rank in range(3)] == [0, 1, 0]
    assert (choose_gpu(Cluster("x", gpu=1), 0), choose_gpu(Cluster("x", "cpu"), 1)) == (1, None)


@pytest.mark.parametrize("name", ["small-7.txt", "large.txt"])
def test_a_file_that_cannot_be_reached_leaves_its_shard_to_the_next_run(run, undisturbed, tmp_path, monkeypatch, name):
    real = Source.open

    def open_or_fail(source):
        if source.name.endswith(name):
            raise UnavailableError(source.name, "503")
        return real(source)

    with monkeypatch.context() as patch, pytest.raises(UnavailableError):
        patch.setattr(Source, "open", open_or_fail)
        run(tmp_path)
    assert not list(tmp_path.glob(".*"))
    assert (run(tmp_path), pq.read_table(tmp_path)) == undisturbed[::-1]


def meet(monkeypatch, owner, name):
    """Make the first two calls of a function wait for each other, which fails unless two threads make them."""
    real, barrier, calls = getattr(owner, name), threading.Barrier(2), itertools.count()

    def waiting(*arguments):
        if next(calls) < 2:
            barrier.wait(timeout=20)
        return real(*arguments)

    monkeypatch.setattr(owner, name, waiting)


@pytest.mark.parametrize(
    ("files", "shard_bytes", "step"),
    [
        ("large.txt", 32 << 20, (Labeler, "label_documents")),
        ("large.txt", 20_000, (shard_threads, "write_parquet")),
        ("[lr]*", 20_000, (Source, "open")),
        ("small-*", SMALL, (Source, "open")),
    ],
)
def test_no_step_is_held_to_one_thread(run, corpus, cpu, tmp_path, monkeypatch, files, shard_bytes, step):
    meet(monkeypatch, *step)
    assert run(tmp_path, corpus / files, shard_bytes=shard_bytes, device=replace(cpu, batch_bytes=20_000)).labels
