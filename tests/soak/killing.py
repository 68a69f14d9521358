"""Kills a submit of the toy study, and checks what is left and what the next submit makes of it."""

import os
import shutil
import signal
import sys
import threading
from itertools import count

import xarray as xr
from support import assert_same_values, invoke

from amc_sweep.results import archive
from amc_sweep.results.reader import read_root

_OPERATIONS = {"os.rename", "os.remove", "os.rmdir", "os.mkdir", "os.link", "os.chmod", "os.utime"}
_HELD = {"x": [1, 2]}
# What was there before, what is submitted, and whether the earlier result then has values of its own.
SCENARIOS = {
    "first": (None, {"x": [1, 2], "seed": [0, 1]}, False),
    "wider": (_HELD, {"x": [1, 2, 3]}, False),
    "other": (_HELD, {"x": [2, 3], "size": [3]}, True),
}


class Trial:
    """One scenario, which can be set back to its start."""

    def __init__(self, lab, scenario):
        self.lab, (before, self.axes, self.keeps_earlier) = lab, SCENARIOS[scenario]
        self.earlier = before and lab.submit(**before)
        self._start = lab.folder / "start"
        self._start.mkdir()
        self._copy(lab.folder, self._start)
        self.expected = lab.submit(**self.axes)

    def killed(self, operation=None, after_s=None, within=""):
        """Submit in a fork that dies at a file operation or a time. False if it finished first."""
        self._copy(self._start, self.lab.folder)
        if not (child := os.fork()):
            if after_s is None:
                sys.addaudithook(_dying_at(operation, str(self.lab.folder / within)))
            else:
                threading.Timer(after_s, _die).start()
            os._exit(invoke("submit", "toy.yaml", "--in-process").exit_code)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, -signal.SIGKILL)
        return bool(status)

    def check(self):
        lab = self.lab
        stores = list(lab.out.parent.glob("*.zarr"))
        opened = {path: xr.open_zarr(path).load() for path in stores}  # every one is whole
        status = invoke("status", lab.out).output
        for path, store in opened.items():
            assert (f"is kept at {path}" in status) == (path != lab.out)
            complete = store["status"].values == 1
            assert store["value"].notnull().values[complete].all()
        if self.earlier:  # its values are somewhere at every moment
            wanted = self.earlier["value"].reset_coords(drop=True)
            assert any(s["value"].reset_coords(drop=True).reindex_like(wanted).equals(wanted) for s in opened.values())
        assert "with" not in status.partition("An earlier result")[2].partition("is kept")[0] or self.keeps_earlier

        finished, since = lab.finished(), len(lab.log())
        output = invoke("submit", "toy.yaml", "--in-process").output
        assert_same_values(lab.result(), self.expected)
        assert finished.isdisjoint(lab.attempts(since=since))
        assert read_root(str(lab.out))["attributes"]["state"] == "complete"
        assert len(list(archive.kept_in_result(str(lab.out)))) == self.expected["curve"].isel(step=0).size
        aside = lab.out.with_suffix(".1.zarr")
        notices = [line for line in output.splitlines() if "earlier result" in line]
        assert (
            notices == [f"An earlier result, with values that this one lacks, is kept at {aside}"] * self.keeps_earlier
        )
        left = {path.name for path in lab.out.parent.iterdir()} - {".toy.zarr.lock"}
        assert left == {"toy.zarr", *[aside.name] * self.keeps_earlier}
        if self.keeps_earlier:
            assert_same_values(xr.open_zarr(aside).load(), self.earlier)

    def at_every_operation(self, within="", step=1):
        """Returns how many kills that took."""
        for kills, operation in enumerate(count(0, step)):
            if not self.killed(operation, within=within):
                return kills
            self.check()

    @staticmethod
    def _copy(source, target):
        for name in ("results", ".sweep-cache"):
            shutil.rmtree(target / name, ignore_errors=True)
            if (source / name).exists():
                shutil.copytree(source / name, target / name)


def _die():
    os.kill(os.getpid(), signal.SIGKILL)


def _dying_at(operation, folder):
    numbers = count()

    def hook(event, arguments):
        writes = event in _OPERATIONS or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR))
        # `rmtree` names files from their folder's descriptor.
        is_inside = writes and (str(arguments[0]).startswith(folder) or event in ("os.remove", "os.rmdir"))
        if is_inside and next(numbers) == operation:
            _die()

    return hook
