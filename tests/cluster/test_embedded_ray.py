"""The Ray that `sweep submit` starts for itself."""

import ipaddress
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import urllib.error
import urllib.request
from pathlib import Path

import psutil
import pytest
import xarray as xr
from support import assert_same_values, assert_toy_values, wait_for

from amc_sweep.workers.placement import local_cores

AXES = {"seed": [0, 1], "x": list(range(1, 31))}
# A network of its own, with an outward-looking address and a default route that lead nowhere.
ISOLATE = [
    *("unshare", "--net", "--map-root-user", "sh", "-c"),
    'ip link set lo up && ip address add 198.51.100.7/24 dev lo && ip route add default dev lo && exec "$@"',
    "sh",
]


def is_loopback(text):
    address = ipaddress.ip_address(text)
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def listeners(pid):
    """The address of every listening TCP socket in a process's network."""
    found = set()
    for table, family in (("tcp", socket.AF_INET), ("tcp6", socket.AF_INET6)):
        for row in Path(f"/proc/{pid}/net/{table}").read_text().splitlines()[1:]:
            _, local, _, state, *_ = row.split()
            words = re.findall(".{8}", local.partition(":")[0])
            if state == "0A":
                found.add(socket.inet_ntop(family, b"".join(int(w, 16).to_bytes(4, sys.byteorder) for w in words)))
    return found


def test_it_listens_on_loopback_only_connects_to_nothing_else_and_leaves_no_process(lab):
    if not all(map(shutil.which, ("unshare", "ip", "strace"))) or subprocess.run([*ISOLATE, "true"]).returncode:
        pytest.skip("needs strace, ip and a network namespace")
    trace = lab.folder / "trace"
    watch = ["strace", "-f", "--seccomp-bpf", "-qq", "-e", "trace=connect,sendto,sendmmsg", "-s", "0", "-o", trace]
    lab.script(seconds={"score": 0.2})
    hostile = {"RAY_ADDRESS": "198.51.100.7:6379", "RAY_AUTH_MODE": "disabled", "RAY_USAGE_STATS_ENABLED": "1"}
    running = lab.start("submit", lab.grid(**AXES), prefix=[*ISOLATE, *watch], env=hostile)
    wait_for(lambda: len(lab.attempts("score")) > 10 or running.poll() is not None)
    assert len(lab.own_processes()) > 8
    listening = listeners(running.pid)
    assert running.wait(300) == 0, running.output()
    assert listening
    assert all(map(is_loopback, listening)), listening
    reached = set(re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', trace.read_text()))
    assert reached
    assert all(map(is_loopback, reached)), reached
    assert not lab.own_processes()
    assert_toy_values(lab.result())


def test_the_dashboard_needs_the_token_and_names_work_by_stage(lab):
    lab.script(seconds={"score": 0.3}, faults={"score 0 2 1 0": "raise"})
    running = lab.start("submit", lab.grid(**AXES))
    address = wait_for(lambda: re.search(r"http://127.0.0.1:\d+", running.output()))[0]
    token_file = Path.home() / ".ray" / "auth_token"
    token = token_file.read_text()

    def get(resource, **headers):
        request = urllib.request.Request(f"{address}/api/v0/{resource}?detail=1", headers=headers)
        return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).read().decode()

    with pytest.raises(urllib.error.HTTPError, match="401"):
        get("tasks")
    tasks = wait_for(lambda: "scripted fault" in (found := get("tasks", Authorization=f"Bearer {token}")) and found)
    assert {"base", "model", "score"} <= set(re.findall(r'"name": ?"(\w+)"', tasks))
    lab.script(faults={"score 0 2 1 0": "raise"})
    assert running.wait(300) == 1
    assert token_file.stat().st_mode & 0o077 == 0
    assert not (Path.home() / "ray_bootstrap_config.yaml").exists()
    assert not any(token.encode() in path.read_bytes() for path in lab.folder.rglob("*") if path.is_file())
    assert not lab.own_processes()


def test_ray_is_told_of_the_cores_that_a_long_cell_is_granted(lab):
    lab.run("submit", lab.paced_grid({"pieces": 64, "fit_s": 1, "asks_ray": 1}))
    [fit] = (entry for entry in lab.log() if entry["cells"] == ["fit 0"])
    assert fit["cores"] == fit["ray_cpus"] >= min(2, local_cores())


def test_a_gpu_that_is_required_and_absent_gets_a_message(lab):
    output = lab.run("submit", lab.grid(x=[1]), "--gpu", "required", env={"CUDA_VISIBLE_DEVICES": ""}, expect=2)
    assert "model needs a node with a GPU and a CPU, and the cluster has none" in output


