import json

import numpy as np
import pytest
from support import invoke, shared_data


def test_a_smallest_perturbation_serves_every_budget_and_its_powers_give_the_curve(run_transfer):
    swept = run_transfer(
        {"model": "compact", "epochs": 12, "source": "self"},
        attack=["bim", "bisection", "carlini_wagner", "universal"],
        psr_db=[-30, -20, -10],
    )
    assert swept.attrs["stages"]["perturb_least"]["complete"] == 2
    for attack in ("bisection", "carlini_wagner"):
        own = swept.sel(attack=attack)
        survivors = (own["fooling_psr_db"] > own["psr_db"]).mean(("modulation", "frame"))
        assert abs(own["accuracy"] - survivors).max() < 0.06
        assert abs(own["accuracy"] - swept["accuracy"].sel(attack="bim")).max() < 0.06
    assert (swept["achieved_psr_db"] <= swept["psr_db"] + 1e-4).all()
    assert (swept["accuracy"].sel(attack="universal") >= swept["accuracy"].sel(attack="bim")).all()


def test_the_study_sets_attacks_beside_their_controls(run_transfer):
    swept = run_transfer(
        features=["iq", "dft"],
        source=["iq", "dft", "self", "twin"],
        attack=["none", "noise", "fgsm", "bim"],
        budget=[0, 0.01],
    )
    accuracy, clean = swept["accuracy"], swept["clean_accuracy"]
    assert clean.dims == ("features",)
    assert (accuracy.sel(budget=0) == clean).all()
    assert (accuracy.sel(attack="none") == clean).all()
    for features in ("iq", "dft"):
        own = accuracy.sel(features=features, budget=0.01)
        assert (own.sel(source="self") == own.sel(source=features)).all()
        assert (
            own.sel(source="self", attack="bim")
            < own.sel(source="twin", attack="bim")
            < own.sel(source="self", attack="noise")
        )
    np.testing.assert_allclose(swept["achieved_psr_db"].sel(attack=["noise", "fgsm"], budget=0.01), -19.4, atol=0.2)


def test_one_gradient_serves_every_budget_and_one_perturbation_every_target(lab):
    axes = {"model": ["fcnn", "rnn"], "features": ["iq", "dft"], "attack": ["fgsm", "bim"], "budget": [0, 0.01, 0.02]}
    (lab.folder / "grid.yaml").write_text(
        json.dumps({"study": "transfer", "axes": axes, "fixed": {"source_model": "cnn"}})
    )
    planned = invoke("plan", "grid.yaml", "--json")
    stages = json.loads(planned.stdout)["stages"]
    assert [stages[name]["total"] for name in ("train", "perturb", "classify")] == [
        5,
        1 + 2 * 4,
        4 * (1 + 4),
    ]  # 4 shards
    assert json.loads(planned.stdout)["parameters"]["epochs"] == [75, 75, 150, 75]
    assert "A budget of 0.02 is a perturbation-to-signal ratio of -13.3 dB" in planned.stderr
    assert "not both" in invoke("plan", "grid.yaml", "--set", "psr_db=-10").stderr


def test_a_power_ratio_is_met_in_both_norms_and_accuracy_follows_the_snr(run_transfer):
    swept = run_transfer(
        {"attack": "fgsm", "data_snr_db": [0, 20]}, norm=["l2", "linf"], psr_db=[-25, -10], test_snr_db=[-15, 20]
    )
    assert abs(swept["achieved_psr_db"] - swept["psr_db"]).max(skipna=False) < 1e-3
    assert swept["clean_accuracy"].diff("test_snr_db") > 0.2
    assert swept["validation_accuracy"].dims == ("epoch",)


@pytest.mark.slow
def test_a_cnn_trained_on_synthetic_frames_reads_real_radioml(run_transfer):
    fixed = {"model": "cnn", "epochs": 6, "modulations": ["CPFSK", "GFSK", "PAM4", "QPSK"], "train_frames": 4200}
    real = run_transfer(
        fixed | {"test_data": shared_data("radioml/rml2016_10b_sample.npz"), "test_data_snr_db": [8, 18]}
    )
    assert real["count"] == 240
    assert real["accuracy"] >= 0.95
