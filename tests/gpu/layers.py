"""Small graphs for GpuAcc, and their comparison with CpuRef."""

import math

import numpy as np

import armnn_py
from armnn_py import DataType, TensorInfo
from armnn_py.graph.graph import Tensor
from armnn_py.graph.operators.weighted import Convolution, DepthwiseConvolution
from armnn_py.numerics.quantization import Rounding
from armnn_py.numerics.windows import Padding, Window
from tests.sketch import Sketch, int8, random_inputs


def uint8(scale=0.05, offset=128):
    return TensorInfo(None, DataType.QAsymmU8, [scale], [offset])


def convolve(
    sketch, images, channels, size=1, stride=1, dilation=1, depthwise=False, rounding=Rounding.ONNX, bias=None
):
    """With an output scale that spreads the results over their type. Unsigned weights have an offset."""
    depth, unsigned = images.info.shape[-1], images.info.dtype == np.uint8
    window = Window((size, size), (stride, stride), (dilation, dilation), Padding.SAME)
    shape = (1, size, size, channels) if depthwise else (channels, size, size, depth)
    scales = sketch.rng.uniform(0.01, 0.02, channels).tolist()
    if unsigned and rounding is Rounding.TFLITE:
        like = uint8(0.015, 117)
    else:
        like = TensorInfo(shape, DataType.QSymmS8, scales, quantization_dim=3 if depthwise else 0)
    bias = sketch.rng.integers(-5000, 5000, channels) if bias is None else bias
    scale = images.info.scales[0] * 1.5 * size * math.sqrt(1 if depthwise else depth)
    operator = (DepthwiseConvolution if depthwise else Convolution)(window, rounding=rounding)
    operands = [images, sketch.constant(shape, like), Tensor.constant(np.asarray(bias, np.int32))]
    return sketch.add(operator, operands, uint8(scale, 121) if unsigned else int8(scale, -9))


def one_convolution(shape, like, *arguments, **options):
    sketch = Sketch()
    return sketch.finish(convolve(sketch, sketch.input(shape, like), *arguments, **options))


def check(graph, inputs=None):
    """Assert that GpuAcc alone gives CpuRef's results, and return the kernels that it ran."""
    reference, model = (armnn_py.load(graph, [name], optimize=False) for name in ("CpuRef", "GpuAcc"))
    inputs = random_inputs(model) if inputs is None else inputs
    for actual, expected in zip(model.run(inputs).values(), reference.run(inputs).values(), strict=True):
        assert len(np.unique(expected)) > 3
        if expected.dtype.kind == "f":
            np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-5)
        else:
            np.testing.assert_array_equal(actual, expected, strict=True)
    return [launch.kernel for launch in model.plan().run.launches]
