"""Operators that work on each element by itself."""

import math
from functools import partial

import numpy as np

from tests.cases.table import CORE, EIGHT_BIT, EVERY, NUMERIC, QUANTIZED, REAL, recipe
from tests.oracle import Judge
from tests.oracle.builder import BOOL, FLOAT, Kind, options


def _broadcastable(draft):
    shape = (*draft.shape(0, 3), draft.pick(1, 5, 16, 17, 37))
    other = draft.pick(shape, shape, shape[-1:], (), tuple(draft.pick(1, size) for size in shape))
    return (shape, other)[:: draft.pick(1, -1)]


def _operands(draft, kinds=None, low=None, high=None):
    """The bounds are those of the second operand, which may be a constant."""
    (left, right), kinds = _broadcastable(draft), kinds or (draft.kind(), draft.kind(draft.pick(0.3, 4)))
    make = draft.pick(draft.input, draft.input, draft.random_constant)
    return [draft.input(left, kinds[0]), make(right, kinds[1], low, high)]


def _every_value(draft, kind, low=None):
    """All values of a quantized type, or random floats."""
    if not kind.scales:
        return draft.input((*draft.shape(0, 3), 19), kind, low)
    limits = np.iinfo(kind.type)
    return draft.fed(
        kind, lambda: draft.rng.permutation(np.arange(limits.min if low is None else low, limits.max + 1))
    )


@recipe("ADD SUB MUL", CORE, 10)
@recipe("ADD SUB MUL", "int16 int32 int64")
def arithmetic(draft):
    table = options(draft.operator.title(), fusedActivationFunction=draft.activation())
    draft.emit(_operands(draft), draft.kind(8), table)


@recipe("ADD SUB", "int16")
def powers_of_two(draft):
    output, finer = Kind("int16", (2**-12,)), Kind("int16", (2.0 ** -draft.integer(13, 15),))
    operands = [draft.input((7, 31), kind) for kind in (output, finer)[:: draft.pick(1, -1)]]
    draft.emit(operands, output, options(draft.operator.title()))


def _dividing(draft):
    (left, right), kind = _broadcastable(draft), draft.kind()

    def away_from_zero(shape, kind, gap):
        values, zero = draft.values(shape, kind), (*kind.zero_points, 0)[0]
        return np.where(np.abs(values - float(zero)) < gap, zero ^ 64, values)

    # For tiny quotients, TFLite's uint8 kernel shifts by more than 31 bits, which is undefined.
    sides = (left, draft.kind(), 16 if kind.scales else 0), (right, kind, 0.1)
    return [draft.fed(side[1], partial(away_from_zero, *side)) for side in sides]


@recipe("DIV", "float32 int32 uint8")
@recipe("DIV", "int8 int16", 4, Judge.SUCCESSOR)
def division(draft):
    draft.emit(_dividing(draft), draft.kind(), options("Div", fusedActivationFunction=draft.activation()))


@recipe("FLOOR_DIV", "float32 int8 int16 int32")
@recipe("FLOOR_MOD", "float32 int8 int16 int32 int64")
def floored(draft):
    kind = Kind(draft.type)
    draft.emit(_operands(draft, (kind, kind), *draft.pick((1, 9), (-9, -2))))


@recipe("ATAN2", "float32 float64", 1)
def angle(draft):
    draft.emit([draft.input((5, 9)), draft.input((5, 9))])


@recipe("POW", "float32 int32")
def power(draft):
    left, right = _broadcastable(draft)
    draft.emit([draft.input(left, low=1, high=4), draft.input(right, low=0, high=3)])


@recipe("MAXIMUM MINIMUM", NUMERIC)
def extreme(draft):
    kind = draft.kind()
    draft.emit(_operands(draft, (kind, draft.pick(kind, kind, draft.kind()))))


@recipe("SQUARED_DIFFERENCE", "float32 int8 int32")
def squared_difference(draft):
    draft.emit(_operands(draft), draft.kind(30))


@recipe("PRELU", CORE)
@recipe("PRELU", "int16", 4, Judge.SUCCESSOR)
def prelu(draft):
    source = draft.input(draft.sizes(4))
    slopes = draft.random_constant(
        draft.pick(source.shape[-1:], (1, 1, source.shape[-1]), source.shape[1:]),
        draft.kind(0.5, draft.type.replace("int16", "int8")),
    )
    draft.emit([source, slopes], draft.kind())


@recipe("EQUAL NOT_EQUAL GREATER GREATER_EQUAL LESS LESS_EQUAL", f"{CORE} int32 int64", 3)
@recipe("EQUAL NOT_EQUAL LOGICAL_AND LOGICAL_OR", "bool")
@recipe("EQUAL GREATER_EQUAL LESS", "int16", 2)
@recipe("NOT_EQUAL GREATER LESS_EQUAL", "int16", 2, Judge.SUCCESSOR)
def comparison(draft):
    kinds = draft.kind(0.1), draft.kind(0.1)
    operands = _operands(draft, kinds)
    draft.emit(operands if draft.seed else [operands[0]] * 2, BOOL)


@recipe("BITWISE_XOR RIGHT_SHIFT", "int8 uint8 int16 int32 uint32", 2)
def bitwise(draft):
    kind = Kind(draft.type)
    draft.emit(_operands(draft, (kind, kind), 0, 7))


