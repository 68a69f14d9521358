"""A parameter that is a list becomes an axis through named values."""

import json
from pathlib import Path

import numpy as np
import tiny
from support import invoke

import amc_sweep

LISTS = {"psk": ["QPSK", "BPSK"], "mixed": ["GFSK", "BPSK", "PAM4"]}
FIXED = tiny.TRANSFER["fixed"] | {"attack": "fgsm", "channel": "awgn", "data_snr_db": [15, 15]}


def test_each_name_gives_what_its_list_gives_alone_under_the_right_labels(run_transfer):
    swept = run_transfer(FIXED, budget=[0, 0.01], modulations=LISTS, metrics={"none": [], "one": ["confidence"]})
    assert swept["accuracy"].dims == ("budget", "modulations", "metrics")
    assert swept["train_count"].dims == ("modulations", "modulation")
    assert swept["modulation"].values.tolist() == ["QPSK", "BPSK", "GFSK", "PAM4"]
    assert swept.attrs["parameters"]["modulations"] == LISTS
    assert swept["confidence"].notnull().all(["budget", "modulations"]).values.tolist() == [False, True]
    for name, classes in LISTS.items():
        alone = run_transfer(FIXED | {"modulations": classes}, budget=[0, 0.01])
        own = swept.sel(modulations=name, metrics="one")
        assert alone.attrs["stages"]["train"]["from_cache"] == 1
        np.testing.assert_array_equal(own["confusion"].sel(modulation=classes, predicted=classes), alone["confusion"])
        np.testing.assert_array_equal(own["train_count"].sel(modulation=classes), alone["train_count"])
        assert own["confusion"].count() == alone["confusion"].size


def test_the_commands_take_such_an_axis(lab):
    Path("grid.yaml").write_text(json.dumps({"study": "transfer", "axes": {"budget": [0, 0.01]}, "fixed": FIXED}))
    assert invoke("submit", "grid.yaml", "--in-process", "--set", f"modulations={json.dumps(LISTS)}").exit_code == 0
    for command in ("plot", "report", "export", "extract"):
        assert (done := invoke(command, "results/grid.zarr")).exit_code == 0
    assert sorted(line.split()[1] for line in done.stdout.splitlines()) == ["modulations=mixed", "modulations=psk"]
    assert amc_sweep.open_result("results/grid.zarr")["modulations"].values.tolist() == list(LISTS)
