"""Sends a submit to a cluster as a job, with our code, the grid and its plugins."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from importlib.metadata import entry_points
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Protocol

import click

from amc_sweep.caching.storage import is_url, locate
from amc_sweep.core.errors import AbsentData, InputError
from amc_sweep.core.origin import origin
from amc_sweep.grids.request import Request
from amc_sweep.workers.placement import Placement

_REQUEST_FILE = "request.json"


class JobClient(Protocol):
    def start(self, name: str, folder: Path, sources: Sequence[Path], arguments: Sequence[str]) -> str:
        """Run `sweep ARGUMENTS` in a copy of the folder, with the sources added. Returns the job's id."""

    def follow(self, job: str, say: Callable[[str], None]) -> int:
        """Pass on the job's log until it ends, and return its exit status."""

    def cancel(self, job: str) -> str: ...


def client(address: str) -> JobClient:
    opened: JobClient = entry_points(group="amc_sweep.clients")["jobs"].load()(address)
    return opened


def send(request: Request, cache: str, out: str | None, placement: Placement, fail_fast: bool, detach: bool) -> int:
    for option, location in (("--cache", cache), ("--out", out or "results")):
        if not (is_url(location) or Path(location).is_absolute()):
            raise InputError(
                f"{option} {location} would vanish with the job, which runs in a temporary folder; "
                "give an s3:// URL, or an absolute path that all nodes share"
            )
    cluster = client(str(placement.address))
    digests, sources = _prepare(request, cache)
    options = [
        "--cache",
        locate(cache),
        "--out",
        locate(str(out)),
        "--address",
        "auto",
        "--gpu",
        placement.gpu,
    ]
    options += ["--gpu-share", str(placement.gpu_share), "--patience", str(placement.patience_s)]
    options += ["--memory", str(placement.memory_gb)] * bool(placement.memory_gb)
    with TemporaryDirectory() as folder:
        shipped = replace(request, digests=digests, plugin_folder=".", origin=origin())
        Path(folder, _REQUEST_FILE).write_text(json.dumps(asdict(shipped)))
        arguments = ["submit", _REQUEST_FILE, "--shipped", *options, *["--fail-fast"] * fail_fast]
        job = cluster.start(request.name, Path(folder), sources, arguments)
    for verb in ("logs", "cancel"):
        click.echo(f"sweep {verb} {job} --address {placement.address}")
    if detach:
        return 0
    try:
        return cluster.follow(job, click.echo)
    except KeyboardInterrupt:
        click.echo(cluster.cancel(job))
        raise


def unship(file: str) -> Request:
    return Request(**json.loads(Path(file).read_text()))


def _prepare(request: Request, cache: str) -> tuple[dict[str, str], list[Path]]:
    """Check the grid here, and copy the frames that it selects from the user's files into the cache."""
    from amc_sweep.grids.grid import read_grid
    from amc_sweep.planning.inventory import Inventory
    from amc_sweep.planning.plan import make_plan
    from amc_sweep.running import run

    try:
        plan = make_plan(request, cache, lambda note: None)
    except AbsentData:  # it may be on a file system that only the cluster mounts, so the job checks
        return {}, run.project_sources(read_grid(request), [])
    if plan.settings.files:
        run.read_own_files(Inventory(plan))
    digests = {location: file.digest for location, file in plan.settings.files.items()}
    return digests, run.project_sources(plan.grid, plan.parcels)
