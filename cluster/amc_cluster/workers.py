"""What runs in Ray's worker processes."""

import json
import os
import sys

import ray

from amc_cluster.embedded import PLUGIN_PATH, REAL_HOME
from amc_sweep.workers import worker
from amc_sweep.workers.worker import Batch, Outcome


class CellsFailed(Exception):
    """Carries an outcome with failures in it, so that the dashboard shows the task as failed, and why."""

    def __init__(self, outcome: Outcome) -> None:
        super().__init__(outcome)
        self.outcome = outcome

    def __str__(self) -> str:
        return str(self.outcome.fatal or self.outcome.lost or self.outcome.failures[0][1])


def build(batch: Batch) -> Outcome:
    if REAL_HOME in os.environ:  # an embedded Ray, whose daemons were given a home of their own
        os.environ["HOME"] = os.environ.pop(REAL_HOME)
        sys.path += json.loads(os.environ.pop(PLUGIN_PATH) or "[]")
    # A task that was given no GPU still sees them all, so the assignment decides.
    outcome = worker.run(batch, may_use_gpu=bool(ray.get_gpu_ids()))
    if outcome.failures or outcome.fatal or outcome.lost:
        raise CellsFailed(outcome)
    return outcome


class GpuWorker:
    """Stays alive between batches, with its share of a GPU and the models that are on it."""

    def run(self, batch: Batch) -> Outcome:
        return build(batch)
