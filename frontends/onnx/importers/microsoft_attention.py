"""The com.microsoft operators that ONNX Runtime's optimizer makes of attention."""

from collections.abc import Sequence

from onnx import AttributeProto

from armnn_py.frontends.onnx.builder import BOOLEAN, INT32, Builder
from armnn_py.frontends.onnx.importers import heads
from armnn_py.frontends.onnx.importers.contributed import contributed
from armnn_py.frontends.onnx.importers.microsoft_weights import scaled_product
from armnn_py.frontends.onnx.importers.weighted import matrix_product
from armnn_py.frontends.onnx.node import Node
from armnn_py.graph.graph import Tensor
from armnn_py.numerics.binary import BinaryOperation
from armnn_py.numerics.encoding import Shape
from armnn_py.numerics.spans import Span
from armnn_py.operators.attention import Attention
from armnn_py.operators.elementwise import ElementwiseBinary, Select
from armnn_py.operators.movement import Concat, Reshape, Slice, slice_along
from armnn_py.operators.ordering import Range

_SHARED_ATTRIBUTES = {"num_heads": int, "scale": 0.0, "mask_filter_value": -10000.0, "unidirectional": 0}


def _mask_as_bounds(mask: Shape, queries: Shape) -> Reshape:
    """[1 or 2, batch, 1, queries or 1, keys or 1]. Two rows are each sample's end, and then its start."""
    batch = queries[0]
    if len(mask) == 1 and (mask[0] == batch or mask[0] == 2 * batch):
        return Reshape((1 if mask[0] == batch else 2, batch, 1, 1, 1))
    if len(mask) not in (2, 3):
        raise NotImplementedError(f"a padding mask of shape {mask} is not supported for a batch of {batch}")
    return Reshape((1, mask[0], 1, 1 if len(mask) == 2 else mask[1], mask[-1]))


def _seen_keys(build: Builder, mask: Tensor, queries: Tensor, keys: Tensor) -> Tensor:
    """A mask of rank 1 has bounds on the keys' positions. In any other, a key is seen if its entry is above 0."""
    bounds = heads.by_shapes(build, "Reshape", _mask_as_bounds, [build.cast(mask, INT32)], [queries])

    def positions(shape: Shape, all_keys: Shape) -> Range:
        return Range(0, 1 if len(shape) == 1 else 0, all_keys[2])

    def test_of_last_row(_: Shape, __: Shape, shape: Shape) -> ElementwiseBinary:
        return ElementwiseBinary(BinaryOperation.LessOrEqual if shape[0] == 2 else BinaryOperation.Greater)

    places = heads.by_shapes(build, "Range", positions, [], [mask, keys], INT32)
    ends = heads.part(build, bounds, 0, lambda _: Span(1))
    last_row = heads.part(build, bounds, 0, lambda rows: Span(rows - 1, rows))
    before_end = build.binary(BinaryOperation.Greater, ends, places, BOOLEAN)
    from_start = heads.by_shapes(build, "Comparison", test_of_last_row, [last_row, places], [bounds], BOOLEAN)
    return build.reshape(
        build.binary(BinaryOperation.LogicalAnd, before_end, from_start), lambda shape: shape[1:]
    )


def _attend(
    build: Builder,
    node: Node,
    projections: Sequence[Tensor],
    past_keys: Tensor | None,
    padding: Tensor | None,
    bias: Tensor | None,
) -> Tensor:
    """On queries by token, and all keys and values with their heads first."""
    queries, keys, _ = projections
    mask, filler = bias, build.scalar(node["mask_filter_value"], queries)
    if padding:
        seen = _seen_keys(build, padding, queries, keys)
        terms = build.add(Select(), [seen, build.scalar(0, queries), filler], queries.info)
        mask = build.binary(BinaryOperation.Add, terms, bias) if bias else terms
    is_causal = node["unidirectional"] == 1
    starts = heads.size_of(build, past_keys, 2) if past_keys and is_causal else None
    inputs = [*projections, mask, None, starts]
    result = heads.attend(build, Attention(after=0 if is_causal else None), node["scale"] or None, inputs)
    return heads.laid_out_like(build, result, node.input(0))


