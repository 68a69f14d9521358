import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from amc_tasks.recordings.hdf5 import RADIOML_2018_CLASSES
from amc_tasks.recordings.names import canonical


@pytest.mark.parametrize(
    ("name", "spellings"),
    [
        ("QAM16", ["16qam", "16-QAM", "qam_16", " 16 QAM "]),
        ("PAM4", ["4PAM"]),
        ("8PSK", ["psk8", "8-psk"]),
        ("BPSK", ["bpsk", "2PSK"]),
        ("AM-DSB", ["am-dsb", "AM_DSB"]),
        ("CPFSK", ["cpfsk"]),
    ],
)
def test_spellings_of_one_class(name, spellings):
    assert {canonical(spelling) for spelling in [name, *spellings]} == {name}


def test_different_classes_stay_apart():
    assert len({canonical(name) for name in [*RADIOML_2018_CLASSES, "AM-DSB", "AM-SSB", "PAM4"]}) == 27


@given(st.lists(st.sampled_from(["qam", "PSK", "am", "dsb", "16", "4", *" -_", *string.ascii_letters])))
def test_a_name_matches_itself_in_any_case(parts):
    name = "".join(parts)
    assert canonical(canonical(name)) == canonical(name.swapcase()) == canonical(name)
