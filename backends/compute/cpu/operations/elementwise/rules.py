"""Functions that work on each element by itself: as arithmetic where that is exact, or else as a table."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from armnn_py.backends.compute.cpu.expressions import Expression, Read, TableAddress, call, stored_dtype
from armnn_py.backends.compute.cpu.kernel import as_stored, storage_shift
from armnn_py.backends.compute.cpu.memory import constant
from armnn_py.backends.compute.cpu.operations.context import (
    Context,
    Declined,
    Lowered,
    encoding_key,
    lacking_types,
)
from armnn_py.backends.compute.cpu.operations.elementwise import (
    arithmetic,
    estimates,
    functions,
    half_precision,
    logic,
    trigonometry,
)
from armnn_py.backends.compute.cpu.operations.elementwise.divisors import checked_divisors
from armnn_py.backends.compute.cpu.operations.finishing import ELEMENT_TYPES
from armnn_py.backends.compute.cpu.operations.kinds import Map, Operation, View, temporary
from armnn_py.backends.compute.cpu.operations.quantization import requantization
from armnn_py.backends.compute.cpu.operations.quantization.requantization import (
    centered,
    encode,
    is_float,
    is_per_tensor,
    is_real,
    real,
)
from armnn_py.backends.compute.data_type import DataType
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
from armnn_py.numerics.binary import (
    COMPARISONS,
    SUMS,
    BinaryOperation,
    FixedPointAddition,
    multiplication_requantization,
)
from armnn_py.numerics.encoding import UNBOUNDED, Array, Encoding, every_value
from armnn_py.numerics.fixed_point import FixedPointScale
from armnn_py.numerics.quantization import Rounding
from armnn_py.numerics.unary import ActivationFunction, UnaryOperation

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
_FLOAT_BINARY = {
    **_EXACT_BINARY,
    BinaryOperation.SqDiff: logic.squared_difference,
    BinaryOperation.FloorDiv: logic.floor_divide,
}
_REMAINDERS = {
    BinaryOperation.FloorMod: logic.floor_remainder,
    BinaryOperation.TruncateMod: logic.truncate_remainder,
}
_DIVISIONS = {
    **_REMAINDERS,
    BinaryOperation.Div: logic.truncate_divide,
    BinaryOperation.FloorDiv: logic.floor_divide,
}
_INTEGER_BINARY = {
    **_FLOAT_BINARY,
    **_DIVISIONS,
    BinaryOperation.BitwiseAnd: logic.bitwise_and,
    BinaryOperation.BitwiseOr: logic.bitwise_or,
    BinaryOperation.BitwiseXor: logic.bitwise_xor,
}
_CONNECTIVES = {
    BinaryOperation.LogicalAnd: logic.bitwise_and,
    BinaryOperation.LogicalOr: logic.bitwise_or,
    BinaryOperation.LogicalXor: logic.bitwise_xor,
}
_RELATIONS = {
    BinaryOperation.Equal: "==",
    BinaryOperation.NotEqual: "!=",
    BinaryOperation.Greater: ">",
    BinaryOperation.GreaterOrEqual: ">=",
    BinaryOperation.Less: "<",
    BinaryOperation.LessOrEqual: "<=",
}

_INTEGER_UNARY = {UnaryOperation.Neg: functions.negative, UnaryOperation.Sign: functions.sign}
_FLOAT_UNARY = {
    **_INTEGER_UNARY,
    UnaryOperation.Atan: trigonometry.arctangent,
    UnaryOperation.Ceil: functions.ceil,
    UnaryOperation.Cos: trigonometry.cosine,
    UnaryOperation.Erf: functions.erf,
    UnaryOperation.Exp: functions.exp,
    UnaryOperation.Expm1: functions.expm1,
    UnaryOperation.Floor: functions.floor,
    UnaryOperation.IsInf: logic.is_infinite,
    UnaryOperation.IsNaN: logic.is_nan,
    UnaryOperation.Log: functions.log,
    UnaryOperation.Log1p: functions.log1p,
    UnaryOperation.Reciprocal: functions.reciprocal,
    UnaryOperation.Round: functions.round_half_even,
    UnaryOperation.Rsqrt: functions.rsqrt,
    UnaryOperation.Sin: trigonometry.sine,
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
    ActivationFunction.Abs: lambda value, a, b: call(functions.absolute, value),
    ActivationFunction.Sqrt: lambda value, a, b: call(functions.sqrt, value),
    ActivationFunction.Elu: lambda value, a, b: call(functions.elu, value, a),
    ActivationFunction.SoftReLu: lambda value, a, b: call(functions.softplus, value),
    ActivationFunction.Gelu: lambda value, a, b: call(functions.gelu, value),
    ActivationFunction.GeluTanh: lambda value, a, b: call(functions.gelu_tanh, value),
    ActivationFunction.TanH: lambda value, a, b: _times(call(functions.tanh, _times(value, b)), a),
}


def _times(value: Expression, factor: float) -> Expression:
    return value if factor == 1 else call(arithmetic.multiply, value, factor)


def _is_plain_integer(encoding: Encoding) -> bool:
    """And of a type that kernels hold exactly."""
    is_held = encoding.dtype.name in ("int8", *ELEMENT_TYPES)
    return is_held and encoding.dtype.kind in "iu" and not encoding.is_quantized


def _truth(tensor: Tensor) -> Expression:
    """NumPy's booleans may be any byte."""
    return call(logic.is_nonzero, _element(tensor))


