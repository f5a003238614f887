"""Reductions and softmax."""

import math
from collections.abc import Callable

import numpy as np

from armnn_py.backends.compute.cpu.expressions import Expression, Finish, Given, call
from armnn_py.backends.compute.cpu.kernel import (
    Argument,
    Kernel,
    Launch,
    Scratch,
    storage_shift,
    stored_offset,
)
from armnn_py.backends.compute.cpu.memory import constant
from armnn_py.backends.compute.cpu.operations.context import (
    SUMS_TOO_LARGE,
    Context,
    Declined,
    Lowered,
    lacking_types,
)
from armnn_py.backends.compute.cpu.operations.elementwise import arithmetic
from armnn_py.backends.compute.cpu.operations.elementwise.filling import filled
from armnn_py.backends.compute.cpu.operations.kinds import (
    Ending,
    Operation,
    Producer,
    elements_of,
    temporary,
)
from armnn_py.backends.compute.cpu.operations.movement.rules import permutation
from armnn_py.backends.compute.cpu.operations.quantization import requantizing
from armnn_py.backends.compute.cpu.operations.quantization.requantization import (
    clamped,
    encode,
    is_float,
    is_per_tensor,
    is_real,
    plus,
    requantize,
)
from armnn_py.backends.compute.cpu.operations.reduction.pooling import centered_sum, extreme, pooled, sums_fit
from armnn_py.backends.compute.cpu.operations.reduction.pooling_kernel import Combine
from armnn_py.backends.compute.cpu.operations.reduction.rows import reduce_rows
from armnn_py.backends.compute.cpu.operations.reduction.softmax_kernels import (
    FloatLogSoftmax,
    FloatSoftmax,
    QuantizedSoftmax,
)
from armnn_py.backends.compute.descriptors import numpy_axis
from armnn_py.backends.compute.function import Workload
from armnn_py.backends.compute.functions.reducing import ReductionLayer, SoftmaxLayer
from armnn_py.backends.compute.tensor_info import Tensor
from armnn_py.numerics.encoding import UNBOUNDED, Encoding, Shape
from armnn_py.numerics.fixed_point import FixedPointScale
from armnn_py.numerics.quantization import Rounding
from armnn_py.numerics.reduction import ReduceOperation, positive_axis, sum_requantization
from armnn_py.numerics.sizes import hint, is_symbolic, surely_equal
from armnn_py.numerics.softmax import exp_table
from armnn_py.numerics.windows import Window
from armnn_py.operators.reducing import LogSoftmax

_COMBINATIONS = {
    ReduceOperation.Max: Combine.MAX,
    ReduceOperation.Min: Combine.MIN,
    ReduceOperation.Sum: Combine.SUM,
    ReduceOperation.Mean: Combine.SUM,
    ReduceOperation.Prod: Combine.PRODUCT,
}
_UNFINISHED_TYPES = {
    ReduceOperation.Max: ("int32", "int64", "bool"),
    ReduceOperation.Min: ("int32", "int64", "bool"),
    ReduceOperation.Sum: ("int32", "int64"),
    ReduceOperation.Prod: ("int32", "int64", "float32"),
}


def _reduced_value(
    function: ReductionLayer, source: Encoding, output: Encoding, count: int, context: Context
) -> Expression:
    operation, rounding = function.op.value, function.rounding
    if operation in (ReduceOperation.Max, ReduceOperation.Min):
        return extreme(source, output, UNBOUNDED, rounding)
    divisor = count if operation is ReduceOperation.Mean else 1
    if is_float(source):
        return encode(
            call(arithmetic.divide, Given("value"), call(arithmetic.to_float, divisor)), output, rounding
        )
    if rounding is Rounding.ONNX:
        return encode(
            call(arithmetic.scaled_average, centered_sum(source), divisor, float(source.scale)),
            output,
            rounding,
        )
    if is_symbolic(count):
        multiplier, shift = map(int, FixedPointScale.of(float(source.scale) / float(output.scale)))
        mean = call(requantizing.scale_mean, centered_sum(source), divisor, multiplier, shift)
        return clamped(plus(mean, stored_offset(output)), *output.limits, output)
    low, high = (count * (limit - source.offset) for limit in source.limits)
    return requantize(
        centered_sum(source),
        sum_requantization(source, output, divisor),
        (low, high),
        output,
        context.target,
    )


def _needs_no_finish(operation: ReduceOperation, source: Encoding, output: Encoding) -> bool:
    """Products, and plain integers such as the entries of a padding mask, whose sum is a length."""
    is_plain = not (source.is_quantized or output.is_quantized) and source.dtype == output.dtype
    return is_plain and source.dtype.name in _UNFINISHED_TYPES.get(operation, ())


def reduced_axes_last(tensor: Tensor, axes: Shape) -> Operation:
    return permutation(tensor, (*(axis for axis in range(len(tensor.info.shape)) if axis not in axes), *axes))


def _of_nothing(workload: Workload, axes: Shape) -> Lowered:
    shape, dtype = workload.input(0).info.shape, workload.input(0).info.dtype
    nothing = np.zeros([0 if axis in axes else 1 for axis in range(len(shape))], dtype)
    return filled(workload, workload.evaluate([nothing])[0])


