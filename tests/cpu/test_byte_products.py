"""Sums of bytes stay exact where a target adds them in 16 bits, and rounding down stays within its kernel."""

import numpy as np
import pytest

import armnn_py
from armnn_py import DataType, TensorInfo
from armnn_py.backends.compute.cpu.operations.convolution.coupling import couple
from armnn_py.backends.compute.cpu.targets import host_targets
from armnn_py.backends.compute.cpu.targets.avx2 import Avx2
from armnn_py.graph.graph import Tensor
from armnn_py.operators import weighted
from armnn_py.operators.dynamic_quantization import IntegerMatMul
from tests.cpu.harness import on_target
from tests.cpu.test_maps import plain
from tests.sketch import FLOAT, Sketch, int8, window

# Four of these add up to just below, at, and just past what 16 bits hold: 128 of one sign, or 256 of either.
WEIGHTS = {
    "zero": [0],
    "sparse": [0] * 200 + [-128, 127],
    "small": [-32, -31, 31, 32],
    "positive_edge": [32] * 40 + [33],
    "negative_edge": [-32] * 40 + [-33],
    "edge_of_magnitudes": [-64, -63, 63, 64] * 4 + [-65, 65],
    "negative_magnitudes": [-64, -63] * 8 + [-65],
    "ends": [-128, -127, 127],
    "mixed": [*range(-20, 21)] * 30 + [*range(-128, 128)],
    "beyond_int8": [0, 1, 2] * 20 + [127, 128, 254, 255],
}


def worst_inputs(rng, filters, rows):
    """All lowest, all highest, and for some filters the inputs that give their greatest and least sums."""
    signs = filters[rng.integers(len(filters), size=rows)] > 0
    signs[::2] ^= True
    signs[:2] = [[False], [True]]
    return np.where(signs, 255, 0).astype(np.uint8)


@pytest.mark.parametrize("target", host_targets())
@pytest.mark.parametrize("rows", [1, 19])
def test_sums_at_the_edge_of_16_bits(rows, target):
    sketch, depth, channels = Sketch(), 203, 44
    filters = [
        sketch.rng.choice(values, (channels, depth)).astype(np.uint8 if max(values) > 127 else np.int8)
        for values in WEIGHTS.values()
    ]
    sources = [sketch.input((rows, depth), plain(np.uint8)) for _ in filters]
    outputs = [
        sketch.add(
            IntegerMatMul(),
            [source, Tensor.constant(weights.T.copy(), plain(weights.dtype)), None, None],
            plain(np.int32),
        )
        for source, weights in zip(sources, filters)
    ]
    inputs = [worst_inputs(sketch.rng, weights, 19) for weights in filters]
    with on_target(target):
        model = armnn_py.load(sketch.finish(*outputs), ["CpuAcc"])
        for first in range(0, 19, rows):
            parts = [each[first : first + rows] for each in inputs]
            for got, part, weights in zip(model.run(parts).values(), parts, filters, strict=True):
                np.testing.assert_array_equal(got, part.astype(np.int64) @ weights.T)


@pytest.mark.parametrize(("magnitude", "coupled"), [(32, [1, 1]), (33, [0, 1]), (63, [0, 1]), (65, [0, 0])])
def test_words_are_coupled_within_their_block_when_they_fit(magnitude, coupled):
    weights, blocks = np.full((15, 32), -magnitude, np.int8), np.arange(15) // 5
    for coupling, fits in zip(Avx2.filter_quads.couplings, coupled, strict=True):
        couples, others = couple(coupling, weights, blocks)
        assert len(couples) == 6 * fits
        assert sorted([*couples.ravel(), *others]) == [*range(15)]
        np.testing.assert_array_equal(*blocks[couples.T])


@pytest.mark.parametrize("target", host_targets())
def test_floats_after_a_quantized_layer_round_to_nearest(target):
    sketch = Sketch()
    source = sketch.input((1, 6, 6, 16), int8(0.03, 5))
    weights = Tensor.constant(
        sketch.rng.integers(-127, 128, (24, 1, 1, 16), np.int8), TensorInfo(None, DataType.QSymmS8, [0.01])
    )
    real = sketch.dequantize(
        sketch.add(weighted.Convolution(window(1)), [source, weights, None], int8(0.11, -7))
    )
    square = sketch.binary("Mul", real, real, FLOAT)
    graph, image = sketch.finish(square), sketch.rng.integers(-128, 128, (1, 6, 6, 16), np.int8)
    want, tenth = armnn_py.load(graph, ["CpuRef"]).run(image)["y0"], np.float32(1) / np.float32(10)
    with on_target(target):
        np.testing.assert_array_equal(armnn_py.load(graph, ["CpuAcc"], threads=1).run(image)["y0"], want)
    # Rounded down, this would be a little less.
    assert np.float32(1) / np.float32(10) == tenth
