import numpy as np
import pytest
from scipy import ndimage

from ParotidSegLib.network import unet
from ParotidSegLib.network.reading import layer_shapes, shipped_network


@pytest.mark.parametrize(("convolved", "stride"), [(unet._convolved, 1), (unet._halved, 2)])
@pytest.mark.parametrize("shape", [(6, 4, 10), (4, 20, 18)])
def test_a_convolution_is_scipys(shape, convolved, stride):
    random = np.random.default_rng(0)
    maps, layer = random.standard_normal((*shape, 3), np.float32), random.standard_normal((82, 5), np.float32)
    kernels = layer[:-1].reshape(3, 3, 3, 3, 5)
    sums = [
        sum(ndimage.correlate(maps[..., i], kernels[..., i, o], mode="constant") for i in range(3)) for o in range(5)
    ]
    expected = np.maximum(np.stack(sums, axis=-1) + layer[-1], 0)[::stride, ::stride, ::stride]
    np.testing.assert_allclose(convolved(maps, layer), expected, atol=1e-4)


def test_the_shipped_network_has_the_designs_layers():
    assert {name: layer.shape for name, layer in shipped_network().layers.items()} == layer_shapes()
