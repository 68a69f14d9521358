"""The evaluation of the main grid with the CNN. Ours is the whole command; the peers run a sample, less start-up."""

import logging
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import xyzpy

from amc_cluster.connect import ray_executor
from amc_sweep.workers.placement import Placement, local_cores
from benchmarks import peer
from benchmarks.common import MAIN_GRID, ROOT, main_grid, report, sweep
from benchmarks.inference import best_batch

SAMPLE = 40


def main() -> None:
    grid, stream = main_grid("cnn"), np.random.default_rng(0)
    plan, result = grid.inventory.plan, grid.result()
    with TemporaryDirectory() as name:
        folder = Path(name)
        places = ["--cache", grid.copy_without_tables(folder / "cache"), "--out", folder / "out.zarr"]
        ours_s, data = sweep("submit", MAIN_GRID, "--set", "model=cnn", *places)[0], folder / "peer.pt"
        peer.export(data, grid, best_batch("cnn"))

        def where(position: dict[Any, int]) -> dict[str, Any]:
            return {dim: result[dim].values.tolist()[position.get(dim, 0)] for dim in plan.grid.sizes}

        def check(points: list[dict[str, Any]], answers: Any) -> str:
            # An inverse that has not settled after 128 samples gets a longer lead-in from us than from the script.
            gaps = [
                abs(answer - at[f"{who}_accuracy"].item())
                for point, pair in zip(points, answers, strict=True)
                for who, answer in zip(("eve", "bob"), pair, strict=True)
                if not (at := result.sel(point))["zero_radius"] ** 128 > 1e-3 or who == "eve"
            ]
            return f"accuracies differ by at most {max(gaps):.4f}"

        points = [where({dim: stream.integers(size) for dim, size in plan.grid.sizes.items()}) for _ in range(SAMPLE)]
        scale = np.prod(list(plan.grid.sizes.values())) / SAMPLE
        with ProcessPoolExecutor(local_cores(), multiprocessing.get_context("spawn")) as pool:

            def with_xyzpy(cases: list[dict[str, Any]]) -> Any:
                return xyzpy.case_runner(partial(peer.point, str(data)), None, cases, executor=pool, verbosity=0)

            with_xyzpy(points[: 2 * local_cores()])
            started, answers = time.perf_counter(), with_xyzpy(points)
            report("main grid", ours_s, "xyzpy", scale * (time.perf_counter() - started), check(points, answers))
        tune_s, answers = _with_tune(data, points, folder)
        report("main grid", ours_s, "Ray Tune", scale * tune_s, check(points, answers))


def _with_tune(data: Path, points: list[dict[str, Any]], folder: Path) -> tuple[float, list[Any]]:
    with ray_executor(Placement(), [ROOT / "benchmarks"], lambda line: None):
        from ray import tune

        def trial(config: dict[str, Any]) -> dict[str, Any]:
            import sys

            sys.path.append(str(ROOT))
            from benchmarks.peer import point

            return {"answer": point(str(data), **config["point"]), "ended": time.time()}

        logging.getLogger("ray").setLevel(logging.ERROR)
        warm_up = 2 * local_cores()
        trials = tune.Tuner(
            trial,
            param_space={"point": tune.grid_search(points[:warm_up] + points)},
            tune_config=tune.TuneConfig(reuse_actors=True, max_concurrent_trials=local_cores()),
            run_config=tune.RunConfig(storage_path=str(folder), verbose=0),
        ).fit()
    ends = sorted(trial.metrics["ended"] for trial in trials)
    return ends[-1] - ends[warm_up - 1], [trial.metrics["answer"] for trial in trials][warm_up:]
