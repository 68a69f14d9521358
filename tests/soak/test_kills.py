"""`make soak` runs the long ones, which CI leaves out, and prints their counts."""

import random
import time

import pytest
from killing import SCENARIOS, Trial

pytestmark = pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")


@pytest.mark.parametrize("scenario", ["wider", "other"])
def test_a_kill_while_a_result_is_set_aside_loses_nothing_and_leaves_true_notices(lab, scenario):
    assert Trial(lab, scenario).at_every_operation(within="results", step=13) > 5


@pytest.mark.soak
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_a_kill_at_every_file_operation(lab, scenario):
    kills = Trial(lab, scenario).at_every_operation()
    print(f"\n{scenario}: survived a kill at each of {kills} file operations")
    assert kills > 50


@pytest.mark.soak
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_a_hundred_kills_at_random_times(lab, scenario):
    trial, luck, kills = Trial(lab, scenario), random.Random(0), 0
    started = time.monotonic()
    assert not trial.killed(after_s=600)
    whole_s = time.monotonic() - started
    while kills < 100:
        kills += trial.killed(after_s=luck.uniform(0, whole_s))
        trial.check()
    print(f"\n{scenario}: survived {kills} kills at random times")
