"""A Ray cluster of `ray start` processes and an S3 server, on loopback, for tests to break."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from support import ROOT, wait_for

from amc_cluster.embedded import PRIVATE
from amc_cluster.keeper import end_session

# `ray start --address` runs only where Ray may use the network, and would then look for the outward address.
LAUNCHER = """
import ray._private.ray_constants as constants, ray._private.services as services
constants.ENABLE_RAY_CLUSTER = True
services.get_node_ip_address = services.node_ip_address_from_perspective = lambda *_, **__: "127.0.0.1"
from ray.scripts.scripts import main
main()
"""


def free_ports(count):
    """Below those that the system hands out unasked, or another socket may take one before its server binds it.

    A head whose client server cannot bind says that it has started, and then ends.
    """
    ports = set()
    while len(ports) < count:
        with suppress(OSError), socket.create_server(("127.0.0.1", 20_000 + secrets.randbelow(12_000))) as server:
            ports.add(server.getsockname()[1])
    return list(ports)


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Cluster:
    """A head with no CPUs, so that all work runs on nodes that tests add."""

    def __init__(self, **extra_env):
        self.folder = Path(tempfile.mkdtemp(prefix="amc-", dir="/tmp"))
        (self.folder / "ray_bootstrap_config.yaml").write_text("{}")
        self.env = PRIVATE | extra_env | {"RAY_AUTH_TOKEN": secrets.token_hex(16), "RAY_TMPDIR": str(self.folder)}
        self.env["RAY_USAGE_STATS_REPORT_URL"] = "http://127.0.0.1:9/"
        port, dashboard, client = free_ports(3)
        self.address, self.jobs_address = f"127.0.0.1:{port}", f"http://127.0.0.1:{dashboard}"
        self.nodes = []
        ports = [f"--port={port}", f"--dashboard-port={dashboard}", f"--ray-client-server-port={client}"]
        self.head = self._start("--head", "--num-cpus=0", "--num-gpus=0", *ports)

    def add_node(self, cpus=1, gpus=0):
        own_folder = f"--temp-dir={self.folder}/{len(self.nodes)}"
        return self._start(f"--address={self.address}", own_folder, f"--num-cpus={cpus}", f"--num-gpus={gpus}")

    def kill(self, node):
        end_session(node.pid)
        node.wait()

    def close(self):
        for node in reversed(self.nodes):
            self.kill(node)
        shutil.rmtree(self.folder, ignore_errors=True)

    def _start(self, *options):
        log = self.folder / f"node-{len(self.nodes)}.txt"
        shared = ["--block", "--dashboard-agent-listen-port=0", "--min-worker-port=0", "--max-worker-port=0"]
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"  # jobs run `python`
        with log.open("w") as file:
            node = subprocess.Popen(
                [sys.executable, "-u", "-c", LAUNCHER, "start", *shared, "--object-store-memory=100000000", *options],
                env=os.environ | self.env | {"HOME": str(self.folder), "PATH": path},
                cwd=self.folder,
                stdout=file,
                stderr=file,
                start_new_session=True,
            )
        self.nodes.append(node)
        wait_for(lambda: "Ray runtime started" in log.read_text() or node.poll() is not None)
        assert node.poll() is None, [own.read_text() for own in sorted(self.folder.glob("node-*.txt"))]
        return node


class S3:
    def __init__(self, folder):
        weed = shutil.which("weed", path=f"{ROOT}/.tools/seaweedfs/bin{os.pathsep}{os.environ['PATH']}")
        if not weed:
            pytest.skip("SeaweedFS is not installed")
        names = ["master.port", "volume.port", "filer.port", "s3.port"]
        ports = dict(zip([*names, *(f"{name}.grpc" for name in names)], free_ports(8), strict=True))
        self.env = {
            "AWS_ACCESS_KEY_ID": "tester",
            "AWS_SECRET_ACCESS_KEY": secrets.token_hex(16),
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3.port']}",
        }
        options = {
            "dir": folder,
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "master.telemetry": "false",
            "master.volumeSizeLimitMB": 64,
            "volume.max": 100,
            "s3.port.iceberg": 0,
            "filer.localSocket": folder / "f.sock",
            "s3.localSocket": folder / "s.sock",
        }
        self._server = subprocess.Popen(
            [weed, "server", "-s3", *(f"-{name}={value}" for name, value in (options | ports).items())],
            env=os.environ | self.env,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        wait_for(lambda: is_listening(ports["s3.port"]) or self._server.poll() is not None)
        assert self._server.poll() is None

    def close(self):
        self._server.kill()
        self._server.wait()
