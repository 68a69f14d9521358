"""The process that holds an embedded Ray, and ends all of it when its standard input closes.

That happens however the command ends, `kill -9` included. It leads a session of its own, which tells
its descendants from every other process and keeps Ctrl-C away from them.
"""

import ctypes
import os
import re
import shutil
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from queue import Queue
from typing import Any
from unittest.mock import patch

import psutil

_OBJECT_STORE_BYTES = 2**29  # batches are small: everything large goes through the cache
_IDLE_WORKER_MS = 600_000  # a worker that waits while a training has its core keeps what it has imported
_LONGEST_FOLDER_BYTES = 32
_PR_SET_CHILD_SUBREAPER = 36


def end_session(leader: int) -> None:
    """Kill every other process of a session, and wait until they are gone."""
    while members := [p for p in psutil.process_iter() if p.pid != os.getpid() and _is_live_member(p, leader)]:
        _kill(members)
        time.sleep(0.01)


def _kill(processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.kill()


def _is_live_member(process: psutil.Process, leader: int) -> bool:
    with suppress(OSError, psutil.Error):
        return os.getsid(process.pid) == leader and process.status() != psutil.STATUS_ZOMBIE
    return False


def _short_path(folder: Path) -> str:
    """Another name for Ray's folder, if its own is too long for the sockets in it, as under Slurm's TMPDIR."""
    if len(bytes(folder)) <= _LONGEST_FOLDER_BYTES and re.fullmatch(r"[\w/.-]+", str(folder), re.ASCII):
        return str(folder)
    if sys.platform == "linux":
        return f"/proc/{os.getpid()}/fd/{os.open(folder, os.O_RDONLY)}"
    link = Path("/tmp", folder.name)
    link.symlink_to(folder)
    return str(link)


def _start_ray(cores: int, answer: int) -> None:
    """Answers with two lines: Ray's address, and then its dashboard's."""
    import ray
    from ray._private.node import Node

    dashboard, start_dashboard = Queue[str](), Node.start_api_server

    def in_background(node: Node, **options: Any) -> None:
        """Ray would wait for its dashboard, which is a third of its start, before it starts any worker."""

        def start() -> None:
            try:
                start_dashboard(node, **options)
            finally:
                dashboard.put(node.webui_url or "")
            threading.Event().wait()  # Linux ends the dashboard with the thread that started it

        threading.Thread(target=start, daemon=True).start()

    with os.fdopen(answer, "w") as pipe, patch.object(Node, "start_api_server", in_background):
        context: Any = ray.init(
            address="local",
            # Ray heeds a container's quota but not the affinity that Slurm and taskset set.
            num_cpus=cores if cores != os.cpu_count() else None,
            num_gpus=0 if sys.platform == "darwin" else None,
            object_store_memory=_OBJECT_STORE_BYTES,
            log_to_driver=False,
            _temp_dir=os.environ["TMPDIR"],
            _system_config={"idle_worker_killing_time_threshold_ms": _IDLE_WORKER_MS},
        )
        print(context.address_info["gcs_address"], file=pipe, flush=True)
        print(dashboard.get(), file=pipe)


def main(folder: Path, cores: int, answer: int) -> None:
    def end_when_abandoned() -> None:
        sys.stdin.read(1)
        end_session(os.getpid())
        while orphans := psutil.Process().children():
            _kill(orphans)
            psutil.wait_procs(orphans, timeout=0.05)
        shutil.rmtree(folder, ignore_errors=True)
        with suppress(OSError):
            Path("/tmp", folder.name).unlink()  # see `_short_path`
        os.killpg(0, signal.SIGKILL)

    if sys.platform == "linux":  # adopt orphans, so that not even a zombie is left
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    os.set_inheritable(answer, False)
    watcher = threading.Thread(target=end_when_abandoned, daemon=True)
    watcher.start()
    os.environ["TMPDIR"] = _short_path(folder)  # so that no process of Ray's leaves a file elsewhere
    _start_ray(cores, answer)
    watcher.join()


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
