"""The cache: the only state of a sweep. Files are named by cache key, written once and checksummed."""

import uuid
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import Any

from numpy.typing import NDArray

from amc_sweep.caching import record
from amc_sweep.caching.record import Header
from amc_sweep.caching.storage import Folder
from amc_sweep.core.nodes import Artifact, Group, Parcel

FORMAT = "v1"
Record = tuple[Header, dict[str, NDArray[Any]]]


class Cache:
    """Holds `v1/STAGE/KEY` for an artifact, `KEY.checkpoint` beside it, and `KEY/*.rows` for a group."""

    def __init__(self, location: str) -> None:
        self.location = location
        self.folder = Folder(location, shared=True)

    @staticmethod
    def name(parcel: Parcel, suffix: str = "") -> str:
        return f"{FORMAT}/{parcel.stage.name}/{parcel.cache_key}{suffix}"

    def leave_probe(self) -> str:
        """Prove that the cache takes writes, and return the name of a file for workers to look for."""
        name = f"{FORMAT}/{uuid.uuid4().hex}.probe"
        self.folder.create(name, b"probe")
        return name

    def header(self, name: str) -> Header | None:
        with suppress(FileNotFoundError), self.folder.open(name) as file:
            return record.read_header(file)
        return None

    def read(self, name: str) -> Record | None:
        """None if the file is missing or damaged. A damaged one is removed, to be computed again."""
        content = self.folder.read(name)
        if content is None:
            return None
        found = record.unpack(content)
        if found is None:
            self.folder.remove(name)
        return found

    def publish(self, artifact: Artifact, content: bytes, lineage: Mapping[str, str]) -> Header | None:
        """Store an artifact and return the header of what the cache then holds: the first writer wins."""
        name = self.name(artifact)
        if not self.folder.create(name, content):
            winner = self.header(name)
            if winner is None or winner.lineage != lineage:
                self.folder.replace(name, content)
        self.folder.remove(self.name(artifact, ".checkpoint"))
        return self.header(name)

    def commit_rows(self, group: Group, content: bytes) -> str:
        name = f"{uuid.uuid4().hex}.rows"
        self.folder.create(self.name(group, f"/{name}"), content)
        return name

    def read_rows(self, group: Group, skip: Collection[str]) -> Iterator[tuple[str, Record]]:
        for name in self.folder.names(self.name(group)):
            if name.endswith(".rows") and name not in skip:
                found = self.read(self.name(group, f"/{name}"))
                if found:
                    yield name, found
