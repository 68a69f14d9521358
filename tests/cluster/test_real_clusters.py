"""Several nodes, the Jobs API and S3, with things dying on purpose."""

import json
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import psutil
import pytest
import s3fs
import xarray as xr
from support import TOY, assert_same_values, assert_toy_values, wait_for
from tiny import EAVESDROPPER, TRANSFER, write_recording
from trial_cluster import S3, Cluster, free_ports

import amc_sweep
from amc_sweep.caching import record

pytestmark = pytest.mark.slow
AXES = {"seed": [0, 1], "x": list(range(1, 41))}


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    with closing(S3(tmp_path_factory.mktemp("s3"))) as server:
        key, secret, endpoint = server.env.values()
        server.options = {"key": key, "secret": secret, "endpoint_url": endpoint, "use_listings_cache": False}
        server.fs = s3fs.S3FileSystem(**server.options)
        server.fs.mkdir("bucket")
        yield server


@pytest.fixture(scope="module")
def cluster():
    with closing(Cluster()) as cluster:
        cluster.add_node()
        cluster.add_node()
        yield cluster


@pytest.fixture
def empty_cluster():
    with closing(Cluster()) as cluster:
        yield cluster


def test_both_studies_run_as_jobs_into_s3_and_equal_a_local_run(lab, s3):
    recording = write_recording(lab.folder / "mine.npz")
    s3.fs.put(recording, "bucket/data/theirs.npz")
    grids = {"eve": EAVESDROPPER, "own": TRANSFER | {"fixed": TRANSFER["fixed"] | {"data": "mine.npz"}}}
    for name, grid in grids.items():
        (lab.folder / f"{name}.yaml").write_text(json.dumps(grid))
    local = {name: amc_sweep.submit(f"{name}.yaml", in_process=True, quiet=True) for name in grids}
    with closing(Cluster(**s3.env)) as cluster:
        cluster.add_node()
        cluster.add_node()
        env, address = cluster.env, ["--address", cluster.jobs_address]

        def submit(grid, name, *options):
            places = ["--cache", "s3://bucket/cache", "--out", f"s3://bucket/{name}.zarr"]
            return lab.run("submit", grid, *address, *places, *options, env=env)

        assert "eve: " in submit("eve.yaml", "eve")
        job = re.search(r"sweep logs (\S+)", submit("own.yaml", "own", "--detach"))[1]
        Path(recording).unlink()  # before the job has started: only the cache can supply the frames
        assert "Result: s3://bucket/own.zarr" in lab.run("logs", job, *address, env=env)
        assert "\n0 cells computed" in submit("own.yaml", "remote", "--set", "data=s3://bucket/data/theirs.npz")
        assert "transfer: complete" in lab.run("status", "s3://bucket/own.zarr", env=env)
        logs = [path for path in cluster.folder.rglob("job-driver*") if path.is_file()]
        written = [path.read_bytes() for path in [*logs, *lab.folder.glob("output-*")]]
    for name, expected in [*local.items(), ("remote", local["own"])]:
        assert_same_values(xr.open_zarr(f"s3://bucket/{name}.zarr", storage_options=s3.options).load(), expected)
    written += s3.fs.cat(s3.fs.find("bucket")).values()
    assert logs
    for secret in (env["RAY_AUTH_TOKEN"], env["AWS_SECRET_ACCESS_KEY"]):
        assert not any(secret.encode() in content for content in written)


def test_a_result_on_s3_has_one_writer_survives_a_kill_and_is_never_destroyed(lab, s3):
    places = ["--in-process", "--cache", "s3://bucket/toy-cache", "--out", "s3://bucket/toy.zarr"]
    lab.script(seconds={"score": 0.5})
    first = lab.start("submit", lab.grid(**AXES), *places, env=s3.env)
    wait_for(lambda: len(lab.attempts("score")) > 5)
    assert "another submit is writing" in lab.run("submit", "toy.yaml", *places, env=s3.env, expect=2)
    first.kill()
    lab.script()
    lab.run("submit", "toy.yaml", *places, env=s3.env)
    assert lab.attempts().count("score 0 2 1 0") == 1
    assert "is kept at s3://bucket/toy.1.zarr" in lab.run("submit", "toy.yaml", *places, "--set", "y=1", env=s3.env)
    for name in ("toy", "toy.1"):
        assert_toy_values(xr.open_zarr(f"s3://bucket/{name}.zarr", storage_options=s3.options).load())
    assert "toy.html" in lab.run("report", "s3://bucket/toy.zarr", env=s3.env)
    wrong = lab.run("submit", "toy.yaml", *places, env=s3.env | {"AWS_SECRET_ACCESS_KEY": "wrong"}, expect=2)
    assert wrong.startswith("Error: cannot ")
    assert len(wrong.splitlines()) == 1


