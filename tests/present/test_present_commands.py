import csv
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from made_results import ZEROS, eavesdropper, saved, transfer
from support import ROOT, TOY, invoke

from amc_sweep.present import export, files

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning:amc_sweep.results.reader", "ignore:The data type")
AWKWARD = ["$\\frac{$", "=1+1", "<script>alert(1)</script>", "../../x"]


def refused(*arguments):
    outcome = invoke(*arguments)
    assert outcome.exit_code == 2
    return outcome.output


def test_a_study_without_figures_gets_slices_a_report_and_a_table(lab):
    result = lab.submit(x=[-0.1, 0.3], seed=[0, 1], colour=["red", "green"])
    assert "--plugin" in refused("plot", lab.out)
    assert "no standard figures" in refused("plot", lab.out, "--plugin", TOY)
    assert invoke("plot", lab.out, "--x", "x", "--y", "value").exit_code == 0
    pdf = (lab.out.parent / "toy-figures" / "value_vs_x.pdf").read_bytes()
    assert b"/FontFile2" in pdf
    assert b"/Type3" not in pdf
    assert invoke("report", lab.out).exit_code == 0
    assert result.attrs["identity"] in lab.out.with_suffix(".html").read_text()
    assert invoke("export", lab.out).exit_code == 0
    table = pd.read_csv(lab.out.with_suffix(".csv"), engine="pyarrow")
    assert len(table) == 8
    assert all(row.value == result["value"].sel(x=row.x, seed=row.seed) for row in table.itertuples())


def test_the_manuals_figure_for_a_users_study(lab, monkeypatch):
    monkeypatch.syspath_prepend(lab.folder)
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs" / "figures.md").read_text("utf-8"), re.DOTALL)
    (lab.folder / "my_figures.py").write_text(example[1])
    plugin = lab.folder / "drawn_study.py"
    plugin.write_text('import amc_sweep\nSTUDY = amc_sweep.Study("toy", "", [], dict, figures="my_figures:draw")')
    lab.submit(x=[1, 2], y=[0, 1])
    assert invoke("plot", lab.out, "--plugin", plugin).exit_code == 0
    assert (lab.out.parent / "toy-figures" / "value.png").exists()


def test_a_result_cannot_name_code_to_run(tmp_path, monkeypatch):
    (tmp_path / "trap.py").write_text("raise SystemExit(9)")
    monkeypatch.syspath_prepend(tmp_path)
    store = saved(transfer({}).assign_attrs(study="trap:draw", figures="trap:draw"), tmp_path)
    assert invoke("report", store).exit_code == 0


def test_users_text_stays_text(tmp_path):
    text = AWKWARD[2]
    failure = {"stage": text, "coordinates": {text: text}, "cells": 1, "cause": text, "traceback": text}
    result = eavesdropper({}, AWKWARD, data=text, tx_power_db=-3)
    store = saved(result.assign_attrs(grid=text, overrides=[text], failures=[failure]), tmp_path)

    assert invoke("report", store).exit_code == 0
    page = (tmp_path / "made.html").read_text()
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert all(link.startswith(("#", "data:")) for link in re.findall(r'(?:src|href)="([^"]*)', page))
    assert "<td>47.000</td>" in page  # Eve's share of a class

    outcome = invoke("plot", store, "--x", "predicted", "--y", "eve_confusion", "--sel", "modulation=../../x")
    assert outcome.exit_code == 0
    assert [path.parent for path in tmp_path.rglob("*.png")] == [tmp_path / "made-figures"]

    invoke("export", store, "--variable", "eve_confusion", "--variable", "key_power_db", "--out", tmp_path / "t.csv")
    rows = list(csv.reader((tmp_path / "t.csv").read_text().splitlines()))
    assert [row[1] for row in rows[1:5]] == [AWKWARD[0], "'=1+1", *AWKWARD[2:]]
    assert rows[1][-1] == "-3"


@pytest.mark.parametrize("block_rows", [1, 5, 1000])
@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_export_is_exact_whatever_its_blocks(tmp_path, monkeypatch, block_rows, ending):
    monkeypatch.setattr(export, "BLOCK_ROWS", block_rows)
    result = transfer({"attack": ["fgsm", "bim"], "size": {"budget": [0.1, 0.2, 1 / 3], "steps": [1, 2, 3]}})
    result["accuracy"][0, :2] = [np.nan, -np.inf]
    export.export(result, [], path := tmp_path / f"t.{ending}", outputs=files.Outputs("result", force=False))
    table = pd.read_parquet(path) if ending == "parquet" else pd.read_csv(path, engine="pyarrow")
    assert list(table)[:4] == ["attack", "budget", "steps", "accuracy"]
    assert table["attack"].tolist() == ["fgsm"] * 3 + ["bim"] * 3
    assert table["budget"].tolist() == [0.1, 0.2, 1 / 3] * 2
    np.testing.assert_array_equal(table["accuracy"], result["accuracy"].values.ravel())


def test_complex_values_become_two_columns(tmp_path):
    store = saved(eavesdropper({"attack": ["none", "rtgaf"]}), tmp_path)
    invoke("export", store, "--variable", "key_taps")
    table = pd.read_csv(tmp_path / "made-key_taps.csv").set_index(["attack", "modulation"]).sort_index()
    taps = table.loc["rtgaf", "QPSK"]
    assert (taps["key_taps_real"] + 1j * taps["key_taps_imag"]).tolist() == np.poly(ZEROS).tolist()
    assert table.loc["none"]["key_taps_imag"].isna().all()
    assert "one at a time" in refused("export", store, "--variable", "key_taps", "--variable", "eve_confusion")
    assert "did you mean 'key_taps'" in refused("export", store, "--variable", "key_tap")


@pytest.mark.parametrize(
    ("command", "written"),
    [
        (["export", "--out", "t.csv"], "t.csv"),
        (["export", "--out", "t.parquet"], "t.parquet"),
        (["report", "--out", "t.html"], "t.html"),
        (["plot", "--x", "budget", "--y", "accuracy", "--out", "."], "accuracy_vs_budget.png"),
    ],
)
def test_only_our_own_files_are_replaced(tmp_path, monkeypatch, command, written):
    monkeypatch.chdir(tmp_path)
    store = saved(transfer({"budget": [0, 0.1]})[["accuracy"]].assign_attrs(study="other"), tmp_path)
    (tmp_path / written).write_text("mine")
    assert "--force" in refused(*command, store)
    assert (tmp_path / written).read_text() == "mine"
    assert invoke(*command, store, "--force").exit_code == 0
    assert invoke(*command, store).exit_code == 0
    (tmp_path / "link").symlink_to(store)
    assert "inside the result" in refused(*command[:-1], f"link/{written}", store, "--force")


def test_listing_the_commands_imports_nothing_heavy():
    code = "import sys, amc_sweep.cli.main; sys.exit(len({'matplotlib', 'xarray', 'pyarrow'} & {*sys.modules}))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
