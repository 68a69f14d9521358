"""A convolution's backward pass that visits only the outputs that fired.

Behind a ReLU, the others pass back a gradient of exactly zero, and in a trained CNN's second layer
that is over nine in ten. The sums are the usual ones, less their zero terms.
"""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from amc_tasks.models.layers import Conv, as_image, as_sequence

_FEWEST_INPUTS = 256  # for narrower layers, listing the outputs costs more than it saves
_DENSEST = {torch.float32: 0.25, torch.bfloat16: 0.12}  # beyond these shares, the ordinary kernels are quicker


def skip_silent_outputs(network: nn.Module) -> None:
    for layer in network.modules():
        if isinstance(layer, Conv) and layer.weight.shape[1] >= _FEWEST_INPUTS and layer.is_plain:
            layer.kernel = _Convolution.apply


class _Convolution(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, image: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        image = image.to(weight.dtype)
        ctx.save_for_backward(image, weight)
        return functional.conv2d(image, weight, bias)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (image, weight), [gradient] = ctx.saved_tensors, gradients
        # Padded to the input's length, so that row r of the outputs reads rows r, r + 1, … of the inputs.
        outputs = functional.pad(as_sequence(gradient), (0, 0, 0, weight.shape[-1] - 1)).flatten(0, 1)
        fired = outputs.view(torch.int32 if outputs.dtype == torch.float32 else torch.int16).numpy() != 0
        # A backward pass that is itself differentiated needs the ordinary kernels too.
        if torch.is_grad_enabled() or np.count_nonzero(fired) > _DENSEST[outputs.dtype] * fired.size:
            geometry = [1, 1], [0, 0], [1, 1], False, [0, 0], 1
            needed = list(ctx.needs_input_grad)
            return tuple(torch.ops.aten.convolution_backward(gradient, image, weight, [len(weight)], *geometry, needed))
        places = np.flatnonzero(fired)
        terms = *np.divmod(places, len(weight)), outputs.flatten().index_select(0, torch.from_numpy(places))
        needs_inputs, needs_weight, needs_bias = ctx.needs_input_grad
        return (
            _for_inputs(image, weight, *terms) if needs_inputs else None,
            _for_weight(image, weight, *terms) if needs_weight else None,
            outputs.sum(0) if needs_bias else None,
        )


def _for_inputs(image: Tensor, weight: Tensor, rows: NDArray[Any], maps: NDArray[Any], values: Tensor) -> Tensor:
    """dx[r + k] = Σ over the maps m that fired in row r of g[r, m]·w[m, :, k]."""
    frames, inputs, _, length = image.shape
    taps = weight[:, :, 0].permute(2, 0, 1).contiguous()
    counts = np.bincount(rows, minlength=frames * length)
    total = _sums(taps[0], maps, values, counts)
    for delay in range(1, len(taps)):
        total[delay:] += _sums(taps[delay], maps, values, counts)[:-delay]
    return as_image(total.view(frames, length, inputs))


def _for_weight(image: Tensor, weight: Tensor, rows: NDArray[Any], maps: NDArray[Any], values: Tensor) -> Tensor:
    """dw[m, :, k] = Σ over the rows r in which map m fired of g[r, m]·x[r + k]."""
    by_map, inputs = np.argsort(maps.astype(np.uint16), kind="stable"), as_sequence(image).flatten(0, 1)
    terms = rows[by_map], values.index_select(0, torch.from_numpy(by_map)), np.bincount(maps, minlength=len(weight))
    return as_image(torch.stack([_sums(inputs[delay:], *terms) for delay in range(weight.shape[-1])], dim=1))


def _sums(table: Tensor, rows: NDArray[Any], weights: Tensor, counts: NDArray[Any]) -> Tensor:
    """Weighted sums of a table's rows, where each sum takes the next `counts` of them."""
    starts = torch.from_numpy(np.cumsum(counts) - counts)
    return functional.embedding_bag(
        torch.from_numpy(rows), table.detach(), starts, mode="sum", per_sample_weights=weights
    )