def lower_reduction(function: ReductionLayer, workload: Workload, context: Context) -> Lowered:
    tensor = workload.input(0)
    shape, source, output = tensor.info.shape, tensor.info.encoding, workload.output.info.encoding
    axes = function.numpy_axes(len(shape))
    count = math.prod(shape[axis] for axis in axes)
    combine = _COMBINATIONS[function.op.value]
    if count == 0:
        return _of_nothing(workload, axes)
    if _needs_no_finish(function.op.value, source, output):
        rows = reduced_axes_last(tensor, axes)
        return [rows, reduce_rows(rows.output, workload.output, combine, Given("value"), context.target)]
    if combine is Combine.PRODUCT or not (is_real(source) and is_real(output)):
        return lacking_types(workload, function.op.value.name)
    if not axes:
        return Declined("needs an axis to reduce")
    if not sums_fit(source, count):
        return SUMS_TOO_LARGE
    channels = math.prod(shape[axes[-1] + 1 :])
    value = _reduced_value(function, source, output, count, context)
    if axes[-1] - axes[0] < len(axes) and surely_equal(channels, 1):
        return [reduce_rows(tensor, workload.output, combine, value, context.target)]
    operations: list[Operation] = []
    # The kernel wants the reduced axes side by side.
    if axes[-1] - axes[0] >= len(axes):
        operations = [permutation(tensor, (*axes, *(axis for axis in range(len(shape)) if axis not in axes)))]
        tensor, channels = operations[0].output, elements_of(workload.output)
    image, window = (
        (elements_of(workload.output) // channels, 1, count, channels),
        Window((1, count), (1, 1), (1, 1)),
    )
    return [
        *operations,
        pooled(workload, tensor, image, window, False, combine, value, context.target.lanes),
    ]


def swapping_with_last(axis: int, rank: int) -> tuple[int, ...]:
    return tuple({axis: rank - 1, rank - 1: axis}.get(index, index) for index in range(rank))


def along_last_axis(
    workload: Workload, axis: int, build: Callable[[Tensor, Tensor], Operation]
) -> list[Operation]:
    """Apply an operation on rows to any axis. `build` takes its source and output."""
    source, output = workload.input(0), workload.output
    last = len(source.info.shape) - 1
    if axis == last:
        return [build(source, output)]
    order = swapping_with_last(axis, last + 1)
    moved = permutation(source, order)
    result = temporary(moved.output.info.shape, output)
    return [moved, build(moved.output, result), permutation(result, order, output)]


def _softmax_along(
    workload: Workload,
    axis: int,
    kernel_for: Callable[[Finish], Kernel],
    parameter: Argument,
    value: Expression,
    lanes: int,
) -> list[Operation]:
    def build(rows: Tensor, result: Tensor) -> Operation:
        def launches(destination: Tensor, ending: Ending) -> list[Launch]:
            length = rows.info.shape[-1]
            arguments: dict[str, Argument] = {"source": rows, "destination": destination, "length": length}
            arguments |= {"parameter": parameter, "saved": Scratch(4 * (length + lanes))}
            count = elements_of(rows) // length
            cycles = hint(count) * (60 + 16 * hint(length) / lanes)
            return [Launch(kernel_for(ending.finish), arguments | ending.arguments, count, cycles)]

        return Producer(result, [rows], value, launches, by_channel=False)

    return along_last_axis(workload, axis, build)


def lower_softmax(function: SoftmaxLayer, workload: Workload, context: Context) -> Lowered:
    source, output, rounding = (
        workload.input(0).info.encoding,
        workload.output.info.encoding,
        function.rounding,
    )
    if not ((is_float(source) or is_per_tensor(source, 1)) and is_real(output)):
        return lacking_types(workload)
    if not function.beta > 0:
        return Declined("needs a positive beta")
    parameter: Argument = float(function.beta)
    value = encode(Given("share"), output, rounding)
    if source.is_quantized:
        key = ("exponentials", source.scale, function.beta, rounding)
        parameter = context.derived(
            None, key, lambda: constant(exp_table(source, function.beta, rounding), np.int32)
        )
    if source.is_quantized and rounding is Rounding.TFLITE:
        low, high = output.limits
        value = clamped(plus(Given("share"), low + storage_shift(output)), low, high, output)

    def kernel_for(finish: Finish) -> Kernel:
        if source.is_quantized:
            return QuantizedSoftmax(finish, rounding, 8 * output.dtype.itemsize)
        return FloatSoftmax(finish)

    axis = numpy_axis(function.axis, len(workload.output.info.shape))
    return _softmax_along(workload, axis, kernel_for, parameter, value, context.target.lanes)


def lower_log_softmax(operator: LogSoftmax, workload: Workload, context: Context) -> Lowered:
    if not all(is_float(tensor.info.encoding) for tensor in (workload.input(0), workload.output)):
        return lacking_types(workload)
    axis = positive_axis(operator.axis, len(workload.output.info.shape))
    return _softmax_along(workload, axis, FloatLogSoftmax, 1.0, Given("share"), context.target.lanes)
