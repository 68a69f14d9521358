"""A toy study that knows its own pace: a training for each seed, a key for each budget, and a table for each key."""

import json
import sys
import time
from pathlib import Path

import numpy as np

from amc_sweep import ArtifactStage, Effort, Parameter, Study, TableStage, Variable, current_task, each, only


def note(lab, cells, **facts):
    with Path(lab, "log").open("a") as log:
        log.write(json.dumps({"cells": cells, "cores": current_task().cores, **facts}) + "\n")


def fit(lab, seed, seconds, asks_ray):
    assigned = sys.modules["ray"].get_runtime_context().get_assigned_resources() if asks_ray else {}
    note(lab, [f"fit {seed}"], ray_cpus=assigned.get("CPU"), time=time.time())
    time.sleep(seconds)
    return {"seed": np.array(seed)}


def adapt(model):
    return model


def craft(lab, model, budget):
    note(lab, [f"craft {model['seed']} {budget}"])
    return {"seed": model["seed"], "budget": np.array(budget)}


def score(lab, key, listener, x):
    note(lab, [f"score {key['seed']} {key['budget']} {value:g}" for value in x])
    return {"value": x}


def wire(p):
    effort = each(lambda seconds, pieces: Effort(10 * seconds, pieces), p.fit_s, p.pieces)
    model = ArtifactStage("fit", "paced:fit", trains=True)(
        effort, lab=p.lab, seed=p.seed, seconds=p.fit_s, asks_ray=p.asks_ray
    )
    adapted = only(ArtifactStage("adapt", "paced:adapt", trains=True)(Effort(0.01), model=model), p.eve == "adapts")
    key = ArtifactStage("craft", "paced:craft")(Effort(0.1), lab=p.lab, model=model, budget=p.budget)
    table = TableStage("score", "paced:score", ("x",))(Effort(0.01), lab=p.lab, key=key, listener=adapted, x=p.x)
    return {"value": Variable(table, "value", "Value"), "status": Variable(table, "status", "Status")}


PARAMETERS = [
    Parameter.text("lab", None, "The folder with the log"),
    Parameter.integer("seed", 0, "The replicate"),
    Parameter.real("fit_s", 0.01, "How long a training sleeps. It is guessed to take ten times that", "s"),
    Parameter.integer("pieces", 1, "The cores that a training can use"),
    Parameter.integer("asks_ray", 0, "Whether a training logs the CPUs that Ray gave it"),
    Parameter.choice("eve", "naive", "Whether there is a second training", ("naive", "adapts")),
    Parameter.integer("budget", 0, "Makes another key"),
    Parameter.real("x", 0, "Makes another row"),
]
STUDY = Study("paced", "Toy stages with efforts.", PARAMETERS, wire)
