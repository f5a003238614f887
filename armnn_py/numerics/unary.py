"""Functions of one element. On 8-bit tensors, fast backends tabulate these."""

import math
from collections.abc import Callable
from enum import Enum, IntEnum, auto
from functools import cache

import numpy as np

from armnn_py.numerics.casting import widened
from armnn_py.numerics.encoding import Array, Encoding, Operand
from armnn_py.numerics.quantization import Rounding, encode
from armnn_py.numerics.unary_tflite import TFLITE_KERNELS

_GELU_RATE, _GELU_CUBIC = math.sqrt(2 / math.pi), 0.044715
# From 6 on, erf is 1 to the last bit of a float64.
_ERF_END, _ERF_KNOTS_PER_UNIT = 6, 256


class ActivationFunction(IntEnum):
    """Functions with up to two parameters, a and b. The values up to 12 are Arm NN's."""

    Sigmoid = 0
    TanH = 1
    Linear = 2
    ReLu = 3
    BoundedReLu = 4
    SoftReLu = 5
    LeakyReLu = 6
    Abs = 7
    Sqrt = 8
    Square = 9
    Elu = 10
    HardSwish = 11
    Gelu = 12
    HardSigmoid = 13
    GeluTanh = 14


class UnaryOperation(Enum):
    Ceil = auto()
    Cos = auto()
    Erf = auto()
    Exp = auto()
    Floor = auto()
    Log = auto()
    LogicalNot = auto()
    Neg = auto()
    Round = auto()
    Rsqrt = auto()
    Sign = auto()
    Sin = auto()
    Acos = auto()
    Acosh = auto()
    Asin = auto()
    Asinh = auto()
    Atan = auto()
    Atanh = auto()
    BitwiseNot = auto()
    Cosh = auto()
    Expm1 = auto()
    IsInf = auto()
    IsNaN = auto()
    Log1p = auto()
    Reciprocal = auto()
    Sinh = auto()
    Tan = auto()


@cache
def _erf_series() -> list[Array]:
    """Taylor coefficients at every knot. The derivatives of erf are Hermite polynomials times a Gaussian."""
    knots = np.arange(_ERF_END * _ERF_KNOTS_PER_UNIT + 1) / _ERF_KNOTS_PER_UNIT
    slope = 2 / math.sqrt(math.pi) * np.exp(-knots * knots)
    derivatives = [np.array(list(map(math.erf, knots))), slope, -2 * knots * slope]
    for order in range(1, 4):
        derivatives.append(-2 * knots * derivatives[-1] - 2 * order * derivatives[-2])
    return [derivative / math.factorial(order) for order, derivative in enumerate(derivatives)]


def erf(values: Array) -> Array:
    """Within about an ulp: a series around the nearest knot, which is at most 1/512 away."""
    real = values.astype(np.float64)
    distance = np.minimum(np.abs(real), _ERF_END)
    knot = np.rint(np.fmin(distance, _ERF_END) * _ERF_KNOTS_PER_UNIT).astype(np.intp)
    distance = distance - knot / _ERF_KNOTS_PER_UNIT
    result = np.zeros_like(real)
    for coefficients in reversed(_erf_series()[: None if values.dtype == np.float64 else 4]):
        result = result * distance + coefficients[knot]
    return np.asarray(np.copysign(result, real)).astype(values.dtype)


_ACTIVATIONS: dict[ActivationFunction, Callable[[Array, float, float], Array]] = {
    ActivationFunction.Sigmoid: lambda x, a, b: 1 / (1 + np.exp(-x)),
    ActivationFunction.TanH: lambda x, a, b: a * np.tanh(b * x),
    ActivationFunction.Linear: lambda x, a, b: a * x + b,
    ActivationFunction.ReLu: lambda x, a, b: np.maximum(x, 0),
    ActivationFunction.BoundedReLu: lambda x, a, b: np.minimum(np.maximum(x, b), a),
    ActivationFunction.SoftReLu: lambda x, a, b: np.logaddexp(x, 0),
    ActivationFunction.LeakyReLu: lambda x, a, b: np.where(x < 0, a * x, x),
    ActivationFunction.Abs: lambda x, a, b: np.abs(x),
    ActivationFunction.Sqrt: lambda x, a, b: np.sqrt(x),
    ActivationFunction.Square: lambda x, a, b: x * x,
    ActivationFunction.Elu: lambda x, a, b: np.where(x < 0, a * np.expm1(x), x),
    ActivationFunction.HardSwish: lambda x, a, b: x * np.clip(x * (1 / 6) + 0.5, 0, 1),
    ActivationFunction.Gelu: lambda x, a, b: 0.5 * x * (1 + erf(x * math.sqrt(0.5))),
    ActivationFunction.HardSigmoid: lambda x, a, b: np.clip(a * x + b, 0, 1),
    ActivationFunction.GeluTanh: lambda x, a, b: (
        0.5 * x * (1 + np.tanh(_GELU_RATE * (x + _GELU_CUBIC * x * x * x)))
    ),
}

_OPERATIONS: dict[UnaryOperation, Callable[[Array], Array]] = {
    UnaryOperation.Ceil: np.ceil,
    UnaryOperation.Cos: np.cos,
    UnaryOperation.Erf: erf,
    UnaryOperation.Exp: np.exp,
    UnaryOperation.Floor: np.floor,
    UnaryOperation.Log: np.log,
    UnaryOperation.LogicalNot: np.logical_not,
    UnaryOperation.Neg: np.negative,
    UnaryOperation.Round: np.rint,
    UnaryOperation.Rsqrt: lambda x: 1 / np.sqrt(x),
    UnaryOperation.Sign: np.sign,
    UnaryOperation.Sin: np.sin,
    UnaryOperation.Acos: np.arccos,
    UnaryOperation.Acosh: np.arccosh,
    UnaryOperation.Asin: np.arcsin,
    UnaryOperation.Asinh: np.arcsinh,
    UnaryOperation.Atan: np.arctan,
    UnaryOperation.Atanh: np.arctanh,
    UnaryOperation.BitwiseNot: np.invert,
    UnaryOperation.Cosh: np.cosh,
    UnaryOperation.Expm1: np.expm1,
    UnaryOperation.IsInf: np.isinf,
    UnaryOperation.IsNaN: np.isnan,
    UnaryOperation.Log1p: np.log1p,
    UnaryOperation.Reciprocal: lambda x: 1 / x,
    UnaryOperation.Sinh: np.sinh,
    UnaryOperation.Tan: np.tan,
}


def activate(function: ActivationFunction, real: Array, a: float, b: float) -> Array:
    return _ACTIVATIONS[function](real, a, b)


def unary(
    function: ActivationFunction | UnaryOperation,
    source: Operand,
    output: Encoding,
    rounding: Rounding,
    a: float = 0.0,
    b: float = 0.0,
) -> Array:
    if source.encoding.is_quantized and rounding is Rounding.TFLITE and function.name in TFLITE_KERNELS:
        return TFLITE_KERNELS[function.name](source, output, a, b)
    if isinstance(function, ActivationFunction):
        return encode(activate(function, widened(source.real()), a, b), output, rounding)
    return encode(_OPERATIONS[function](widened(source.real())), output, rounding)
