import json
import time
from fractions import Fraction

import jsonschema
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML
from support import ROOT, invoke

from amc_sweep.grids import ranges

CLEAN = """\
study: eavesdropper
axes:
  attack: [fgsm, rtgaf]
  tx_power_db: {start: -2, stop: 2, step: 2}
  alpha: [0.5]
fixed:
  modulations: [BPSK, QAM16]
  learning_rate: 0.001
  test_frames: 1000
"""


@pytest.fixture
def plan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def plan(text, *options):
        (tmp_path / "grid.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return invoke("plan", "grid.yaml", "--json", *options)

    return plan


@pytest.mark.parametrize(
    "typed",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("  ", "\N{NO-BREAK SPACE} "),
        f"# title\n---\n{CLEAN}...\n",
        CLEAN.replace("0.001", "1e-3"),
        CLEAN.replace("0.001", '"0.001"'),
        CLEAN.replace("1000", "1e3"),
        CLEAN.replace("1000", "1_000"),
        CLEAN.replace("1000", "[1000]"),
        CLEAN.replace("fgsm", "FGSM").replace("rtgaf", "rtGAF").replace("QAM16", "16qam"),
        CLEAN.replace("fgsm", "“fgsm”"),
        CLEAN.replace("study: eavesdropper", "Study: Eavesdropper"),
        CLEAN.replace("[0.5]", ".5"),
        CLEAN.replace("[0.5]", "\n    - 0.5"),
        CLEAN.replace("start: -2, stop: 2", "start: 2, stop: −2"),
        CLEAN.replace("start: -2, stop: 2, step: 2", "start: 2, stop: -2, step: -2"),
        CLEAN.replace("step: 2", "num: 3"),
        CLEAN.replace("{start: -2, stop: 2, step: 2}", "[2,-0.0,-2]"),
        CLEAN + "paired:\nplugins:\n",
    ],
)
def test_a_grid_as_people_type_it_plans_as_the_clean_one(plan, typed):
    assert json.loads(plan(typed).stdout) == json.loads(plan(CLEAN).stdout)


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("attack:", "atack:", 3, "did you mean 'attack'"),
        ("fgsm", "fgms", 3, "did you mean"),
        ("eavesdropper", "evesdropper", 1, "did you mean 'eavesdropper'"),
        ("axes:", "axis:", 2, "did you mean 'axes'"),
        ("QAM16", "QAM32", 7, "unknown synthetic modulation"),
        ("QAM16", "bpsk", 7, "more than once"),
        ("[0.5]", "[0.5, 0.50]", 5, "more than once"),
        ("  alpha: [0.5]", "  alpha: [0.5]\n  alpha: [1]", 6, "given twice"),
        ("  test_frames: 1000", "  alpha: 1", 9, "given twice, here and at grid.yaml:5"),
        ("step: 2", "step: 0", 4, "step cannot be 0"),
        ("step: 2", "step: -1", 4, "make it positive"),
        ("step: 2", "step: 0,5", 4, "decimal comma"),
        ("step: 2", "step: 1e-9", 4, "over the limit"),
        ("step: 2", "num: 3, log: true", 4, "cannot reach or cross 0"),
        (", step: 2", "", 4, "write a range as"),
        ("[0.5]", "[.nan]", 5, "must be a number"),
        ("[0.5]", "[NaN]", 5, "must be a number"),
        ("[0.5]", "[-1]", 5, "must be a number ≥"),
        ("[0.5]", "[0,5, 1]", 5, "decimal comma"),
        ("[0.5]", "[1,000]", 5, "thousands"),
        ("[0.5]", "[null, 1]", 5, "cannot be null"),
        ("[0.5]", "[]", 5, "has no values"),
        ("[0.5]", "[0.5", 5, "not valid YAML"),
        ("[0.5]", "0:2:20", 5, "write a range as"),
        ("0.001", "0,001", 8, "decimals take a point"),
        ("0.001", "", 8, "has no value"),
        ("0.001", "true", 8, "must be a number"),
        ("1000", "2.5", 9, "must be a whole number"),
        ("1000", "[1, 2]", 9, "move it under `axes:`"),
        ("  test_frames", "\ttest_frames", 9, "tab"),
        ("  test_frames", "test_frames", 9, "indent it under"),
        ("  alpha: [0.5]", "  train_snr_db: [0, 5]", 5, "name each list"),
        ("  test_frames: 1000", "  power_above_floor_db: 3", 9, "not both"),
        ("  test_frames: 1000", "  data: nowhere.npz", 9, "nowhere.npz"),
        ("  test_frames: 1000", "paired: {f: {beta: [0.5, 0.9], taps: [3]}}", 9, "same number of values"),
        ("  test_frames: 1000", "paired: {beta: [0.5, 0.9]}", 9, "need a group name"),
        ("[0.5]", "{start: 1, stop: 2, num: 99999}\n  seed: {start: 0, stop: 999, step: 1}", 6, "over the limit"),
    ],
)
def test_a_fault_is_refused_with_its_line_and_fix(plan, old, new, line, words):
    refusal = plan(CLEAN.replace(old, new))
    assert refusal.exit_code == 2
    assert refusal.stderr.startswith(f"Error: grid.yaml:{line}: ")
    assert words in refusal.stderr


