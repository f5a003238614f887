"""Constants, shapes, and operators that only move elements."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from armnn_py.frontends.onnx.builder import INT64, Builder, integers
from armnn_py.frontends.onnx.importers.layout import paired
from armnn_py.frontends.onnx.node import Node, imports
from armnn_py.graph.graph import Tensor
from armnn_py.numerics.encoding import Array, Shape
from armnn_py.numerics.movement import PaddingMode, split_part
from armnn_py.numerics.quantization import Rounding
from armnn_py.numerics.reduction import ReduceOperation, positive_axis
from armnn_py.numerics.shapes import broadcast_shapes, ceil_div
from armnn_py.numerics.spans import Span
from armnn_py.numerics.windows import Pads
from armnn_py.operators.movement import BroadcastTo, Concat, Pad, Reshape, Slice, slice_along
from armnn_py.operators.operator import Operator
from armnn_py.operators.reducing import Reduce, Softmax

_CONSTANT_TYPES = {"float": np.float32, "int": np.int64, "string": object}
_PADDING_MODES = {mode.name.lower(): mode for mode in PaddingMode if mode is not PaddingMode.Symmetric}


def distinct_axes(axes: Shape, rank: int) -> Shape:
    result = tuple(positive_axis(axis, rank) for axis in axes)
    if len(set(result)) != len(result):
        raise ValueError(f"axes {axes} name an axis twice")
    return result


@imports("Constant")
def constant(build: Builder, node: Node) -> Tensor:
    if len(node.attributes) != 1:
        raise ValueError("needs exactly one value")
    (name,) = node.attributes
    dtype = _CONSTANT_TYPES.get(name.removeprefix("value_").removesuffix("s"))
    return Tensor.constant(np.asarray(node[name], dtype), name=node.output_names[0])


@imports("ConstantOfShape")
def constant_of_shape(build: Builder, node: Node) -> Tensor:
    value = Tensor.constant(node.get("value", np.zeros(1, np.float32)).reshape(()))
    return build.fill(value, node.input(0))


@imports("Identity")
def identity(build: Builder, node: Node) -> Tensor:
    return node.labelled(0)


@imports("Shape")
def shape(build: Builder, node: Node) -> Tensor:
    sizes, taken = build.shape_of(node.labelled(0)), slice(node["start"] or None, node["end"])
    if taken == slice(None):
        return sizes
    return build.defer("Slice", lambda rank: Slice((Span(rank[0])[taken],)), [sizes])


@imports("Size")
def size(build: Builder, node: Node) -> Tensor:
    return build.add(
        Reduce(ReduceOperation.Prod, (0,), rounding=Rounding.ONNX), [build.shape_of(node.labelled(0))], INT64
    )


def _reshape_copying_zeros(source: Shape, wanted: Array) -> Reshape:
    sizes = integers(wanted)
    if 0 in sizes[len(source) :]:
        raise ValueError(f"cannot reshape {source} to {sizes}")
    return Reshape(tuple(size or source[axis] for axis, size in enumerate(sizes)))


@imports("Reshape")
def reshape(build: Builder, node: Node) -> Tensor:
    source, wanted, keeps_zeros = node.moved(), node.input(1), node["allowzero"]
    if wanted.data is not None and (keeps_zeros or wanted.data.all()):
        return build.add(Reshape(integers(wanted.data)), [source])
    resolve = (lambda _, sizes: Reshape(integers(sizes))) if keeps_zeros else _reshape_copying_zeros
    return build.defer("Reshape", resolve, [source], [wanted])


def _as_matrix(shape: Shape, axis: int) -> Shape:
    if abs(axis) > len(shape):
        raise ValueError(f"axis {axis} is outside a tensor of rank {len(shape)}")
    return math.prod(shape[:axis]), math.prod(shape[axis:])


@imports("Flatten")
def flatten(build: Builder, node: Node) -> Tensor:
    return build.reshape(node.moved(), partial(_as_matrix, axis=node["axis"]))


def reshape_like(build: Builder, source: Tensor, model: Tensor) -> Tensor:
    return build.defer(
        "Reshape", lambda _, sizes: Reshape(integers(sizes)), [source], [build.shape_of(model)]
    )


def along_axis(
    build: Builder, source: Tensor, axis: int, opset: int, layer: Callable[[Tensor, int], Tensor]
) -> Tensor:
    """Before opset 13, Softmax and its kin work on all the axes from `axis` on, taken as one."""
    if opset >= 13 or axis == -1:
        return layer(source, axis)
    rows = build.reshape(
        source, lambda shape: (*shape[: positive_axis(axis, len(shape))], math.prod(shape[axis:]))
    )
    return reshape_like(build, layer(rows, -1), source)


def softmax_at(build: Builder, source: Tensor, axis: int, opset: int) -> Tensor:
    return along_axis(
        build,
        source,
        axis,
        opset,
        lambda rows, along: build.add(Softmax(along, rounding=Rounding.ONNX), [rows]),
    )


@imports("Softmax")
def softmax(build: Builder, node: Node) -> Tensor:
    return softmax_at(build, node.input(0), node["axis"], node.version)


def _squeeze(source: Shape, axes: Array | None) -> Reshape:
    if axes is None:
        return Reshape(tuple(size for size in source if size != 1))
    dropped = distinct_axes(integers(axes), len(source))
    if any(source[axis] != 1 for axis in dropped):
        raise ValueError(f"axes {dropped} of {source} are not all of size one")
    return Reshape(tuple(size for axis, size in enumerate(source) if axis not in dropped))


def _unsqueeze(source: Shape, axes: Array) -> Reshape:
    rank, sizes = len(source) + axes.size, iter(source)
    added = distinct_axes(integers(axes), rank)
    return Reshape(tuple(1 if axis in added else next(sizes) for axis in range(rank)))


@imports("Squeeze", "Unsqueeze")
def squeeze(build: Builder, node: Node) -> Tensor:
    resolve = _squeeze if node.op_type == "Squeeze" else _unsqueeze
    return build.defer("Reshape", resolve, [node.moved()], [node.parameter(1, "axes")])


@imports("Transpose")
def transpose(build: Builder, node: Node) -> Tensor:
    if (order := node["perm"]) is not None:
        return build.transpose(node.moved(), order)
    return build.permute(node.moved(), lambda rank: tuple(reversed(range(rank))))


@imports("Concat")
def concat(build: Builder, node: Node) -> Tensor:
    return build.add(Concat(node["axis"]), node.inputs())


@imports("Expand")
def expand(build: Builder, node: Node) -> Tensor:
    return build.defer(
        "BroadcastTo",
        lambda source, wanted: BroadcastTo(broadcast_shapes(source, integers(wanted))),
        [node.moved()],
        [node.input(1)],
    )


def _clamped_range(size: int, start: int, end: int, step: int) -> Span:
    # Python's clamping is ONNX's, but for a start below the first index of a backward slice.
    return Span(size)[max(start, -size) : end : step]


def _slice(source: Shape, starts: Array, ends: Array, axes: Array | None, steps: Array | None) -> Slice:
    ranges = [Span(size) for size in source]
    named = distinct_axes(tuple(range(starts.size)) if axes is None else integers(axes), len(source))
    strides = (1,) * starts.size if steps is None else integers(steps)
    for axis, *bounds in zip(named, integers(starts), integers(ends), strides, strict=True):
        ranges[axis] = _clamped_range(source[axis], *bounds)
    return Slice(tuple(ranges))


@imports("Slice")
def slice_(build: Builder, node: Node) -> Tensor:
    parameters = [
        node.parameter(index, name) for index, name in enumerate(("starts", "ends", "axes", "steps"), 1)
    ]
    return build.defer("Slice", _slice, [node.moved()], parameters)


def reversed_along(build: Builder, source: Tensor, axis: int) -> Tensor:
    return build.defer("Slice", lambda shape: slice_along(shape, axis, Span(shape[axis])[::-1]), [source])


def _part(source: Shape, sizes: Array | None, *, axis: int, count: int, index: int, is_even: bool) -> Slice:
    length = source[positive_axis(axis, len(source))]
    if sizes is not None:
        return slice_along(source, axis, split_part(length, sizes, count, index))
    if is_even and length % count:
        raise ValueError(f"cannot split {length} into {count} equal parts")
    step = ceil_div(length, count)
    return slice_along(source, axis, Span(min(step * index, length), min(step * (index + 1), length)))


@imports("Split")
def split(build: Builder, node: Node) -> list[Tensor]:
    source, sizes, count = node.moved(), node.parameter(1, "split"), len(node.output_names)
    if node.get("num_outputs", count) != count:
        raise ValueError(f"num_outputs is {node['num_outputs']}, but there are {count} outputs")
    part = partial(_part, axis=node["axis"], count=count, is_even=node.version < 18)
    return [build.defer("Slice", partial(part, index=index), [source], [sizes]) for index in range(count)]


def _pads_by_axis(rank: int, pads: Array, axes: Array | None) -> Pads:
    named = range(rank) if axes is None else distinct_axes(integers(axes), rank)
    given = dict(zip(named, paired(integers(pads)), strict=True))
    return tuple(given.get(axis, (0, 0)) for axis in range(rank))


def _crop(source: Shape, pads: Array, axes: Array | None) -> Slice:
    pairs = _pads_by_axis(len(source), pads, axes)
    return Slice(
        tuple(Span(max(-before, 0), size + min(after, 0)) for size, (before, after) in zip(source, pairs))
    )


@imports("Pad")
def pad(build: Builder, node: Node) -> Tensor:
    mode, pads, axes = node.choose("mode", _PADDING_MODES), node.parameter(1, "pads"), node.optional(3)
    source, value, labelled = node.input(0), node.parameter(2, "value"), node.moved()
    # Padding with the zero point leaves a quantized tensor as it is, so that a convolution can absorb it.
    if (
        labelled.info.is_quantized
        and value
        and value.data is not None
        and integers(value.data) == (labelled.info.offset,)
    ):
        source, value = labelled, None
    may_crop = pads is None or pads.data is None or pads.data.min(initial=0) < 0
    # A negative pad may cut into the constant at the other end, while the other modes repeat what is left.
    if may_crop and mode is not PaddingMode.Constant:
        source = build.defer("Slice", _crop, [source], [pads, axes])

    def resolve(shape: Shape, amounts: Array, fill: Array | None, named: Array | None) -> Operator:
        return Pad(
            tuple(
                (max(before, 0), max(after, 0)) for before, after in _pads_by_axis(len(shape), amounts, named)
            ),
            mode,
            0 if fill is None or not fill.size else fill.item(),
        )

    padded = build.defer("Pad", resolve, [source], [pads, value, axes])
    return (
        build.defer("Slice", _crop, [padded], [pads, axes])
        if may_crop and mode is PaddingMode.Constant
        else padded
    )


@imports("DepthToSpace")
def depth_to_space(build: Builder, node: Node) -> Tensor:
    block, is_blocks_first = node["blocksize"], node.choose("mode", {"DCR": True, "CRD": False}, "DCR")

    def split_channels(shape: Shape) -> Shape:
        batch, channels, height, width = shape
        depth = channels // block**2
        return (batch, *((block, block, depth) if is_blocks_first else (depth, block, block)), height, width)

    order = (0, 3, 4, 1, 5, 2) if is_blocks_first else (0, 1, 4, 2, 5, 3)
    tiles = build.transpose(build.reshape(node.moved(), split_channels), order)
    return build.reshape(tiles, lambda shape: (*shape[:2], shape[2] * block, shape[4] * block))


@imports("SpaceToDepth")
def space_to_depth(build: Builder, node: Node) -> Tensor:
    block = node["blocksize"]
    order = node.choose("mode", {"DCR": (0, 3, 5, 1, 2, 4), "CRD": (0, 1, 3, 5, 2, 4)}, "DCR")
    tiles = build.reshape(
        node.moved(), lambda shape: (*shape[:2], shape[2] // block, block, shape[3] // block, block)
    )
    return build.reshape(
        build.transpose(tiles, order), lambda shape: (shape[0], math.prod(shape[1:4]), *shape[4:])
    )
