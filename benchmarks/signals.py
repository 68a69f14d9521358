"""One core: frames of the eight classes, against TorchSig's modulators."""

import sys
from unittest.mock import MagicMock

import numpy as np

from amc_tasks.eavesdropper.parameters import SYNTHETIC
from amc_tasks.signals import generator
from benchmarks.common import fastest, modulation, report

FRAMES = 1024


def main() -> None:
    # TorchSig imports these on start, for parts of it that its modulators never call.
    for unused in ("cv2", "pytorch_lightning", "numba", "soundfile", "torchaudio"):
        sys.modules.setdefault(unused, MagicMock())
    from torchsig.signals.builders.constellation import constellation_modulator_baseband as linear
    from torchsig.signals.builders.fsk import fsk_modulator_baseband as shift_keyed

    stream = np.random.default_rng(0)

    def theirs(calls: int) -> None:
        samples = 128 * FRAMES // calls
        for _ in range(calls):
            for name in ("bpsk", "qpsk", "8psk", "4ask", "16qam", "64qam"):
                linear(name, "srrc", samples, 8, 0.35, stream)
            for kind in ("msk", "gfsk"):
                shift_keyed(2, kind, samples, 8, stream)

    def ours() -> None:
        for name in SYNTHETIC.classes:
            generator.draw(generator.clean, modulation(name), name, "train", 0, FRAMES // 128, 128, 0, 0)

    ours_s, framed_s, streamed_s = fastest(ours, lambda: theirs(FRAMES), lambda: theirs(1))
    report("8,192 frames", ours_s, "TorchSig, a call for each frame", framed_s)
    report(
        "8,192 frames",
        ours_s,
        "TorchSig, one burst a class, with no timing, phase or offset for each frame",
        streamed_s,
    )
