"""Starts a private Ray: on loopback only, with token authentication, and silent to the outside."""

import json
import os
import secrets
import shlex
import shutil
import site
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from amc_cluster.keeper import end_session
from amc_sweep.caching.storage import writing_whole
from amc_sweep.core.errors import SweepError
from amc_sweep.core.libraries import OURS
from amc_sweep.workers.placement import local_cores

REAL_HOME, PLUGIN_PATH = "AMC_SWEEP_HOME", "AMC_SWEEP_PLUGIN_PATH"  # read by workers
PRIVATE = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # bind to 127.0.0.1, and never look for the outward address
    "RAY_AUTH_MODE": "token",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
}
SHOW_TOKEN = "ray get-auth-token"
_FEWEST_FREE_BYTES = 2**24  # for its logs


@contextmanager
def embedded_ray(sources: Sequence[Path], on_dashboard: Callable[..., None]) -> Iterator[Callable[[], str]]:
    """Begin the start, and yield a function that waits for it and gives the address.

    `on_dashboard` later gets the dashboard's address, and the command that prints its token.
    """
    with TemporaryDirectory(prefix="amc-", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        token, show_token = _token_environment(folder)
        with (
            patch.dict(os.environ, token),
            _keeper(folder, sources, partial(on_dashboard, show_token=show_token)) as started,
        ):
            yield started


@contextmanager
def _keeper(folder: Path, sources: Sequence[Path], on_dashboard: Callable[[str], None]) -> Iterator[Callable[[], str]]:
    if shutil.disk_usage(folder).free < _FEWEST_FREE_BYTES:
        raise SweepError(f"Ray needs more room than {folder.parent} has; set TMPDIR, or use --in-process")
    # Without this file in its home, a head asks the cloud-metadata addresses where it is running.
    (folder / "ray_bootstrap_config.yaml").write_text("{}")
    outside = [str(source.parent) for source in sources if source.name not in OURS]
    environment = {name: value for name, value in os.environ.items() if name != "RAY_ADDRESS"} | PRIVATE
    environment |= {"HOME": str(folder), REAL_HOME: str(_home() or folder), "PYTHONUSERBASE": site.getuserbase()}
    environment[PLUGIN_PATH] = json.dumps(outside)
    receiving, answering = os.pipe()
    with (folder / "keeper.log").open("w") as log:
        keeper = subprocess.Popen(
            [sys.executable, "-P", "-m", "amc_cluster.keeper", folder, str(local_cores()), str(answering)],
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            pass_fds=[answering],
            env=environment,
            start_new_session=True,
        )
    os.close(answering)

    def await_dashboard() -> None:
        if dashboard := pipe.readline().strip():
            on_dashboard(dashboard)

    pipe, watcher = os.fdopen(receiving), threading.Thread(target=await_dashboard, daemon=True)

    def started() -> str:
        if address := pipe.readline().strip():
            watcher.start()
            return address
        keeper.wait()
        last_words = (folder / "keeper.log").read_text().strip().rpartition("\n")[2]
        raise SweepError(f"the embedded Ray did not start: {last_words}; --in-process runs without it")

    try:
        yield started
    finally:
        keeper.communicate(b".")
        end_session(keeper.pid)  # in case the keeper itself was killed
        if watcher.is_alive():
            watcher.join()
        pipe.close()


def _home() -> Path | None:
    home = Path(os.path.expanduser("~"))  # noqa: PTH111 (Path's own raises where there is none)
    return home if home.is_absolute() and os.access(home, os.X_OK) else None


def _token_environment(folder: Path) -> tuple[dict[str, str], str]:
    """Point the daemons, whose home is not the user's, at her token. With no home for it, it lasts for this run."""
    if "RAY_AUTH_TOKEN" in os.environ or "RAY_AUTH_TOKEN_PATH" in os.environ:
        return {}, SHOW_TOKEN
    if home := _home():
        with suppress(OSError):
            return _token_at(home / ".ray" / "auth_token"), SHOW_TOKEN
    return _token_at(folder / "auth_token"), shlex.join(["cat", str(folder / "auth_token")])


def _token_at(path: Path) -> dict[str, str]:
    if not path.exists():
        path.parent.mkdir(mode=0o700, exist_ok=True)
        with suppress(FileExistsError), writing_whole(path, exclusive=True, mode=0o600) as file:
            file.write(secrets.token_hex(32).encode())  # of two submits at once, the first wins
    path.read_bytes()  # raises if it is another user's
    return {"RAY_AUTH_TOKEN_PATH": str(path)}