def _element(tensor: Tensor) -> Expression:
    """An element as NumPy has it, whatever its quantization."""
    return requantization.plus(Read(tensor), -storage_shift(tensor.info.encoding))


def _wrapped(value: Expression, output: Encoding) -> Expression:
    return requantization.plus(call(logic.wrap, value, dtype=output.dtype.name), storage_shift(output))


def _encodings(workload: Workload) -> list[Encoding]:
    return [tensor.info.encoding for tensor in (*workload.inputs, workload.output) if tensor]


def as_map(
    workload: Workload, value: Expression | None, table: Array | None = None
) -> list[Operation] | None:
    def transfer(values: Mapping[Tensor, Array]) -> Array:
        return workload.evaluate([values[tensor] if tensor else None for tensor in workload.inputs])[0]

    return None if value is None else [Map(workload.output, [], value, transfer, table=table)]


def _quantize(function: QuantizationLayer, workload: Workload, context: Context) -> list[Operation] | None:
    source, output = _encodings(workload)
    if not (is_float(source) and is_per_tensor(output, 1, 2)):
        return None
    return as_map(workload, encode(Read(workload.input(0)), output, function.rounding))


def _dequantize(
    function: DequantizationLayer, workload: Workload, context: Context
) -> list[Operation] | None:
    source, output = _encodings(workload)
    return as_map(workload, real(workload.input(0))) if is_real(source) and is_float(output) else None


def _activation(function: ActivationLayer, workload: Workload, context: Context) -> list[Operation] | None:
    info, (source, output) = function.act_info, _encodings(workload)
    if _is_plain_integer(source) and info.activation and info.activation.value == ActivationFunction.Abs:
        return as_map(workload, _wrapped(call(functions.absolute, _element(workload.input(0))), output))
    build = _ACTIVATIONS.get(info.activation.value) if info.activation else None
    if build is None or not (is_float(source) and is_float(output)):
        return None
    return as_map(workload, build(Read(workload.input(0)), float(info.a), float(info.b)))


def _unary(function: UnaryEltwiseLayer, workload: Workload, context: Context) -> list[Operation] | None:
    (source, output), tensor = _encodings(workload), workload.input(0)
    if function.op is UnaryOperation.LogicalNot:
        return as_map(workload, call(logic.bitwise_xor, _truth(tensor), 1))
    if is_float(source) and not output.is_quantized and function.op in _FLOAT_UNARY:
        return as_map(workload, call(_FLOAT_UNARY[function.op], Read(tensor)))
    if _is_plain_integer(source) and function.op in _INTEGER_UNARY:
        return as_map(workload, _wrapped(call(_INTEGER_UNARY[function.op], _element(tensor)), output))
    return None


def _term(side: Expression, scale: FixedPointScale, reach: int, headroom: int) -> Expression:
    if reach <= 255:
        return requantization.rescale(side, scale, reach, headroom)
    return call(logic.scale_term, side, int(scale.multiplier), -int(scale.shift), headroom=headroom)


def _fixed_point_binary(function: EltwiseLayer, workload: Workload, context: Context) -> Expression | None:
    left, right, output = _encodings(workload)
    sides, bounds = [centered(workload.input(0)), centered(workload.input(1))], function.act_info.bounds
    # Bytes share one reach, so that their layers share kernels.
    reach = max(255, *(abs(limit - side.offset) for side in (left, right) for limit in side.limits))
    if function.op is BinaryOperation.Mul:
        finish, limit = multiplication_requantization(left, right, output, bounds), reach * reach
        total = call(arithmetic.multiply, *sides)
    elif function.op in SUMS:
        addition = FixedPointAddition.of(left, right, output, bounds)
        finish, limit = addition.finish, reach << addition.headroom
        terms = (
            _term(side, scale, reach, addition.headroom)
            for side, scale in zip(sides, (addition.left, addition.right))
        )
        total = call(_EXACT_BINARY[function.op], *terms)
    else:
        return None
    if limit > 2**30:
        return None
    return requantization.requantize(total, finish, (-limit, limit), output, context.target)


def _integer_binary(function: EltwiseLayer, left: Tensor, right: Tensor, output: Encoding) -> Expression:
    value = call(_INTEGER_BINARY[function.op], _element(left), _element(right))
    if function.act_info.bounds != UNBOUNDED:
        (low, high), (lowest, highest) = function.act_info.bounds, output.limits
        value = call(logic.wrap, value, dtype=output.dtype.name)
        value = call(logic.clamp, value, low=int(max(low, lowest)), high=int(min(high, highest)))
    return _wrapped(value, output)


