"""The evaluation of the main grid. Ours is the whole command; the peers run a sample, with start-up left out."""

import logging
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import xarray as xr
import xyzpy

from amc_cluster.connect import ray_executor
from amc_sweep.executor import Placement, local_cores
from benchmarks import peer
from benchmarks.common import MAIN_GRID, ROOT, copy_without_tables, main_grid, report, sweep, timed
from benchmarks.inference import best_batch

SAMPLE = 40


def main() -> None:
    plan, stream = main_grid().plan, np.random.default_rng(0)
    with TemporaryDirectory() as name:
        folder = Path(name)

        def ours(cores: int) -> float:
            cache = copy_without_tables(folder / f"cache-{cores}")
            return sweep("submit", MAIN_GRID, "--cache", cache, "--out", folder / f"{cores}.zarr", cores=cores)[0]

        ours_s = ours(local_cores())
        result, data = xr.open_zarr(folder / f"{local_cores()}.zarr").load(), folder / "peer.pt"
        peer.export(data, result, best_batch())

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
        cells = []  # a grid point for each distinct cell, which the expert has worked out by hand
        for who in ("eve", "bob"):
            index = plan.outputs[f"{who}_accuracy"].index
            firsts = np.unravel_index(np.unique(index.values, return_index=True)[1], index.shape)
            cells += [{"who": who, **where(dict(zip(index.dims, at, strict=True)))} for at in zip(*firsts, strict=True)]
        with ProcessPoolExecutor(local_cores(), multiprocessing.get_context("spawn")) as pool:

            def with_xyzpy(cases: list[dict[str, Any]]) -> Any:
                return xyzpy.case_runner(partial(peer.point, str(data)), None, cases, executor=pool, verbosity=0)

            with_xyzpy(points[: 2 * local_cores()])
            started, answers = time.perf_counter(), with_xyzpy(points)
            report("main grid", ours_s, "xyzpy", scale * (time.perf_counter() - started), check(points, answers))
            sample = [cells[n] for n in stream.choice(len(cells), 2 * SAMPLE, replace=False)]
            expert_s = timed(lambda: [f.result() for f in [pool.submit(peer.accuracy, str(data), **c) for c in sample]])
            report("main grid", ours_s, "expert's script", expert_s * len(cells) / len(sample))
        tune_s, answers = _with_tune(data, points, folder)
        report("main grid", ours_s, "Ray Tune", scale * tune_s, check(points, answers))
        report(f"on {local_cores()} workers", ours_s, "1 worker", ours(1))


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
