"""One core: cells of the main grid, link simulation included, against plain PyTorch on ready-made frames."""

from functools import cache, partial

import numpy as np
import torch

from amc_sweep.core.code import load
from benchmarks import plain
from benchmarks.common import batched, fastest, main_grid, report

BATCHES = (8, 16, 32, 64, 128, 256, 1024)


@cache
def best_batch(model: str) -> int:
    network, features = plain.build(model, 128, 6, 0).eval(), torch.randn(1024, 128, 2)
    return BATCHES[int(np.argmin(fastest(*(partial(batched, network, features, batch) for batch in BATCHES))))]


def main() -> None:
    for model in ("cnn", "compact"):
        _compare(model)


def _compare(model: str) -> None:
    grid = main_grid(model)
    agreeing, frames = 0, 0
    for stage in ("eve", "bob"):
        ledger, ours_s, plain_s = grid.inventory.plan.ledgers[stage], 0.0, 0.0
        for parcel, cells in ledger.cells.items():
            # Every sixteenth cell, so that each key weighs as it does in the grid.
            given, rows = grid.arguments_of(parcel), np.arange(cells.start, cells.stop, 16)
            classifier, heard = (
                given["candidates"][0][0] if stage == "eve" else given["judge"].keywords["classifier"],
                [],
            )
            evaluate = partial(
                load(parcel.code), **given, **{name: column[rows] for name, column in ledger.columns.items()}
            )
            classifier.decide = lambda x, own=classifier.decide, heard=heard: heard.append(x.reshape(-1, 128)) or own(x)
            evaluate()
            del classifier.decide
            features = classifier.network.front_end(torch.tensor(np.concatenate(heard)))
            reference = partial(
                batched, plain.with_weights_of(classifier.network, model, 128, 6).eval(), features, best_batch(model)
            )
            answers = np.concatenate([classifier.decide(x) for x in heard])
            agreeing, frames = (
                agreeing + np.sum((answers == reference().numpy())[answers >= 0]),
                frames + np.sum(answers >= 0),
            )
            seconds = fastest(evaluate, reference, rounds=1)
            ours_s, plain_s = ours_s + seconds[0], plain_s + seconds[1]
        report(f"{model}, {stage} cells", ours_s, f"plain fp32 at batch {best_batch(model)}", plain_s)
    print(f"  decisions equal on {agreeing:,} of {frames:,} frames")
