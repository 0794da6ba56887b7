"""Rebuilding the network. These tests need the `train` extra, which `.ci/run` installs in one of its environments."""

import numpy as np
import pytest

from ParotidSegLib.network import unet
from ParotidSegLib.network.design import Output
from ParotidSegLib.rebuild.glands import read_glands
from ParotidSegLib.rebuild.samples import sample

torch = pytest.importorskip("torch")

from ParotidSegLib.rebuild import training  # noqa: E402
from ParotidSegLib.rebuild.torch_network import UNet  # noqa: E402


@pytest.fixture(scope="module")
def glands(small_atlas):
    return read_glands([small_atlas / "case0"])


def test_numpy_gives_pytorchs_output():
    torch.manual_seed(0)
    network, inputs = UNet(), torch.randn(2, 16, 24, 8, 3)
    for name, weight in network.named_parameters():
        if "norm" in name:
            torch.nn.init.normal_(weight, 0.7, 0.3)
    for _ in range(20):  # gives the normalisation statistics to fold
        network(inputs)
    expected = network.eval()(inputs)[0].numpy(force=True)
    assert expected.std() > 0.1
    np.testing.assert_allclose(unet.logits(network.arrays(), inputs[0].numpy()), expected, atol=1e-3)


def test_a_stopped_run_resumes_to_the_same_network(glands, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "_BATCH", 1)
    monkeypatch.setattr(training, "_STEPS_A_CHECKPOINT", 1)
    schedule, drawn = training.Schedule(3, 0.005), []
    whole = training.train(glands, schedule, tmp_path / "whole.pt").arrays()

    def interrupted(*arguments):
        drawn.append(arguments)
        if len(drawn) == 3:
            raise KeyboardInterrupt
        return sample(*arguments)

    monkeypatch.setattr(training, "sample", interrupted)
    with pytest.raises(KeyboardInterrupt):
        training.train(glands, schedule, tmp_path / "parts.pt")
    resumed = training.train(glands, schedule, tmp_path / "parts.pt").arrays()
    assert len(drawn) == 4
    for name, layer in whole.items():
        np.testing.assert_allclose(resumed[name], layer, atol=1e-5)


def test_samples_hold_every_output_and_their_labels_lie_on_the_image(glands):
    random = np.random.default_rng(1)
    inputs, truth = map(np.stack, zip(*(sample(glands[n % 2], random) for n in range(40)), strict=True))
    assert (truth > 0.5).any(axis=(0, 1, 2, 3)).all()
    assert not truth[..., Output.GLAND].any(axis=(1, 2, 3)).all()
    hu = 200 * inputs[..., 0]
    assert (np.abs(hu[truth[..., Output.GLAND] > 0.9]) < 150).mean() > 0.95
    assert (hu[truth[..., Output.LOST] > 0.9] < -200).mean() > 0.95
    assert (truth[..., Output.GLAND] * truth[..., Output.FOREIGN]).sum() < 0.01 * truth[..., Output.GLAND].sum()