def _with_bias(build: Builder, node: Node, index: int) -> Tensor:
    """Keys and values that come with their heads first have their biases already."""
    tensor, bias = node.input(index), node.optional(3)
    if bias is None or (tensor.info.shape.has_rank and len(tensor.info.shape) == 4):
        return tensor

    def own_part(all_biases: Shape, queries: Shape, own: Shape) -> Slice:
        if len(own) != 3:
            raise NotImplementedError(
                "a bias for computed keys or values with their heads first is not supported"
            )
        start = index * queries[-1]
        return slice_along(all_biases, 0, Span(start, start + own[-1]))

    own_bias = heads.by_shapes(build, "Slice", own_part, [bias], [node.input(0), tensor])
    return build.binary(BinaryOperation.Add, tensor, own_bias)


@contributed("MultiHeadAttention", 1, 10, outputs=4, **_SHARED_ATTRIBUTES)
def multi_head_attention(build: Builder, node: Node) -> list[Tensor]:
    heads.refuse_inputs(node, {8: "past_sequence_length", 9: "cache_indirection"})
    if not (node.optional(1) and node.optional(2)):
        raise NotImplementedError("keys and values that are packed into one input are not supported")
    if node.wants(3):
        raise NotImplementedError("the output qk is not supported")
    queries, keys, values = (
        heads.by_token(build, _with_bias(build, node, index), node["num_heads"]) for index in range(3)
    )
    past_keys, past_values = heads.pair(node, 6, "past_key and past_value") or (None, None)
    keys, values = heads.after_past(build, past_keys, keys), heads.after_past(build, past_values, values)
    return [
        _attend(build, node, [queries, keys, values], past_keys, node.optional(4), node.optional(5)),
        keys,
        values,
    ]


def _projection(build: Builder, node: Node, packed: Tensor, index: int) -> Tensor:
    """The queries (0), keys (1) or values (2) by token."""
    given = node["qkv_hidden_sizes"]

    def columns(total: int) -> Span:
        sizes = given or (total // 3,) * 3
        if len(sizes) != 3 or sum(sizes) != total or min(sizes) < 1:
            raise ValueError(f"cannot split {total} columns into queries, keys and values of sizes {sizes}")
        return Span(sum(sizes[:index]), sum(sizes[: index + 1]))

    return heads.by_token(build, heads.part(build, packed, -1, columns), node["num_heads"])


def _unstacked(build: Builder, stack: Tensor, index: int) -> Tensor:
    return build.reshape(
        heads.part(build, stack, 0, lambda _: Span(index, index + 1)), lambda shape: shape[1:]
    )


def _self_attention(
    build: Builder,
    node: Node,
    packed: Tensor,
    past: Tensor | None,
    padding: Tensor | None,
    bias: Tensor | None,
) -> list[Tensor]:
    """The past and the present are keys and values in one tensor."""
    heads.require_defaults(node, do_rotary=0, past_present_share_buffer=0)
    node.ignore("rotary_embedding_dim")  # It goes with do_rotary.
    queries, keys, values = (_projection(build, node, packed, index) for index in range(3))
    past_keys, past_values = (past and _unstacked(build, past, index) for index in range(2))
    keys, values = heads.after_past(build, past_keys, keys), heads.after_past(build, past_values, values)
    result = _attend(build, node, [queries, keys, values], past_keys, padding, bias)
    if not node.wants(1):
        return [result]
    return [result, build.add(Concat(0), [build.insert_axis(keys, 0), build.insert_axis(values, 0)])]


@contributed(
    "Attention",
    2,
    7,
    outputs=2,
    do_rotary=0,
    past_present_share_buffer=0,
    qkv_hidden_sizes=[AttributeProto.INTS],
    rotary_embedding_dim=0,
    **_SHARED_ATTRIBUTES,
)
def attention(build: Builder, node: Node) -> list[Tensor]:
    heads.refuse_inputs(node, {6: "past_sequence_length"})
    packed, bias = matrix_product(build, node.input(0), node.input(1)), node.optional(2)
    packed = build.binary(BinaryOperation.Add, packed, bias) if bias else packed
    return _self_attention(build, node, packed, node.optional(4), node.optional(3), node.optional(5))


@contributed("QAttention", 5, 9, outputs=2, do_rotary=0, past_present_share_buffer=0, **_SHARED_ATTRIBUTES)
def quantized_attention(build: Builder, node: Node) -> list[Tensor]:
    operands = [node.input(0), node.input(1), node.optional(6), node.optional(7)]
    packed = scaled_product(build, operands, (node.input(3), node.input(4)), node.input(2))
    return _self_attention(build, node, packed, node.optional(8), node.optional(5), None)
