import pkgutil
from dataclasses import replace

import numpy as np
import pytest
import tiny
import torch

from amc_tasks.eavesdropper.eve import Hearing, Recorder
from amc_tasks.eavesdropper.eves.catalogue import EVES
from amc_tasks.eavesdropper.schemes import additive, fir
from amc_tasks.models.burst import MEASURES


@pytest.mark.parametrize("name", [name for name, entry in EVES.items() if entry.code])
@pytest.mark.parametrize("kind", ["additive", "fir", "block"])
@pytest.mark.parametrize("length", [16, 101, 1024])
def test_she_takes_any_length_and_key_and_each_burst_alone(name, kind, length):
    entry, frames = EVES[name], tiny.frames(3, margin=128, length=length)
    schemes = {
        "additive": additive.Scheme({"waveform": frames.samples[:3]}),
        "fir": fir.Scheme(fir.finish({"taps": np.tile([1, 0.5j], (3, 1))}, frames)),
        "block": tiny.mixing(frames),
    }
    link = tiny.link(schemes[kind], frames)
    hearing, capture = Hearing(link, entry.hears_bursts), Recorder(link, 5, kind).capture(10, 10, frames)
    seen, one = (
        tiny.function_of(entry)(replace(hearing.heard(10, 10, rows), capture=capture))
        for rows in (slice(None), slice(4, 5))
    )
    assert np.isfinite(seen).all()
    np.testing.assert_allclose(one, seen[4:5], atol=1e-3)
    if entry.architecture:
        network = pkgutil.resolve_name(entry.architecture)(length, 3)
        assert network(torch.view_as_real(torch.tensor(seen))).shape == (9, 3)
    else:
        assert seen.shape == (9, length)


def test_the_burst_eves_measures_end_where_her_network_takes_the_samples_to_begin():
    heard = Hearing(tiny.link(None, tiny.frames(1, margin=128)), whole=True).heard(10, np.nan)
    assert tiny.function_of(EVES["burst"])(heard).shape[1] == MEASURES + 384 // 2
