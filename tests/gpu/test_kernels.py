"""Fusion, and the corners of the arithmetic that the case table does not reach."""

import numpy as np
import pytest

import armnn_py
from armnn_py.numerics.binary import BinaryOperation
from armnn_py.numerics.movement import PaddingMode
from armnn_py.numerics.pooling import PoolingAlgorithm
from armnn_py.numerics.quantization import Rounding
from armnn_py.numerics.reduction import ReduceOperation
from armnn_py.numerics.resize import ResizeMethod
from armnn_py.numerics.windows import Padding
from armnn_py.operators.elementwise import ElementwiseBinary
from armnn_py.operators.movement import Concat, Pad, Reshape, Slice
from armnn_py.operators.reducing import Pooling, Reduce, Softmax
from armnn_py.operators.resize import Resize
from tests.gpu.layers import ALL_CASES, check, convolve, one_convolution, uint8
from tests.sketch import TO_NHWC, Sketch, int8, window


@pytest.mark.parametrize("rounding", Rounding)
def test_quantizing_rounds_every_near_tie_as_a_true_division_does(rounding):
    sketch, scales = Sketch(), np.random.default_rng(0).uniform(0.001, 3, 20).astype(np.float32)
    ties = (np.arange(-140, 140) + 0.5).astype(np.float32)
    specials = np.array([np.nan, np.inf, -np.inf, 3e38, -3e38, 1e-42, 0, -0.0], np.float32)
    steps = np.arange(-3, 4, dtype=np.int32)[:, None]
    inputs = [
        np.append(((ties * scale).view(np.int32) + steps).view(np.float32), specials) for scale in scales
    ]
    outputs = [
        sketch.quantize(sketch.input(inputs[0].shape), int8(float(scale), 3), rounding) for scale in scales
    ]
    check(sketch.finish(*outputs), inputs)


@pytest.mark.parametrize("rounding", Rounding)
@pytest.mark.parametrize("operation", ["Add", "Sub", "Mul"])
def test_every_pair_of_bytes(operation, rounding):
    sketch, values = Sketch(), np.arange(-128, 128, dtype=np.int8)
    # Scales in simple ratios put many results on ties.
    left, right = sketch.input((256, 1), int8(0.1, -3)), sketch.input((256,), int8(0.3, 20))
    operator = ElementwiseBinary(BinaryOperation[operation], rounding=rounding)
    check(sketch.finish(sketch.add(operator, [left, right], int8(0.2, 7))), [values[:, None], values])


@pytest.mark.parametrize("rounding", Rounding)
def test_sums_at_random_scales_are_exact_in_the_short_form_and_the_long(rounding):
    sketch, values = Sketch(), np.arange(-128, 128, dtype=np.int8)
    sums = []
    # Ties that go to even, or away from zero, have no short form.
    all_scales = [[0.125, 0.375, 0.25], *(10 ** sketch.rng.uniform(-2, -1, (15, 3))).tolist()]
    for operation, scales in zip(["Add", "Sub"] * 8, all_scales):
        left, right, output = map(int8, scales, sketch.rng.integers(-128, 128, 3).tolist())
        operands = [sketch.input((256, 1), left), sketch.input((256,), right)]
        sums.append(
            sketch.add(ElementwiseBinary(BinaryOperation[operation], rounding=rounding), operands, output)
        )
    graph = sketch.finish(*sums)
    check(graph, [values[:, None], values] * len(sums))
    launches = armnn_py.load(graph, ["GpuAcc"]).plan().steps[0].executable.launches
    long_form = "combine_real" if rounding is Rounding.ONNX else "combine_fixed"
    assert {launch.defines["COMBINE"] for launch in launches} == {"combine_linear", long_form}


@pytest.mark.parametrize("rounding", Rounding)
@pytest.mark.parametrize("like", [int8(offset=-128), uint8(offset=0)], ids=["int8", "uint8"])
def test_rectified_outputs_of_a_first_layer(like, rounding):
    padding = Padding.SAME if rounding is Rounding.TFLITE else ((3, 3), (3, 3))
    graph = one_convolution((2, 11, 12, 3), like, 8, 7, 2, relu=True, rounding=rounding, padding=padding)
    assert check(graph) == ["gather", "product"]


@pytest.mark.parametrize("rounding", Rounding)
def test_biases_at_the_limits_of_int32_do_not_wrap(rounding):
    bias = np.repeat([2**31 - 1, -(2**31), 2**31 - 9000, 0], 2)
    check(one_convolution((1, 9, 9, 64), int8(), 8, rounding=rounding, bias=bias))


