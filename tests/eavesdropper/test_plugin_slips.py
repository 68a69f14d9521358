"""A plugin that returns the wrong thing fails with a message that says what was wanted, and gives no number."""

import pytest
from support import invoke

import amc_sweep

HEAD = """import numpy as np
from amc_sweep import Option
from amc_tasks.channels.catalogue import CHANNELS
from amc_tasks.eavesdropper.eves.catalogue import EVES
from amc_tasks.eavesdropper.keys.catalogue import FIR, KEYS, Key
from amc_tasks.metrics.catalogue import METRICS
from amc_tasks.signals.catalogue import MODULATIONS
"""
ENTRIES = {
    "channel": ("CHANNELS['own'] = Option('own:f', '')", {"channel": "own"}),
    "additive": ("KEYS['own'] = Key('own:f', '')", {"attack": "own"}),
    "filter": ("KEYS['own'] = Key('own:f', '', scheme=FIR)", {"attack": "own"}),
    "eve": ("EVES['own'] = Option('own:f', '')", {"eve": "own"}),
    "metric": ("METRICS['own'] = Option('own:f', '')", {"metrics": ["own"]}),
    "modulation": ("MODULATIONS['own'] = Option('own:f', '')", {"modulations": ["BPSK", "own"]}),
}


@pytest.mark.parametrize(
    ("kind", "returned", "words"),
    [
        ("channel", "given[0].sgn()", "the channel is not linear"),
        ("channel", "10 * given[0]", "mean power gain is +20.0 dB"),
        ("channel", "given[0].numpy()", "must return a PyTorch tensor"),
        ("additive", "np.ones(128)", "must return a dict"),
        ("additive", "{'taps': np.ones(3)}", "needs `waveform`, but its function returned taps"),
        ("additive", "{'waveform': np.zeros(128)}", "and not all zero"),
        ("filter", "{'taps': np.ones((1, 2))}", "must be one row"),
        ("filter", "{'taps': np.array([0, 1, 0.5])}", "first tap must not be 0"),
        ("eve", "given[0].frames[0]", "a row of samples for each burst"),
        ("metric", "given[1]", "the metric own must return one number"),
        ("modulation", "np.ones(4)", "OWN's function must return a modulator"),
    ],
)
def test_the_message_says_what_was_wanted(lab, kind, returned, words):
    entry, fixed = ENTRIES[kind]
    (lab.folder / "own.py").write_text(f"{HEAD}def f(*given): return {returned}\n{entry}")
    small = {"modulations": ["BPSK", "GFSK"], "train_frames": 256, "test_frames": 8, "epochs": 8, "eve": "naive"}
    with pytest.warns(UserWarning, match="failed"):
        grid = {"study": "eavesdropper", "plugins": ["own.py"], "fixed": small | fixed}
        result = amc_sweep.submit(grid, in_process=True, quiet=True)
    assert words in result.attrs["failures"][0]["cause"]
    assert result["eve_accuracy"].isnull()


def test_a_fixed_parameter_that_no_chosen_option_takes_is_pointed_out(lab):
    (lab.folder / "grid.yaml").write_text("study: eavesdropper\nfixed:\n  doppler: 0.01\n")
    assert "grid.yaml:3: doppler affects nothing" in invoke("plan", "grid.yaml").stdout
    assert "affects nothing" not in invoke("plan", "grid.yaml", "--set", "channel=multipath").stdout
