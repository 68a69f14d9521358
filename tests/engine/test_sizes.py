"""What cannot fit is refused before any work, and what is bulky stays out of memory."""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from support import SWEEP, assert_same_values, invoke

import amc_sweep
from amc_sweep.core.errors import SweepError
from amc_sweep.planning import values
from amc_sweep.results import layout, loading

CAPPED = ["prlimit", "--as=6000000000"]
MATRICES = """
import numpy as np
from amc_sweep import Parameter, Study, TableStage, Variable

def count(x, y):
    counts = (x[:, None, None] + 3 * y[:, None, None] + np.arange(24 * 24).reshape(24, 24)) % 300
    return {"confusion": counts + (x == 1)[:, None, None] / 3, "accuracy": x + y}

def wire(p):
    table = TableStage("count", "matrices:count", ("x", "y"))(x=p.x, y=p.y.where(p.y != 2, 3))
    inner = {"modulation": range(24), "predicted": range(24)}
    return {"confusion": Variable(table, "confusion", "", inner=inner), "accuracy": Variable(table, "accuracy", "")}

STUDY = Study("matrices", "", [Parameter.real("x", 0, ""), Parameter.real("y", 0, "")], wire)
"""


def span(count, start=0, stop=None):
    return {"start": start, "stop": start + count - 1 if stop is None else stop, "num": count}


def write(study, fixed=(), **axes):
    Path("matrices.py").write_text(MATRICES)
    plugins = {"plugins": ["matrices.py"]} if study == "matrices" else {}
    Path("grid.yaml").write_text(json.dumps({"study": study, "axes": axes, "fixed": dict(fixed), **plugins}))


def peak_bytes(*command):
    """Of a command that succeeds."""
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    assert status == 0
    return 1024 * usage.ru_maxrss


def test_bulky_values_are_the_same_from_disk_and_are_read_only_when_asked_for(lab, monkeypatch):
    write("matrices", x=span(9), y=span(7))
    in_memory = amc_sweep.submit("grid.yaml", cache="other", out="other.zarr", in_process=True, quiet=True)
    monkeypatch.setattr(values, "_MOST_BYTES_IN_MEMORY", 0)
    monkeypatch.setattr(loading, "_LARGEST_LOADED_BYTES", 0)
    monkeypatch.setattr(layout, "_CHUNK_VALUES", 5 * 24 * 24)
    amc_sweep.submit("grid.yaml", set={"x": [1, 4]}, in_process=True, quiet=True)
    result = amc_sweep.submit("grid.yaml", in_process=True, quiet=True)
    assert result["confusion"].sel(x=4, y=2, modulation=1, predicted=2) == 4 + 3 * 3 + 26
    assert_same_values(amc_sweep.open_result("results/grid.zarr"), in_memory)
    assert sorted(path.name for path in Path("results").iterdir()) == [".grid.zarr.lock", "grid.zarr"]

    amc_sweep.submit("grid.yaml", set={"x": np.arange(-1, 9)}, in_process=True, quiet=True)
    assert result["accuracy"].sel(x=4, y=1) == 5
    with pytest.raises(SweepError, match="another result has taken the place"):
        result["confusion"].sel(x=5, y=1).load()


