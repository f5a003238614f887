"""Functions of one element. On 8-bit tensors, fast backends tabulate these."""

import math
from collections.abc import Callable
from enum import Enum, IntEnum, auto

import numpy as np

from armnn_py.numerics.encoding import Array, Encoding, Operand
from armnn_py.numerics.quantization import Rounding, encode
from armnn_py.numerics.unary_tflite import TFLITE_KERNELS


class ActivationFunction(IntEnum):
    """Functions with up to two parameters, a and b. The values are Arm NN's."""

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


def erf(values: Array) -> Array:
    return np.asarray(np.frompyfunc(math.erf, 1, 1)(values.astype(np.float64)), values.dtype)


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
}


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
        return encode(_ACTIVATIONS[function](source.real(), a, b), output, rounding)
    return encode(_OPERATIONS[function](source.real()), output, rounding)
