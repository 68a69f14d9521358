import os
import pty
import shutil
import subprocess

import pytest
import xarray as xr
from support import SWEEP, assert_same_values, assert_toy_values, invoke

AXES = {"seed": [0, 1], "x": list(range(1, 41)), "y": [1, 2]}


def test_one_raising_cell_is_loud_and_local_and_alone_rerun(lab):
    lab.script(faults={"score 1 2 17 2": "raise"})
    submitted = invoke("submit", lab.grid(**AXES), "--in-process")
    assert submitted.exit_code == 1
    result = lab.result()
    assert result["status"].sel(seed=1, x=17, y=2) == 2
    assert (result["status"] == 1).sum() == result["value"].notnull().sum() == 159
    message = "score failed at seed=1, x=17, y=2: ValueError: scripted fault in score 1 2 17 2 (toy.py:"
    assert message in submitted.output
    assert message in invoke("status", lab.out).stdout
    assert "in obey" in invoke("status", lab.out, "--tracebacks").stdout
    lab.script()
    before = len(lab.log())
    assert_toy_values(lab.submit(**AXES))
    assert lab.attempts(since=before) == ["score 1 2 17 2"]
    assert "failed at" not in invoke("status", lab.out).stdout


def test_a_failed_artifact_fails_only_what_needs_it(lab):
    lab.script(faults={"base 1": "raise"})
    output = invoke("submit", lab.grid(**AXES), "--in-process").output
    assert [line.partition(":")[0] for line in output.splitlines() if "failed at" in line] == ["base failed at seed=1"]
    assert (lab.result()["status"] == lab.result()["seed"] + 1).all()


def test_fail_fast_leaves_the_rest_pending(lab):
    lab.script(faults={"score 0 2 1 1": "raise"})
    assert invoke("submit", lab.grid(**AXES), "--in-process", "--fail-fast").exit_code == 1
    assert lab.attempts("score") == ["score 0 2 1 1"]
    assert (lab.result()["status"] == 0).sum() == 159


def test_a_batch_that_ran_out_of_memory_returns_smaller(lab):
    lab.script(most_rows=3)
    assert_toy_values(lab.submit(**AXES))
    assert {len(entry["cells"]) for entry in lab.log()} >= {1, 2}


def test_retries_are_bounded_even_if_nothing_fits(lab):
    lab.script(most_rows=0)
    submitted = invoke("submit", lab.grid(x=list(range(1000))), "--in-process")
    assert submitted.exit_code == 1
    assert submitted.output.count("(4 attempts)") == 3
    assert "996 more cells: not tried" in submitted.output


@pytest.mark.parametrize("option", ["--cache", "--out"])
def test_an_unwritable_path_is_refused_before_any_work(lab, option):
    (lab.folder / "file").touch()
    refusal = invoke("submit", lab.grid(x=[1]), "--in-process", option, "file/below")
    assert (refusal.exit_code, lab.log()) == (2, [])
    assert refusal.stderr.startswith("Error: cannot ")
    assert str(lab.folder / "file") in refusal.stderr


def test_a_url_with_a_secret_is_refused_and_not_repeated(lab):
    refusal = invoke("submit", lab.grid(x=[1]), "--cache", "s3://key:hush@bucket/cache")
    assert refusal.exit_code == 2
    assert "hush" not in refusal.output


@pytest.mark.parametrize(
    ("full", "free_bytes", "kept"), [("cache", 0, "toy.zarr"), ("cache", 8192, "toy.1.zarr"), ("result", 0, "toy.zarr")]
)
def test_a_full_disk_is_named_and_the_last_result_stays_readable(lab, full, free_bytes, kept):
    isolate = ["unshare", "--mount", "--map-root-user", "sh", "-c"]
    if not shutil.which("unshare") or subprocess.run([*isolate, "mount -t tmpfs none ."], cwd=lab.folder).returncode:
        pytest.skip("cannot mount a small file system here")
    (lab.folder / "small").mkdir()
    paths = "--cache small/cache --out toy.zarr" if full == "cache" else "--out small/toy.zarr"
    submit = f'"$0" submit {lab.grid(x=[1, 2])} --in-process {paths}'
    script = (
        f"mount -t tmpfs -o size=1m none small && {submit} && cat /dev/zero >small/filler 2>/dev/null;"
        f"truncate -s -{free_bytes} small/filler;"
        f"{submit} --set seed=1; status=$?; rm small/filler; cp -r small/*.zarr . 2>/dev/null; exit $status"
    )
    output = lab.run(prefix=[*isolate, script], expect=2)
    assert output.splitlines()[-1].startswith("Error: cannot write to ")
    assert ("No space left on device" if free_bytes else "0 bytes is free") in output
    assert_same_values(xr.open_zarr(lab.folder / kept), lab.submit(x=[1, 2]))


def test_a_terminal_gets_bars_with_time_left_and_a_log_gets_plain_lines(lab):
    lab.script(seconds={"score": 0.1})
    reading, writing = pty.openpty()
    command = [SWEEP, "submit", lab.grid(x=list(range(60))), "--in-process"]
    with subprocess.Popen(command, stdout=writing, env={**os.environ, "TERM": "xterm"}):
        os.close(writing)
        screen = b""
        while b"Result:" not in screen:
            screen += os.read(reading, 4096)
    assert "━" in screen.decode()
    assert " s left" in screen.decode()
    lab.script()
    log = lab.run("submit", "toy.yaml", "--in-process", "--set", "seed=1")
    assert "score: 60/60 (100%)\n" in log
    assert "\x1b" not in log
