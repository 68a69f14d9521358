import importlib
import json
import os
import time

import pytest
from support import invoke

import amc_sweep
from amc_sweep.core.errors import SweepError

STUDY = """
from amc_sweep import ArtifactStage, Parameter, Study, TableStage, Variable
import helper

def scale(x):
    return {"y": helper.FACTOR * x}

def read(path):
    return {"y": float(path.read_text())}

def wire(p):
    return {"y": Variable(TableStage("scale", "mine:scale", ("x",))(x=p.x), "y", "Y")}

STUDY = Study("mine", "", [Parameter.real("x", 1, "")], lambda p: wire(p))
"""


def write(folder, factor=2, study=STUDY):
    folder.mkdir(exist_ok=True)
    (folder / "mine.py").write_text(study)
    (folder / "helper.py").write_text(f"FACTOR = {factor}\n")
    (folder / "grid.yaml").write_text("study: mine\nplugins: [mine.py]\n")
    return folder / "grid.yaml"


def value_of(grid):
    return amc_sweep.submit(grid, out="out.zarr", in_process=True, quiet=True)["y"].item()


def test_plugins_of_one_name_in_two_folders_stay_apart(lab):
    grids = [write(lab.folder / "a", 3), write(lab.folder / "b", 5)]
    assert [value_of(grid) for grid in grids] == [3, 5]
    assert "Deleted 0 files" in invoke("cache", *grids, "--prune").stdout
    assert value_of(write(lab.folder / "b", 7)) == 7


def test_a_plugins_options_do_not_outlive_its_grid(lab):
    (lab.folder / "tweak.py").write_text(
        "from amc_sweep import Option\nfrom amc_tasks.models.catalogue import MODELS\n"
        "MODELS['cnn'] = MODELS['extra'] = Option('tweak:build', 'tweaked')\n"
    )
    assert invoke("params", "transfer", "--plugin", "tweak.py").stdout.count("tweaked") == 4
    assert "tweaked" not in invoke("params", "transfer").stdout
    assert (
        "extra"
        not in json.loads(invoke("params", "transfer", "--schema").stdout)["properties"]["fixed"]["properties"][
            "model"
        ]["anyOf"][0]["enum"]
    )


def test_a_module_edited_after_its_import_is_refused(lab, monkeypatch):
    grid = write(lab.folder / "a", study=STUDY.replace("mine:scale", "imported_early:scale"))
    stage = lab.folder / "imported_early.py"
    stage.write_text("def scale(x):\n    return {'y': x}\n")
    monkeypatch.syspath_prepend(lab.folder)
    importlib.import_module("imported_early")
    stage.write_text("def scale(x):\n    return {'y': 777 * x}\n")
    os.utime(stage, (time.time() + 2,) * 2)
    with pytest.raises(SweepError, match="imported_early was edited after this Python imported it"):
        value_of(grid)


def test_a_data_file_that_changes_while_it_is_read_is_not_cached(lab):
    wiring = """
def wire(p):
    file = p.file("x", "number.txt")
    open("number.txt", "w").write("22")
    return {"y": Variable(ArtifactStage("read", "mine:read", on_driver=True)(path=file), "y", "Y")}
"""
    (lab.folder / "number.txt").write_text("1")
    assert (
        "changed while it was being read"
        in invoke("submit", write(lab.folder / "a", study=STUDY + wiring), "--in-process").stderr
    )
    assert not list(lab.cache.glob("*/read/*"))


@pytest.mark.parametrize(
    ("old", "new", "status", "words"),
    [
        ("x=p.x", "x=p.xx", 2, "cannot wire this grid: AttributeError: unknown parameter 'xx'; did you mean 'x'?"),
        ('("x",)', "()", 2, "needs at least one column"),
        (
            "import helper",
            "import helper; 1 / 0",
            2,
            "plugin mine.py failed: ZeroDivisionError: division by zero (mine.py:3)",
        ),
        ('return {"y": helper.FACTOR * x}', "raise SystemExit", 1, "scale failed: SystemExit"),
        ('return {"y": helper.FACTOR * x}', 'return {"y": 1}', 1, "one entry for each row"),
        ('return {"y": helper.FACTOR * x}', 'return {"z": x}', 2, "the stage returned no y"),
    ],
)
def test_a_mistake_in_a_plugin_gets_a_short_message(lab, old, new, status, words):
    submitted = invoke("submit", write(lab.folder / "a", study=STUDY.replace(old, new)), "--in-process")
    assert submitted.exit_code == status
    assert words in submitted.output
