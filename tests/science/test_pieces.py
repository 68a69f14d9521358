"""Cores share a cell, and its bits stay the same."""

import json
import threading
from functools import partial

import numpy as np
import pytest
import tiny
from support import invoke

from amc_sweep import task
from amc_sweep.plan import make_plan
from amc_sweep.request import Request
from amc_tasks.eavesdropper.crafting import craft
from amc_tasks.eavesdropper.keys import gaf
from amc_tasks.eavesdropper.schemes import fir
from amc_tasks.learning.classifier import Classifier
from amc_tasks.learning.pieces import in_pieces
from amc_tasks.transfer.attacks.gradient import pgd
from amc_tasks.transfer.defences import adversarial
from amc_tasks.transfer.perturb import perturb
from amc_tasks.transfer.shards import join


def on_cores(cores, work):
    token = task.running.set(task.Task(cores=cores))
    try:
        return work()
    finally:
        task.running.reset(token)


def assert_same_bits_on_any_cores(work):
    alone = on_cores(1, work)
    for cores in (2, 3, 8):
        shared = on_cores(cores, work)
        for name in alone.keys() - {"epoch_seconds"}:
            assert shared[name].tobytes() == alone[name].tobytes(), (name, cores)


def test_pieces_run_at_once_and_come_back_in_order():
    meeting = threading.Barrier(3, timeout=30)
    found = on_cores(3, lambda: in_pieces(lambda n: (meeting.wait(), n, threading.get_ident())[1:], range(6)))
    assert [n for n, _ in found] == list(range(6))
    assert len({thread for _, thread in found}) == 3


def test_a_piece_that_raises_fails_the_cell():
    with pytest.raises(ZeroDivisionError):
        on_cores(2, lambda: in_pieces(lambda n: 1 / n, [1, 0]))


@pytest.mark.parametrize(
    ("name", "precision"), [("cnn", "auto"), ("cnn", "fp32"), ("compact", "auto"), ("crnn", "auto")]
)
def test_a_training_has_the_same_bits_on_1_2_3_and_8_threads(name, precision):
    assert_same_bits_on_any_cores(partial(tiny.train, name, count=150, batch_size=64, pieces=8, precision=precision))


def test_so_has_an_adversarial_one():
    harden = partial(adversarial.harden, defence_budget=0.3, defence_steps=2)
    assert_same_bits_on_any_cores(partial(tiny.train, "compact", batch_size=64, pieces=8, harden=harden))


@pytest.mark.parametrize(("scope", "restarts"), [("universal", 16), ("per_class", 3)])
def test_so_has_a_key(scope, restarts):
    classifier = Classifier(tiny.network("cnn"), tiny.weights("cnn"), "auto")
    attack = partial(
        gaf.root_training, taps=3, beta=0.5, key_steps=2, key_restarts=restarts, key_objective="error_rate"
    )
    assert_same_bits_on_any_cores(
        partial(craft, attack, fir.finish, classifier, tiny.frames(9, margin=8), scope, 10, 0)
    )


def test_a_batch_in_uneven_pieces_learns_what_the_whole_would():
    whole, cut = (tiny.train("fcnn", dropout=0, precision="fp32", epochs=1, pieces=pieces) for pieces in (1, 5))
    np.testing.assert_allclose(cut["weights/body.0.weight"], whole["weights/body.0.weight"], atol=2e-4)


@pytest.mark.parametrize("count", [4, 512])
def test_an_attack_in_shards_is_the_attack_on_all_frames(count):
    classifier, frames = Classifier(tiny.network("fcnn"), tiny.weights("fcnn"), "fp32"), tiny.frames(131)
    attack = partial(
        perturb, partial(pgd, norm="l2", steps=1, bim_alpha=0.5, restarts=1), classifier, frames, 1, None, 0
    )
    joined = join([attack((number, count)) for number in range(count)])
    np.testing.assert_allclose(joined["direction"], attack()["direction"], atol=1e-4)


def planned(lab, study, **sections):
    (lab.folder / "grid.yaml").write_text(json.dumps({"study": study, **sections}))
    return json.loads(invoke("plan", "grid.yaml", "--json").stdout)


def test_long_attacks_are_cut_into_shards_and_short_ones_are_not(lab):
    totals = [
        planned(lab, "transfer", fixed={"attack": attack})["stages"][stage]["total"]
        for attack, stage in (("fgsm", "perturb"), ("pgd", "perturb"), ("carlini_wagner", "search"))
    ]
    assert totals == [1, 8, 32]


def test_a_recipes_defaults_follow_the_model_and_the_grid_overrules_them(lab):
    names = ("model", "epochs", "optimiser", "learning_rate", "batch_size")

    def recipe(study, **sections):
        return [planned(lab, study, **sections)["parameters"][name] for name in names]

    assert recipe("eavesdropper") == ["compact", 8, "muon", 0.03, 256]
    assert recipe("eavesdropper", fixed={"model": "cnn"}) == ["cnn", 16, "adam", 0.002, 64]
    assert recipe("transfer") == ["cnn", 75, "adam", 0.001, 64]
    assert recipe("eavesdropper", fixed={"train_frames": 640})[1] == 40  # 20 steps an epoch
    both = recipe("transfer", axes={"model": ["cnn", "compact"]}, fixed={"epochs": 3})
    assert both[1:] == [3, ["adam", "muon"], [0.001, 0.03], [64, 256]]


def test_eves_own_model_has_its_own_recipe(lab):
    planned(lab, "eavesdropper", fixed={"eve_model": "cnn"})
    plan = make_plan(Request.from_file("grid.yaml"), "cache", print)
    recipes = {(job.arguments["optimiser"], job.arguments["epochs"]) for job in plan.jobs if job.stage.trains}
    assert recipes == {("muon", 8), ("adam", 16)}


def test_a_plugins_model_keeps_its_batch_whole(lab):
    """BatchNorm would see other statistics in a piece, and nn.Dropout shares one generator among threads."""
    (lab.folder / "own.py").write_text(
        "from amc_sweep import Option\nfrom amc_tasks.models.catalogue import MODELS\n"
        "MODELS['own'] = Option('own:build', '')\n"
    )
    planned(lab, "transfer", plugins=["own.py"], axes={"model": ["cnn", "own"]}, fixed={"batch_size": 512})
    plan = make_plan(Request.from_file("grid.yaml"), "cache", print)
    assert sorted(job.arguments["pieces"] for job in plan.jobs if job.stage.trains) == [1, 32]
