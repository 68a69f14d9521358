"""A result says what made it and keeps its artifacts, and no slip of the hand destroys work."""

import json
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
import tiny
import xarray as xr
import zarr
from support import ROOT, TOY, assert_toy_values, invoke, wait_for

import amc_sweep
from amc_sweep.results.reader import UNFINISHED


def stores(lab):
    return sorted(path.name for path in lab.out.parent.glob("*.zarr"))


def submit(lab, fixed=(), **axes):
    return invoke("submit", lab.grid(fixed, **axes), "--in-process").output


def test_a_result_names_its_code(lab):
    code = lab.submit(x=[1]).attrs["code"]
    head = subprocess.run(["git", "rev-parse", "HEAD"], cwd=ROOT, capture_output=True, text=True).stdout.strip()
    assert (code["version"], code["commit"] or "") == ("0.1.0", head)
    assert code["plugins"] == {"toy.py": TOY.read_text()}
    assert list(code["stages"]) == ["base", "model", "score"]
    assert f"Made by amc-sweep 0.1.0{f', commit {head[:12]}' * bool(head)}" in invoke("status", lab.out).stdout


def test_an_edit_to_a_clone_shows_in_its_origin(tmp_path):
    for package in ("sweep/amc_sweep/core", "tasks/amc_tasks", "cluster/amc_cluster"):
        (tmp_path / package).mkdir(parents=True)
        shutil.copy(ROOT / "sweep/amc_sweep/core/origin.py", tmp_path / package)

    def origin():
        script = "import json, runpy; print(json.dumps(runpy.run_path('sweep/amc_sweep/core/origin.py')['origin']()))"
        found = json.loads(subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path))
        return bool(found["commit"]), found["edited"]

    subprocess.run("git init -q", shell=True, cwd=tmp_path, check=True)
    assert origin() == (False, None)
    subprocess.run(
        "git add . && git -c user.name=a -c user.email=a@b commit -qm a", shell=True, cwd=tmp_path, check=True
    )
    (tmp_path / "my_grid.yaml").touch()
    assert origin() == (True, False)
    (tmp_path / "tasks/amc_tasks/origin.py").write_text("edited")
    assert origin() == (True, True)


def test_a_results_artifacts_come_out_with_no_cache_and_are_nothing_to_xarray(lab):
    result = lab.submit(seed=[0, 1], x=[1])
    shutil.rmtree(lab.cache)
    lines = invoke("extract", lab.out).stdout.splitlines()
    assert sorted(line.split()[1] for line in lines) == ["seed=0", "seed=1"]
    curves = sorted(np.load(path)["curve"].tolist() for path in Path("extracted").glob("*.npz"))
    assert curves == sorted(result["curve"].values.tolist())
    assert "archive" not in (lab.out / "zarr.json").read_text()
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert set(xr.open_zarr(lab.out, consolidated=False)) == set(result)
        assert len(zarr.open_group(lab.out, use_consolidated=False).members(max_depth=None)) > len(result)


def test_a_damaged_artifact_in_a_result_is_named_and_the_others_come_out(lab):
    lab.submit(seed=[0, 1])
    victim = next(path for path in (lab.out / "archive/files").iterdir() if not path.suffix)
    victim.write_bytes(victim.read_bytes()[:-1] + b"x")
    assert f"{victim} is damaged" in invoke("extract", lab.out).stderr
    assert len(list(Path("extracted").glob("*.npz"))) == 1


@pytest.mark.parametrize(
    ("options", "typed", "deletes"), [([], None, 0), ([], "n", 0), ([], "y", 1), (["--yes"], None, 1)]
)
def test_pruning_asks_before_it_deletes_a_training(lab, options, typed, deletes, monkeypatch):
    lab.submit(seed=[0, 1])
    before = sorted(lab.cache.rglob("*"))
    if typed:
        monkeypatch.setattr("click.testing._NamedTextIOWrapper.isatty", lambda self: True, raising=False)
    done = invoke("cache", "toy.yaml", "--set", "seed=1", "--prune", *options, typed=typed)
    assert "1 trainings or keys" in done.stdout
    assert "toy, seed=0" in done.stdout
    assert done.exit_code == (0 if typed or options else 2)
    assert len(list(lab.cache.glob("v1/model/*"))) == 2 - deletes
    assert deletes or sorted(lab.cache.rglob("*")) == before


def test_pruning_asks_about_an_unfinished_training_and_not_about_rows(lab):
    lab.script(faults={"step 1 2 6": "raise"})
    submit(lab, seed=[0, 1])
    assert "% done" in invoke("cache", "toy.yaml", "--set", "seed=0", "--prune").stdout
    assert list(lab.cache.rglob("*.checkpoint"))
    stray = lab.cache / "v1/score" / ("0" * 32) / f"{'0' * 32}.rows"
    stray.parent.mkdir()
    stray.touch()
    assert "Deleted 1 files" in invoke("cache", "toy.yaml", "--prune").stdout


def test_a_second_grid_of_the_same_name_is_refused_the_first_ones_result(lab):
    lab.submit(x=[1])
    Path("other").mkdir()
    Path("other/toy.yaml").write_text(Path("toy.yaml").read_text().replace("[1]", "[2]"))
    refusal = invoke("submit", "other/toy.yaml", "--in-process")
    assert (refusal.exit_code, stores(lab), lab.result()["x"].item()) == (2, ["toy.zarr"], 1)
    assert f"another grid, {lab.folder / 'toy.yaml'}; give this one its own with --out" in refusal.stderr
    Path("toy.yaml").unlink()  # so it was only moved
    assert invoke("submit", "other/toy.yaml", "--in-process").exit_code == 0


