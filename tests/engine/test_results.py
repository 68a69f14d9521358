import shutil
import subprocess
import sys

import numpy as np
import pytest
import xarray as xr
from support import TOY, assert_same_values, assert_toy_values, invoke, wait_for

import amc_sweep
from amc_sweep.results import layout


def stores(lab):
    return sorted(path.name for path in lab.out.parent.glob("*.zarr"))


def test_plain_xarray_reads_a_result_without_warning_or_our_package(lab):
    lab.submit(size=[3, 2], x={"start": 0, "stop": 1, "step": 0.1}, colour=["red", "green"])
    script = (
        "import sys, xarray; d = xarray.open_zarr('results/toy.zarr').load();"
        "print(int(d.value.sel(x=0.3, size=2)), 'amc_sweep' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-W", "error", "-c", script], text=True) == "301 False\n"
    result = lab.result()
    assert result["value"].dims == ("size", "x")
    assert result["curve"].dims == ("size", "step")
    assert result["seed"].dims == ()
    assert np.isnan(result["curve"].sel(size=2)).values.tolist() == [False, False, True]
    assert all({"units", "long_name"} <= variable.attrs.keys() for variable in result.variables.values())
    assert result.attrs["grid"] == (lab.folder / "toy.yaml").read_text()
    assert result.attrs["parameters"]["y"] == 0
    assert result.attrs["format_version"] == 2
    assert result.attrs["versions"]["numpy"] == np.__version__
    assert result.attrs["hardware"]["cpu"]


def test_paired_values_share_one_dimension(lab):
    grid = {
        "study": "toy",
        "plugins": [TOY],
        "paired": {"pair": {"x": [2, 1], "size": [3, None]}},
        "axes": {"y": range(2)},
    }
    result = amc_sweep.submit(grid, set={"seed": np.int64(3)}, in_process=True, quiet=True)
    assert result["value"].dims == ("pair", "y")
    assert [result["x"].values.tolist(), result["size"].values.tolist(), result["seed"]] == [[2, 1], [3, 2], 3]
    assert_toy_values(result)


def test_a_result_in_many_chunks_is_whole(lab, monkeypatch):
    monkeypatch.setattr(layout, "_CHUNK_VALUES", 5)
    assert_toy_values(lab.submit(seed=[0, 1, 2], x=list(range(7)), y=[1, 2]))


@pytest.mark.parametrize("wider", [{"x": [1, 2, 3]}, {"x": [2, 1], "seed": [1, 0]}, {"size": [2, 4], "x": [1, 2]}])
def test_an_old_result_is_deleted_once_the_new_one_holds_it(lab, wider):
    lab.submit(x=[1, 2])
    lab.submit(**wider)
    assert stores(lab) == ["toy.zarr"]


@pytest.mark.parametrize(("fixed", "axes"), [({}, {"x": [2, 3]}), ({"seed": 1}, {"x": [1, 2]}), ({"x": 1}, {})])
def test_an_old_result_with_other_values_is_kept_and_named(lab, fixed, axes):
    first = lab.submit(x=[1, 2])
    output = invoke("submit", lab.grid(fixed, **axes), "--in-process").output
    assert f"is kept at {lab.out.with_suffix('.1.zarr')}" in output
    assert_same_values(xr.open_zarr(lab.out.with_suffix(".1.zarr")), first)


@pytest.mark.parametrize("name", ["notes.txt", "value/notes.txt"])
def test_a_users_file_inside_an_old_result_is_not_deleted(lab, name):
    lab.submit(x=[1])
    (lab.out / name).write_text("mine")
    lab.submit(x=[1, 2])
    assert (lab.out.with_suffix(".1.zarr") / name).read_text() == "mine"


def test_a_result_outlives_its_cache_and_a_failed_rerun(lab):
    first = lab.submit(x=[1, 2])
    shutil.rmtree(lab.cache)
    lab.script(faults={"score": "raise"})
    assert invoke("submit", "toy.yaml", "--in-process").exit_code == 1
    assert_same_values(xr.open_zarr(lab.out.with_suffix(".1.zarr")), first)
    lab.script()
    assert_same_values(lab.submit(x=[1, 2]), first)
    assert stores(lab) == ["toy.zarr"]


@pytest.mark.parametrize("kind", ["file", "folder", "other store"])
def test_a_path_that_is_not_ours_is_never_touched(lab, kind):
    target = lab.folder / "theirs.zarr"
    if kind == "other store":
        xr.Dataset({"a": 1}).to_zarr(target, consolidated=False)
    elif kind == "folder":
        (target / "thesis").mkdir(parents=True)
    else:
        target.write_text("thesis")
    before = sorted(target.rglob("*"))
    refusal = invoke("submit", lab.grid(x=[1]), "--in-process", "--out", target)
    assert (refusal.exit_code, lab.log(), sorted(target.rglob("*")), target.exists()) == (2, [], before, True)
    assert "is not a result of `sweep submit`" in refusal.stderr


def test_a_running_result_opens_and_refuses_a_second_writer(lab):
    lab.script(seconds={"score": 0.1})
    running = lab.start("submit", lab.grid(x=list(range(1, 400))), "--in-process")
    wait_for(lab.out.exists)

    def partly_filled():
        result = xr.open_zarr(lab.out)
        complete = result["status"].values == 1
        assert not np.isnan(result["value"].values[complete]).any()
        return complete.any() and np.isnan(result["value"].values).any()

    wait_for(partly_filled)
    assert "toy: running" in invoke("status", lab.out).stdout
    assert "another submit is writing" in invoke("submit", "toy.yaml", "--in-process").stderr
    running.kill()
    running.wait()
    assert "toy: stopped" in invoke("status", lab.out).stdout
    lab.script()
    assert_toy_values(lab.submit(x=list(range(1, 400))))


@pytest.mark.parametrize("lost", ["x", "double_x", "value"])
def test_a_store_that_lost_chunks_is_whole_after_a_submit(lab, lost):
    first = lab.submit(x=[1, 2])
    shutil.rmtree(lab.out / lost / "c")
    assert_same_values(lab.submit(x=[1, 2]), first)


def test_a_linked_result_stays_where_the_link_points(lab):
    lab.submit(x=[1])
    (lab.folder / "link.zarr").symlink_to(lab.out)
    invoke("submit", lab.grid(x=[1, 2]), "--in-process", "--out", "link.zarr")
    assert (lab.folder / "link.zarr").is_symlink()
    assert lab.result()["x"].values.tolist() == [1, 2]


def test_a_quiet_caller_is_warned_of_a_kept_result_and_can_select_by_arange(lab):
    lab.submit(x=[7])
    with pytest.warns(UserWarning, match="is kept at"):
        result = amc_sweep.submit("toy.yaml", set={"x": np.arange(0, 0.5, 0.1)}, in_process=True, quiet=True)
    assert result["double_x"].sel(x=0.3) == 0.6
    assert "is kept at" in invoke("status", lab.out).stdout
