"""The manual's examples run, shrunk to seconds, and its links and generated page are current."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
import xarray as xr
from support import RELEASE, ROOT, from_git, invoke

from amc_sweep.cli.main import main
from amc_sweep.grids.request import Request
from amc_sweep.running import run
from amc_sweep.workers.placement import Placement

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
RUNNABLE = ["README.md", "docs/grids.md", "docs/results.md", "docs/extending.md"]  # the others need data or a cluster
UPGRADES = {}  # text of a released example, and what a step in the changelog turns it into
SHRUNK = ["train_frames=400", "test_frames=20", "epochs=3"]


def blocks(text):
    return re.findall(r"^```(\w+)\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def commands(text):
    lines = text.replace("\\\n", " ").splitlines()
    found = (re.match(r"(?:\$ |\.venv/bin/)?sweep (.*)", line) for line in lines)
    return [shlex.split(match[1], comments=True) for match in found if match]


def run_examples(page_text, monkeypatch, on_ray=False):
    """Write the files that a page shows, and run its Python and its commands."""
    create, submit, submits = Request.__init__, run.submit, []

    def shrunk(self, text, source, folder, overrides=(), **named):
        create(self, text, source, folder, [*overrides, *SHRUNK * ("study: detector" not in text)], **named)

    def placed(request, cache, out, placement, *others):
        submits.append(submit(request, cache, out, Placement(in_process=not on_ray), *others))
        return submits[-1]

    monkeypatch.setattr(Request, "__init__", shrunk)
    monkeypatch.setattr(run, "submit", placed)
    for language, text in blocks(page_text):
        if named := re.match(r"# (\w+\.(?:py|yaml))\n", text):
            Path(named[1]).write_text(text)
        elif language == "python":
            exec(text, {})
        for arguments in commands(text):
            done = invoke(*arguments)
            assert done.exit_code == 0, done.output
    assert submits
    assert not any(summary.failed for summary in submits)


def released(path):
    return from_git("show", f"{RELEASE}:{path}").decode()


@pytest.mark.parametrize("page", [*RUNNABLE[:-1], "docs/architecture.md"])
def test_the_examples_run(page, lab, monkeypatch):
    shutil.copytree(ROOT / "grids", "grids")
    run_examples((ROOT / page).read_text(), monkeypatch)


@pytest.mark.parametrize("page", RUNNABLE)
def test_the_released_examples_still_run(page, lab, monkeypatch):
    Path("grids").mkdir()
    Path("grids/quick.yaml").write_text(released("grids/quick.yaml"))
    text = released(page)
    for old, new in UPGRADES.items():
        assert new in (ROOT / "CHANGELOG.md").read_text()
        text = text.replace(old, new)
    run_examples(text, monkeypatch)


def test_every_kind_of_plugin_runs_on_ray_and_an_edit_reruns_only_what_depends_on_it(lab, monkeypatch):
    page = (ROOT / "docs/extending.md").read_text()
    sections = dict(re.findall(r"^## (An? .*?)\n(.*?)(?=^## |\Z)", page, re.MULTILINE | re.DOTALL))
    kinds = ["A model", "An attack", "A key", "An Eve", "A defence", "A modulation", "A channel", "A metric"]
    kinds += ["A study"]
    assert {kind: text.count("```python") for kind, text in sections.items()} == dict.fromkeys(kinds, 1)
    with monkeypatch.context() as patch:
        run_examples(page, patch, on_ray=True)

    study, jammed = Path("jammer.py").read_text(), xr.open_zarr("results/jamming.zarr").load()
    assert len(study.splitlines()) < 80
    assert not re.search("eavesdropper|transfer", study)
    errors = jammed["ber"].sel(modulation="QPSK", psr_db=-30)
    assert errors.sel(channel="multipath") > errors.sel(channel="awgn") + 0.01
    assert xr.open_zarr("results/radio.zarr")["eve_top_two"].min() > 0.4

    def to_do():
        options = [word for setting in SHRUNK for word in ("--set", setting)]
        stages = json.loads(invoke("plan", "radio.yaml", "--json", *options).stdout)["stages"]
        return {name: counts["todo"] for name, counts in stages.items() if counts["todo"]}, stages

    assert not to_do()[0]
    Path("my_modulation.py").write_text(Path("my_modulation.py").read_text().replace("RATIO = 2", "RATIO = 3"))
    todo, stages = to_do()
    assert todo["generate"] == stages["generate"]["total"] / 4  # one class of four
    assert todo["train"] == stages["train"]["total"]
    assert json.loads(invoke("plan", "mine.yaml", "--json", *[f"--set={s}" for s in SHRUNK]).stdout)["seconds"] == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_parses_and_every_link_leads_somewhere(page):
    for name, *arguments in (command for _, text in blocks(page.read_text()) for command in commands(text)):
        main.get_command(None, name).make_parser(main.make_context("sweep", [name])).parse_args(arguments)
    for target, _, anchor in (link.partition("#") for link in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text())):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("study", ["eavesdropper", "transfer"])
def test_the_parameter_reference_is_current(study, lab):
    """In a process of its own, which no plugin has touched. `make docs` mends a failure."""
    assert lab.run("params", study, "--markdown") in (ROOT / "docs/parameters.md").read_text()
