import json
import subprocess
import sys

import numpy as np
import pytest
import tiny
from support import invoke


@pytest.mark.parametrize("model", ["cnn", "rnn", "compact"])
def test_an_extracted_model_and_key_work_without_our_package(lab, model):
    fixed = tiny.EAVESDROPPER["fixed"] | {"model": model, "attack": "rtgaf", "tx_power_db": 40}
    (lab.folder / "grid.yaml").write_text(json.dumps({"study": "eavesdropper", "fixed": fixed}))
    assert "submit grid.yaml first" in invoke("extract", "grid.yaml").stderr
    invoke("submit", "grid.yaml", "--in-process")
    assert invoke("extract", "grid.yaml").exit_code == 0
    np.save("frames.npy", tiny.frames(60).samples.view(np.float32).reshape(-1, 128, 2))
    script = """
import glob, sys, numpy, torch, xarray
model = torch.export.load(*glob.glob("extracted/model-*.pt2")).module()
answers = model(torch.tensor(numpy.load("frames.npy"))).argmax(1).numpy()
result = xarray.open_zarr("results/grid.zarr")
assert abs(numpy.mean(answers == numpy.arange(180) // 60) - result.bob_accuracy) < 0.03
assert (numpy.load(*glob.glob("extracted/key-*.npz"))["taps"] == result.key_taps).all()
assert not any(name.startswith("amc_") for name in sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
