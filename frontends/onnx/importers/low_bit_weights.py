"""The com.microsoft operators whose weights have 2, 4 or 8 bits and a scale for each block."""

import math
from typing import NamedTuple

import numpy as np

from armnn_py.frontends.onnx.builder import FLOAT32, Builder, integers
from armnn_py.frontends.onnx.importers.contributed import contributed
from armnn_py.frontends.onnx.node import Node
from armnn_py.graph.graph import Tensor
from armnn_py.graph.limits import current_limits
from armnn_py.numerics.binary import BinaryOperation
from armnn_py.numerics.blockwise import BlockFormat, InputRounding, pack_fields, unpack_fields
from armnn_py.numerics.encoding import Array, Shape
from armnn_py.numerics.quantization import Rounding
from armnn_py.numerics.reduction import positive_axis
from armnn_py.numerics.shapes import ceil_div
from armnn_py.numerics.spans import Span
from armnn_py.operators.blockwise import BlockwiseDense, BlockwiseGather
from armnn_py.operators.checks import check_one_float_type
from armnn_py.operators.indexing import Gather
from armnn_py.operators.movement import BroadcastTo, Pad, slice_along
from armnn_py.operators.weighted import FullyConnected

_SMALLEST_BLOCK = 16
# The levels below 4 would allow float16 or bfloat16 inputs, for which float32 is as quick.
_ROUNDING_AT_LEVEL = dict.fromkeys(range(4), InputRounding.NONE) | {4: InputRounding.EACH_BLOCK}

# The two data types of bitsandbytes (Dettmers and others, "QLoRA", 2023), with ONNX Runtime's values.
_FLOAT4_MAGNITUDES = (0, 1 / 192, 2 / 3, 1, 1 / 3, 1 / 2, 1 / 6, 1 / 4)
_FLOAT4 = (*_FLOAT4_MAGNITUDES, *(-magnitude for magnitude in _FLOAT4_MAGNITUDES))
_NORMAL_FLOAT4 = (
    *(-1.0, -0.6961928009986877, -0.5250730514526367, -0.39491748809814453),
    *(-0.28444138169288635, -0.18477343022823334, -0.09105003625154495, 0.0),
    *(0.07958029955625534, 0.16093020141124725, 0.24611230194568634, 0.33791524171829224),
    *(0.44070982933044434, 0.5626170039176941, 0.7229568362236023, 1.0),
)


class _Weights(NamedTuple):
    """As `numerics.blockwise` has them."""

    packed: Array
    scales: Array
    offsets: Array | None

    @property
    def tensors(self) -> list[Tensor | None]:
        return [None if array is None else Tensor.constant(array) for array in self]


def _shaped(array: Array, shape: Shape, name: str) -> Array:
    if array.size != math.prod(shape):
        raise ValueError(f"the {name} have shape {array.shape}, but {shape} is needed")
    return array.reshape(shape)


def _floats(array: Array) -> Array:
    return array.astype(np.float32, copy=False)


def _bytes(node: Node, index: int) -> Array:
    data = node.constant(index)
    if data.dtype != np.uint8:
        raise ValueError(f"input {index} must be uint8, not {data.dtype}")
    return data


def _source(build: Builder, node: Node) -> Tensor:
    source = node.input(0)
    check_one_float_type(source.info)
    return build.cast(source, FLOAT32)


def _block_size(node: Node) -> int:
    size: int = node["block_size"]
    if size < _SMALLEST_BLOCK or size.bit_count() != 1:
        raise ValueError(f"block_size must be a power of two of at least {_SMALLEST_BLOCK}, not {size}")
    return size


def _matrix_shape(node: Node) -> tuple[int, int]:
    if min(node["N"], node["K"]) < 1:
        raise ValueError(f"N and K must be positive, not {node['N']} and {node['K']}")
    return node["N"], node["K"]


def _check_depth(source: Shape, depth: int) -> None:
    if tuple(source[-1:]) != (depth,):
        raise ValueError(f"the input has shape {source}, but its rows must have K = {depth} elements")


def _with_zeros(build: Builder, source: Tensor, depth: int, count: int) -> Tensor:
    """Appends `count` zeros to each row of `depth` elements."""

    def resolve(shape: Shape) -> Pad:
        _check_depth(shape, depth)
        return Pad((*[(0, 0)] * (len(shape) - 1), (0, count)))

    return build.defer("Pad", resolve, [source]) if count else source


def _zero_points(stored: Array, channels: int, blocks: int, bits: int) -> Array:
    """Bytes are packed as the weights are, and each row of them starts on a byte."""
    if stored.dtype != np.uint8:
        return _floats(_shaped(stored, (channels, blocks), "zero points"))
    packed = _shaped(stored, (channels, ceil_div(blocks * bits, 8)), "zero points")
    return _floats(unpack_fields(packed, bits)[:, :blocks])


