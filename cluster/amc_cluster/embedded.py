"""Starts a private Ray: on loopback only, with token authentication, and silent to the outside."""

import os
import secrets
import shutil
import site
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from amc_cluster.keeper import end_session
from amc_sweep.caching.storage import writing_whole
from amc_sweep.core.errors import SweepError
from amc_sweep.workers.placement import local_cores

REAL_HOME, PLUGIN_PATH = "AMC_SWEEP_HOME", "AMC_SWEEP_PLUGIN_PATH"  # read by workers
PRIVATE = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # bind to 127.0.0.1, and never look for the outward address
    "RAY_AUTH_MODE": "token",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
}


@contextmanager
def embedded_ray(sources: Sequence[Path], on_dashboard: Callable[[str], None]) -> Iterator[Callable[[], str]]:
    """Begin the start, and yield a function that waits for it and gives the address. The dashboard is later."""
    token = _token_environment()
    folder = Path(tempfile.mkdtemp(prefix="amc-", dir="/tmp"))  # short, since sockets go in it
    # Without this file in its home, a head asks the cloud-metadata addresses where it is running.
    (folder / "ray_bootstrap_config.yaml").write_text("{}")
    outside = [str(source.parent) for source in sources if not source.name.startswith("amc_")]
    environment = {name: value for name, value in os.environ.items() if name != "RAY_ADDRESS"} | PRIVATE | token
    environment |= {"HOME": str(folder), REAL_HOME: str(Path.home()), "PYTHONUSERBASE": site.getuserbase()}
    environment[PLUGIN_PATH] = os.pathsep.join(outside)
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
        shutil.rmtree(folder, ignore_errors=True)


def _token_environment() -> dict[str, str]:
    """Point the daemons, whose home is not the user's, at the token that `ray get-auth-token` prints."""
    if "RAY_AUTH_TOKEN" in os.environ or "RAY_AUTH_TOKEN_PATH" in os.environ:
        return {}
    path = Path.home() / ".ray" / "auth_token"
    try:
        if not path.exists():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with suppress(FileExistsError), writing_whole(path, exclusive=True, mode=0o600) as file:
                file.write(secrets.token_hex(32).encode())  # of two submits at once, the first wins
    except OSError as error:
        raise SweepError(f"cannot write Ray's token to {path}: {error.strerror}; set RAY_AUTH_TOKEN") from None
    return {"RAY_AUTH_TOKEN_PATH": str(path)}