def test_huge_biases_count_in_full_where_the_scale_is_tiny():
    sketch = Sketch()
    bias = np.linspace(2**31 - 4_000_000, 2**31 - 1, 16).astype(np.int64)
    result = convolve(sketch, sketch.input((1, 9, 9, 64), int8()), 64, 16, bias=bias)
    result.info = int8(8000.0, -128)
    check(sketch.finish(result))


def test_input_conversion_is_one_launch_and_so_is_a_residual_block_with_its_tail():
    sketch = Sketch()
    images = sketch.add(TO_NHWC, [sketch.quantize(sketch.input((2, 3, 6, 6)))])
    first = convolve(sketch, images, 3, 8, 3)
    difference = sketch.binary("Sub", first, convolve(sketch, first, 8, 8, 3), int8(4.0))
    squashed = sketch.activation(
        "TanH", sketch.add(Reshape((2, -1)), [difference]), 1.0, 0.01, like=int8(1 / 128)
    )
    assert check(sketch.finish(sketch.dequantize(squashed))) == ["gather", "product", "product"]


def test_moves_compose_into_the_launches_of_a_concatenation():
    sketch = Sketch()
    source = sketch.input((2, 3, 4, 5), int8(offset=9))
    padded = sketch.add(Pad(((0, 0), (1, 2), (0, 1), (2, 0))), [sketch.add(TO_NHWC, [source])])
    mirrored = sketch.add(Pad(((0, 0), (0, 0), (2, 2), (0, 0)), PaddingMode.Reflect), [padded])
    sliced = sketch.add(Slice((range(1, 2), range(6, -1, -2), range(10), range(1, 4))), [mirrored])
    joined = sketch.add(Concat(3), [sliced, sketch.constant((1, 4, 10, 2), int8(offset=9))])
    assert check(sketch.finish(joined)) == ["gather", "gather"]


def test_an_output_may_be_the_leading_part_of_another_tensor():
    sketch = Sketch()
    source = sketch.input((4, 6))
    squares = sketch.binary("Mul", source, source)
    parts = [sketch.add(Slice((range(rows), range(6))), [squares]) for rows in (1, 3)]
    check(sketch.finish(*parts, sketch.add(Reshape((-1,)), [parts[1]]), squares))


def test_padding_is_converted_by_what_follows_it():
    sketch = Sketch()
    padded = sketch.add(Pad(((1, 1), (2, 0)), value=1.5), [sketch.input((3, 4))])
    check(sketch.finish(sketch.add(Pad(((0, 1), (0, 1))), [sketch.quantize(padded)])))


@pytest.mark.parametrize(
    "operator",
    [
        Softmax(axis=1, rounding=Rounding.ONNX),
        Pooling(PoolingAlgorithm.Average, window(3, 2), rounding=Rounding.ONNX),
        Reduce(ReduceOperation.Mean, (1, 2), rounding=Rounding.ONNX),
        Reduce(ReduceOperation.Mean, (1, 2), rounding=Rounding.TFLITE),
        Resize(ResizeMethod.Bilinear, (20, 9), half_pixel=True, rounding=Rounding.ONNX),
    ],
    ids=lambda operator: f"{operator.kind}-{operator.rounding.name}",
)
def test_layers_that_rescale(operator):
    sketch = Sketch()
    check(
        sketch.finish(sketch.add(operator, [sketch.input((2, 13, 11, 20), int8(0.02, 4))], int8(0.01, -20)))
    )


@pytest.mark.parametrize("seed", range(240 if ALL_CASES else 6))
def test_random_blocks(seed):
    """On a GPU, the larger of these reach every kind of tile."""
    sketch = Sketch(seed)

    def pick(*choices):
        return choices[sketch.rng.integers(len(choices))]

    depth, channels = pick(3, 16, 24, 37, 64, 96, 128, 256), pick(10, 16, 24, 64, 100, 128, 256)
    image, size = (pick(7, 13, 14, 28), pick(7, 14, 19, 28)), pick(1, 1, 3, 3, 5)
    products = pick(1, 100, 3000) * 10**6 if ALL_CASES else 10**6
    batch = min(1 + products // (image[0] * image[1] * size**2 * depth * channels), 128)
    images = sketch.input((batch, *image, depth), pick(int8(offset=-128), int8(offset=5), uint8(offset=99)))
    options = {"rounding": pick(*Rounding), "dilation": pick(1, 1, 1, 2)}
    first = convolve(sketch, images, depth, channels, size, pick(1, 1, 2), relu=pick(False, True), **options)
    second = convolve(sketch, first, channels, channels, pick(3, 3, 5), depthwise=True, **options)
    summed = sketch.add(
        ElementwiseBinary(BinaryOperation.Add, rounding=options["rounding"]), [first, second], second.info
    )
    pooled = sketch.add(Pooling(PoolingAlgorithm.Max, window(3, 2)), [first], first.info)
    check(sketch.finish(summed, pooled))