def test_a_job_ships_its_plugin_reports_failure_and_can_be_cancelled(lab, cluster):
    plugin = shutil.copy(TOY, lab.folder)
    grid = lab.grid(**AXES)
    grid.write_text(grid.read_text().replace(str(TOY), "toy.py"))
    options = ["--address", cluster.jobs_address, "--cache", lab.cache, "--out", lab.out]
    lab.script(seconds={"score": 0.5})
    job = re.search(r"sweep logs (\S+)", lab.run("submit", grid, *options, "--detach", env=cluster.env))[1]
    Path(plugin).unlink()
    wait_for(lambda: len(lab.attempts("score")) > 8)
    assert "is stopped" in lab.run("cancel", job, *options[:2], env=cluster.env)
    assert "Interrupted" in lab.run("logs", job, *options[:2], env=cluster.env, expect=130)
    assert "toy: interrupted" in lab.run("status", lab.out)
    shutil.copy(TOY, lab.folder)
    lab.script(faults={"score 1 2 40 0": "raise"})
    assert "score failed at seed=1, x=40" in lab.run("submit", grid, *options, env=cluster.env, expect=1)
    assert lab.attempts().count("score 0 2 1 0") == 1


def test_the_driver_can_be_killed_at_twenty_random_moments(lab, cluster):
    moments = random.Random(0)
    axes = {"seed": [0, 1, 2, 3], "x": list(range(1, 501))}
    lab.script(seconds={"step": 0.1, "score": 0.05})
    submit = ["submit", lab.grid(**axes), "--address", cluster.address]
    redone, counts = set(), []
    for kill in range(20):
        finished, before = lab.finished(), len(lab.log())
        driver = lab.start(*submit, env=cluster.env)
        if kill % 4:  # most kills land in the work, and the others while planning, connecting or laying out the store
            wait_for(lambda before=before: len(lab.log()) > before)
        time.sleep(moments.uniform(0, 2.5))
        assert driver.poll() is None, driver.output()
        driver.kill()
        driver.wait()
        workers = {entry["pid"] for entry in lab.log()[before:]}
        wait_for(lambda workers=workers: not any(map(psutil.pid_exists, workers)))
        redone |= finished & set(lab.attempts(since=before))
        counts.append(len(finished))
        assert not lab.out.exists() or lab.result()["status"].max() <= 1
    assert counts == sorted(counts)
    assert counts[-1] > 20
    finished, before = lab.finished(), len(lab.log())
    lab.script()
    lab.run(*submit, env=cluster.env)
    assert not redone | finished & set(lab.attempts(since=before))
    assert_toy_values(lab.result())
    assert [path.name for path in lab.out.parent.glob("*.zarr")] == ["toy.zarr"]
    assert not lab.own_processes()


def test_a_driver_killed_in_real_training_resumes_to_the_same_weights(lab):
    grid = TRANSFER | {"axes": {}, "fixed": TRANSFER["fixed"] | {"model": "cnn", "epochs": 24, "attack": "fgsm"}}
    (lab.folder / "real.yaml").write_text(json.dumps(grid))
    driver = lab.start("submit", "real.yaml")
    [checkpoint] = wait_for(lambda: list(lab.cache.rglob("*.checkpoint")))
    driver.send_signal(signal.SIGKILL)
    wait_for(lambda: not lab.own_processes(), seconds=20)
    saved = record.unpack(checkpoint.read_bytes())[1]["curves"]
    lab.run("submit", "real.yaml")
    resumed = xr.open_zarr(lab.folder / "results/real.zarr").load()
    np.testing.assert_array_equal(resumed["epoch_seconds"][: len(saved)], saved[:, -1])  # so not trained again
    assert_same_values(resumed, amc_sweep.submit(grid, cache="other", in_process=True, quiet=True))
    checksums = [record.unpack(path.read_bytes())[0].checksum for path in lab.folder.glob("*/v1/train/*")]
    assert len(checksums) == 2
    assert checksums[0] == checksums[1]


