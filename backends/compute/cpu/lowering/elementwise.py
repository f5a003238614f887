"""Functions that work on each element by itself: as arithmetic where that is exact, or else as a table."""

from collections.abc import Callable, Mapping

import numpy as np

from armnn_py.backends.compute.cpu.expressions import Expression, Read, TableAddress, call, stored_dtype
from armnn_py.backends.compute.cpu.kernel import as_stored, constant, storage_shift
from armnn_py.backends.compute.cpu.kernels import arithmetic, functions
from armnn_py.backends.compute.cpu.kernels.finishing import ELEMENT_TYPES
from armnn_py.backends.compute.cpu.lowering import requantization
from armnn_py.backends.compute.cpu.lowering.context import Context, encoding_key, lowers
from armnn_py.backends.compute.cpu.lowering.requantization import (
    centered,
    encode,
    is_float,
    is_per_tensor,
    is_real,
    real,
)
from armnn_py.backends.compute.cpu.operations import Map, Operation
from armnn_py.backends.compute.function import Function, Workload
from armnn_py.backends.compute.functions.elementwise import (
    ActivationLayer,
    CastLayer,
    DequantizationLayer,
    EltwiseLayer,
    LookupLayer,
    QuantizationLayer,
    UnaryEltwiseLayer,
)
from armnn_py.backends.compute.tensor_info import Tensor
from armnn_py.errors import Error
from armnn_py.numerics.binary import BinaryOperation, FixedPointAddition, multiplication_requantization
from armnn_py.numerics.encoding import UNBOUNDED, Array, Encoding, every_value
from armnn_py.numerics.quantization import Rounding
from armnn_py.numerics.unary import ActivationFunction

# Float32 gives the very same results here as in NumPy, so these serve quantized ONNX layers too.
_EXACT_BINARY = {
    BinaryOperation.Add: arithmetic.add,
    BinaryOperation.Sub: arithmetic.subtract,
    BinaryOperation.Mul: arithmetic.multiply,
    BinaryOperation.Div: arithmetic.divide,
    BinaryOperation.Maximum: arithmetic.maximum,
    BinaryOperation.Minimum: arithmetic.minimum,
    BinaryOperation.Prelu: functions.leaky_relu,
}

_ACTIVATIONS: dict[ActivationFunction, Callable[[Expression, float, float], Expression]] = {
    ActivationFunction.ReLu: lambda value, a, b: call(arithmetic.at_least, value, 0.0),
    ActivationFunction.BoundedReLu: lambda value, a, b: call(
        arithmetic.at_most, call(arithmetic.at_least, value, b), a
    ),
    ActivationFunction.Linear: lambda value, a, b: call(
        arithmetic.add, call(arithmetic.multiply, value, a), b
    ),
    ActivationFunction.LeakyReLu: lambda value, a, b: call(functions.leaky_relu, value, a),
    ActivationFunction.Square: lambda value, a, b: call(arithmetic.multiply, value, value),
    ActivationFunction.Sigmoid: lambda value, a, b: call(functions.sigmoid, value),
    ActivationFunction.HardSigmoid: lambda value, a, b: call(functions.hard_sigmoid, value, a, b),
    ActivationFunction.HardSwish: lambda value, a, b: call(functions.hard_swish, value),
}


def _encodings(workload: Workload) -> list[Encoding]:
    return [tensor.info.encoding for tensor in (*workload.inputs, workload.output) if tensor]


def as_map(
    workload: Workload, value: Expression | None, table: Array | None = None
) -> list[Operation] | None:
    def transfer(values: Mapping[Tensor, Array]) -> Array:
        return workload.evaluate([values[tensor] if tensor else None for tensor in workload.inputs])[0]

    uniform = all(encoding.scales.size <= 1 for encoding in _encodings(workload))
    return (
        None
        if value is None
        else [Map(workload.output, [], value, transfer if uniform else None, table=table)]
    )


@lowers(QuantizationLayer)
def _quantize(function: QuantizationLayer, workload: Workload, context: Context) -> list[Operation] | None:
    source, output = _encodings(workload)
    if not (is_float(source) and is_per_tensor(output, 1, 2)):
        return None
    return as_map(workload, encode(Read(workload.input(0)), output, function.rounding))


@lowers(DequantizationLayer)
def _dequantize(
    function: DequantizationLayer, workload: Workload, context: Context
) -> list[Operation] | None:
    source, output = _encodings(workload)
    return as_map(workload, real(workload.input(0))) if is_real(source) and is_float(output) else None


@lowers(ActivationLayer)
def _activation(function: ActivationLayer, workload: Workload, context: Context) -> list[Operation] | None:
    info = function.act_info
    build = _ACTIVATIONS.get(info.activation.value) if info.activation else None
    if build is None or not all(map(is_float, _encodings(workload))):
        return None
    return as_map(workload, build(Read(workload.input(0)), float(info.a), float(info.b)))