def add_attribute(path):
    zarr.open_group(path).attrs["note"] = "mine"


def add_variables_attribute(path):
    zarr.open_group(path)["value"].attrs["note"] = "mine"


def add_variable(path):
    result = xr.open_zarr(path)
    result.assign(note=2 * result["value"].load())[["note"]].to_zarr(path, mode="a")


def add_bare_variable(path):
    xr.Dataset({"note": 1}).to_zarr(path, mode="a")


@pytest.mark.filterwarnings("ignore:Consolidated metadata")
@pytest.mark.parametrize("add", [add_attribute, add_variables_attribute, add_variable, add_bare_variable])
def test_what_a_user_adds_to_a_result_survives(lab, add):
    def has_it(path):
        result = xr.open_zarr(path, consolidated=False)
        return "note" in {*result.attrs, *result, *result["value"].attrs}

    lab.submit(x=[1])
    add(lab.out)
    assert "seed" in amc_sweep.open_result(lab.out).coords
    assert "earlier" not in submit(lab, x=[1])
    assert has_it(lab.out)
    assert "with attributes, variables or files that were added to it, is kept" in submit(lab, x=[1, 2])
    assert has_it(lab.out.with_suffix(".1.zarr"))


def test_the_same_grid_again_fills_the_same_store_even_if_a_variable_has_no_cell(lab):
    grid = {"study": "transfer", "fixed": tiny.TRANSFER["fixed"]}
    assert amc_sweep.submit(grid, in_process=True, quiet=True)["test_scale"].isnull()
    add_attribute("results/transfer.zarr")
    assert amc_sweep.submit(grid, in_process=True, quiet=True).attrs["note"] == "mine"


def test_an_attribute_that_is_added_during_a_run_survives(lab):
    lab.script(hold="score 0 2 1 0")
    running = lab.start("submit", lab.grid(x=[1]), "--in-process")
    wait_for(lambda: lab.attempts("score"))
    add_attribute(lab.out)
    lab.script()
    assert running.wait() == 0
    assert lab.result().attrs["note"] == "mine"


def test_a_result_that_holds_only_nan_is_not_kept(lab):
    lab.script(faults={"base": "raise"})
    submit(lab, x=[7])
    lab.script()
    assert "earlier" not in submit(lab, {"seed": 1}, x=[1])
    assert stores(lab) == ["toy.zarr"]


def test_labels_with_no_values_are_no_reason_to_keep_a_result(lab):
    lab.script(faults={"score 0 2 7 0": "raise"})
    submit(lab, x=[1, 7])
    assert "earlier" not in submit(lab, x=[1, 2])


def test_a_half_deleted_result_is_cleared_away_and_a_users_own_sibling_is_left(lab):
    lab.submit(x=[1])
    for number in (1, 2):
        shutil.copytree(lab.out, lab.out.with_suffix(f".{number}.zarr"))
    (lab.out.with_suffix(".1.zarr") / UNFINISHED).touch()
    assert "earlier" not in submit(lab, x=[1, 2])
    assert stores(lab) == ["toy.2.zarr", "toy.zarr"]


def test_an_earlier_result_is_named_for_as_long_as_it_is_there(lab):
    lab.submit(x=[1])
    lab.submit(x=[2])
    shutil.rmtree(lab.out)
    assert "does not exist. An earlier result is kept at" in invoke("status", lab.out).stderr
    assert "with values that this one lacks, is kept" in submit(lab, x=[3])
    shutil.rmtree(lab.out.with_suffix(".1.zarr"))
    assert "earlier" not in invoke("status", lab.out).stdout


def test_a_later_format_is_refused_and_left(lab):
    lab.submit(x=[1])
    zarr.open_group(lab.out).attrs["format_version"] = 99
    assert "from a later version" in submit(lab, x=[1, 2])
    assert_toy_values(lab.result())


@pytest.mark.parametrize(
    ("command", "written"),
    [
        (["export", "--out", "t.csv"], "t.csv"),
        (["export", "--out", "t.parquet"], "t.parquet"),
        (["report", "--out", "t.html"], "t.html"),
        (["plot", "--x", "x", "--y", "value", "--out", "."], "value_vs_x.png"),
        (["extract", "--out", "."], "model-*.json"),
    ],
)
def test_a_file_is_replaced_only_if_it_is_this_results_and_unchanged(lab, command, written):
    lab.submit(x=[1, 2])
    assert invoke(*command, lab.out).exit_code == 0
    [path] = Path().glob(written)
    lab.submit(x=[1, 2, 3])
    assert invoke(*command, lab.out).exit_code == 0

    amc_sweep.submit("toy.yaml", set={"x": [4, 5], "size": [2]}, out="other.zarr", in_process=True, quiet=True)
    ours = path.read_bytes()
    assert "was written for results/toy.zarr" in invoke(*command, "other.zarr").stderr
    assert path.read_bytes() == ours
    path.write_bytes(ours + b" ")
    assert "has been changed since" in invoke(*command, lab.out).stderr
    assert path.read_bytes() == ours + b" "
    assert invoke(*command, lab.out, "--force").exit_code == 0
    assert path.read_bytes() == ours