@pytest.mark.slow
def test_killed_workers_cost_nothing_finished(lab):
    faults = {"step 0 2 6": "crash-once", "base 1": "crash-once", "score 1 2 20 0": "crash-once"}
    lab.script(faults=faults, seconds={"step": 0.3, "score": 0.05})
    lab.run("submit", lab.grid(**AXES))
    assert_toy_values(lab.result())
    assert len(list(lab.folder.glob("spent *"))) == 3
    assert lab.attempts().count("step 0 2 0") == 1
    [lost, _] = [entry["cells"] for entry in lab.log() if "score 1 2 20 0" in entry["cells"]]
    assert {cell for cell in lab.attempts("score") if lab.attempts().count(cell) > 1} == set(lost)
    assert not lab.own_processes()


@pytest.mark.slow
def test_a_cell_that_always_kills_its_worker_fails_alone(lab):
    lab.script(faults={"score 0 2 3 0": "crash"})
    output = lab.run("submit", lab.grid(x=[1, 2, 3, 4]), expect=1)
    assert "score failed at x=3: its worker died" in output
    assert lab.result()["status"].values.tolist() == [1, 1, 2, 1]


@pytest.mark.slow
@pytest.mark.parametrize("moment", ["starting", "working"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda number: number.name)
def test_a_signal_loses_nothing_and_leaves_no_process(lab, number, moment):
    lab.script(seconds={"score": 0.3})
    running = lab.start("submit", lab.grid(**AXES))
    wait_for(lambda: len(lab.own_processes()) > 3 if moment == "starting" else len(lab.attempts("score")) > 20)
    started = [process.pid for process in lab.own_processes()]
    os.killpg(running.pid, number)
    if number == signal.SIGKILL:
        running.wait()
        wait_for(lambda: not lab.own_processes(), seconds=20)
    else:
        assert running.wait(60) == 130, running.output()
        assert "Traceback" not in running.output()
        assert not any(map(psutil.pid_exists, started))
    finished, before = lab.finished(), len(lab.log())
    assert moment == "starting" or any(cell.startswith("score") for cell in finished)
    lab.script()
    assert_toy_values(lab.submit(**AXES))
    assert not finished & set(lab.attempts(since=before))


@pytest.mark.slow
def test_two_submits_at_once_share_one_cache(lab):
    lab.script(seconds={"score": 0.2}, nondeterministic=True)
    grid = lab.grid(seed=[0, 1], x=list(range(1, 1001)))
    first = lab.start("submit", grid, "--out", "first.zarr")
    second = lab.start("submit", grid)
    workers = 2 * local_cores()
    wait_for(lambda: len({entry["pid"] for entry in lab.log() if entry["cells"][0].startswith("score")}) >= workers)
    wait_for(lambda: any(cell.startswith("score") for cell in lab.finished()))
    finished = lab.finished()
    look = len(lab.log()) + workers  # each may be about to start a batch that was already sent
    wait_for(lambda: len(lab.log()) > look + 2 * workers)
    lab.script(nondeterministic=True)
    assert (first.wait(300), second.wait(300)) == (0, 0), first.output() + second.output()
    assert_same_values(xr.open_zarr(lab.folder / "first.zarr"), lab.result())
    assert not finished & set(lab.attempts(since=look))
    assert not lab.own_processes()


@pytest.mark.slow
def test_the_python_api_keeps_to_loopback_with_ray_already_imported(lab):
    script = f"""
import os, threading, time, psutil, ray, amc_sweep
seen, environment = set(), dict(os.environ)
def watch():
    while True:
        seen.update(c.laddr.ip for c in psutil.Process().net_connections() if c.status == "LISTEN")
        time.sleep(0.1)
threading.Thread(target=watch, daemon=True).start()
for seed in (0, 1):
    assert amc_sweep.submit({str(lab.grid(x=[1, 2]))!r}, set={{"seed": seed}}, quiet=True)["status"].all()
assert not ray.is_initialized() and not psutil.Process().children() and os.environ["HOME"] == environment["HOME"]
print(*seen)
"""
    if not shutil.which("ip") or subprocess.run([*ISOLATE, "true"]).returncode:
        pytest.skip("needs ip and a network namespace")
    listening = subprocess.check_output([*ISOLATE, sys.executable, "-c", script], text=True).split()
    assert listening
    assert all(map(is_loopback, listening)), listening
