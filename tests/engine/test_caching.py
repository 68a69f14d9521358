import io
import json
import shutil

import numpy as np
import pytest
import xarray as xr
from support import TOY, assert_same_values, assert_toy_values, invoke

import amc_sweep
from amc_sweep.caching import record
from amc_sweep.caching.storage import Folder

AXES = {"seed": [0, 1], "x": [0, 1, 2], "y": [1, 2]}


def files(lab, stage):
    return sorted(path for path in (lab.cache / "v1" / stage).rglob("*") if path.is_file())


def test_each_distinct_cell_runs_once_and_a_second_submit_runs_none(lab):
    first = lab.submit(**AXES)
    assert_toy_values(first)
    assert len(lab.attempts("score")) == len(set(lab.attempts("score"))) == 2 * (1 + 2 * 2)
    attempts = lab.attempts()
    assert_same_values(lab.submit(**AXES), first)
    assert lab.attempts() == attempts


def test_a_wider_grid_computes_only_its_new_cells(lab):
    lab.submit(**AXES)
    before = len(lab.log())
    assert_toy_values(lab.submit({"seed": 1}, y=[2, 1], x=[1, 1.5]))
    assert sorted(lab.attempts(since=before)) == ["score 1 2 1.5 1", "score 1 2 1.5 2"]


def test_an_artifact_is_built_only_for_a_cell_that_needs_it(lab):
    lab.submit(**AXES)
    shutil.rmtree(lab.cache / "v1" / "base")
    before = len(lab.log())
    assert_toy_values(lab.submit(**AXES | {"x": [5]}))
    assert not lab.attempts("base", since=before)


def test_edited_code_is_never_served_from_the_cache(lab):
    plugin = lab.folder / "edited.py"
    grid = {"study": "toy", "plugins": [plugin], "axes": {"x": [1]}}
    for factor in (1000, 2000):
        plugin.write_text(TOY.read_text().replace('"toy:', '"edited:').replace("1000 * x", f"{factor} * x"))
        assert amc_sweep.submit(grid, in_process=True, quiet=True)["value"].item() // 1000 == factor / 1000


@pytest.mark.parametrize("damage", ["truncate", "flip header", "flip data"])
@pytest.mark.parametrize("stage", ["base", "model", "score"])
def test_a_damaged_file_costs_only_its_own_cells(lab, stage, damage):
    lab.submit(**AXES)
    finished, before = lab.finished(), len(lab.log())
    victim = files(lab, stage)[0]
    content = bytearray(victim.read_bytes())
    if damage == "truncate":
        del content[-1]
    else:
        content[80 if damage == "flip header" else -1] ^= 1
    victim.write_bytes(content)
    assert_toy_values(lab.submit(**AXES, size=[2, 3]))
    redone = finished & set(lab.attempts(since=before))
    assert {cell.split()[0] for cell in redone} == {stage}
    assert len({cell.split()[1] for cell in redone}) == 1  # one seed's


def test_no_bit_of_a_cache_file_can_flip_unnoticed():
    content = record.pack({"a": np.arange(3), "b": np.array(["x"])}, {"key": "sum"}, {})
    assert record.unpack(content)[1]["a"].tolist() == [0, 1, 2]
    for position in range(len(content)):
        assert record.unpack(content[:position] + bytes([content[position] ^ 4]) + content[position + 1 :]) is None
        assert record.read_header(io.BytesIO(content[:position])) is None


def test_the_cache_refuses_objects():
    with pytest.raises(ValueError, match="allow_pickle"):
        record.pack({"a": np.array([print])}, {}, {})


def test_a_result_never_mixes_two_trainings_of_a_model(lab):
    lab.script(nondeterministic=True)
    first = lab.submit(x=[1, 2])
    files(lab, "model")[0].unlink()
    second = lab.submit(x=[1, 2, 3])
    assert second["curve"][-1] != first["curve"][-1]
    assert (second["value"] == 1000 * second["x"] + second["curve"][-1]).all()
    assert_same_values(xr.open_zarr(lab.out.with_suffix(".1.zarr")), first)


def test_a_faithful_rebuild_keeps_what_was_made_from_the_original(lab):
    lab.submit(x=[1, 2])
    files(lab, "model")[0].unlink()
    assert_toy_values(lab.submit(x=[1, 2, 3]))
    assert len(lab.attempts("model")) == 2
    assert len(lab.attempts("score")) == 3


def test_the_first_writer_of_a_file_wins(tmp_path):
    folder = Folder(str(tmp_path))
    assert [folder.create("a/b", b"first"), folder.create("a/b", b"second")] == [True, False]
    assert folder.read("a/b") == b"first"
    assert folder.names("a") == ["b"]


def test_training_resumes_from_its_checkpoint(lab):
    lab.script(faults={"step 0 2 6": "raise-once"}, seconds={"step": 0.2})
    with pytest.warns(UserWarning, match="failed"):
        lab.submit(x=[1])
    lab.script()
    assert_toy_values(lab.submit(x=[1]))
    assert lab.attempts("step").count("step 0 2 0") == 1
    assert not list(lab.cache.rglob("*.checkpoint"))


def test_prune_deletes_only_what_no_named_grid_needs(lab):
    lab.submit(**AXES)
    (lab.cache / "v1" / "model" / "notes.txt").write_text("mine")
    grid = lab.grid({"seed": 1}, x=[1, 2], y=[1])
    assert "--prune needs the grids" in invoke("cache", "--prune").stderr
    assert "not needed" in invoke("cache", grid).stdout
    assert len(files(lab, "base")) == 2
    invoke("cache", grid, "--prune", "--yes")
    assert len(files(lab, "base")) == 1
    assert (lab.cache / "v1" / "model" / "notes.txt").exists()
    assert [stage["todo"] for stage in json.loads(invoke("plan", grid, "--json").stdout)["stages"].values()] == [
        0,
        0,
        0,
    ]
    assert json.loads(invoke("plan", grid, "--json", "--set", "seed=0").stdout)["stages"]["score"]["cached"] == 0
