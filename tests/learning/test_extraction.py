import json
import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import tiny
import torch
from support import ROOT, invoke

import amc_sweep
from amc_tasks.channels.catalogue import CHANNELS
from amc_tasks.channels.radioml import radioml
from amc_tasks.transfer import reception


@pytest.mark.parametrize("model", ["cnn", "rnn", "compact"])
def test_an_extracted_model_and_key_work_without_our_package(lab, model):
    fixed = tiny.EAVESDROPPER["fixed"] | {"model": model, "attack": "rtgaf", "tx_power_db": 40}
    (lab.folder / "grid.yaml").write_text(json.dumps({"study": "eavesdropper", "fixed": fixed}))
    assert "submit grid.yaml first" in invoke("extract", "grid.yaml").stderr
    invoke("submit", "grid.yaml", "--in-process")
    assert invoke("extract", "grid.yaml").exit_code == 0
    np.save("frames.npy", tiny.frames(60).samples.view(np.float32).reshape(-1, 128, 2))
    script = """
import glob, sys, numpy, torch, xarray
model = torch.export.load(*glob.glob("extracted/model-*.pt2")).module()
answers = model(torch.tensor(numpy.load("frames.npy"))).argmax(1).numpy()
result = xarray.open_zarr("results/grid.zarr")
assert abs(numpy.mean(answers == numpy.arange(180) // 60) - result.bob_accuracy) < 0.03
assert (numpy.load(*glob.glob("extracted/key-*.npz"))["taps"] == result.key_taps).all()
assert not any(name.startswith("amc_") for name in sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def edited_copy(path, old, new):
    """The environment of a later version of our code."""
    shutil.copytree(ROOT / "tasks", "later", ignore=shutil.ignore_patterns("__pycache__"), dirs_exist_ok=True)
    file = Path("later/amc_tasks", path)
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))
    return {"PYTHONPATH": os.path.abspath("later")}  # noqa: PTH100


def extracted_accuracy():
    [path] = Path("extracted").glob("*.pt2")
    frames = tiny.frames(
        60, source=partial(reception.received, channel=radioml, reach=CHANNELS["radioml"].reach, snr_db=(41, 41))
    )
    answers = torch.export.load(path).module()(torch.view_as_real(torch.tensor(frames.samples))).argmax(1)
    return np.mean(answers.numpy() == frames.labels)


def test_after_edits_to_our_code_and_with_no_cache_a_results_model_gives_its_old_accuracy(lab):
    Path("grid.yaml").write_text(json.dumps({"study": "transfer", "fixed": tiny.TRANSFER["fixed"]}))
    result = amc_sweep.submit("grid.yaml", in_process=True, quiet=True)
    assert 0.5 < result["accuracy"] < 1

    later = edited_copy("learning/training.py", "_WARM_UP = 0.03", "_WARM_UP = 0.05")
    assert "since the module amc_tasks.learning.training changed" in lab.run("plan", "grid.yaml", env=later)
    shutil.rmtree(lab.cache)
    lab.run("extract", "results/grid.zarr", env=later)
    assert extracted_accuracy() == pytest.approx(result["accuracy"].item())

    shutil.rmtree("extracted")
    later = edited_copy("models/network.py", "* self.scale", "* self.scale + 1")
    assert "add --trust" in lab.run("extract", "results/grid.zarr", env=later, expect=1)
    assert sorted(path.suffix for path in Path("extracted").glob("model*")) == [".json", ".npz"]
    lab.run("extract", "results/grid.zarr", "--trust", env=later)
    assert extracted_accuracy() == pytest.approx(result["accuracy"].item())


def test_a_plugins_model_outlives_the_plugin_whose_source_runs_only_if_trusted(lab):
    Path("own_net.py").write_text(
        "from torch import nn\nfrom amc_sweep import Option\nfrom amc_tasks.models.catalogue import MODELS\n"
        "open('ran', 'w').close()\nMODELS['own'] = Option('own_net:build', '')\ndef build(length, classes):\n"
        "    return nn.Sequential(nn.Flatten(), nn.Linear(2 * length, 99), nn.ReLU(), nn.Linear(99, classes))\n"
    )
    grid = {"study": "transfer", "plugins": ["own_net.py"], "fixed": tiny.TRANSFER["fixed"] | {"model": "own"}}
    result = amc_sweep.submit(grid, in_process=True, quiet=True)
    for name in ("own_net.py", "ran"):
        Path(name).unlink()
    assert (invoke("extract").exit_code, Path("ran").exists()) == (1, False)
    assert invoke("extract", "results/transfer.zarr", "--trust").exit_code == 0
    assert extracted_accuracy() == pytest.approx(result["accuracy"].item())


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (["epochs=2", "budget=0.5", "test_frames=7"], "epochs is 2 and was 1"),
        (["train_frames=300", "seed=1"], "train_frames is 300 and was 256; seed is 1 and was 0"),
        (["model=cnn"], "model is cnn and was fcnn"),
        ([], "the file {data} changed"),
    ],
)
def test_plan_says_why_a_model_must_be_trained_again(lab, change, reason):
    data = tiny.write_recording(lab.folder / "mine.npz")
    fixed = {"data": data, "model": "fcnn", "train_frames": 256, "epochs": 1, "batch_size": 8}
    Path("grid.yaml").write_text(json.dumps({"study": "transfer", "fixed": fixed}))
    assert "anew" not in invoke("submit", "grid.yaml", "--in-process").stdout
    assert "anew" not in invoke("plan", "grid.yaml", "--set", "test_frames=7").stdout
    if not change:
        tiny.write_recording(data, split="other")
    lines = invoke("plan", "grid.yaml", *(f"--set={own}" for own in change)).stdout.splitlines()
    assert [line for line in lines if "anew" in line] == [f"train runs anew, since {reason.format(data=data)}"]
