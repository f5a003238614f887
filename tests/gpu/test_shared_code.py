"""Sizes as arguments, and kernels that serve several layers, plans and models."""

import numpy as np
import pytest

from armnn_py.backends.compute.gpu.device import open_device
from armnn_py.backends.compute.gpu.kernels import tiles
from armnn_py.backends.compute.gpu.kernels.sizes import Divisor
from armnn_py.numerics.quantization import Rounding
from tests.gpu.layers import check, convolve, one_convolution
from tests.sketch import Sketch, int8


def test_a_divisor_gives_the_true_quotient_of_any_dividend_below_2_to_the_31():
    rng = np.random.default_rng(0)
    near_powers = [2**bits + step for bits in range(1, 31) for step in (-1, 0, 1)]
    for value in [*range(1, 300), *near_powers, *rng.integers(1, 2**31, 300).tolist()]:
        _, multiplier, shift = Divisor.of(value)
        last_multiple = (2**31 - 1) // value * value
        assert multiplier < 2**32
        for dividend in (0, value - 1, value, last_multiple - 1, last_multiple, 2**31 - 1):
            assert 2 * dividend * multiplier >> 32 >> shift == dividend // value


def separable_block(height, width, depth, channels):
    sketch = Sketch()
    filtered = convolve(sketch, sketch.input((2, height, width, depth), int8()), depth, channels, 3, 2)
    filtered = convolve(sketch, filtered, channels, channels, 3, depthwise=True)
    return sketch.finish(convolve(sketch, filtered, channels, depth))


def test_another_model_of_other_sizes_needs_nothing_built(monkeypatch):
    check(separable_block(14, 15, 48, 80))
    monkeypatch.setattr(open_device(), "build", lambda source: pytest.fail("a program was built"))
    check(separable_block(11, 16, 80, 48))


@pytest.mark.parametrize("depthwise", [False, True])
def test_a_large_layer_has_its_sizes_in_its_code(monkeypatch, depthwise):
    monkeypatch.setattr(tiles, "_BYTES_WORTH_OWN_CODE", 0)
    known = set(open_device().built)
    check(one_convolution((2, 9, 8, 12), int8(), 12, 3, depthwise=depthwise, rounding=Rounding.TFLITE))
    (source,) = set(open_device().built) - known
    assert "#define SIZES {9u, 8u, 12u," in source
