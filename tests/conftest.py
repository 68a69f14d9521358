import os

import pytest
import tiny
from hypothesis import HealthCheck, settings
from support import Lab

settings.register_profile(
    "quick", derandomize=True, database=None, deadline=None, max_examples=50, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def private_environment(tmp_path_factory):
    """No test touches the user's home, Ray or AWS settings, or lets botocore ask instance metadata."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("RAY_", "AWS_"))]:
            patch.delenv(name)
        patch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        yield


@pytest.fixture
def lab(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lab = Lab(tmp_path)
    yield lab
    lab.end_own_processes()


@pytest.fixture(scope="session")
def run_eavesdropper(tmp_path_factory):
    return tiny.runner(tiny.EAVESDROPPER, tmp_path_factory)


@pytest.fixture(scope="session")
def run_transfer(tmp_path_factory):
    return tiny.runner(tiny.TRANSFER, tmp_path_factory)