def _regrouped(weights: _Weights, stored_as: BlockFormat, groups: Array) -> tuple[_Weights, Array]:
    """Sorts the inputs so that each block holds those of one group. Returns the input that each place takes.

    Places that a group leaves empty take the input after the last, which must be zero.
    """
    depth, group_count, size = len(groups), weights.scales.shape[1], stored_as.block_size
    if groups.dtype.kind != "i" or groups.min() < 0 or groups.max() >= group_count:
        raise ValueError(f"g_idx must hold integers from 0 to {group_count - 1}")
    members = np.bincount(groups, minlength=group_count)
    blocks = (members + size - 1) // size
    empty_places = np.repeat(np.arange(group_count), blocks * size - members)
    order = np.minimum(np.argsort(np.concatenate([groups, empty_places]), kind="stable"), depth)
    fields = unpack_fields(weights.packed, stored_as.bits).take(order, axis=1, mode="clip")
    offsets = None if weights.offsets is None else np.repeat(weights.offsets, blocks, axis=1)
    packed = pack_fields(fields, stored_as.bits)
    return _Weights(packed, np.repeat(weights.scales, blocks, axis=1), offsets), order


def _n_bit_product(build: Builder, node: Node, source: Tensor, rounding: InputRounding) -> Tensor:
    stored_as = BlockFormat(node["bits"], _block_size(node))
    channels, depth = _matrix_shape(node)
    blocks = ceil_div(depth, stored_as.block_size)
    weights = _Weights(
        _shaped(_bytes(node, 1), (channels, blocks * stored_as.block_bytes), "weights"),
        _floats(_shaped(node.constant(2), (channels, blocks), "scales")),
        _zero_points(node.constant(3), channels, blocks, stored_as.bits) if node.optional(3) else None,
    )
    padded_depth = blocks * stored_as.block_size
    in_order = np.arange(depth) // stored_as.block_size
    groups = node.constant(4) if node.optional(4) else in_order
    if groups.shape not in ((depth,), (padded_depth,)):
        raise ValueError(f"g_idx has shape {groups.shape}, but K is {depth}")
    if np.array_equal(groups[:depth], in_order):
        source = _with_zeros(build, source, depth, padded_depth - depth)
    else:
        weights, order = _regrouped(weights, stored_as, groups[:depth])
        source = build.add(Gather(-1), [_with_zeros(build, source, depth, 1), Tensor.constant(order)])
    return build.add(BlockwiseDense(stored_as, rounding), [source, *weights.tensors])


def _omitted_product(build: Builder, node: Node, source: Tensor) -> Tensor:
    """Empty weights stand for a product of zeros."""
    node.ignore("bits", "block_size")
    channels, depth = _matrix_shape(node)

    def resolve(_: Shape, shape: Array) -> BroadcastTo:
        _check_depth(integers(shape), depth)
        return BroadcastTo((*integers(shape)[:-1], channels))

    return build.defer("BroadcastTo", resolve, [build.scalar(0, source)], [build.shape_of(source)])


@contributed("MatMulNBits", 3, 6, K=int, N=int, bits=4, block_size=int, accuracy_level=0, weight_prepacked=0)
def matmul_n_bits(build: Builder, node: Node) -> Tensor:
    if layout := node["weight_prepacked"]:
        raise NotImplementedError(f"weight_prepacked={layout} is a layout for CUDA; export the model for CPU")
    source, rounding = _source(build, node), node.choose("accuracy_level", _ROUNDING_AT_LEVEL)
    if node.constant(1).size:
        product = _n_bit_product(build, node, source, rounding)
    else:
        product = _omitted_product(build, node, source)
    if bias := node.optional(5):
        product = build.binary(BinaryOperation.Add, product, build.cast(bias, FLOAT32))
    return build.cast(product, node.input(0).info)


