import numpy as np
from click.testing import CliRunner
from recording_writers import write_npz

from amc_sweep import InputError
from amc_tasks.commands import inspect


def printed(path):
    result = CliRunner().invoke(inspect, [str(path)], catch_exceptions=False)
    return [" ".join(line.split()) for line in result.output.partition("\narrays\n")[0].splitlines() if line]


def test_it_prints_counts_and_scale(tmp_path):
    frames = np.ones((4, 16)) * [[1j], [2], [-2], [5]]
    path = write_npz(tmp_path / "f", X=frames, y=["4pam"] * 3 + ["[/b]"], snr=[10, -2.5, 10, np.nan])
    assert printed(path)[1:] == [
        *("format npz", "frames 4", "frame length 16"),
        "scale mean power 8.5, median L2 norm 8 (over 4 frames)",
        *("class frames", "PAM4 3", "[/B] 1"),
        *("SNR (dB) frames", "-2.5 1", "10 2", "none 1"),
    ]


def test_it_says_when_there_are_no_snr_labels(tmp_path):
    assert printed(write_npz(tmp_path / "f", snr=None))[-1] == "no SNR labels"


def test_a_large_file_gets_a_short_report(tmp_path):
    path = write_npz(tmp_path / "f", X=np.ones((3000, 4), complex), y=np.zeros(3000), snr=np.arange(3000))
    lines = printed(path)
    assert lines[4].endswith("(over 1,000 frames)")
    assert lines[-1] == "3,000 SNR labels, from 0 to 2999 dB"


def test_a_bad_file_raises_an_input_error(tmp_path):
    assert isinstance(CliRunner().invoke(inspect, [str(tmp_path / "absent")]).exception, InputError)
