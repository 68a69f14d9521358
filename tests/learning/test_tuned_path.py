import os
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
import tiny
import torch
from support import ROOT
from torch.utils._python_dispatch import TorchDispatchMode

from amc_sweep.workers import task
from amc_tasks.attacks.evaluator import perturb
from amc_tasks.attacks.gradient import bim
from amc_tasks.core.randomness import complex_normal, rng
from amc_tasks.learning.classifier import Classifier, Decider
from amc_tasks.learning.fast import probe
from amc_tasks.learning.fast.rounding import round_against, round_along_time
from amc_tasks.learning.fast.sparse import skip_silent_outputs
from amc_tasks.models.layers import Conv
from benchmarks import plain

AS_AVX2 = {"ONEDNN_MAX_CPU_ISA": "AVX2", "ATEN_CPU_CAPABILITY": "avx2", "MKL_ENABLE_INSTRUCTIONS": "AVX2"}
on_x86 = pytest.mark.skipif(
    torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"), reason="the tuned path is for x86"
)


def plain_answers(classifier, name, frames):
    reference = plain.with_weights_of(classifier.network, name, 128, 3).eval()
    with torch.no_grad():
        logits = torch.cat([reference(x) for x in classifier.network.front_end(torch.tensor(frames)).split(64)])
    assert len(logits.argmax(1).unique()) > 1
    return logits.argmax(1).numpy()


class Recorder(TorchDispatchMode):
    def __enter__(self):
        self.names = set()
        return super().__enter__()

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        self.names.add(operation.name())
        return operation(*arguments, **options or {})


def path_and_private_calls(precision):
    token, frames = task.running.set(task.Task()), tiny.frames(20)
    with Recorder() as recorder:
        classifier = Classifier(tiny.network("cnn"), tiny.train("cnn", count=64, precision=precision), precision)
        perturb(partial(bim, norm="l2", steps=1, bim_alpha=None), classifier, frames, 1, None, 0)
        assert (classifier.decide(frames.samples) == plain_answers(classifier, "cnn", frames.samples)).all()
    path = task.running.get().hardware["path"]
    task.running.reset(token)
    return path, {name.partition("::")[0] for name in recorder.names} & {"mkldnn", "onednn"}


@pytest.fixture
def fresh_probe():
    probe.tuned_cpu.cache_clear()
    yield
    probe.tuned_cpu.cache_clear()


@pytest.mark.parametrize("name", ["fcnn", "cnn", "rnn", "crnn", "compact"])
def test_tuned_decisions_are_those_of_plain_fp32(name):
    """At -5 dB, where near-ties are common."""
    noisy = np.float32(0.56) * tiny.frames(3400).samples + complex_normal(rng(0, "noise"), 3 * 3400, 128)
    classifier = Classifier(tiny.network(name), tiny.weights(name), "auto")
    assert np.mean(classifier.decide(noisy) == plain_answers(classifier, name, noisy)) >= 0.9999


def test_so_they_are_under_a_white_box_attack():
    classifier, frames = Classifier(tiny.network("cnn"), tiny.weights("cnn"), "auto"), tiny.frames(400)
    direction = perturb(partial(bim, norm="l2", steps=3, bim_alpha=None), classifier, frames, 2, None, 0)["direction"]
    for budget in (0.5, 1, 2, 6):
        attacked = frames.samples + np.float32(budget) * direction
        assert (classifier.decide(attacked) == plain_answers(classifier, "cnn", attacked)).all()


@on_x86
@pytest.mark.parametrize("kind", ["ordinary", "bursts that clip", "all clipping"])
def test_int8_stays_close_to_fp32_also_outside_its_range(kind):
    classifier = Classifier(tiny.network("cnn", scaling="constant"), tiny.weights("cnn"), "auto")
    frames = torch.tensor(tiny.frames(100).samples)
    frames[:: {"ordinary": 1000, "bursts that clip": 3, "all clipping": 1}[kind], 60:64] *= 30
    with torch.inference_mode():
        quick, exact = (classifier.logits(frames, precision) for precision in ("int8", "fp32"))
    assert classifier.precisions == ("int8", "fp32")
    assert ((quick - exact).abs().amax(1) / (1 + exact.std(1))).max() < 0.1
    assert torch.equal(quick, exact) == (kind == "all clipping")


