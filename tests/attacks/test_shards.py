import json
from functools import partial

import numpy as np
import pytest
import tiny
from support import invoke

from amc_tasks.attacks.evaluator import perturb
from amc_tasks.attacks.gradient import pgd
from amc_tasks.attacks.shards import join
from amc_tasks.learning.classifier import Classifier


def planned(lab, study, **sections):
    (lab.folder / "grid.yaml").write_text(json.dumps({"study": study, **sections}))
    return json.loads(invoke("plan", "grid.yaml", "--json").stdout)


@pytest.mark.parametrize("count", [4, 512])
def test_an_attack_in_shards_is_the_attack_on_all_frames(count):
    classifier, frames = Classifier(tiny.network("fcnn"), tiny.weights("fcnn"), "fp32"), tiny.frames(131)
    attack = partial(
        perturb, partial(pgd, norm="l2", steps=1, bim_alpha=0.5, restarts=1), classifier, frames, 1, None, 0
    )
    joined = join([attack((number, count)) for number in range(count)])
    np.testing.assert_allclose(joined["direction"], attack()["direction"], atol=1e-4)


def test_long_attacks_are_cut_into_shards_and_short_ones_are_not(lab):
    totals = [
        planned(lab, "transfer", fixed={"attack": attack})["stages"][stage]["total"]
        for attack, stage in (("fgsm", "perturb"), ("pgd", "perturb"), ("carlini_wagner", "search"))
    ]
    assert totals == [1, 8, 32]
