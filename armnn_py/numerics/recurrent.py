"""What recurrent layers share, the plain RNN and SVDF. Sequences here are [time, batch, features]."""

from typing import NamedTuple

import numpy as np

from armnn_py.numerics.dynamic_range import quantize_rows
from armnn_py.numerics.encoding import Array, Encoding, Operand
from armnn_py.numerics.fixed_point import FixedPointScale
from armnn_py.numerics.quantization import Requantization, Rounding
from armnn_py.numerics.unary import ActivationFunction, unary


class Nonlinearity(NamedTuple):
    """An activation function with its two parameters, on floats."""

    function: ActivationFunction
    a: float = 0.0
    b: float = 0.0

    def __call__(self, values: Array) -> Array:
        encoding = Encoding(values.dtype)
        return unary(self.function, Operand(values, encoding), encoding, Rounding.TFLITE, self.a, self.b)


IDENTITY = Nonlinearity(ActivationFunction.Linear, 1.0)
SIGMOID = Nonlinearity(ActivationFunction.Sigmoid)
TANH = Nonlinearity(ActivationFunction.TanH, 1.0, 1.0)


def project(values: Array, weights: Operand, asymmetric: bool) -> Array:
    """values @ weights.T, for floats. Quantized weights make it a dynamic-range product."""
    if not weights.encoding.is_quantized:
        return np.asarray(values @ weights.array.T)
    steps, scales = quantize_rows(values, 1, asymmetric)
    sums = steps.astype(np.float64) @ weights.centered(np.float64).T
    return np.asarray(sums.astype(np.float32) * (scales * weights.encoding.scales))


def integer_product(values: Operand, weights: Operand) -> Array:
    """The exact sums of centered values @ weights.T."""
    return np.asarray(values.centered(np.float64) @ weights.centered(np.float64).T).astype(np.int64)


def rnn(
    sequence: Array,
    weights: Operand,
    recurrent_weights: Operand,
    bias: Array,
    hidden: Array,
    activation: Nonlinearity,
    asymmetric: bool,
) -> tuple[Array, Array]:
    """The hidden state after each step, and after the last."""
    results = project(sequence, weights, asymmetric) + bias
    for step, driven in enumerate(results):
        hidden = results[step] = activation(driven + project(hidden, recurrent_weights, asymmetric))
    return results, hidden


def _remember(state: Array, features: Array) -> Array:
    """[batch, filters, memory]: each filter's history without its oldest entry, then its new one."""
    return np.concatenate([state.reshape(*features.shape, -1)[..., 1:], features[..., None]], axis=-1)


def _unit_sums(history: Array, time_weights: Array, rank: int, bias: Operand | None) -> Array:
    sums = (history * time_weights).sum(axis=-1).reshape(len(history), -1, rank).sum(axis=-1)
    return np.asarray(sums if bias is None else sums + bias.array)


def svdf_requantizations(
    source: Encoding, feature_weights: Encoding, time_weights: Encoding, state: Encoding, output: Encoding
) -> tuple[Requantization, Requantization]:
    """From the feature sums to the state, and from the time sums to the output. Factors are float32."""
    return (
        Requantization.to(state, FixedPointScale.of(source.scale * feature_weights.scale / state.scale)),
        Requantization.to(output, FixedPointScale.of(state.scale * time_weights.scale / output.scale)),
    )


def svdf(
    source: Operand,
    feature_weights: Operand,
    time_weights: Operand,
    bias: Operand | None,
    state: Operand,
    output: Encoding,
    rank: int,
    activation: Nonlinearity,
    asymmetric: bool,
) -> tuple[Array, Array]:
    """The output and the next state. In integers, the output's range is the only activation."""
    if not source.encoding.is_quantized:
        history = _remember(state.array, project(source.array, feature_weights, asymmetric))
        result = activation(_unit_sums(history, time_weights.real(), rank, bias))
    else:
        encodings = source.encoding, feature_weights.encoding, time_weights.encoding, state.encoding
        to_state, to_output = svdf_requantizations(*encodings, output)
        history = _remember(
            state.array, to_state.apply(integer_product(source, feature_weights), state.encoding)
        )
        centered = Operand(history, state.encoding).centered()
        result = to_output.apply(_unit_sums(centered, time_weights.centered(), rank, bias), output)
    return result, history.reshape(state.array.shape)
