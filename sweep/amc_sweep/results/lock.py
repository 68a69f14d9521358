"""One writer for each result. A lock ends with its holder, however that dies."""

import fcntl
import json
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from amc_sweep.caching.storage import Folder
from amc_sweep.core.errors import SweepError

_RENEW_S = 2.0
_EXPIRE_S = 15.0


class WriterLock:
    """A file lock beside the result or, where storage has none, a lease that its holder keeps renewing."""

    def __init__(self, result: str) -> None:
        parent, _, name = result.rpartition("/")
        self._folder, self._name = Folder(parent or "/"), f".{name}.lock"
        self._refusal = SweepError(f"another submit is writing {result}; wait for it, or choose another --out")

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._file_lock() if self._folder.is_local else self._lease():
            yield

    def is_held(self) -> bool:
        if not self._folder.is_local:
            lease = self._folder.read(self._name)
            return lease is not None and bool(time.time() - json.loads(lease)["renewed"] < _EXPIRE_S)
        try:
            with Path(self._folder.path(self._name)).open("rb") as file:  # reading is all that another user may do
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            return isinstance(error, BlockingIOError | PermissionError)  # with no way to look, trust the result
        return False

    @contextmanager
    def _file_lock(self) -> Iterator[None]:
        path = Path(self._folder.path(self._name))
        lock = FileLock(path, timeout=0.5)  # outlasts a look by `sweep status`
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout:
            raise self._refusal from None
        except OSError as error:
            raise SweepError(f"cannot write to {path.parent}: {error.strerror}") from None
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def _lease(self) -> Iterator[None]:
        holder, released = uuid.uuid4().hex, threading.Event()

        def lease() -> bytes:
            return json.dumps({"holder": holder, "renewed": time.time()}).encode()

        def keep_renewing() -> None:
            while not released.wait(_RENEW_S):
                with suppress(SweepError):  # the run itself reports storage that stays down
                    self._folder.replace(self._name, lease())

        if not self._folder.create(self._name, lease()):
            self._take_over_if_abandoned(lease())
        renewer = threading.Thread(target=keep_renewing, daemon=True)
        renewer.start()
        try:
            yield
        finally:
            released.set()
            renewer.join()
            self._folder.remove(self._name)

    def _take_over_if_abandoned(self, lease: bytes) -> None:
        # Watching for a renewal needs no agreement between two machines' clocks.
        seen, deadline = self._folder.read(self._name), time.monotonic() + _EXPIRE_S
        while seen and time.monotonic() < deadline:
            time.sleep(_RENEW_S / 2)
            if self._folder.read(self._name) != seen:
                raise self._refusal
        self._folder.replace(self._name, lease)
        time.sleep(_RENEW_S)  # of two that took over together, the later write wins
        if self._folder.read(self._name) != lease:
            raise self._refusal
