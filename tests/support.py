"""Shared by the tests: paths, the toy study's lab, and ways to run the command."""

import json
import os
import subprocess
import sys
import time
import uuid
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest
import xarray as xr
from click.testing import CliRunner

import amc_sweep
from amc_sweep.caching.cache import Cache
from amc_sweep.cli.main import main
from amc_sweep.grids.grid import read_grid
from amc_sweep.grids.request import Request
from amc_sweep.planning.inventory import Inventory
from amc_sweep.planning.ledger import COMPLETE
from amc_sweep.planning.plan import Plan

ROOT = Path(__file__).parents[1]
TOY = ROOT / "tests" / "toys" / "toy.py"
PACED = TOY.with_name("paced.py")
RELEASE = "865d998"
SWEEP = str(Path(sys.executable).with_name("sweep"))


def shared_data(name):
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"the recording {name} is not beside the checkout")
    return str(path)


def from_git(*arguments):
    """What git prints about the last release."""
    done = subprocess.run(["git", *arguments], cwd=ROOT, capture_output=True)
    if done.returncode:
        pytest.skip(f"this copy has no git history back to {RELEASE}")
    return done.stdout


def invoke(*arguments, typed=None):
    """The command, in this process."""
    return CliRunner().invoke(main, [str(argument) for argument in arguments], input=typed, catch_exceptions=False)


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return found


def assert_same_values(first, second):
    """Every variable but the timings, exactly."""
    assert set(first.data_vars) == set(second.data_vars)
    for name in first.data_vars:
        if not name.endswith("_seconds"):
            xr.testing.assert_equal(first[name].reset_coords(drop=True), second[name].reset_coords(drop=True))


def assert_toy_values(result):
    """Each value is what its coordinates spell out."""
    noise = xr.apply_ufunc(lambda seed: np.random.default_rng(seed).random(), result["seed"], vectorize=True)
    expected = 1000 * result["x"] + result["y"].where(result["x"] > 0, 0) + (result["size"] - 1 + noise)
    assert (result["value"] == expected).all()
    assert (result["status"] == 1).all()


class Lab:
    """A folder in which the toy study runs, logs its attempts and reads its script."""

    def __init__(self, folder):
        self.folder, self.cache, self.out = folder, folder / ".sweep-cache", folder / "results" / "toy.zarr"
        self._mark = uuid.uuid4().hex

    def grid(self, fixed=(), **axes):
        grid = {"study": "toy", "plugins": [str(TOY)], "axes": axes, "fixed": {"lab": str(self.folder), **dict(fixed)}}
        (self.folder / "toy.yaml").write_text(json.dumps(grid))
        return self.folder / "toy.yaml"

    def paced_grid(self, fixed=(), **axes):
        grid = {
            "study": "paced",
            "plugins": [str(PACED)],
            "axes": axes,
            "fixed": {"lab": str(self.folder), **dict(fixed)},
        }
        (self.folder / "paced.yaml").write_text(json.dumps(grid))
        return self.folder / "paced.yaml"

    def script(self, **orders):
        (self.folder / "script.draft").write_text(json.dumps(orders))
        (self.folder / "script.draft").replace(self.folder / "script.json")

    def submit(self, fixed=(), **axes):
        return amc_sweep.submit(self.grid(fixed, **axes), in_process=True, quiet=True)

    def result(self):
        return xr.open_zarr(self.out).load()

    def log(self):
        path = self.folder / "log"
        return [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []

    def attempts(self, stage="", since=0):
        return [cell for entry in self.log()[since:] for cell in entry["cells"] if cell.startswith(stage)]

    def finished(self):
        """The cells that the cache holds, named as the log names them."""
        plan = Plan(read_grid(Request.from_file(self.folder / "toy.yaml")), Cache(str(self.cache)))
        Inventory(plan)
        names = set()
        for stage, ledger in plan.ledgers.items():
            for parcel, cells in ledger.cells.items():
                given = parcel.arguments["model"].arguments if stage == "score" else parcel.arguments
                label = " ".join(str(given[name]) for name in ("seed", "size") if name in given)
                for cell in np.flatnonzero(ledger.status[cells] == COMPLETE) + cells.start:
                    names.add(" ".join([stage, label, *(f"{column[cell]:g}" for column in ledger.columns.values())]))
        return names

    def start(self, *arguments, env=(), prefix=()):
        """The command, in a process group of its own, with its output in a file."""
        log = self.folder / f"output-{uuid.uuid4().hex}.txt"
        with log.open("w") as file:
            process = subprocess.Popen(
                [*prefix, SWEEP, *map(str, arguments)],
                cwd=self.folder,
                stdout=file,
                stderr=file,
                env={**os.environ, **dict(env), "LAB_MARK": self._mark, "SPT_NOENV": "1"},  # Ray's titles keep env
                start_new_session=True,
            )
        process.output = log.read_text
        return process

    def run(self, *arguments, expect=0, **options):
        process = self.start(*arguments, **options)
        assert process.wait(600) == expect, process.output()
        assert "Traceback" not in process.output(), process.output()
        return process.output()

    def own_processes(self):
        """All that descend from the commands that this lab started."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("LAB_MARK") == self._mark:
                    found.append(process)
        return found

    def end_own_processes(self):
        for process in self.own_processes():
            with suppress(psutil.Error):
                process.kill()
