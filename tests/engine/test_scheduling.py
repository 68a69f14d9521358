"""The order of work, the cores that a cell gets, and the time left. Clusters here are simulated, with no real waits."""

import json
import math
from dataclasses import replace
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, invoke

import amc_sweep
from amc_sweep.grids.request import Request
from amc_sweep.planning.forecast import Forecast
from amc_sweep.planning.inventory import Inventory
from amc_sweep.planning.order import coarse_first, ranks
from amc_sweep.planning.plan import make_plan
from amc_sweep.running.scheduler import Scheduler
from amc_sweep.workers import worker


def surveyed(grid, *overrides):
    return Inventory(make_plan(Request.from_file(grid, overrides), ".sweep-cache", lambda note: None))


class SimulatedCluster:
    """Runs a batch at once, but hands it back only when its own clock says so. A cell takes `pace` times its guess."""

    def __init__(self, cores, pace=1.0):
        self.cores, self.now_s, self.busy_s, self._pace, self._running = cores, 0.0, 0.0, pace, []

    def slots(self, stage, waiting):
        return self.cores - sum(batch.cores for _, batch, _ in self._running)

    def most_cores(self, stage):
        return self.cores

    def cores_together(self, stage, wanted):
        return min(wanted, self.slots(stage, 0))

    def submit(self, batch):
        assert batch.cores <= self.slots(None, 0)
        seconds = self._pace * batch.count * batch.parcel.effort.seconds / batch.cores
        outcome = replace(worker.run(batch, may_use_gpu=False), seconds=seconds, setup_s=0)
        self._running.append((self.now_s + seconds, batch, outcome))
        self.busy_s += seconds * batch.cores

    def collect(self, timeout_s, meanwhile):
        self.now_s = min(end_s for end_s, *_ in self._running)
        ended = [(batch, outcome) for end_s, batch, outcome in self._running if end_s <= self.now_s]
        self._running = [call for call in self._running if call[0] > self.now_s]
        return ended


def simulate(grid, cluster, watch=lambda scheduler: None):
    inventory = surveyed(grid)
    scheduler = Scheduler(inventory, inventory.needed(), None, fail_fast=True)
    scheduler.run(cluster, lambda: watch(scheduler))
    assert not inventory.needed()


@given(st.integers(0, 300))
def test_the_coarse_order_visits_each_position_once_and_leaves_no_wide_gap(count):
    order = coarse_first(count).tolist()
    assert sorted(order) == list(range(count))
    for visited in range(2, count):
        seen = sorted(order[:visited])
        assert max(b - a for a, b in pairwise(seen)) <= 2 * count / (visited - 1)


def test_one_seeds_curves_are_finished_before_the_next_and_each_axis_coarsely_first(lab):
    grid = lab.paced_grid(budget=list(range(9)), x=list(range(9)), seed=[0, 1, 2])
    amc_sweep.submit(grid, in_process=True, quiet=True)
    seeds = [cell.split()[1] for cell in lab.attempts()]
    assert seeds == sorted(seeds)
    assert lab.attempts()[:5] == ["fit 0", "craft 0 0", "score 0 0 0", "score 0 0 8", "score 0 0 4"]
    assert lab.attempts("craft")[:4] == ["craft 0 0", "craft 0 8", "craft 0 4", "craft 0 2"]


def test_the_transfer_study_has_an_accuracy_after_each_perturbation(lab):
    order = list(ranks(surveyed(ROOT / "grids/frequency_defence.yaml").plan.parcels))
    stages = "".join(parcel.stage.name[0] for parcel in order if parcel.stage.name != "generate")
    assert stages.count("p") > 100
    assert "ppppp" not in stages  # four shards are one perturbation
    assert "tt" not in stages
    assert stages.index("t", 1) > stages.count("p") / 4  # all of the first model's attacks


