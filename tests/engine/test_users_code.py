"""No edit to anything that a user's code loads goes unnoticed."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import xarray as xr
from support import ROOT, invoke

import amc_sweep
from amc_sweep.core import code
from amc_sweep.core.errors import SweepError
from amc_sweep.core.syntax import read_syntax

STUDY = """
import importlib, importlib.util, runpy, sys
from pathlib import Path
from amc_sweep import ArtifactStage, Option, Parameter, Study, Variable, current_task
HERE, NAME = Path(__file__).parent, "hel" + "per"
{at_import}

def factor({arguments}):
    {in_option}

def apply(option, x):
    with open("calls", "a") as log:
        log.write("started ")
    value = option()
    current_task().checkpoint(0.5, dict)
    with open("calls", "a") as log:
        log.write("finished ")
    return {{"y": value * x}}

def wire(p):
    return {{"y": Variable(ArtifactStage("apply", "mine:apply", trains=True)(option=p.pick("kind"), x=p.x), "y", "Y")}}

KINDS = {{"own": Option("mine:factor", "", ({parameters}))}}
STUDY = Study("mine", "", [Parameter.real("x", 1, ""), Parameter.choice("kind", "own", "", KINDS)], wire)
"""
ON_PATH = "sys.path.insert(0, str(HERE / 'lib'))"
FROM_PATH = "spec = importlib.util.spec_from_file_location('h', HERE / 'lib/helper.py')"
WAYS = {
    "sys.path": ("lib/helper.py", f"{ON_PATH}; import helper", "return helper.FACTOR"),
    "sys.path, late": ("lib/helper.py", "", f"{ON_PATH}; import helper; return helper.FACTOR"),
    "importlib": ("helper.py", "helper = importlib.import_module(NAME)", "return helper.FACTOR"),
    "importlib, late": ("helper.py", "", "return importlib.import_module(NAME).FACTOR"),
    "a helper's helper": ("deep.py", "", "return importlib.import_module('go' + 'between').FACTOR"),
    "by its path": (
        "lib/helper.py",
        f"{FROM_PATH}; helper = importlib.util.module_from_spec(spec); spec.loader.exec_module(helper)",
        "return helper.FACTOR",
    ),
    "runpy, late": ("lib/helper.py", "", "return runpy.run_path(str(HERE / 'lib/helper.py'))['FACTOR']"),
    "a file": ("weights.txt", "TEXT = (HERE / 'weights.txt').read_text()", "return int(TEXT.split()[-1])"),
    "a file, late": ("weights.txt", "", "return int((HERE / 'weights.txt').read_text().split()[-1])"),
}
INSTALLED = {
    "at import": ("import helper", "return helper.FACTOR"),
    "late": ("", "return importlib.import_module(NAME).FACTOR"),
}


def write_study(at_import="", in_option="return 1", arguments="", parameters=""):
    Path("mine.py").write_text(STUDY.format(**locals()))
    Path("gobetween.py").write_text("from deep import FACTOR\n")
    Path("grid.yaml").write_text("study: mine\nplugins: [mine.py]\n")


def set_factor(path, factor):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(f"FACTOR = {factor}\n")


def value():
    return amc_sweep.submit("grid.yaml", in_process=True, quiet=True)["y"].item()


@pytest.mark.parametrize("way", WAYS)
def test_an_edit_is_noticed_however_the_file_is_reached_and_undoing_it_costs_nothing(lab, way):
    path, *lines = WAYS[way]
    write_study(*lines)
    for factor in (2, 3, 2):
        set_factor(path, factor)
        if factor == 3:
            assert f"{Path(path).stem}" in invoke("plan", "grid.yaml").stdout.split("apply runs anew, since")[1]
        assert value() == factor
    assert Path("calls").read_text().count("finished") == 2


@pytest.mark.slow
@pytest.mark.parametrize("way", ["sys.path", "importlib, late", "a file, late"])
def test_the_same_on_ray(lab, way):
    path, *lines = WAYS[way]
    write_study(*lines)
    set_factor(path, 3)
    lab.run("submit", "grid.yaml")
    assert xr.open_zarr("results/grid.zarr")["y"] == 3
    set_factor(path, 4)
    assert value() == 4


@pytest.mark.parametrize("way", INSTALLED)
def test_an_edit_to_an_installed_package_or_to_what_it_imports_is_noticed(lab, way):
    write_study(*INSTALLED[way])
    packages = lab.folder / "venv/site-packages"
    set_factor(packages / "other.py", 2)
    (packages / "helper").mkdir()
    for text, factor, expected in (("", 2, 2), ("", 30, 30), ("FACTOR += 1", 30, 31)):
        (packages / "helper/__init__.py").write_text(f"from other import FACTOR\n{text}")
        set_factor(packages / "other.py", factor)
        lab.run("submit", "grid.yaml", "--in-process", env={"PYTHONPATH": str(packages)})
        assert (result := xr.open_zarr("results/grid.zarr"))["y"] == expected
    assert list(result.attrs["code"]["packages"]) == ["helper", "other"]


def test_our_own_dependencies_are_not_hashed(lab, monkeypatch):
    Path("own.py").write_text("import json, torch, pandas, yaml, sympy, foolbox\ndef run(): ...\n")
    monkeypatch.syspath_prepend(lab.folder)
    code.forget()
    packages = dict(code.fingerprint("own:run").packages)
    assert "foolbox" in packages
    assert packages.keys().isdisjoint({"json", "torch", "numpy", "pandas", "yaml", "sympy"})


@pytest.mark.parametrize("is_folder", [False, True])
def test_a_declared_file_is_keyed_by_its_contents_and_reaches_the_option_as_a_copy(lab, is_folder):
    read = "(weights / 'a/w.txt')" if is_folder else "weights"
    write_study(
        in_option=f"assert not weights.is_relative_to(HERE); return int({read}.read_text().split()[-1])",
        arguments="weights",
        parameters=f"Parameter.file('weights', {'w' if is_folder else 'w.txt'!r}, ''),",
    )
    assert "does not exist" in invoke("plan", "grid.yaml").stderr
    for factor in (2, 3):
        set_factor("w/a/w.txt" if is_folder else "w.txt", factor)
        assert value() == factor
    assert Path("calls").read_text() == "started finished " * 2


def test_a_file_that_a_plugin_also_writes_is_no_input(lab):
    Path("count").write_text("0")
    write_study(in_option="Path('count').write_text(str(int(Path('count').read_text()) + 1)); return 5")
    assert [value(), value(), Path("count").read_text()] == [5, 5, "1"]


def test_a_file_that_is_edited_between_the_plan_and_its_reading_is_not_cached(lab):
    edit = "import os; os.path.exists('edit') and os.system('echo 9 > w.txt')"
    write_study(in_option=f"{edit}; return int(Path('w.txt').read_text().split()[-1])")
    set_factor("w.txt", 2)
    assert value() == 2
    Path("edit").touch()
    with pytest.raises(SweepError, match=r"w\.txt, which changed during the run"):
        amc_sweep.submit("grid.yaml", set={"x": 10}, in_process=True, quiet=True)
    Path("edit").unlink()
    set_factor("w.txt", 2)
    assert amc_sweep.submit("grid.yaml", set={"x": 10}, in_process=True, quiet=True)["y"] == 20


TRICKY = """
class A(B, metaclass=M):
    async def f(self, /, a: int = 1, *, b, c=None) -> "A":
        x, y = f"{a!r:>{b}.{c}f} 'é' " 'z' f'{d["k"]}{{}}', [*(i for i in a if (j := i))], {**a, 0: u"\\N{BELL}"}
        return f"{a=}{b:}", lambda: -1e-3j
"""


def test_a_digest_is_the_one_that_every_python_gives():
    assert read_syntax(TRICKY).digest[:16] == "3b0b0d6c2b15841f"


def test_every_python_at_hand_gives_all_our_modules_the_same_digests():
    script = (
        "import json, pathlib, runpy, sys; read = runpy.run_path('sweep/amc_sweep/core/syntax.py')['read_syntax'];"
        "files = sorted(pathlib.Path('tasks').rglob('*.py'));"
        "print(json.dumps([read(text).digest for text in [sys.argv[1], *(file.read_text() for file in files)]]))"
    )
    base = Path(sys.base_prefix)
    others = [path for path in base.parent.glob("3.1[1-9]*/bin/python") if path.parents[1] != base]
    if not others:
        pytest.skip("no other version of Python lies beside this one")
    own, *theirs = (
        json.loads(subprocess.check_output([python, "-c", script, TRICKY], cwd=ROOT))
        for python in [sys.executable, *others]
    )
    assert all(digests == own for digests in theirs)
