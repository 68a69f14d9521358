"""Submits, follows and stops jobs through Ray's Jobs API."""

import logging
import os
import re
import shlex
import shutil
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import distribution
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ray.exceptions import AuthenticationError
from ray.job_submission import JobStatus, JobSubmissionClient

from amc_cluster.connect import OWN_PACKAGES, WRONG_TOKEN, require_listener
from amc_sweep.core.errors import InputError, SweepError

OLDEST_RAY = (2, 61)
_POLL_S = 0.5
_INTERRUPTED = 130


class Jobs:
    def __init__(self, address: str) -> None:
        try:
            url = urlsplit(address)
            port = url.port or {"http": 80, "https": 443}[url.scheme]
        except (ValueError, KeyError):
            raise InputError("--address must be the cluster's Jobs address, such as http://HOST:8265") from None
        if url.username or url.query:
            raise InputError("--address must not hold a token, as it would be logged; set RAY_AUTH_TOKEN")
        self._address = address.rstrip("/")
        require_listener(url.hostname or "", port)
        for override in ("RAY_ADDRESS", "RAY_API_SERVER_ADDRESS"):  # these would win over the user's choice
            os.environ.pop(override, None)
        logging.disable(logging.INFO)
        with self._reporting():
            self._client: Any = JobSubmissionClient(self._address)
            version = self._client._do_request("GET", "/api/version").json()["ray_version"]
        if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST_RAY:
            oldest = ".".join(map(str, OLDEST_RAY))
            raise SweepError(f"version mismatch: {self._address} runs Ray {version}, and we need {oldest} or later")

    def start(self, name: str, folder: Path, sources: Sequence[Path], arguments: Sequence[str]) -> str:
        for source in {*OWN_PACKAGES, *sources}:
            if source.is_dir():
                shutil.copytree(source, folder / source.name, ignore=shutil.ignore_patterns("__pycache__"))
            else:
                shutil.copy(source, folder)
        # The engine finds studies by entry point, and those are listed beside the code, not in it.
        installed = distribution("amc-sweep")
        metadata = folder / f"amc_sweep-{installed.version}.dist-info"
        metadata.mkdir()
        for file in ("METADATA", "entry_points.txt"):
            (metadata / file).write_text(installed.read_text(file) or "", encoding="utf-8")
        with self._reporting():
            return str(
                self._client.submit_job(
                    submission_id=f"{re.sub(r'[^A-Za-z0-9_]', '-', name).strip('-')}-{uuid.uuid4().hex[:8]}",
                    entrypoint=shlex.join(["exec", "python", "-m", "amc_sweep", *arguments]),
                    runtime_env={"working_dir": str(folder)},
                )
            )

    def follow(self, job: str, say: Callable[[str], None]) -> int:
        lines_said = 0
        while True:
            with self._reporting():
                info = self._client.get_job_info(job)
                *lines, _ = self._client.get_job_logs(job).split("\n")
            for line in lines[lines_said:]:
                say(line)
            lines_said = max(lines_said, len(lines))
            if info.status.is_terminal():
                break
            time.sleep(_POLL_S)
        if info.status == JobStatus.STOPPED:
            return _INTERRUPTED
        if info.status == JobStatus.FAILED and info.driver_exit_code not in (1, 2, _INTERRUPTED):
            raise SweepError(f"the job died: {info.message.splitlines()[0]} Submit again to go on")
        return int(info.driver_exit_code or 0)

    def cancel(self, job: str) -> str:
        with self._reporting():
            was_running = self._client.stop_job(job)
            while not self._client.get_job_status(job).is_terminal():
                time.sleep(_POLL_S)
        return f"{job} is stopped. Its finished cells are kept." if was_running else f"{job} had already ended."

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except AuthenticationError:
            raise SweepError(WRONG_TOKEN.format(address=self._address)) from None
        except (OSError, RuntimeError, ValueError) as error:
            cause = " ".join(str(error).split())[:300]
            raise SweepError(f"the Jobs API at {self._address} failed: {cause}") from None