def test_nodes_that_join_get_work_and_a_killed_one_loses_none(lab, empty_cluster):
    cluster = empty_cluster
    lab.script(seconds={"score": 0.3})
    axes = {"x": list(range(1, 1001))}
    assert "needs a node with a CPU, and the cluster has none" in lab.run(
        "submit", lab.grid(**axes), "--address", "auto", "--patience", 1, env=cluster.env, expect=2
    )
    driver = lab.start("submit", "toy.yaml", "--address", cluster.address, env=cluster.env)
    wait_for(lambda: "waiting up to 300 s" in driver.output())
    for _ in range(2):
        node = cluster.add_node()
        wait_for(lambda node=node: lab.attempts("score") and lab.log()[-1]["node"] == node.pid)
    finished, before = lab.finished(), len(lab.log())
    cluster.kill(node)
    lab.script()
    assert driver.wait(300) == 0, driver.output()
    assert_toy_values(lab.result())
    assert not finished & set(lab.attempts(since=before))


def test_a_driver_that_is_ended_together_with_its_head_exits_and_resumes(lab, empty_cluster):
    """As `scancel` does it."""
    empty_cluster.add_node()
    lab.script(seconds={"score": 0.3})
    driver = lab.start("submit", lab.grid(**AXES), "--address", empty_cluster.address, env=empty_cluster.env)
    wait_for(lambda: len(lab.attempts("score")) > 8)
    driver.send_signal(signal.SIGSTOP)  # so that it meets both at once
    empty_cluster.kill(empty_cluster.head)
    driver.terminate()
    driver.send_signal(signal.SIGCONT)
    assert driver.wait(45) == 130, driver.output()
    lab.script()
    assert_toy_values(lab.submit(**AXES))
    assert lab.attempts().count("score 0 2 1 0") == 1


def test_models_share_a_logical_gpu_while_cpus_make_data(lab, empty_cluster):
    cluster = empty_cluster
    cluster.add_node(cpus=2)
    gpu_node = cluster.add_node(cpus=3, gpus=1)
    lab.script(seconds={"base": 2, "model": 4, "score": 0.05})
    grid = lab.grid(seed=list(range(6)), x=list(range(1, 11)))
    lab.run("submit", grid, "--address", cluster.address, "--gpu-share", 0.5, env=cluster.env)
    assert_toy_values(lab.result())
    for entry in lab.log():
        assert entry["gpu"] == (not entry["cells"][0].startswith("base"))
        assert not entry["gpu"] or entry["node"] == gpu_node.pid
    starts = sorted(entry["time"] for entry in lab.log() if entry["cells"][0].startswith("model"))
    assert min(np.diff(starts)) < 4, "two models share the GPU"
    assert min(np.subtract(starts[2:], starts[:-2])) >= 4, "but never three"
    before = len(lab.log())
    lab.script()
    lab.run("submit", grid, "--address", cluster.address, "--gpu", "off", "--set", "seed=9", env=cluster.env)
    assert not any(entry["gpu"] for entry in lab.log()[before:])


def test_one_actor_keeps_a_gpu_for_training_and_evaluation_alike(lab, empty_cluster):
    """One GPU slot. Seed 0 is evaluated while seed 1's data is late, so its actor holds what training needs."""
    empty_cluster.add_node(cpus=2, gpus=1)
    lab.script(hold="base 1")
    grid = lab.grid(seed=[0, 1], x=[1])
    driver = lab.start("submit", grid, "--address", empty_cluster.address, "--gpu-share", 1, env=empty_cluster.env)
    wait_for(lambda: lab.attempts("score"))
    lab.script()
    assert driver.wait(120) == 0, driver.output()
    assert len({entry["pid"] for entry in lab.log() if entry["gpu"]}) == 1
    assert_toy_values(lab.result())


