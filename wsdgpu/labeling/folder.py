"""A folder of shards, which any number of runs of one job can fill.

Nothing here needs a rename or a lock. A shard counts once its receipt, which is written after it, gives its size.
A job claims the folder by a file's name, and goes on only if it then sees no other claim.
"""

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any, BinaryIO

from wsdgpu.core.errors import WsdError
from wsdgpu.formats.streams.losses import Loss
from wsdgpu.formats.streams.sources import is_url, open_filesystem
from wsdgpu.formats.writers.outputs import replacing
from wsdgpu.labeling.summary import Summary

# Readers of Parquet datasets pass over names that begin with an underscore or a dot.
MANIFEST = "_manifest.json"
CLAIM = re.compile(r"_job-[0-9a-f]{16}\.json")
OWN_FILE = re.compile(rf"\.?(?:{CLAIM.pattern}|_?part-\d+-\d+\.(?:parquet|json)|{MANIFEST})(?:\.\w+\.partial)?")
ADVICE = "Name a new folder, or give --overwrite to start again"
# The entries of a job's description that name the software, and not the job.
RELEASE_KEYS = ("shard format", "release")


@dataclass(frozen=True)
class Receipt:
    """What is noted of a finished shard."""

    name: str
    size: int
    last: bool  # whether its files have no further shard
    summary: Summary
    losses: Sequence[Loss]


