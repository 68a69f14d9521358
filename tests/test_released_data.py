"""What the last release stored still opens."""

import io
import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import tiny
import torch
import xarray as xr
from support import RELEASE, assert_same_values, from_git, invoke

import amc_sweep


def test_its_result_is_read_and_kept_and_its_cached_models_and_keys_come_out_whole(lab):
    with tarfile.open(fileobj=io.BytesIO(from_git("archive", RELEASE, "sweep", "tasks"))) as archive:
        archive.extractall("old", filter="data")
    Path("grid.yaml").write_text(json.dumps(tiny.EAVESDROPPER))
    old_code = os.environ | {"PYTHONPATH": f"old/sweep{os.pathsep}old/tasks"}
    for command in (["submit", "grid.yaml", "--in-process"], ["extract", "grid.yaml", "--out", "then"]):
        subprocess.run([sys.executable, "-m", "amc_sweep", *command], env=old_code, check=True)
    stored = xr.open_zarr("results/grid.zarr").load()
    assert "path" not in stored.attrs["hardware"]  # so it was the old code that ran

    for command in ("status", "export", "report"):
        assert invoke(command, "results/grid.zarr").exit_code == 0
    assert invoke("extract", "--out", "now").exit_code == 0
    assert len(list(Path("now").glob("*.npz"))) == 3
    for path in Path("then").glob("*.npz"):
        np.testing.assert_equal(dict(np.load(Path("now", path.name))), dict(np.load(path)))

    assert "use `extract --cache DIR`" in invoke("extract", "results/grid.zarr").stderr
    [program] = Path("then").glob("*.pt2")
    assert torch.export.load(program).module()(torch.ones(5, 128, 2)).shape == (5, len(tiny.CLASSES))
    assert json.loads(program.with_suffix(".json").read_text())["classes"] == list(tiny.CLASSES)
    assert_same_values(amc_sweep.open_result("results/grid.zarr"), stored)
    assert "3 trainings or keys" in invoke("cache", "grid.yaml", "--prune").stdout
    assert len(list(lab.cache.glob("v1/train/*"))) == 1

    output = invoke("submit", "grid.yaml", "--in-process").stdout
    assert "the cache's models are from version 0.1.0" in output
    assert "with values that this one lacks, is kept at" in output
    assert_same_values(xr.open_zarr("results/grid.1.zarr").load(), stored)