def test_an_idle_actor_gives_its_core_to_other_work(lab, empty_cluster):
    empty_cluster.add_node(cpus=1, gpus=1)
    lab.run("submit", lab.grid(seed=[0, 1], x=[1]), "--address", empty_cluster.address, env=empty_cluster.env)
    assert lab.attempts().index("score 0 2 1 0") < lab.attempts().index("base 1")
    assert_toy_values(lab.result())


def test_a_long_cell_gets_the_idle_cores_of_one_node(lab, empty_cluster):
    for _ in range(2):
        empty_cluster.add_node(cpus=2)
    grid = lab.paced_grid({"pieces": 4, "fit_s": 1, "asks_ray": 1})
    lab.run("submit", grid, "--address", empty_cluster.address, env=empty_cluster.env)
    assert [(entry["cores"], entry["ray_cpus"]) for entry in lab.log() if entry["cells"] == ["fit 0"]] == [(2, 2)]


def test_one_pgd_cell_spreads_over_the_nodes_and_gives_the_same_values(lab, cluster):
    attack = {"model": "cnn", "epochs": 2, "attack": "pgd", "steps": 20, "test_frames": 200}
    (lab.folder / "pgd.yaml").write_text(json.dumps({"study": "transfer", "fixed": TRANSFER["fixed"] | attack}))
    lab.run("submit", "pgd.yaml", "--address", cluster.address, env=cluster.env)
    spread = xr.open_zarr("results/pgd.zarr").load()
    assert spread.attrs["stages"]["perturb"]["complete"] == 4
    assert_same_values(spread, amc_sweep.submit("pgd.yaml", cache="other", out="b.zarr", in_process=True, quiet=True))


@pytest.mark.parametrize("kind", ["joined", "job"])
@pytest.mark.parametrize("fault", ["dead address", "wrong token"])
def test_a_cluster_out_of_reach_is_named_and_the_last_result_stays(lab, cluster, kind, fault):
    good = lab.submit(x=[1])
    address, env = cluster.jobs_address if kind == "job" else cluster.address, cluster.env
    if fault == "dead address":
        address = re.sub(r"\d+$", str(free_ports(1)[0]), address)
    else:
        env = env | {"RAY_AUTH_TOKEN": "not-the-token"}
    options = ["--address", address, "--cache", lab.cache, "--out", lab.out]
    output = lab.run("submit", lab.grid(x=[2]), *options, env=env, expect=2)
    [message] = (line for line in output.splitlines() if "gcs_client.cc" not in line)  # Ray's core logs one too
    assert ("no Ray answers at" if fault == "dead address" else "refused the token") in message
    assert "not-the-token" not in output
    assert_same_values(lab.result(), good)
    assert not lab.own_processes()


def test_another_ray_version_is_named_and_the_last_result_stays(lab, cluster):
    good = lab.submit(x=[1])
    older = "import ray; ray.__version__ = '2.0.0'; from amc_sweep.cli.main import main; main()"
    command = [sys.executable, "-c", older, "submit", lab.grid(x=[2]), "--address", cluster.address]
    refusal = subprocess.run(command, env=os.environ | cluster.env, capture_output=True, text=True)
    assert refusal.returncode == 2
    assert re.fullmatch(r"Error: cannot join .*Version mismatch.*2\.0\.0.*\n", refusal.stderr)
    assert_same_values(lab.result(), good)


def test_a_cache_that_a_node_cannot_see_is_named(lab, cluster):
    """The driver's cache is a mount of its own, as a laptop's disk is to a cluster."""
    hide = ["unshare", "--mount", "--map-root-user", "sh", "-c", 'mount -t tmpfs none private && exec "$0" "$@"']
    (lab.folder / "private").mkdir()
    if not shutil.which("unshare") or subprocess.run([*hide, "true"]).returncode:
        pytest.skip("cannot mount a private file system here")
    options = ["--address", cluster.address, "--cache", "private/cache"]
    assert "cannot see the cache" in lab.run(
        "submit", lab.grid(x=[1]), *options, env=cluster.env, prefix=hide, expect=2
    )
    assert not lab.log()
