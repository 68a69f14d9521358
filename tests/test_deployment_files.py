"""Checks the files in cluster/ without starting anything. `.ci/linters` installs the outside linters."""

import json
import os
import re
import shlex
import shutil
import subprocess
import tomllib
from importlib.metadata import version
from pathlib import Path

import click
import pytest
from ruamel.yaml import YAML

from amc_cluster.embedded import PLUGIN_PATH, REAL_HOME
from amc_sweep.cli.main import main

ROOT = Path(__file__).parents[1]
RAYCLUSTER, RAYJOB = ROOT / "cluster/kuberay/raycluster.yaml", ROOT / "cluster/kuberay/rayjob.yaml"
SBATCH, LAUNCHER = ROOT / "cluster/slurm/sweep.sbatch", ROOT / "cluster/launcher/aws.yaml"
DOCKERFILE, MANUAL = ROOT / "cluster/Dockerfile", ROOT / "docs/deploying.md"
IMAGE_ROOT = "/opt/amc-sweep"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())


def load(path):
    return YAML(typ="safe").load(path)


def lint(linter, *arguments):
    program = shutil.which(linter, path=ROOT / ".tools" / linter / "bin") or shutil.which(linter)
    if not program:
        pytest.skip(f"{linter} is neither in .tools/ nor on PATH")
    run = subprocess.run([program, *arguments], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr


def commands(text, start):
    """The words that follow `start`, on each line of shell that begins with it."""
    lines = re.findall(rf"^[# ]*{start} (.*)", text.replace("\\\n", " "), re.MULTILINE)
    return [[word for word in shlex.split(line, comments=True) if word != "&"] for line in lines]


def parse(group, words):
    """The parameters that a click command would be called with."""
    return group.get_command(click.Context(group), words[0]).make_context(words[0], words[1:]).params


def pod_templates():
    spec = load(RAYCLUSTER)["spec"]
    return [group["template"] for group in [spec["headGroupSpec"], *spec["workerGroupSpecs"]]]


def install_inputs():
    project, packages = PROJECT["project"], PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    licences = project.get("license-files", [])
    return ["pyproject.toml", "constraints.txt", project["readme"], *licences, *packages]


@pytest.mark.parametrize("script", [SBATCH, ROOT / ".ci/linters"], ids=lambda path: path.name)
def test_scripts_pass_shellcheck(script):
    lint("shellcheck", script)


def test_dockerfile_passes_hadolint():
    lint("hadolint", DOCKERFILE)


def test_pod_templates_fit_the_kubernetes_schema(tmp_path):
    wrapper = {"apiVersion": "v1", "kind": "PodTemplate", "metadata": {"name": "ray"}}
    pods = [wrapper | {"template": template} for template in pod_templates()]
    (tmp_path / "pods.yaml").write_text("\n---\n".join(map(json.dumps, pods)))
    lint("kubernetes-validate", "--strict", tmp_path / "pods.yaml")


def test_launcher_file_fits_rays_schema():
    from ray.autoscaler._private.util import prepare_config, validate_config

    validate_config(prepare_config(load(LAUNCHER)))


def test_launcher_starts_ray_with_options_that_exist_and_with_a_token():
    from ray.scripts.scripts import cli

    config = load(LAUNCHER)
    (head,), (worker,) = (commands(config[f"{role}_start_ray_commands"][-1], ".*; ray") for role in ("head", "worker"))
    assert parse(cli, worker)["address"] == f"$RAY_HEAD_IP:{parse(cli, head)['port']}"
    assert parse(cli, head)["dashboard_host"] == "127.0.0.1"
    assert config["auth_mode"] == "token"


def test_launcher_uploads_all_that_the_install_needs():
    mounts = load(LAUNCHER)["file_mounts"]
    for remote, local in mounts.items():
        assert remote == f"~/amc-sweep/{local}"
        assert (ROOT / local).exists()
    assert {Path(needed).parts[0] for needed in install_inputs()} <= set(mounts.values())


def test_image_gets_all_that_the_install_needs_and_nothing_unlisted():
    rules = [line for line in (ROOT / ".dockerignore").read_text().splitlines() if not line.startswith("#")]
    assert rules[0] == "*"
    assert {f"!{needed}" for needed in [*install_inputs(), "grids/*.yaml"]} <= set(rules)
    assert f"WORKDIR {IMAGE_ROOT}\nCOPY . .\n" in DOCKERFILE.read_text()


def test_kuberay_names_the_ray_that_the_image_installs():
    pinned = re.findall(r"^ray==(\S+)", (ROOT / "constraints.txt").read_text(), re.MULTILINE)
    assert pinned == [load(RAYCLUSTER)["spec"]["rayVersion"]]


def test_kuberay_names_the_installed_ray():
    assert load(RAYCLUSTER)["spec"]["rayVersion"] == version("ray")


def test_job_runs_on_the_same_cluster_as_the_standing_one():
    assert load(RAYJOB)["spec"]["rayClusterSpec"] == load(RAYCLUSTER)["spec"]


def test_pods_take_their_secrets_from_those_that_the_manual_creates():
    token, storage = (words[0] for words in commands(MANUAL.read_text(), "kubectl create secret generic"))
    assert load(RAYCLUSTER)["spec"]["authOptions"] == {"mode": "token", "secretName": token}
    for template in pod_templates():
        (container,) = template["spec"]["containers"]
        assert container["envFrom"] == [{"secretRef": {"name": storage}}]
        assert "env" not in container


def test_job_keeps_its_output_and_can_fill_a_gpu():
    (words,) = commands(load(RAYJOB)["spec"]["entrypoint"], "sweep")
    options = parse(main, words)
    assert options["cache"].startswith("s3://") and options["out"].startswith("s3://")
    limits = pod_templates()[-1]["spec"]["containers"][0]["resources"]["limits"]
    assert int(limits["cpu"]) >= int(limits["nvidia.com/gpu"]) / options["gpu_share"]


@pytest.mark.parametrize("path", [RAYJOB, SBATCH, MANUAL], ids=lambda path: path.name)
def test_sweep_commands_parse_and_name_grids_that_exist(path):
    text = load(path)["spec"]["entrypoint"] if path == RAYJOB else path.read_text()
    text = text.replace('sweep submit "$@"', "sweep submit grids/quick.yaml")
    found = commands(text, "sweep") + [["submit", *words] for words in commands(text, r"sbatch .*sweep\.sbatch")]
    assert found
    for words in found:
        if grid := parse(main, words).get("grid"):
            assert (ROOT / grid.removeprefix(f"{IMAGE_ROOT}/")).is_file()


def test_slurm_script_tells_workers_their_real_home():
    assert f' {REAL_HOME}="$HOME" {PLUGIN_PATH}= ' in SBATCH.read_text()


@pytest.mark.skipif(not shutil.which("setsid"), reason="the Slurm script needs Linux's setsid")
class TestSlurmScript:
    """Runs the script on stand-ins for `ray` and `sweep`."""

    TOKEN = "not-a-real-token"
    HEAD = 'echo 127.0.0.1:1 >"$HOME/ray_current_cluster"; sleep 60 & echo $! >daemon; wait'

    def run(self, folder, ray_start=HEAD, sweep="exit 0"):
        ray = f'[ "$1" = start ] || exec echo {self.TOKEN}\necho "$@" >arguments\n{ray_start}'
        for name, body in {"ray": ray, "sweep": sweep, "python": "echo 2000"}.items():
            (folder / name).write_text(f"#!/bin/sh\n{body}\n")
            (folder / name).chmod(0o755)
        environment = {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}", "HOME": str(folder)}
        environment |= {"SLURMD_NODENAME": "a", "SLURM_JOB_NUM_NODES": "1"}
        environment |= {"SLURM_CPUS_ON_NODE": "3", "SLURM_GPUS_ON_NODE": "2"}
        command = ["bash", "-x", SBATCH, "grid.yaml"]
        return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=30)

    @pytest.mark.parametrize("status", [0, 1, 2])
    def test_ends_with_the_sweeps_status_and_leaves_nothing(self, tmp_path, status):
        import psutil

        assert self.run(tmp_path, sweep=f"exit {status}").returncode == status
        daemon = int((tmp_path / "daemon").read_text())
        assert daemon not in {p.pid for p in psutil.process_iter(["status"]) if p.info["status"] != "zombie"}
        assert not Path(re.search(r"--temp-dir=(\S+)", (tmp_path / "arguments").read_text())[1]).exists()

    def test_gives_ray_the_allocation_and_keeps_the_token_out_of_sight(self, tmp_path):
        from ray.scripts.scripts import cli

        run = self.run(tmp_path, sweep=f'[ "$RAY_AUTH_TOKEN" = {self.TOKEN} ]')
        arguments = (tmp_path / "arguments").read_text()
        options = parse(cli, arguments.split())
        assert (run.returncode, options["num_cpus"], options["num_gpus"]) == (0, 3, 2)
        assert len(options["temp_dir"]) <= 32
        assert self.TOKEN not in arguments + run.stdout + run.stderr

    def test_says_why_ray_did_not_start(self, tmp_path):
        run = self.run(tmp_path, ray_start="echo no space left; exit 1")
        assert run.returncode == 2
        assert "no space left" in run.stderr

    def test_turns_the_time_warning_into_sigterm_and_waits_for_the_commit(self, tmp_path):
        sweep = "trap 'sleep 0.3; exit 130' TERM; sleep 0.3; kill -USR1 $PPID; for i in $(seq 50); do sleep 0.1; done"
        assert self.run(tmp_path, sweep=sweep).returncode == 130

    def test_fails_if_ray_ends_under_the_sweep(self, tmp_path):
        head = 'echo 127.0.0.1:1 >"$HOME/ray_current_cluster"; until [ -e begun ]; do sleep 0.1; done; echo GCS died'
        run = self.run(tmp_path, ray_start=head, sweep="touch begun; exec sleep 20")
        assert run.returncode == 2
        assert "GCS died" in run.stderr
