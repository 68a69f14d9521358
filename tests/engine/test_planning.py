import itertools
import json
import subprocess
import sys

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, TOY, invoke

from amc_sweep import bind
from amc_sweep.caching.cache import Cache
from amc_sweep.core import code
from amc_sweep.core.distinct import distinct
from amc_sweep.core.errors import SweepError
from amc_sweep.grids.grid import read_grid
from amc_sweep.grids.request import Request
from amc_sweep.planning.plan import Plan


def axis(values):
    return st.lists(values, min_size=1, max_size=4, unique=True)


def planned(grid):
    return Plan(read_grid(Request.from_dict(grid)), Cache("/nonexistent"))


@given(axis(st.integers(0, 5)), axis(st.integers(1, 4)), axis(st.integers(-2, 3)), axis(st.integers(-2, 3)))
def test_the_plan_matches_brute_force(seeds, sizes, xs, ys):
    plan = planned({"study": "toy", "plugins": [TOY], "axes": {"y": ys, "seed": seeds, "x": xs, "size": sizes}})
    ledger, index = plan.ledgers["score"], plan.outputs["value"].index.values
    points = list(itertools.product(*map(sorted, (ys, seeds, xs, sizes))))
    wanted = [(seed, size, x, y if x > 0 else None) for y, seed, x, size in points]
    models = [
        parcel.arguments["model"].arguments
        for parcel, cells in ledger.cells.items()
        for _ in range(cells.start, cells.stop)
    ]
    cells = [
        (model["seed"], model["size"], x, None if np.isnan(y) else y)
        for model, x, y in zip(models, *ledger.columns.values(), strict=True)
    ]
    assert len(cells) == len(set(wanted))
    assert [cells[number] for number in index.ravel()] == wanted


@given(st.lists(st.tuples(st.sampled_from([0.0, -0.0, 1.5, np.nan]), st.sampled_from("abc")), min_size=1))
def test_distinct_rows_are_those_of_a_set(rows):
    numbers, (floats, texts) = distinct([np.array([r[0] for r in rows]), np.array([r[1] for r in rows], object)])
    assert len(floats) == len({(str(value + 0.0), text) for value, text in rows})
    np.testing.assert_array_equal(floats[numbers], [value for value, _ in rows])
    assert texts[numbers].tolist() == [text for _, text in rows]


arguments = st.dictionaries(
    st.sampled_from("abc"), st.none() | st.integers(-3, 3) | st.sampled_from([0.5, 1.0, "1", "", (1,), (1, 2)])
)


@given(arguments, arguments)
def test_keys_are_equal_exactly_when_arguments_are(first, second):
    keys = [bind("amc_tasks.core.units:to_db", **given).item().cache_key for given in (first, second)]
    assert (keys[0] == keys[1]) == (first == second)


def test_a_key_is_the_same_on_an_axis_and_fixed():
    on_axis = bind("amc_tasks.core.units:to_db", power=xr.DataArray([10.0, 0.5], dims="x"))
    assert on_axis.values[0].cache_key == bind("amc_tasks.core.units:to_db", power=10).item().cache_key


def test_the_main_grid_evaluates_at_most_an_eighth_of_its_points(tmp_path):
    plan = json.loads(invoke("plan", ROOT / "grids/eve_vs_power.yaml", "--json", "--cache", tmp_path).stdout)
    assert np.prod(list(plan["axes"].values())) == 6720
    assert plan["stages"]["eve"]["todo"] + plan["stages"]["bob"]["todo"] <= 2 * 6720 / 8
    assert plan["stages"]["train"]["total"] == 1


def test_editing_an_attack_reaches_no_other_stage():
    plan = planned({"study": "eavesdropper", "axes": {"attack": ["fgsm", "rtgaf"]}, "fixed": {"eve": "naive"}})

    def modules(node):
        return {module for module, _ in node.code.modules}.union(*map(modules, node.parts))

    edited = [parcel.stage.name for parcel in plan.parcels if "amc_tasks.eavesdropper.keys.gaf" in modules(parcel)]
    assert "train" not in edited
    assert edited.count("craft") == edited.count("eve") == 1


def test_a_recordings_key_covers_every_reader():
    covered = {module for module, _ in code.fingerprint("amc_tasks.recordings.formats:open_recording").modules}
    readers = {f"amc_tasks.recordings.{path.stem}" for path in ROOT.glob("tasks/amc_tasks/recordings/[a-z]*.py")}
    assert readers - covered == {
        f"amc_tasks.recordings.{name}" for name in ("selection", "splitting", "summary", "drafting")
    }


def test_a_fingerprint_follows_imports_and_ignores_words(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)

    def fingerprint(helper):
        (tmp_path / "own_stage.py").write_text("import numpy\ndef run():\n    import own_helper\nraise SystemExit\n")
        (tmp_path / "own_helper.py").write_text(helper)
        code.forget()
        return code.fingerprint("own_stage:run")

    first = fingerprint('def f():\n    """Old."""\n    return 1\n')
    assert [module for module, _ in first.modules] == ["own_helper", "own_stage"]
    assert fingerprint('"""New."""\ndef f():  # note\n    return (1)\n') == first
    assert fingerprint("def f():\n    return 2\n") != first
    with pytest.raises(SweepError, match="own_helper is not the one that was submitted"):
        code.load(first)


@pytest.mark.parametrize(
    "command", ["--help", "plan GRID", "params transfer", "status results/toy.zarr", "submit toy.yaml"]
)
def test_quick_commands_and_a_second_submit_import_neither_torch_nor_ray(lab, command):
    lab.submit(x=[1])
    arguments = command.replace("GRID", str(ROOT / "grids/eve_vs_power.yaml")).split()
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "amc_sweep", *arguments], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0
    assert "click" in imported
    assert not imported & {"torch", "ray"}


def test_plan_estimates_time_once_work_has_been_timed(lab):
    assert json.loads(invoke("plan", lab.grid(x=[1, 2]), "--json").stdout)["seconds"] is None
    lab.script(seconds={"score": 0.05})
    lab.submit(x=[1, 2])
    few, more, many = (
        json.loads(invoke("plan", lab.grid(x=list(range(1, n))), "--json", "--workers", 2).stdout)["seconds"]
        for n in (13, 23, 113)
    )
    assert more - few >= 10 * 0.05 / 2
    assert many - few == pytest.approx(10 * (more - few))
