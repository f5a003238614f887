"""A short way to add 8-bit tensors that gives the long way's bits.

Both formats round a * left + b * right + offset, each with small errors of its own. A fixed-point estimate of that
sum decides the result unless it lies within those errors of a tie. Only then is the format's own arithmetic run.
"""

import numpy as np

from armnn_py.backends.compute.cpu.expressions import Expression, Read, call
from armnn_py.backends.compute.cpu.kernel import stored_offset
from armnn_py.backends.compute.cpu.operations.elementwise import arithmetic
from armnn_py.backends.compute.cpu.operations.finishing import unless_doubtful
from armnn_py.backends.compute.cpu.operations.quantization.requantization import clamped, is_per_tensor
from armnn_py.backends.compute.function import Workload
from armnn_py.backends.compute.functions.elementwise import EltwiseLayer
from armnn_py.numerics.binary import SUMS, sum_factors
from armnn_py.numerics.quantization import quantized_bounds

# In output steps, for factors of at most 1. ONNX rounds four float32 numbers of up to 255, 255, 510 and 510; TFLite
# rounds three times, to units of 2**-19.
_FORMAT_ERROR = 2.0**-13
# Each doubtful element costs a mispredicted branch.
_MOST_DOUBTFUL = 1 / 256
_SAMPLE = np.arange(-24, 25)


def with_estimate(exact: Expression, function: EltwiseLayer, workload: Workload) -> Expression:
    left, right, output = (
        tensor.info.encoding for tensor in (workload.input(0), workload.input(1), workload.output)
    )
    if function.op not in SUMS or not all(is_per_tensor(encoding, 1) for encoding in (left, right, output)):
        return exact
    factors = sum_factors(function.op, left, right, output)
    largest = max(map(abs, factors))
    bits = 31 - int(510 * largest + 258).bit_length()
    if bits < 16:
        return exact
    first, second = (round(factor * 2**bits) for factor in factors)
    # Each rounded factor is off by half a unit at most, and multiplies at most 255.
    margin = 256 + int(largest * _FORMAT_ERROR * 2**bits)
    middle = (1 << bits - 1) + margin
    fractions = (first * _SAMPLE[:, None] + second * _SAMPLE + middle) % 2**bits
    if np.mean(fractions <= 2 * margin) > _MOST_DOUBTFUL:
        return exact
    addend = (
        middle + (stored_offset(output) << bits) - first * stored_offset(left) - second * stored_offset(right)
    )
    estimate = call(
        arithmetic.weigh_pair, Read(workload.input(0)), first, Read(workload.input(1)), second, addend
    )
    chosen = call(unless_doubtful, exact, estimate, 2 * margin, bits=bits)
    return clamped(chosen, *quantized_bounds(function.act_info.bounds, output, function.rounding), output)
