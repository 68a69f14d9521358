from functools import partial

import numpy as np
import pytest
import torch

from amc_tasks.attacks.principal import principal_direction
from amc_tasks.core.randomness import complex_normal, rng


@pytest.mark.parametrize("rows", [5, 200])
def test_the_universal_direction_is_the_uncentred_singular_vector(rows):
    gradients = (complex_normal(rng(0, "rows"), rows, 16) + 0.5) * np.geomspace(1e-25, 1, rows, dtype=np.float32)[
        :, None
    ]
    real = gradients.view(np.float32).astype(float)
    expected = np.linalg.svd(real / np.linalg.norm(real, axis=1, keepdims=True))[2][0]
    for sign in (1, -1):
        found = principal_direction(torch.tensor(gradients), partial(lambda sign, v: sign * float(v[0].real), sign))
        np.testing.assert_allclose(found.numpy().view(np.float32), sign * np.sign(expected[0]) * expected, atol=1e-5)