DENSE = {"alpha_hat_ratio": span(1000, 0.5, 1.5), "sync_error": span(30)}
TOO_LARGE = {
    "points": ("eavesdropper", {"attack": "fgsm"}, DENSE | {"tx_power_db": span(3000, 1, 20)}, "thin an axis"),
    "cells": ("eavesdropper", {"attack": "fgsm"}, DENSE | {"tx_power_db": span(1000, 1, 20)}, "thin an axis"),
    "trainings": ("transfer", {}, {"seed": span(10**6)}, "thin an axis"),
    "frames": ("eavesdropper", {"train_frames": 10**6}, {}, "train needs .* lower train_frames"),
    "test frames": ("transfer", {"test_frames": 10**6, "attack": "fgsm"}, {}, "lower test_frames"),
    "frame length": ("transfer", {"frame_length": 2**16, "train_frames": 9, "test_frames": 9}, {}, "frame_length"),
    "everything": ("transfer", {"frame_length": 2**16, "train_frames": 10**7}, {}, "frame_length"),
    "draws": ("transfer", {"defence": "smoothing", "smoothing_draws": 10**6}, {}, "draws"),
    "attacked draws": (
        "transfer",
        {"defence": "smoothing", "smoothing_draws": 500, "attack": "pgd", "source": "self"},
        {},
        "perturb needs .* draws",
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", TOO_LARGE)
def test_under_a_cap_a_grid_that_cannot_fit_is_refused_with_the_fix(lab, case):
    study, fixed, axes, fix = TOO_LARGE[case]
    write(study, fixed, **axes)
    for command in ("submit", "plan"):
        last_line = lab.run(command, "grid.yaml", prefix=CAPPED, expect=2).splitlines()[-1]
        assert re.match(f"Error: .*{fix}", last_line)
    assert not list(lab.folder.glob(".sweep-cache/*/*")) + list(lab.folder.glob("results/*.zarr"))


def test_plan_shows_the_sizes_and_memory_says_what_a_node_has(lab):
    write("transfer", {"train_frames": 100_000})
    sizes = json.loads(invoke("plan", "grid.yaml", "--json").stdout)["bytes"]
    assert 1 < sizes["cache_disk"] / (4 * 100_000 * 128 * 8) < 1.6
    assert re.search(
        r"Memory: .* driver, and 1\.\d GB for the largest cell, of train", invoke("plan", "grid.yaml").stdout
    )
    assert "1.0 GB is free; lower train_frames" in invoke("submit", "grid.yaml", "--memory", "1").stderr


def test_a_result_too_large_for_its_disk_is_refused(lab):
    write("matrices", x=span(1000), y=span(1000))
    Path("matrices.py").write_text(MATRICES.replace("24", "4000"))
    assert re.search(r"cannot write to .* needs about [\d.]+ TB", invoke("submit", "grid.yaml").stderr)


@pytest.mark.slow
def test_cells_that_fit_only_alone_take_turns(lab):
    lab.run("submit", lab.paced_grid({"fit_s": 3}, seed=[0, 1]), "--memory", "1")
    first, second = (entry["time"] for entry in lab.log() if entry["cells"][0].startswith("fit"))
    assert second - first >= 3


@pytest.mark.slow
@pytest.mark.parametrize("study", ["eavesdropper", "transfer"])
def test_a_training_holds_its_frames_less_than_twice(lab, study):
    def peak(frames):
        fixed = {"modulations": ["BPSK", "GFSK"], "model": "fcnn", "epochs": 1, "batch_size": 512}
        fixed |= {"eve": "naive"} if study == "eavesdropper" else {}
        write(study, fixed | {"train_frames": frames, "test_frames": 10})
        return peak_bytes(SWEEP, "submit", "grid.yaml", "--in-process")

    assert peak(150_000) - peak(5000) < 2 * (2 * 145_000 * 128 * 8)


@pytest.mark.soak
def test_a_million_points_of_24_classes_take_under_a_gigabyte(lab):
    write("matrices", x=span(1000), y=span(1000))
    opening = "import amc_sweep; r = amc_sweep.open_result('results/grid.zarr'); assert r.confusion[7, 1, 0, 0] == 10"
    for label, command in {
        "plan": [SWEEP, "plan", "grid.yaml"],
        "submit": [*CAPPED, SWEEP, "submit", "grid.yaml", "--in-process"],
        "submit again": [SWEEP, "submit", "grid.yaml", "--in-process"],
        "open": [sys.executable, "-c", opening],
    }.items():
        started, peak = time.monotonic(), peak_bytes(*command)
        print(f"\n{label}: {peak / 1e9:.2f} GB, {time.monotonic() - started:.0f} s")
        assert peak < 1e9
