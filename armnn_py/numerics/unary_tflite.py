"""The quantized one-element functions that TFLite computes in integers and not through float."""

import math
from collections.abc import Callable

from armnn_py.numerics.encoding import Array, Encoding, Operand
from armnn_py.numerics.fixed_point import FixedPointScale
from armnn_py.numerics.quantization import Requantization


def _bounded_relu(source: Operand, output: Encoding, high: float, low: float) -> Array:
    scale = FixedPointScale.of(source.encoding.scale / output.scale)
    return Requantization.to(output, scale, (low, high)).apply(source.centered(), output)


# By the name of the function; each takes its two parameters.
TFLITE_KERNELS: dict[str, Callable[[Operand, Encoding, float, float], Array]] = {
    "ReLu": lambda source, output, a, b: _bounded_relu(source, output, math.inf, 0),
    "BoundedReLu": _bounded_relu,
}