class ShardFolder:
    """A local folder or an fsspec URL, for the job that `description` tells from all others."""

    def __init__(self, location: str, description: Mapping[str, Any]) -> None:
        self.location = location if is_url(location) else os.path.abspath(location)
        self._filesystem, self._root = open_filesystem(self.location)
        self._description = json.loads(json.dumps(description))
        self._claim = f"_job-{hashlib.sha256(json.dumps(description).encode()).hexdigest()[:16]}.json"
        self._done: set[str] = set()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_done": set()}  # A cluster's workers get a copy with every shard, and need no list.

    def own_files(self) -> list[str]:
        """The locations of the files that a run may replace or remove."""
        return [self._location_of(name) for name in self._list() if OWN_FILE.fullmatch(name)]

    def claim(self, *, overwrite: bool) -> dict[str, Receipt]:
        """Take the folder for this job, and give the shards that are done. Raises WsdError if it is not free."""
        if self._filesystem.isfile(self._root):
            raise WsdError(f"{self.location} is a file. An output with no ending is a folder of shards")
        self._filesystem.makedirs(self._root, exist_ok=True)
        names = self._list()
        foreign = [name for name in names if not name.startswith(".") and not OWN_FILE.fullmatch(name)]
        if foreign and not any(map(CLAIM.fullmatch, names)):
            raise WsdError(f"{self.location} holds other files, such as {foreign[0]}. Name a new or empty folder")
        if overwrite:
            self.clear()
            names = {}
        self._refuse_other_jobs(names)
        if self._claim not in names and any(name.endswith(".parquet") for name in names):
            raise WsdError(f"{self.location} holds shards of an unknown run. {ADVICE}")
        self._write_json(self._claim, self._description)
        try:
            self._refuse_other_jobs(self._list())
        except WsdError:
            if self._claim not in names:
                self._remove(self._claim)
            raise
        done = self.receipts()
        self._done = set(done)
        return done

    def receipts(self) -> dict[str, Receipt]:
        """The finished shards by name. One that is damaged, or whose receipt is, does not count."""
        receipts = {}
        for name, size in sorted(self._list().items()):
            noted = self._read_json(_receipt_name(name)) if name.endswith(".parquet") else {}
            with suppress(LookupError, TypeError):
                if noted["size"] == size:
                    losses = [Loss(*loss) for loss in noted["losses"]]
                    receipts[name] = Receipt(name, size, noted["last"], Summary(**noted["summary"]), losses)
        return receipts

    def wants(self, name: str) -> bool:
        """Whether a shard was still to be done when the folder was claimed."""
        return name not in self._done

    def store(self, name: str, write: Callable[[BinaryIO], Receipt]) -> Receipt:
        """Store the shard that `write` writes, and then the receipt that it returns."""
        with replacing(self._location_of(name)) as file:
            receipt = write(file)
            self._check_claim()
        self._write_json(_receipt_name(name), asdict(receipt))
        return receipt

    def read(self, name: str) -> bytes:
        """The content of one of the folder's files."""
        return self._filesystem.cat_file(self._path(name))

    def finish(self, shards: Mapping[str, Summary]) -> None:
        """Write the manifest, which says that the job is complete."""
        self._check_claim()
        manifest = {
            "job": self._description,
            "summary": asdict(sum(shards.values(), Summary())),
            "shards": [{"name": name, **asdict(shards[name])} for name in sorted(shards)],
        }
        self._write_json(MANIFEST, manifest)

    def is_complete(self, receipts: Mapping[str, Receipt]) -> bool:
        """Whether there is a manifest, and `receipts` has every shard that it lists."""
        with suppress(LookupError, TypeError):
            return all(shard["name"] in receipts for shard in self._read_json(MANIFEST)["shards"])
        return False

    def claim_of_another_release(self) -> str | None:
        """The name of a claim by this same job under another release of wsdgpu, if the folder has one."""
        for name in filter(CLAIM.fullmatch, self._list()):
            changes = set(_changes(self._description, self._read_json(name)))
            if changes and changes <= set(RELEASE_KEYS):
                return name
        return None

    def take_over(self, claim: str) -> None:
        """Put this job's claim in the place of another."""
        self._write_json(self._claim, self._description)
        self._remove(claim)

    def clear(self) -> None:
        """Remove our own files. Claims go first, which stops any run that is still writing."""
        for name in sorted(filter(OWN_FILE.fullmatch, self._list()), key=lambda name: not CLAIM.fullmatch(name)):
            self._remove(name)

    def release_if_empty(self) -> None:
        """Give up the claim if no shard was written, so that a corrected command finds the folder free."""
        if list(self._list()) == [self._claim]:
            self._remove(self._claim)

    def _refuse_other_jobs(self, names: Mapping[str, int]) -> None:
        for name in filter(CLAIM.fullmatch, names):
            if name != self._claim:
                changes = list(_changes(self._description, self._read_json(name)))
                differences = ", ".join(change for change in changes if change not in RELEASE_KEYS) or "unknown"
                if set(changes) & set(RELEASE_KEYS):
                    differences += ", and the release of wsdgpu"
                raise WsdError(f"{self.location} holds the shards of another run (changed: {differences}). {ADVICE}")

    def _check_claim(self) -> None:
        if not self._filesystem.exists(self._path(self._claim)):
            raise WsdError(f"{self.location} was cleared or taken by another run, or a worker cannot reach it")

    def _path(self, name: str) -> str:
        return f"{self._root.rstrip('/')}/{name}"

    def _location_of(self, name: str) -> str:
        return f"{self.location.rstrip('/')}/{name}"

    def _list(self) -> dict[str, int]:
        """The size of each file, by its name."""
        if not self._filesystem.isdir(self._root):  # an object store has no empty folders
            return {}
        sizes = {os.path.basename(entry["name"]): entry["size"] for entry in self._filesystem.ls(self._root, True)}
        sizes.pop("", None)  # an object store's marker of the folder itself
        return sizes

    def _read_json(self, name: str) -> dict[str, Any]:
        with suppress(FileNotFoundError, ValueError, TypeError):  # not written, cut short or damaged
            return dict(json.loads(self.read(name)))
        return {}

    def _write_json(self, name: str, content: Mapping[str, Any]) -> None:
        with replacing(self._location_of(name)) as file:
            file.write(json.dumps(content, indent=1).encode())

    def _remove(self, name: str) -> None:
        with suppress(FileNotFoundError):
            self._filesystem.rm_file(self._path(name))


def _changes(ours: Mapping[str, Any], theirs: Mapping[str, Any]) -> Iterator[str]:
    """Name the entries that differ. An entry or option that only one release knows is no difference."""
    for name, value in ours.items():
        other = theirs.get(name, value)
        if name.endswith("options"):
            options = ", ".join(_changes(_as_one_dict(value), _as_one_dict(other)))
            if options:
                yield f"{name} [{options}]"
        elif other != value:
            yield name


def _as_one_dict(options: Any) -> dict[str, Any]:
    """Options are stored as a dictionary, or as a list of them."""
    merged: dict[str, Any] = {}
    for part in options if isinstance(options, list) else [options]:
        merged |= part if isinstance(part, dict) else {}
    return merged


def _receipt_name(shard: str) -> str:
    return f"_{shard.removesuffix('.parquet')}.json"
