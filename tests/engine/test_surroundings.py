"""Ordinary surroundings give the right result, or one line and status 2."""

import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pytest
import xarray as xr
import zarr
from support import ROOT, SWEEP, assert_toy_values, invoke, wait_for

import amc_sweep

NOBODY = 65534
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")


@pytest.mark.parametrize("name", ["a::b", "a[1]*?", "a b%20é", "s3:"])
def test_any_folder_name_serves(lab, name, monkeypatch):
    (folder := lab.folder / name).mkdir()
    shutil.move(lab.grid(x=[1, 2]), folder)
    monkeypatch.chdir(folder)
    for values in ([1, 2], [1, 2, 3]):
        assert_toy_values(amc_sweep.submit("toy.yaml", set={"x": values}, in_process=True, quiet=True))
    for command in ("status", "export", "extract"):
        assert invoke(command, "results/toy.zarr").exit_code == 0
    assert_toy_values(xr.open_zarr(zarr.storage.LocalStore("results/toy.zarr")))
    assert {path.name for path in lab.folder.iterdir()} == {name, "log"}


def test_a_url_that_would_be_read_as_a_chain_is_refused(lab):
    assert "a URL cannot hold ::" in invoke("submit", lab.grid(), "--out", "s3://bucket/a::b").stderr


@pytest.mark.slow
@pytest.mark.parametrize("options", ["ro", "size=64k"])
def test_ray_runs_with_a_bad_system_folder_a_long_tmpdir_and_no_home(lab, options):
    isolate = ["unshare", "--mount", "--map-root-user", "sh", "-c"]
    if not shutil.which("unshare") or subprocess.run([*isolate, "mount -t tmpfs none /mnt"]).returncode:
        pytest.skip("cannot mount a small file system here")
    if ROOT.is_relative_to("/tmp"):
        pytest.skip("this test hides /tmp, and with it this checkout")
    (scratch := lab.folder / ("a rather long::name " * 3)).mkdir()
    lab.grid({"lab": None}, x=[1, 2])
    script = f"mount --bind . /mnt && cd /mnt && mount -t tmpfs -o {options} none /tmp && exec $0 submit toy.yaml"
    output = lab.run(prefix=[*isolate, script], env={"TMPDIR": f"/mnt/{scratch.name}", "HOME": "/mnt/absent"})
    assert_toy_values(lab.result())
    assert "get-auth-token" not in output
    assert not list(scratch.iterdir())
    assert not (lab.folder / "absent").exists()


@pytest.mark.parametrize("redirection", [">&-", ">&- 2>&- <&-", ">/dev/full", ">/dev/full 2>&1", "| true"])
def test_a_run_goes_on_when_its_output_has_nowhere_to_go(lab, redirection):
    script = f'set -o pipefail; "$0" submit {lab.grid(x=[1, 2])} --in-process {redirection}'
    assert lab.run(prefix=["bash", "-c", script]) == ""
    assert_toy_values(lab.result())


def test_a_command_that_only_prints_says_that_it_could_not(lab):
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([SWEEP, "plan", lab.grid()], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (2, "Error: cannot write: No space left on device\n")


def as_another_user(lab, *arguments):
    """The command, as a user who may read everything, as Python's own files need, and write only what anyone may."""
    if not shutil.which("setpriv"):
        pytest.skip("setpriv is not installed")
    rights = ["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]
    prefix = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", *rights]
    if subprocess.run([*prefix, sys.executable, "-c", ""]).returncode:
        pytest.skip("cannot act as another user here")
    return subprocess.run([*prefix, SWEEP, *map(str, arguments)], capture_output=True, text=True, umask=0o022)


@as_root
@pytest.mark.parametrize("mode", [0o777, 0o1777, 0o755])
def test_two_users_share_a_cache_whose_folder_allows_it(lab, mode):
    for folder, own_mode in ((lab.cache, mode), (lab.folder / "theirs", 0o777)):
        folder.mkdir()
        folder.chmod(own_mode)
    grid = lab.grid({"lab": None}, x=[1])
    subprocess.run([SWEEP, "submit", grid, "--in-process"], umask=0o022, check=True)
    wider = ["--set", "x=[1, 2]", "--set", "seed=[0, 1]", "--out", "theirs/toy.zarr"]
    done = as_another_user(lab, "submit", grid, "--in-process", *wider)
    if mode & stat.S_IWOTH:
        assert "3 from the cache" in done.stdout, done.stderr
        assert_toy_values(xr.open_zarr("theirs/toy.zarr"))
    else:
        assert (done.returncode, done.stderr) == (2, f"Error: cannot write to {lab.cache}: Permission denied\n")


@as_root
def test_another_user_sees_whether_a_run_is_alive(lab):
    lab.script(hold="score 0 2 1 0")
    running = lab.start("submit", lab.grid(x=[1]), "--in-process")
    wait_for(lambda: lab.attempts("score"))
    assert "toy: running" in as_another_user(lab, "status", lab.out).stdout
    running.kill()
    running.wait()
    assert "toy: stopped" in as_another_user(lab, "status", lab.out).stdout
