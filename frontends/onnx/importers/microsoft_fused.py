"""The com.microsoft operators into which ONNX Runtime's optimizers fuse several others, taken apart again."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from onnx import AttributeProto

from armnn_py.frontends.onnx.builder import BOOLEAN, INT32, Builder
from armnn_py.frontends.onnx.importers.contributed import contributed
from armnn_py.frontends.onnx.importers.weighted import convolution, gemm, matrix_product
from armnn_py.frontends.onnx.node import Node
from armnn_py.graph.graph import Tensor
from armnn_py.numerics.binary import BinaryOperation
from armnn_py.numerics.casting import widened
from armnn_py.numerics.encoding import Shape
from armnn_py.numerics.quantization import Rounding
from armnn_py.numerics.reduction import ReduceOperation
from armnn_py.numerics.spans import Span
from armnn_py.numerics.unary import ActivationFunction
from armnn_py.operators.elementwise import Select
from armnn_py.operators.indexing import Gather
from armnn_py.operators.layer_normalization import LayerNormalization
from armnn_py.operators.movement import Slice, slice_along
from armnn_py.operators.ordering import Range
from armnn_py.operators.reducing import Reduce

_FLOAT, _FLOATS, _INTS = [AttributeProto.FLOAT], [AttributeProto.FLOATS], [AttributeProto.INTS]


def _float_input(node: Node, index: int = 0) -> Tensor:
    tensor = node.input(index)
    if widened(np.empty(0, tensor.info.dtype)).dtype.kind != "f" or tensor.info.containers:
        raise ValueError(f"its input {index} must be a tensor of floats, not {tensor.info}")
    return tensor


def _plus(build: Builder, source: Tensor, term: Tensor | None) -> Tensor:
    return build.binary(BinaryOperation.Add, source, term) if term else source


def _times(build: Builder, source: Tensor, factor: float) -> Tensor:
    return source if factor == 1 else build.binary(BinaryOperation.Mul, source, factor)


@contributed("Gelu", 1, 1)
@contributed("BiasGelu", 2, 2)
@contributed("FastGelu", 1, 2)
def gelu(build: Builder, node: Node) -> Tensor:
    function = ActivationFunction.GeluTanh if node.op_type == "FastGelu" else ActivationFunction.Gelu
    return build.activation(function, _plus(build, _float_input(node), node.optional(1)))


@contributed("GemmFastGelu", 2, 3)
def gemm_fast_gelu(build: Builder, node: Node) -> Tensor:
    product = matrix_product(build, _float_input(node), node.input(1))
    return build.activation(ActivationFunction.GeluTanh, _plus(build, product, node.optional(2)))


@contributed("QuickGelu", 1, 1, alpha=1.702)
def quick_gelu(build: Builder, node: Node) -> Tensor:
    source = _float_input(node)
    gate = build.activation(ActivationFunction.Sigmoid, _times(build, source, node["alpha"]))
    return build.binary(BinaryOperation.Mul, source, gate)


def _half_of_channels(shape: Shape, index: int) -> Slice:
    if not shape or shape[-1] % 2:
        raise ValueError(f"cannot halve the last axis of {shape}")
    half = shape[-1] // 2
    return slice_along(shape, -1, Span(index * half, (index + 1) * half))


@contributed("BiasSplitGelu", 2, 2)
def bias_split_gelu(build: Builder, node: Node) -> Tensor:
    """The second half of the channels gates the first."""
    biased = _plus(build, _float_input(node), node.input(1))
    values, gate = (
        build.defer("Slice", partial(_half_of_channels, index=index), [biased]) for index in (0, 1)
    )
    return build.binary(BinaryOperation.Mul, values, build.activation(ActivationFunction.Gelu, gate))


@contributed("SkipLayerNormalization", 3, 5, outputs=4, epsilon=1e-12)
@contributed("SkipSimplifiedLayerNormalization", 3, 4, outputs=4, epsilon=1e-12)
def skip_layer_normalization(build: Builder, node: Node) -> list[Tensor | None]:
    if node.wants(1) or node.wants(2):
        raise NotImplementedError(
            "the outputs mean and inv_std_var, which are for training, are not supported"
        )
    subtracts_mean = node.op_type == "SkipLayerNormalization"
    shift, bias = (node.optional(3), node.optional(4)) if subtracts_mean else (None, node.optional(3))
    # The bias goes first, so that the dense layer which made the input can take it in.
    total = _plus(build, _plus(build, _float_input(node), bias), node.input(1))
    operator = LayerNormalization(-1, node["epsilon"], subtracts_mean)
    return [build.add(operator, [total, node.input(2), shift]), None, None, total]


def _first_positions(build: Builder, tokens: Tensor) -> Tensor:
    """0, 1, 2 and so on, for each of the tokens [batch, sequence]."""
    length = build.add(Gather(), [build.shape_of(tokens), Tensor.constant(np.array(1, np.int64))])
    bounds = [build.scalar(0, length), length, build.scalar(1, length)]
    return build.defer("Range", Range.between, [], bounds, length.info)


def _unmasked_counts(build: Builder, tokens: Tensor, mask: Tensor | None) -> Tensor:
    """For each sequence, the count of ones in its mask; without a mask, zero."""
    if mask is None:
        is_counted = build.fill(Tensor.constant(np.array(False)), build.shape_of(tokens))
    else:
        is_counted = build.binary(BinaryOperation.Equal, mask, 1, BOOLEAN)
    return build.add(Reduce(ReduceOperation.Sum, (1,), False, Rounding.ONNX), [build.cast(is_counted, INT32)])


@contributed("EmbedLayerNormalization", 7, 9, outputs=3, epsilon=1e-12, mask_index_type=1)
def embed_layer_normalization(build: Builder, node: Node) -> list[Tensor]:
    tokens, segments, segment_table = node.input(0), node.optional(1), node.optional(4)
    if (segments is None) != (segment_table is None):
        raise ValueError("needs both segment_ids and segment_embedding, or neither")
    node.choose("mask_index_type", {0: "no reader needs the counts", 1: "counts"})
    positions = node.optional(8) or _first_positions(build, tokens)
    total = build.add(Gather(), [_float_input(node, 2), tokens])
    total = _plus(build, total, build.add(Gather(), [node.input(3), positions]))
    total = _plus(build, total, segments and build.add(Gather(), [segment_table, segments]))
    result = build.add(LayerNormalization(-1, node["epsilon"]), [total, node.input(5), node.input(6)])
    return [result, _unmasked_counts(build, tokens, node.optional(7)), total]


def _operand_order(rank: int, is_transposed: bool, has_rows_first: bool) -> Shape:
    """With `has_rows_first` the operand is [rows, batch..., columns]. A vector is never transposed."""
    if has_rows_first and rank < 3:
        raise ValueError(f"transBatchA and transBatchB need a batch axis, which rank {rank} lacks")
    order = (*range(1, rank - 1), 0, rank - 1) if has_rows_first else tuple(range(rank))
    return (*order[:-2], *order[-2:][::-1]) if is_transposed else order


def _matmul_operand(build: Builder, node: Node, index: int) -> Tensor:
    operand, letter = _float_input(node, index), "AB"[index]
    is_transposed, has_rows_first = bool(node[f"trans{letter}"]), bool(node[f"transBatch{letter}"])
    if not (is_transposed or has_rows_first):
        return operand
    return build.permute(operand, lambda rank: _operand_order(rank, is_transposed, has_rows_first))


@contributed("FusedMatMul", 2, 2, alpha=1.0, transA=0, transB=0, transBatchA=0, transBatchB=0)
@contributed("TransposeMatMul", 2, 2, alpha=1.0, transA=0, transB=0)
def fused_matmul(build: Builder, node: Node) -> Tensor:
    product = matrix_product(build, _matmul_operand(build, node, 0), _matmul_operand(build, node, 1))
    return _times(build, product, node["alpha"])


def _simply(function: ActivationFunction, *fixed: float) -> Callable[..., Tensor]:
    return lambda build, source, *given: build.activation(function, source, *fixed, *given)


def _clip(build: Builder, source: Tensor, low: float, high: float) -> Tensor:
    if not low <= high:
        raise ValueError(f"cannot clip from {low} to {high}")
    return build.activation(ActivationFunction.BoundedReLu, source, high, low)


def _selu(build: Builder, source: Tensor, alpha: float, gamma: float) -> Tensor:
    return _times(build, build.activation(ActivationFunction.Elu, source, alpha), gamma)


def _softsign(build: Builder, source: Tensor) -> Tensor:
    divisor = build.binary(BinaryOperation.Add, build.activation(ActivationFunction.Abs, source), 1)
    return build.binary(BinaryOperation.Div, source, divisor)


def _thresholded_relu(build: Builder, source: Tensor, alpha: float) -> Tensor:
    passes = build.binary(BinaryOperation.Greater, source, alpha, BOOLEAN)
    return build.add(Select(), [passes, source, build.scalar(0, source)], source.info)


# Each activation's layers, and the names of its parameters in the order in which they are taken.
_ACTIVATIONS: dict[str, tuple[Callable[..., Tensor], Sequence[str]]] = {
    "": (lambda build, source: source, ()),
    "Clip": (_clip, ("min", "max")),
    "Elu": (_simply(ActivationFunction.Elu), ("alpha",)),
    "HardSigmoid": (_simply(ActivationFunction.HardSigmoid), ("alpha", "beta")),
    "HardSwish": (_simply(ActivationFunction.HardSwish), ()),
    "LeakyRelu": (_simply(ActivationFunction.LeakyReLu), ("alpha",)),
    "Relu": (_simply(ActivationFunction.ReLu), ()),
    "ScaledTanh": (_simply(ActivationFunction.TanH), ("alpha", "beta")),
    "Selu": (_selu, ("alpha", "gamma")),
    "Sigmoid": (_simply(ActivationFunction.Sigmoid), ()),
    "Softplus": (_simply(ActivationFunction.SoftReLu), ()),
    "Softsign": (_softsign, ()),
    "Tanh": (_simply(ActivationFunction.TanH, 1, 1), ()),
    "ThresholdedRelu": (_thresholded_relu, ("alpha",)),
}


@contributed(
    "FusedConv",
    2,
    4,
    activation="",
    activation_params=_FLOATS,
    auto_pad="NOTSET",
    dilations=_INTS,
    group=1,
    kernel_shape=_INTS,
    pads=_INTS,
    strides=_INTS,
)
def fused_conv(build: Builder, node: Node) -> Tensor:
    """A fourth input is added before the activation."""
    (activate, names), parameters = node.choose("activation", _ACTIVATIONS), node.get("activation_params", ())
    if len(parameters) != len(names):
        raise ValueError(f"activation {node['activation']!r} takes {len(names)} activation_params")
    filtered = convolution(build, node, _float_input(node), node.input(1), node.optional(2))
    return activate(build, _plus(build, filtered, node.optional(3)), *parameters)


@contributed(
    "FusedGemm",
    2,
    3,
    activation="",
    activation_alpha=_FLOAT,
    activation_beta=_FLOAT,
    activation_gamma=_FLOAT,
    alpha=1.0,
    beta=1.0,
    transA=0,
    transB=0,
)
def fused_gemm(build: Builder, node: Node) -> Tensor:
    _float_input(node)
    activate, names = node.choose("activation", _ACTIVATIONS)
    parameters = [node[f"activation_{name}"] for name in names]
    if None in parameters:
        raise ValueError(f"needs the attribute 'activation_{names[parameters.index(None)]}'")
    return activate(build, gemm(build, node), *parameters)