def test_an_alias_bomb_is_refused_unexpanded(plan):
    levels = ["&a0 [1, 1]", *(f"&a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 40))]
    started = time.process_time()
    refusal = plan(CLEAN.replace("[0.5]", f"[{', '.join(levels)}]"))
    assert "grid.yaml:5: alpha takes one value here" in refusal.stderr
    assert time.process_time() - started < 60  # expanding 9**39 values would never end


def test_set_makes_axes_and_fixed_values(plan):
    changed = json.loads(
        plan(CLEAN, "--set", "attack=fgm", "--set", "seed=[1,0]", "--set", "modulations=[8psk,GFSK]").stdout
    )
    assert changed["axes"] == {"tx_power_db": 3, "alpha": 1, "seed": 2}
    assert [changed["parameters"][name] for name in ("attack", "seed", "modulations")] == [
        "fgm",
        [0, 1],
        ["8PSK", "GFSK"],
    ]
    assert "--set seed: seed must be a whole number" in plan(CLEAN, "--set", "seed=x").stderr
    assert "NAME=VALUE" in plan(CLEAN, "--set", "seed").stderr


def test_an_axis_that_affects_nothing_is_pointed_out(plan):
    assert "affects nothing" not in plan(CLEAN).stderr
    assert (
        "--set taps: the axis taps affects nothing" in plan(CLEAN, "--set", "attack=fgm", "--set", "taps=[3,5]").stderr
    )


@given(st.integers(-999, 999), st.integers(1, 99), st.integers(0, 40), st.integers(0, 4), st.booleans())
def test_a_range_holds_the_decimals_that_a_person_would_write(first, stride, steps, decimals, descending):
    exact = [float(Fraction(first + k * stride, 10**decimals)) for k in range(steps + 1)]
    ends = (exact[-1], exact[0]) if descending else (exact[0], exact[-1])
    assert sorted(ranges.stepped(*ends, stride / 10**decimals)) == exact
    assert sorted(ranges.counted(*ends, steps + 1, log=False)) == exact


@given(st.floats(1e-6, 1), st.floats(2, 1e6), st.integers(2, 30))
def test_a_log_range_has_equal_ratios(start, stop, num):
    np.testing.assert_allclose(ranges.counted(start, stop, num, log=True), np.geomspace(start, stop, num), rtol=1e-11)


@pytest.mark.parametrize("path", sorted(ROOT.glob("grids/*.yaml")), ids=lambda path: path.stem)
def test_each_shipped_grid_plans_and_fits_the_schema(plan, path):
    planned = plan(path.read_text())
    assert planned.exit_code == 0
    assert "affects nothing" not in planned.stderr
    grid = YAML(typ="safe").load(path)
    schema = json.loads(invoke("params", grid["study"], "--schema").stdout)
    jsonschema.validate(grid, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(grid | {"fixed": {"seed": -1}}, schema)


@pytest.mark.parametrize("study", ["eavesdropper", "transfer"])
def test_the_starter_grid_plans_alike_with_its_defaults_uncommented(plan, tmp_path, study):
    assert invoke("init", study).exit_code == 0
    starter = (tmp_path / f"{study}.yaml").read_text()
    assert json.loads(plan(starter.replace("\n  # ", "\n  ")).stdout) == json.loads(plan(starter).stdout)
    assert "exists" in invoke("init", study).stderr
