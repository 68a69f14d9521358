"""A study of toy stages, which log every attempt and misbehave when a test's script says so.

The script and the log are in the folder `lab`. Neither is an argument's value, so a test can lift a
fault and submit again without changing any key.
"""

import json
import os
import signal
import time
import uuid
from pathlib import Path

import numpy as np

import amc_sweep
from amc_sweep import Parameter, Study, Variable, current_task

STEPS = 10


def script(lab):
    path = Path(lab or "", "script.json")
    return json.loads(path.read_text()) if lab and path.exists() else {}


def note(lab, cells):
    if lab:
        entry = {
            "cells": cells,
            "pid": os.getpid(),
            "node": os.getsid(0),
            "gpu": current_task().may_use_gpu,
            "time": time.time(),
        }
        with Path(lab, "log").open("a") as log:
            log.write(json.dumps(entry) + "\n")


def obey(lab, cell):
    """Carry out the script's wait, hold or fault for a cell. A fault is `raise`, `crash`, or either with `-once`."""
    while (orders := script(lab)).get("hold") == cell:
        time.sleep(0.05)
    time.sleep(orders.get("seconds", {}).get(cell.split()[0], 0))
    fault = orders.get("faults", {}).get(cell) or orders.get("faults", {}).get(cell.split()[0], "")
    if fault.endswith("-once"):
        marker = Path(lab, f"spent {cell}")
        fault = "" if marker.exists() else fault
        marker.touch()
    if fault.startswith("raise"):
        raise ValueError(f"scripted fault in {cell}")
    if fault.startswith("crash"):
        os.kill(os.getpid(), signal.SIGKILL)


def base(lab, seed):
    note(lab, [f"base {seed}"])
    obey(lab, f"base {seed}")
    return {"noise": np.random.default_rng(seed).random(1000)}


def model(lab, base, seed, size):
    saved = current_task().restore() or {"step": 0}
    for step in range(int(saved["step"]), STEPS):
        note(lab, [f"step {seed} {size} {step}"])
        obey(lab, f"step {seed} {size} {step}")
        current_task().checkpoint((step + 1) / STEPS, lambda step=step: {"step": np.array(step + 1)})
    note(lab, [f"model {seed} {size}"])
    obey(lab, f"model {seed} {size}")
    luck = uuid.uuid4().int % 1000 / 1e6 if script(lab).get("nondeterministic") else 0
    curve = np.arange(size) + base["noise"][0] + luck
    return {"curve": curve, "seed": np.array(seed), "spent_seconds": np.array(time.time())}


def score(lab, model, x, y):
    if lab:
        if len(x) > script(lab).get("most_rows", len(x)):
            raise MemoryError("scripted")
        cells = [f"score {model['seed']} {len(model['curve'])} {a:g} {b:g}" for a, b in zip(x, y, strict=True)]
        note(lab, cells)
        for cell in cells:
            obey(lab, cell)
    return {"value": 1000 * x + np.nan_to_num(y) + model["curve"][-1]}


def wire(p):
    drawn = amc_sweep.ArtifactStage("base", "toy:base")(lab=p.lab, seed=p.seed)
    fitted = amc_sweep.ArtifactStage("model", "toy:model", gpu=True, kept=True, timings=("spent_seconds",))(
        lab=p.lab, base=drawn, seed=p.seed, size=p.size
    )
    stage = amc_sweep.TableStage("score", "toy:score", columns=("x", "y"), gpu=True)
    scores = stage(lab=p.lab, model=fitted, x=p.x, y=p.y.where(p.x > 0))
    return {
        "value": Variable(scores, "value", "Value", "V"),
        "status": Variable(scores, "status", "Status"),
        "curve": Variable(fitted, "curve", "Curve", inner={"step": range(int(p.size.max()))}),
        "double_x": Variable(2 * p.x, None, "Twice x"),
    }


STUDY = Study(
    "toy",
    "Stages whose values spell out their own coordinates.",
    [
        Parameter.text("lab", None, "The folder with the script and the log"),
        Parameter.integer("seed", 0, "The replicate", ge=0),
        Parameter.integer("size", 2, "The curve's length", ge=1),
        Parameter.real("x", 1, "Thousands of the value", "m"),
        Parameter.real("y", 0, "Units of the value. Ignored unless x is positive"),
        Parameter.choice("colour", "red", "Reaches no stage", ("red", "green")),
    ],
    wire,
    starter={"x": "[1, 2]"},
)
