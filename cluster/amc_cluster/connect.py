"""Connects this process to Ray: to a private one that it starts, or to a running cluster."""

import atexit
import logging
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import amc_cluster
import amc_sweep
from amc_cluster.embedded import PRIVATE, SHOW_TOKEN, embedded_ray
from amc_sweep.core.errors import InputError, SweepError
from amc_sweep.workers.executor import Executor
from amc_sweep.workers.placement import Placement

_FAREWELL_S = 5.0
OWN_PACKAGES = [Path(package.__path__[0]) for package in (amc_sweep, amc_cluster)]
WRONG_TOKEN = (
    "{address} refused the token; put the cluster's token in RAY_AUTH_TOKEN or ~/.ray/auth_token, "
    "or set RAY_AUTH_MODE=disabled if the cluster has none"
)


@contextmanager
def ray_executor(placement: Placement, sources: Sequence[Path], say: Callable[[str], None]) -> Iterator[Executor]:
    def announce(dashboard: str, show_token: str = SHOW_TOKEN) -> None:
        say(f"Ray dashboard: http://{dashboard} (`{show_token}` prints its token)")

    with ExitStack() as cleanup:
        if not placement.address:
            _embed(sources, announce, cleanup)
        else:
            cleanup.enter_context(patch.dict(os.environ, RAY_ENABLE_UV_RUN_RUNTIME_ENV="0"))
            if dashboard := _join(placement.address, sources, cleanup):
                announce(dashboard)
        from amc_cluster.executor import RayExecutor  # only now: Ray reads its settings on import

        executor = RayExecutor(placement, say)
        if placement.address:
            cleanup.callback(_briefly, executor.release_all)
        yield executor


def _embed(sources: Sequence[Path], on_dashboard: Callable[..., None], cleanup: ExitStack) -> None:
    started = cleanup.enter_context(embedded_ray(sources, on_dashboard))
    cleanup.enter_context(patch.dict(os.environ, PRIVATE))
    import ray

    if ray.is_initialized():
        raise InputError("this Python is already connected to Ray; pass address='auto' to use that cluster")
    # A notebook may have imported Ray before the environment said to keep to loopback.
    cleanup.enter_context(patch.object(ray._private.ray_constants, "ENABLE_RAY_CLUSTER", False))
    _init(started(), cleanup)


def _join(address: str, sources: Sequence[Path], cleanup: ExitStack) -> str | None:
    import ray

    if ray.is_initialized():
        return None
    if address == "auto":
        try:
            address = str(ray._private.services.canonicalize_bootstrap_address("auto"))
        except ConnectionError:
            raise SweepError("--address auto found no Ray on this machine; start one, or give HOST:PORT") from None
    host, _, port = address.rpartition(":")
    # Anything else, such as "local", would start a Ray with its public defaults.
    if not host or "/" in host or not port.isdigit():
        raise InputError(f"--address {address}: give auto, HOST:PORT or http://HOST:8265")
    require_listener(host.strip("[]"), int(port))
    modules = [str(path) for path in {*OWN_PACKAGES, *sources}]
    dashboard: str | None = _init(address, cleanup, py_modules=modules, excludes=["__pycache__"]).dashboard_url
    return dashboard


def require_listener(host: str, port: int) -> None:
    """Ray itself would retry a dead address for many minutes."""
    try:
        socket.create_connection((host, port), timeout=5).close()
    except (OSError, OverflowError) as error:
        cause = getattr(error, "strerror", None) or error
        raise SweepError(f"no Ray answers at {host}:{port}: {cause}; check --address") from None


def _init(address: str, cleanup: ExitStack, **runtime_env: Any) -> Any:
    import ray

    on_terminate = signal.getsignal(signal.SIGTERM)
    cleanup.callback(_briefly, ray.shutdown)
    try:
        return ray.init(address, runtime_env=runtime_env or None, log_to_driver=False, logging_level=logging.ERROR)
    except ray.exceptions.AuthenticationError:
        raise SweepError(WRONG_TOKEN.format(address=address)) from None
    except (ConnectionError, RuntimeError) as error:
        raise SweepError(f"cannot join {address}: {' '.join(str(error).split())}") from None
    finally:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_terminate)  # Ray's own handler would skip our last commit


def _briefly(farewell: Callable[[], None]) -> None:
    """Ray's calls wait for a minute if its head has died, as it does when Slurm ends a job."""
    thread = threading.Thread(target=farewell, daemon=True)
    thread.start()
    thread.join(_FAREWELL_S)
    if thread.is_alive():
        atexit.unregister(sys.modules["ray"].shutdown)