def _fixed_point_binary(function: EltwiseLayer, workload: Workload, context: Context) -> Expression | None:
    left, right, output = _encodings(workload)
    sides, bounds = [centered(workload.input(0)), centered(workload.input(1))], function.act_info.bounds
    if function.op is BinaryOperation.Mul:
        finish, limit = multiplication_requantization(left, right, output, bounds), 255 * 255
        return requantization.requantize(
            call(arithmetic.multiply, *sides), finish, (-limit, limit), output, context.target
        )
    if function.op not in (BinaryOperation.Add, BinaryOperation.Sub):
        return None
    addition = FixedPointAddition.of(left, right, output, bounds)
    first, second = (
        requantization.rescale(side, scale, 255, addition.headroom)
        for side, scale in zip(sides, (addition.left, addition.right))
    )
    limit = 255 << addition.headroom
    total = call(_EXACT_BINARY[function.op], first, second)
    return requantization.requantize(total, addition.finish, (-limit, limit), output, context.target)


@lowers(EltwiseLayer)
def _binary(function: EltwiseLayer, workload: Workload, context: Context) -> list[Operation] | None:
    encodings, bounds = _encodings(workload), function.act_info.bounds
    if function.rounding is Rounding.TFLITE and any(encoding.is_quantized for encoding in encodings):
        are_bytes = all(is_per_tensor(encoding, 1) for encoding in encodings)
        return as_map(workload, _fixed_point_binary(function, workload, context)) if are_bytes else None
    if function.op not in _EXACT_BINARY:
        return None
    if all(map(is_real, encodings)):
        value = call(_EXACT_BINARY[function.op], real(workload.input(0)), real(workload.input(1)))
        return as_map(workload, encode(value, encodings[2], function.rounding, bounds))
    dtypes = {encoding.dtype.name for encoding in encodings}
    plain = dtypes in ({"int32"}, {"int64"}) and not any(encoding.is_quantized for encoding in encodings)
    if plain and bounds == UNBOUNDED and function.op is not BinaryOperation.Div:
        return as_map(
            workload, call(_EXACT_BINARY[function.op], Read(workload.input(0)), Read(workload.input(1)))
        )
    return None


@lowers(CastLayer)
def _to_float(function: CastLayer, workload: Workload, context: Context) -> list[Operation] | None:
    source, output = _encodings(workload)
    if not is_float(output) or stored_dtype(workload.input(0)) not in ELEMENT_TYPES:
        return None
    return as_map(
        workload,
        call(arithmetic.to_float, requantization.plus(Read(workload.input(0)), -storage_shift(source))),
    )


@lowers(LookupLayer)
def _lookup(function: LookupLayer, workload: Workload, context: Context) -> list[Operation] | None:
    source, table = workload.input(0), workload.input(1).data
    if table is None or table.itemsize > 1:
        return None

    def transfer(values: Mapping[Tensor, Array]) -> Array:
        return workload.evaluate([values[source], table])[0]

    return [Map(workload.output, [], Read(source), transfer, table=as_stored(table).view(np.uint8))]


def _table(workload: Workload) -> Array | None:
    """The result for every input, or for every pair of 8-bit inputs."""
    *sources, _ = _encodings(workload)
    try:
        grids = np.broadcast_arrays(*np.ix_(*(every_value(source).array for source in sources)))
        return constant(as_stored(workload.evaluate(grids)[0].ravel()))
    except Error:
        # Some value is an error, such as a zero divisor, so only the real inputs can tell.
        return None


@lowers(ActivationLayer, UnaryEltwiseLayer, QuantizationLayer, CastLayer, EltwiseLayer)
def _tabulated(function: Function, workload: Workload, context: Context) -> list[Operation] | None:
    *sources, _ = encodings = _encodings(workload)
    small = (
        all(source.dtype.kind in "iu" for source in sources)
        and sum(source.dtype.itemsize for source in sources) <= 2
    )
    dtype = stored_dtype(workload.output)
    if (
        not small
        or any(encoding.scales.size > 1 for encoding in encodings)
        or dtype not in ELEMENT_TYPES
        or dtype == "int64"
    ):
        return None
    table = context.derived(None, (function, *map(encoding_key, encodings)), lambda: _table(workload))
    if table is None:
        return None
    index: Expression = Read(workload.input(0))
    if len(sources) == 2:
        index = call(arithmetic.pair_index, index, Read(workload.input(1)))
    elif table.nbytes == 256:
        return as_map(workload, index, table.view(np.uint8))
    elif sources[0].dtype == np.int16:
        index = requantization.plus(index, 2**15)
    return as_map(workload, call(arithmetic.table_entry, TableAddress(table), index, dtype=dtype))
