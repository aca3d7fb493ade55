"""A folder of shards, which any number of runs of one job can fill.

Nothing here needs a rename or a lock. A shard counts once its receipt, which is written after it, gives its size.
A job claims the folder by a file's name, and goes on only if it then sees no other claim.
"""

import hashlib
import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any

from wsdgpu.core.atomic import atomic_write
from wsdgpu.core.errors import WsdError
from wsdgpu.formats.streams.losses import Loss
from wsdgpu.formats.streams.sources import is_url, open_filesystem
from wsdgpu.labeling.summary import Summary

# Readers of Parquet datasets pass over names that begin with an underscore or a dot.
MANIFEST = "_manifest.json"
CLAIM = re.compile(r"_job-[0-9a-f]{16}\.json")
OWN_FILE = re.compile(rf"\.?(?:{CLAIM.pattern}|_?part-\d+-\d+\.(?:parquet|json)|{MANIFEST})(?:\.\w+\.partial)?")
ADVICE = "Name a new folder, or give --overwrite to start again"


@dataclass(frozen=True)
class Receipt:
    name: str
    size: int
    last: bool  # whether its files have no further shard
    summary: Summary
    losses: Sequence[Loss]


class ShardFolder:
    def __init__(self, location: str, description: Mapping[str, Any]) -> None:
        """Two jobs are the same if their descriptions are."""
        self.location = location if is_url(location) else os.path.abspath(location)
        self._filesystem, self._root = open_filesystem(self.location)
        self._description = json.loads(json.dumps(description))
        self._claim = f"_job-{hashlib.sha256(json.dumps(description).encode()).hexdigest()[:16]}.json"

    def claim(self, *, overwrite: bool) -> dict[str, Receipt]:
        """Take the folder for this job, and give the shards that are already done."""
        if self._filesystem.isfile(self._root):
            raise WsdError(f"{self.location} is a file. An output with no ending is a folder of shards")
        self._filesystem.makedirs(self._root, exist_ok=True)
        sizes = self._list()
        foreign = [name for name in sizes if not name.startswith(".") and not OWN_FILE.fullmatch(name)]
        if foreign and not any(map(CLAIM.fullmatch, sizes)):
            raise WsdError(f"{self.location} holds other files, such as {foreign[0]}. Name a new or empty folder")
        if overwrite:
            self.clear()
            sizes = {}
        self._refuse_other_jobs(sizes)
        if self._claim not in sizes and any(name.endswith(".parquet") for name in sizes):
            raise WsdError(f"{self.location} holds shards of an unknown run. {ADVICE}")
        self._write(self._claim, json.dumps(self._description, indent=1).encode())
        try:
            self._refuse_other_jobs(self._list())
        except WsdError:
            if self._claim not in sizes:
                self._remove(self._claim)
            raise
        receipts = (self._receipt(name, size) for name, size in sizes.items() if name.endswith(".parquet"))
        return {receipt.name: receipt for receipt in receipts if receipt}

    def commit(self, receipt: Receipt, shard: bytes) -> None:
        self._check_claim()
        self._write(receipt.name, shard)
        self._write(_receipt_name(receipt.name), json.dumps(asdict(receipt)).encode())

    def finish(self, shards: Mapping[str, Summary]) -> None:
        self._check_claim()
        manifest = {
            "job": self._description,
            "summary": asdict(sum(shards.values(), Summary())),
            "shards": [{"name": name, **asdict(shards[name])} for name in sorted(shards)],
        }
        self._write(MANIFEST, json.dumps(manifest, indent=1).encode())

    def clear(self) -> None:
        """Remove our own files. Claims go first, which stops any run that is still writing."""
        for name in sorted(filter(OWN_FILE.fullmatch, self._list())):
            self._remove(name)

    def release_if_empty(self) -> None:
        """So that a corrected command finds the folder free."""
        if list(self._list()) == [self._claim]:
            self._remove(self._claim)

    def _refuse_other_jobs(self, names: Mapping[str, int]) -> None:
        for name in filter(CLAIM.fullmatch, names):
            if name != self._claim:
                differences = ", ".join(_changes(self._description, self._read(name))) or "unknown"
                raise WsdError(f"{self.location} holds the shards of another run (changed: {differences}). {ADVICE}")

    def _check_claim(self) -> None:
        if not self._filesystem.exists(self._path(self._claim)):
            raise WsdError(f"{self.location} was cleared or taken by another run, or a worker cannot reach it")

    def _receipt(self, name: str, size: int) -> Receipt | None:
        found = self._read(_receipt_name(name))
        with suppress(LookupError, TypeError):  # A shard with a damaged receipt is labeled again.
            if found["size"] == size:
                summary, losses = Summary(**found["summary"]), [Loss(*loss) for loss in found["losses"]]
                return Receipt(name, size, found["last"], summary, losses)
        return None

    def _path(self, name: str) -> str:
        return f"{self._root.rstrip('/')}/{name}"

    def _list(self) -> dict[str, int]:
        if not self._filesystem.exists(self._root):  # an object store has no empty folders
            return {}
        found = self._filesystem.ls(self._root, detail=True)
        return {name: entry["size"] for entry in found if (name := os.path.basename(entry["name"]))}

    def _read(self, name: str) -> dict[str, Any]:
        with suppress(FileNotFoundError, ValueError, TypeError):  # not written, cut short or damaged
            return dict(json.loads(self._filesystem.cat_file(self._path(name))))
        return {}

    def _write(self, name: str, content: bytes) -> None:
        if is_url(self.location):
            self._filesystem.pipe_file(self._path(name), content)
        else:
            with atomic_write(self._path(name)) as file:
                file.write(content)

    def _remove(self, name: str) -> None:
        with suppress(FileNotFoundError):
            self._filesystem.rm_file(self._path(name))


def _changes(ours: Mapping[str, Any], theirs: Mapping[str, Any]) -> Iterator[str]:
    for name, value in ours.items():
        if (other := theirs.get(name, value)) != value:
            has_options = name.endswith("options") and isinstance(value, dict) and isinstance(other, dict)
            yield f"{name} [{', '.join(_changes(value, other))}]" if has_options else name


def _receipt_name(shard: str) -> str:
    return f"_{shard.removesuffix('.parquet')}.json"
