"""The manual's examples run, shrunk to seconds, and its links and generated page are current."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from support import ROOT, invoke

from amc_sweep import run
from amc_sweep.cli import main
from amc_sweep.executor import Placement
from amc_sweep.request import Request

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
RUNNABLE = ["README.md", "docs/grids.md", "docs/results.md", "docs/extending.md"]  # the others need data or a cluster
SHRUNK = ["train_frames=400", "test_frames=20", "epochs=3"]


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def commands(text):
    lines = text.replace("\\\n", " ").splitlines()
    found = (re.match(r"(?:\$ |\.venv/bin/)?sweep (.*)", line) for line in lines)
    return [shlex.split(match[1], comments=True) for match in found if match]


@pytest.mark.parametrize("page", RUNNABLE)
def test_the_examples_run(page, lab, monkeypatch):
    shutil.copytree(ROOT / "grids", "grids")
    create, submit, submits = Request.__init__, run.submit, []

    def shrunk(self, text, source, folder, overrides=()):
        create(self, text, source, folder, [*overrides, *SHRUNK * ("study: detector" not in text)])

    def in_process(request, cache, out, placement, *others):
        submits.append(submit(request, cache, out, Placement(in_process=True), *others))
        return submits[-1]

    monkeypatch.setattr(Request, "__init__", shrunk)
    monkeypatch.setattr(run, "submit", in_process)
    for language, text in blocks(ROOT / page):
        if named := re.match(r"# (\w+\.(?:py|yaml))\n", text):
            Path(named[1]).write_text(text)
        elif language == "python":
            exec(text, {})
        for arguments in commands(text):
            done = invoke(*arguments)
            assert done.exit_code == 0, done.output
    assert submits
    assert not any(summary.failed for summary in submits)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_parses_and_every_link_leads_somewhere(page):
    for name, *arguments in (command for _, text in blocks(page) for command in commands(text)):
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