def _power(bases: Tensor, exponents: Tensor) -> Expression:
    """Squares and cubes, the usual cases, are products."""
    base = Read(bases)
    number = exponents.data.item() if exponents.data is not None and exponents.data.size == 1 else None
    if number not in (2, 3):
        return call(functions.power, base, Read(exponents))
    square = call(arithmetic.multiply, base, base)
    return square if number == 2 else call(arithmetic.multiply, square, base)


def _binary_value(function: EltwiseLayer, workload: Workload, context: Context) -> Expression | None:
    encodings, bounds, operation = _encodings(workload), function.act_info.bounds, function.op
    left, right = workload.input(0), workload.input(1)
    if function.rounding is Rounding.TFLITE and any(encoding.is_quantized for encoding in encodings):
        are_narrow = all(is_per_tensor(encoding, 1, 2) for encoding in encodings)
        return _fixed_point_binary(function, workload, context) if are_narrow else None
    if operation in _FLOAT_BINARY and all(map(is_real, encodings)):
        value = call(_FLOAT_BINARY[operation], real(left), real(right))
        return encode(value, encodings[2], function.rounding, bounds)
    if operation is BinaryOperation.Power and all(map(is_float, encodings)):
        return encode(_power(left, right), encodings[2], function.rounding, bounds)
    if operation in _REMAINDERS and all(map(is_float, encodings)):
        return encode(
            call(_REMAINDERS[operation], Read(left), Read(right)), encodings[2], function.rounding, bounds
        )
    if operation in _INTEGER_BINARY and all(map(_is_plain_integer, encodings)):
        return _integer_binary(function, left, right, encodings[2])
    if bounds != UNBOUNDED:
        return None
    if operation in COMPARISONS and all(is_real(side) or _is_plain_integer(side) for side in encodings[:2]):
        return call(logic.compare, real(left), real(right), relation=_RELATIONS[operation])
    if operation in _CONNECTIVES and not any(encoding.is_quantized for encoding in encodings):
        return call(_CONNECTIVES[operation], _truth(left), _truth(right))
    if operation in COMPARISONS and left.info.is_boolean and right.info.is_boolean:
        return call(logic.compare, _truth(left), _truth(right), relation=_RELATIONS[operation])
    return None


def _binary(function: EltwiseLayer, workload: Workload, context: Context) -> list[Operation] | None:
    left, right, output = workload.input(0), workload.input(1), workload.output
    divides_integers = function.op in _DIVISIONS and all(map(_is_plain_integer, _encodings(workload)))
    if divides_integers and (right.data is None or not right.data.all()):
        checking = checked_divisors(right)
        return [
            checking,
            Map(output, [], _integer_binary(function, left, checking.output, output.info.encoding)),
        ]
    value = _binary_value(function, workload, context)
    return as_map(workload, value and estimates.with_estimate(value, function, workload))


def _cast(function: CastLayer, workload: Workload, context: Context) -> list[Operation] | None:
    source, output = workload.input(0), workload.output.info.encoding
    # Kernels know a float16 only as its bits.
    if (stored_dtype(source), stored_dtype(workload.output)) == ("float16", "float32"):
        bits = temporary(source.info.shape, DataType.U16)
        return [View(bits, [source]), Map(workload.output, [], call(half_precision.from_float16, Read(bits)))]
    if (stored_dtype(source), stored_dtype(workload.output)) == ("float32", "float16"):
        bits = temporary(source.info.shape, DataType.U16)
        return [Map(bits, [], call(half_precision.to_float16, Read(source))), View(workload.output, [bits])]
    if not {stored_dtype(source), stored_dtype(workload.output)} <= ELEMENT_TYPES.keys():
        return None
    if output.dtype == bool:
        return as_map(workload, _truth(source))
    value = _truth(source) if source.info.is_boolean else _element(source)
    return as_map(workload, call(arithmetic.to_float, value) if is_float(output) else _wrapped(value, output))


def lower_lookup(function: LookupLayer, workload: Workload, context: Context) -> Lowered:
    source, table = workload.input(0), workload.input(1).data
    if table is None or table.itemsize > 1:
        return Declined("needs a constant table of bytes")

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
    entry = call(arithmetic.table_entry, TableAddress(table), index, dtype=dtype, entries=len(table))
    return as_map(workload, entry)


_BY_ARITHMETIC: dict[type[Function], Callable[[Any, Workload, Context], list[Operation] | None]] = {
    ActivationLayer: _activation,
    CastLayer: _cast,
    DequantizationLayer: _dequantize,
    EltwiseLayer: _binary,
    QuantizationLayer: _quantize,
    UnaryEltwiseLayer: _unary,
}


def _declined(function: Function, workload: Workload) -> Declined:
    if isinstance(function, ActivationLayer) and function.act_info.activation:
        return lacking_types(workload, function.act_info.activation.name)
    if not isinstance(function, EltwiseLayer | UnaryEltwiseLayer):
        return lacking_types(workload)
    return lacking_types(workload, function.op.name)


def lower_elementwise(function: Function, workload: Workload, context: Context) -> Lowered:
    by_arithmetic = _BY_ARITHMETIC[type(function)](function, workload, context)
    return by_arithmetic or _tabulated(function, workload, context) or _declined(function, workload)