@contributed("MatMulBnb4", 3, 3, K=int, N=int, block_size=int, quant_type=int, training_mode=0, transB=1)
def matmul_bnb4(build: Builder, node: Node) -> Tensor:
    """The blocks run through the flattened weights, and the first weight of a byte is in its high bits."""
    node.ignore("training_mode")  # It changes only whether ONNX Runtime keeps a buffer.
    levels, block_size = node.choose("quant_type", {0: _FLOAT4, 1: _NORMAL_FLOAT4}), _block_size(node)
    channels, depth = _matrix_shape(node)
    count, source = channels * depth, _source(build, node)
    stored = _shaped(_bytes(node, 1), ((count + 1) // 2,), "weights")
    scales = _floats(_shaped(node.constant(2), (ceil_div(count, block_size),), "scales"))
    packed = stored >> 4 | stored << 4
    # Parts of this size lie within one block and within one row.
    part_size = math.gcd(depth, block_size)
    if node["transB"] and part_size >= _SMALLEST_BLOCK:
        scales = scales[np.arange(0, count, part_size) // block_size]
        weights = _Weights(packed.reshape(channels, -1), scales.reshape(channels, -1), None)
        product = build.add(BlockwiseDense(BlockFormat(4, part_size, levels)), [source, *weights.tensors])
    else:
        current_limits().check_tensor((channels, depth), scales.itemsize)
        values = np.array(levels, np.float32)[unpack_fields(packed, 4)[:count]]
        matrix = (values * scales[np.arange(count) // block_size]).reshape(channels, depth)
        expanded = Tensor.constant(matrix if node["transB"] else matrix.T)
        product = build.add(FullyConnected(rounding=Rounding.ONNX), [source, expanded, None])
    return build.cast(product, node.input(0).info)


def _table_fields(stored: Array, bits: int) -> Array:
    """A byte for each element. Those of int4 are 8 higher, so that zero is the middle of their range."""
    if stored.dtype == np.uint8:
        return unpack_fields(stored, bits)
    return (stored.astype(np.int8) + (8 if stored.dtype.name == "int4" else 0)).view(np.uint8)


def _table_offsets(node: Node, scales: Shape, bits: int) -> Array | None:
    dtype = node.constant(0).dtype
    if not node.optional(3):
        return np.zeros(scales, np.float32) if dtype.name == "uint4" else None
    stored = node.constant(3)
    if stored.dtype != dtype:
        raise ValueError(f"zero points of {stored.dtype} do not suit a table of {dtype}")
    if dtype == np.uint8:
        return _zero_points(stored, math.prod(scales[:-1]), scales[-1], bits).reshape(scales)
    return _floats(_shaped(_table_fields(stored, bits), scales, "zero points"))


def _table_rows(table: Array, stored_as: BlockFormat, order: Shape, length: int) -> Array:
    """The packed table with its axes in `order`, of which the last is filled up to `length` fields."""
    is_in_order = order == tuple(range(table.ndim))
    if table.dtype == np.uint8 and is_in_order and table.shape[-1] * 8 == length * stored_as.bits:
        return table
    fields = _table_fields(table, stored_as.bits).transpose(order)
    current_limits().check_tensor((*fields.shape[:-1], length), fields.itemsize)
    padding = [*[(0, 0)] * (fields.ndim - 1), (0, length - fields.shape[-1])]
    return pack_fields(np.pad(fields, padding), stored_as.bits)


@contributed("GatherBlockQuantized", 3, 4, gather_axis=0, quantize_axis=1, block_size=128, bits=4)
def gather_block_quantized(build: Builder, node: Node) -> Tensor:
    """The table becomes a matrix, with the gathered axis first and the axis of the blocks last."""
    table, scales, stored_as = (
        node.constant(0),
        node.constant(2),
        BlockFormat(node["bits"], _block_size(node)),
    )
    if table.dtype != np.uint8 and (table.dtype.name not in ("int4", "uint4") or stored_as.bits != 4):
        raise NotImplementedError(f"a table of {table.dtype} with bits={stored_as.bits} is not supported")
    gathered, blocked = (positive_axis(node[name], table.ndim) for name in ("gather_axis", "quantize_axis"))
    if gathered == blocked:
        raise NotImplementedError("gather_axis and quantize_axis must differ")
    order = (gathered, *(axis for axis in range(table.ndim) if axis not in (gathered, blocked)), blocked)
    shape = (*table.shape[:-1], table.shape[-1] * (8 // stored_as.bits if table.dtype == np.uint8 else 1))
    blocks = ceil_div(shape[blocked], stored_as.block_size)
    if scales.shape != (*shape[:blocked], blocks, *shape[blocked + 1 :]):
        raise ValueError(f"scales {scales.shape} do not suit a table {shape} in blocks along axis {blocked}")
    length, offsets = blocks * stored_as.block_size, _table_offsets(node, scales.shape, stored_as.bits)
    weights = _Weights(
        _table_rows(table, stored_as, order, length).reshape(shape[gathered], -1),
        _floats(scales).transpose(order).reshape(shape[gathered], -1),
        None if offsets is None else offsets.transpose(order).reshape(shape[gathered], -1),
    )
    rows = build.add(BlockwiseGather(stored_as), [node.input(1), *weights.tensors], FLOAT32)
    return build.cast(_in_table_order(build, rows, shape, order, length), node.input(2).info)


def _in_table_order(build: Builder, rows: Tensor, table: Shape, order: Shape, length: int) -> Tensor:
    """Undoes the flattening, filling and transposing of the table on the rows that were gathered from it."""
    gathered, *middle, blocked = order
    if middle:
        rows = build.reshape(rows, lambda shape: (*shape[:-1], *(table[axis] for axis in middle), length))
    if length != table[blocked]:
        rows = build.defer("Slice", lambda shape: slice_along(shape, -1, Span(table[blocked])), [rows])

    def restored(rank: int) -> Shape:
        # The indices' axes, which are first, stand where the gathered axis was.
        table_axes = [*[gathered] * (rank - len(order) + 1), *order[1:]]
        return tuple(sorted(range(rank), key=table_axes.__getitem__))

    return rows if order == tuple(sorted(order)) else build.permute(rows, restored)