@pytest.mark.parametrize(
    ("cores", "seeds", "granted"),
    [(2, 1, [2]), (16, 1, [4]), (3, 1, [2]), (2, 4, [1, 1, 1, 1]), (8, 2, [4, 4]), (2, 3, [1, 1, 2])],
)
def test_a_training_gets_the_cores_that_would_otherwise_wait_for_it(lab, cores, seeds, granted):
    grid = lab.paced_grid({"pieces": 4, "fit_s": 0.1}, seed=list(range(seeds)), x=[1, 2])
    simulate(grid, SimulatedCluster(cores))
    assert [entry["cores"] for entry in lab.log() if entry["cells"][0].startswith("fit")] == granted


@pytest.mark.parametrize("pace", [0.3, 3])
def test_with_ten_seeds_no_core_idles_and_a_wrong_guess_is_soon_corrected(lab, pace):
    grid = lab.paced_grid({"pieces": 2, "fit_s": 0.05}, seed=list(range(10)), budget=[1, 2, 3], x=list(range(20)))
    cluster, estimates = SimulatedCluster(2, pace), []
    simulate(grid, cluster, lambda own: estimates.append((cluster.now_s, own.forecast.wait_s(2, {})[0])))
    assert cluster.busy_s > 0.98 * 2 * cluster.now_s
    assert estimates[0][1] == pytest.approx(cluster.now_s / pace, rel=0.05)
    later = [left_s / (cluster.now_s - at_s) for at_s, left_s in estimates if 0.1 < at_s / cluster.now_s < 0.7]
    assert later
    assert 0.9 < min(later) <= max(later) < 1.3


def test_a_training_that_is_under_way_corrects_the_guess_for_all_that_follows(lab):
    inventory = surveyed(lab.paced_grid({"fit_s": 1}, x=list(range(100))))
    fit, *_ = parcels = inventory.needed()
    forecast = Forecast(inventory, parcels)
    assert forecast.wait_s(2, {}) == (pytest.approx(10 + 0.1 + 1 / 2), True)
    forecast.preview(fit, 30)
    assert forecast.wait_s(2, {fit: 12}) == (pytest.approx(18 + 0.3 + 3 / 2), True)


def test_a_stage_with_no_guess_is_left_out_until_it_has_run(lab):
    inventory = surveyed(lab.grid(x=[1, 2]))
    forecast = Forecast(inventory, inventory.needed())
    assert math.isnan(forecast.work_s(inventory.needed()))
    forecast.observe(inventory.needed()[0], 1, 7.0, 0.0)
    assert forecast.wait_s(1, {}) == (7, False)


def test_the_log_and_plan_give_one_time_for_the_whole_run_on_an_empty_cache(lab):
    grid = lab.paced_grid({"fit_s": 0.5}, seed=[0, 1])
    assert "About 10 s on 1 workers, a guess" in invoke("plan", grid, "--workers", 1).stdout
    log = invoke("submit", grid, "--in-process").stdout.splitlines()
    assert next(line for line in log if "left" in line) == log[1] == "whole run: about 10 s left"
    again = json.loads(invoke("plan", grid, "--workers", 1, "--set", "seed=2", "--json").stdout)["seconds"]
    assert 0.5 <= again < 5


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ([], None),
        (
            ["carrier_offset=[0, 0.01, 0.02]", "seed=[1, 2]"],
            "6 trainings. These axes multiply them: carrier_offset (×3), seed (×2)",
        ),
        (["eve=[retrained, naive]", "attack=rtgaf", "beta=0.5"], "2 trainings. These axes multiply them: eve (×2)"),
    ],
)
def test_plan_says_which_axes_multiply_the_trainings(lab, overrides, expected):
    options = [word for override in overrides for word in ("--set", override)]
    notes = invoke("plan", ROOT / "grids/eve_vs_power.yaml", *options).stdout.splitlines()
    assert [line for line in notes if "trainings" in line] == [f"The grid has {expected}"] * bool(expected)


def test_submit_says_so_too(lab):
    output = invoke("submit", lab.paced_grid(seed=[0, 1], eve=["naive", "adapts"], x=[1, 2]), "--in-process").stdout
    assert "The grid has 4 trainings. These axes multiply them: seed (×2), eve (×2)\n" in output