@recipe("ADD_N", "float32 int32")
def many_terms(draft):
    shape = draft.shape()
    draft.emit([draft.input(shape) for _ in range(draft.integer(2, 5))])


@recipe("SELECT SELECT_V2", f"{REAL} int32 int64 bool")
def selection(draft):
    kind, (left, right) = draft.kind(), _broadcastable(draft)
    if draft.operator == "SELECT" or math.prod(left) * math.prod(right) == 1:
        left = right = draft.sizes(draft.integer(2, 4), least=2)
    condition = draft.input(draft.pick(left, left[:1] if draft.operator == "SELECT" else right), BOOL)
    draft.emit([condition, draft.input(left, kind), draft.input(right, kind)], kind)


@recipe("COS FLOOR SIN SQUARE", "float32", 2)
@recipe("CEIL ROUND", "float32", 2, Judge.OPTIMIZED)
@recipe("NEG", "float32 int32 int64", 1)
@recipe("SIGN", "float32 float64 int32", 1)
@recipe("LOGICAL_NOT", "bool", 1)
@recipe("ABS", "float32 int8 int16 int32")
@recipe("RELU RELU6 RELU_N1_TO_1 RELU_0_TO_1 HARD_SWISH", CORE)
@recipe("RELU RELU6", "int16", 2)
@recipe("ELU", "float32 int8", 4, Judge.OPTIMIZED)
def function(draft):
    draft.emit([_every_value(draft, draft.kind(draft.pick(1, 4, 12)))], draft.kind(draft.pick(2, 6)))


@recipe("EXP", "float32 int8 int16")
def exponential(draft):
    # TFLite's table wraps around where a result overflows int32, so these inputs stay small.
    draft.emit([_every_value(draft, draft.kind(draft.pick(1, 3)))], draft.kind(draft.pick(2, 6)))


@recipe("LOG SQRT", "float32", 2)
@recipe("RSQRT", "float32 int8")
@recipe("LOG SQRT", "int8 int16", 4, Judge.SUCCESSOR)
@recipe("RSQRT", "int16", 4, Judge.SUCCESSOR)
def of_positive(draft):
    kind = draft.kind()
    draft.emit([_every_value(draft, kind, (*kind.zero_points, 0.01)[0])], draft.kind())


@recipe("LEAKY_RELU", REAL)
def leaky(draft):
    table = options("LeakyRelu", alpha=draft.pick(0.01, 0.2, 1.7, -0.3))
    draft.emit([_every_value(draft, draft.kind())], draft.kind(), table)


@recipe("GELU", CORE)
@recipe("GELU", "int16", 4, Judge.SUCCESSOR)
def gelu(draft):
    draft.emit([_every_value(draft, draft.kind())], draft.kind(), options("Gelu", approximate=draft.seed % 2))


@recipe("LOGISTIC TANH", REAL)
def squashing(draft):
    kind, output = draft.kind(draft.pick(2, 6, 14)), FLOAT
    if draft.type == "int16":
        kind, output = (
            Kind("int16", (2.0 ** -(10 + draft.seed),)) if draft.seed else kind,
            Kind("int16", (2**-15,)),
        )
    elif kind.scales:
        lowest = np.iinfo(draft.type).min
        output = Kind(
            draft.type,
            *(((1 / 128,), (lowest + 128,)) if draft.operator == "TANH" else ((1 / 256,), (lowest,))),
        )
    draft.emit([_every_value(draft, kind)], output)


@recipe("QUANTIZE", QUANTIZED)
def from_float(draft):
    kind = draft.kind()
    halves = (np.arange(-150, 150) + 0.5) * kind.scale
    draft.emit([draft.fed(FLOAT, lambda: np.append(halves, draft.values((77,), FLOAT, -9, 9)))], kind)


@recipe("QUANTIZE", QUANTIZED, 6)
def requantized(draft):
    targets = ("int8", "int16") if draft.type == "int16" else EIGHT_BIT.split()
    draft.emit([_every_value(draft, draft.kind())], draft.kind(draft.pick(1, 4), targets[draft.seed % 2]))


@recipe("DEQUANTIZE", f"{QUANTIZED} float16", 2)
def to_float(draft):
    draft.emit([_every_value(draft, draft.kind())], FLOAT)


@recipe("QUANTIZE DEQUANTIZE", "int8")
def per_axis(draft):
    shape = draft.sizes(3, least=2)
    axis = draft.integer(0, 2)
    kinds = [draft.kind() for _ in range(shape[axis])]
    kind = Kind("int8", [each.scale for each in kinds], [each.zero_points[0] for each in kinds], axis)
    source, output = (FLOAT, kind) if draft.operator == "QUANTIZE" else (kind, FLOAT)
    draft.emit([draft.input(shape, source)], draft.tensor(shape, output))


@recipe("FAKE_QUANT", "float32")
def fake_quantized(draft):
    table = options(
        "FakeQuant", min=-draft.rng.uniform(0, 3), max=draft.rng.uniform(1, 3), numBits=draft.pick(4, 8, 16)
    )
    draft.emit([draft.input((7, 31))], FLOAT, table)


@recipe("CAST", EVERY, 6)
def cast(draft):
    target = [name for name in EVERY.split() if name != draft.type][draft.seed % 6]
    draft.emit(
        [draft.input(draft.shape(), Kind(draft.type), 0 if draft.type == "float32" else None)], Kind(target)
    )