def test_a_quick_path_that_is_sure_and_wrong_about_one_class_is_found_out():
    """As it would be if a map that was left out fired for that class alone."""

    class Blind(Decider):
        device, batch_size, precisions = torch.device("cpu"), 64, ("int8", "fp32")

        def __call__(self, frames):
            raise NotImplementedError

        def logits(self, frames, precision):
            lead = frames[:, 0].real + (precision == "fp32") * frames[:, 0].imag
            return torch.stack([lead, -lead], 1)

    frames = np.r_[np.linspace(0.01, 3, 1500), np.full(300, 5 - 10j)][:, None].astype(np.complex64)
    assert Blind().decide(frames).tolist() == [0] * 1500 + [1] * 300


def test_rounding_leaves_far_less_error_than_each_weight_to_its_nearest():
    torch.manual_seed(0)
    weights, maps = torch.randn(16, 192), (torch.randn(4000, 6) @ torch.randn(6, 192)).relu()
    smooth = torch.randn(4000, 1, 4).expand(-1, 48, -1).flatten(1)
    steps = weights.abs().amax(1, keepdim=True) / 63
    for inputs, rounded in (
        (maps, round_against(weights, maps, 63)),
        (smooth, round_along_time(weights.view(16, 48, 4), 63)),
    ):
        nearest, ours = (
            (inputs @ (own - weights).T).norm()
            for own in ((weights / steps).round() * steps, rounded.values * rounded.scales[:, None])
        )
        assert rounded.values.abs().max() <= 63
        assert ours < nearest / 3


@pytest.mark.parametrize("bias", [-100, -1.5, 0], ids=["silent", "sparse", "dense"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_the_backward_pass_that_skips_silent_outputs_is_autograds(bias, dtype):
    torch.manual_seed(0)
    layer, x = Conv(256, 24, 3).to(dtype), (0.7 * torch.randn(3, 20, 256)).to(dtype).requires_grad_()
    layer.bias.data.fill_(bias)
    expected = torch.autograd.grad(layer(x).square().sum(), [x, *layer.parameters()])
    skip_silent_outputs(layer)
    with Recorder() as recorder:
        found = torch.autograd.grad(layer(x).square().sum(), [x, *layer.parameters()])
    assert any("convolution_backward" in name for name in recorder.names) == (bias == 0)
    for own, other in zip(found, expected, strict=True):
        assert (own - other).norm() <= (1e-5 if dtype == torch.float32 else 0.02) * other.norm()


@on_x86
def test_auto_takes_the_tuned_path_and_fp32_never_even_probes(fresh_probe):
    assert path_and_private_calls("fp32") == ("plain PyTorch", set())
    assert not probe.tuned_cpu.cache_info().currsize
    path, private = path_and_private_calls("auto")
    assert (path[:13], private) == ("tuned for AVX", {"mkldnn", "onednn"})


@pytest.mark.parametrize("fault", ["Arm", "a call is gone", "a call gives other values"])
def test_where_the_probe_fails_plain_pytorch_runs(fault, fresh_probe, monkeypatch):
    if fault == "Arm":
        monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "SVE256")
    elif fault == "a call is gone":
        monkeypatch.setattr(torch.ops.onednn, "qconv_prepack", None)
    else:
        monkeypatch.setattr(torch, "lstm", lambda x, state, *others: (x, *state))
    assert probe.tuned_cpu() is None
    assert path_and_private_calls("auto") == ("plain PyTorch", set())


def test_private_calls_are_in_the_tuned_path_alone():
    sources = [path for path in ROOT.glob("tasks/**/*.py") if path.parent.name != "fast"]
    private = ("torch._", "torch.ops", "torch.cpu._", "torch.lstm")
    assert [path.name for path in sources if any(call in path.read_text() for call in private)] == []


@on_x86
def test_a_cpu_that_is_told_to_use_avx2_alone_says_so_and_decides_as_fp32_does():
    script = "from amc_tasks.learning.fast.probe import tuned_cpu; print(tuned_cpu())"
    as_avx2 = {"env": os.environ | AS_AVX2, "capture_output": True, "text": True, "cwd": ROOT}
    assert subprocess.run([sys.executable, "-c", script], **as_avx2).stdout == "tuned for AVX2\n"
    chosen = "(tuned_decisions and cnn and not fcnn) or white_box or int8_stays"
    done = subprocess.run([sys.executable, "-m", "pytest", "-q", __file__, "-k", chosen], **as_avx2)
    assert done.returncode == 0, done.stdout
