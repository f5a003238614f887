"""What the importers of attention share. They work on tensors by token: [batch, length, heads, depth].

A rank is known only once shapes are planned, so rules that depend on one are given that tensor's shape then.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from armnn_py.frontends.onnx.builder import INT32, Builder, integers
from armnn_py.frontends.onnx.node import Node
from armnn_py.graph.graph import Tensor
from armnn_py.graph.tensor_info import TensorInfo
from armnn_py.numerics.encoding import Shape
from armnn_py.numerics.spans import Span
from armnn_py.operators.attention import HEADS_FIRST, SWAP_HEADS, Attention
from armnn_py.operators.indexing import Gather
from armnn_py.operators.movement import Concat, Pad, Reshape, Transpose, slice_along
from armnn_py.operators.operator import Operator
from armnn_py.operators.rotary import RotaryEmbedding


def by_shapes(
    build: Builder,
    name: str,
    rule: Callable[..., Operator],
    inputs: Sequence[Tensor],
    others: Sequence[Tensor],
    like: TensorInfo | None = None,
) -> Tensor:
    """A layer on `inputs`, whose operator `rule` gives from their shapes and those of the `others`."""

    def resolve(*given: Any) -> Operator:
        return rule(*given[: len(inputs)], *map(integers, given[len(inputs) :]))

    return build.defer(name, resolve, inputs, [build.shape_of(other) for other in others], like)


def refuse_inputs(node: Node, names: Mapping[int, str]) -> None:
    for index, name in names.items():
        if node.optional(index):
            raise NotImplementedError(f"the input {name} is not supported")


def require_defaults(node: Node, **defaults: object) -> None:
    for name, default in defaults.items():
        if node.get(name, default) != default:
            raise NotImplementedError(f"{name}={node[name]!r} is not supported")


def pair(node: Node, index: int, names: str) -> tuple[Tensor, Tensor] | None:
    """Two optional inputs that only make sense together."""
    first, second = node.optional(index), node.optional(index + 1)
    if (first is None) != (second is None):
        raise ValueError(f"needs both {names}, or neither")
    return (first, second) if first and second else None


def split_heads(shape: Shape, heads: int | None) -> Shape:
    if len(shape) != 3 or not heads or heads < 0 or shape[-1] % heads:
        raise ValueError(
            f"cannot read {shape} as [batch, length, heads * depth] with {heads or 'no count of'} heads"
        )
    return *shape[:2], heads, shape[-1] // heads


def swapped_if_heads_first(build: Builder, tensor: Tensor, model: Tensor) -> Tensor:
    """ONNX's tensors have their heads first if they have rank 4, as `model` may."""
    return by_shapes(
        build,
        "Transpose",
        lambda _, own: Transpose(SWAP_HEADS if len(own) == 4 else HEADS_FIRST),
        [tensor],
        [model],
    )


def by_token(build: Builder, tensor: Tensor, heads: int | None) -> Tensor:
    """From [batch, length, heads * depth] or [batch, heads, length, depth]."""
    split = build.reshape(tensor, lambda shape: shape if len(shape) == 4 else split_heads(shape, heads))
    return swapped_if_heads_first(build, split, tensor)


def laid_out_like(build: Builder, tensor: Tensor, model: Tensor) -> Tensor:
    """Undoes what `by_token` did to `model`."""

    def join(shape: Shape, own: Shape) -> Reshape:
        return Reshape(shape if len(own) == 4 else (*shape[:2], shape[2] * shape[3]))

    return by_shapes(build, "Reshape", join, [swapped_if_heads_first(build, tensor, model)], [model])


def part(build: Builder, tensor: Tensor, axis: int, bounds: Callable[[int], Span]) -> Tensor:
    """`bounds` is given the size of the axis."""
    return build.defer("Slice", lambda shape: slice_along(shape, axis, bounds(shape[axis])), [tensor])


def size_of(build: Builder, tensor: Tensor, axis: int) -> Tensor:
    """As one int32."""
    return build.cast(build.add(Gather(), [build.shape_of(tensor), Tensor.constant(np.array([axis]))]), INT32)


def after_past(build: Builder, past: Tensor | None, new: Tensor) -> Tensor:
    """Keys or values with their heads first, from those of the past and new ones by token."""
    heads_first = build.transpose(new, SWAP_HEADS)
    return build.add(Concat(2), [past, heads_first]) if past else heads_first


def as_mask(build: Builder, mask: Tensor, keys: Tensor) -> Tensor:
    """Of rank 4, and hiding the keys for which it is too short. The keys have their heads first."""
    hidden = 0 if mask.info.dtype == bool else -np.inf

    def extend(shape: Shape, all_keys: Shape) -> Pad:
        if len(shape) != 4 or shape[-1] > all_keys[2]:
            raise ValueError(f"a mask of shape {shape} does not fit {all_keys[2]} keys")
        return Pad(((0, 0), (0, 0), (0, 0), (0, all_keys[2] - shape[-1])), value=hidden)

    return by_shapes(
        build, "Pad", extend, [build.reshape(mask, lambda shape: (*[1] * (4 - len(shape)), *shape))], [keys]
    )


def attend(
    build: Builder, operator: Attention, scale: float | None, inputs: Sequence[Tensor | None]
) -> Tensor:
    """On queries by token, and keys and values with their heads first. The usual scale is 1 / sqrt(depth)."""

    def resolve(queries: Shape, *_: Shape | None) -> Attention:
        factor = max(int(queries[-1]), 1) ** -0.5 if scale is None else scale
        return replace(operator, scale=factor, orders=(SWAP_HEADS, HEADS_FIRST, HEADS_FIRST))

    return build.defer("Attention", resolve, inputs)


def tables_by_token(build: Builder, tables: Sequence[Tensor], positions: Tensor | None) -> list[Tensor]:
    """The cosines and sines of each token, for all of its heads."""
    rows = [build.add(Gather(), [table, positions]) if positions else table for table in tables]
    return [build.insert_axis(table, 2) for table in rows]


def rotated(
    build: Builder, rows: Tensor, tables: Sequence[Tensor], interleaved: bool, width: int | None
) -> Tensor:
    """A width of 0 is the whole depth, and None is whatever the tables cover."""

    def resolve(shape: Shape, cosines: Shape, _: Shape) -> RotaryEmbedding:
        covered = 2 * cosines[-1]
        if width is not None and covered != (width or shape[-1]):
            raise ValueError(f"the cosines and sines turn {covered} elements, not {width or shape[-1]}")
        return RotaryEmbedding(covered, interleaved)

    return build.defer("RotaryEmbedding", resolve, [rows, *tables])
