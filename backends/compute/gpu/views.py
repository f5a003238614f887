"""Rearrangements of a stored tensor, which cost nothing until a kernel reads through them."""

import math
from typing import NamedTuple

import numpy as np

from armnn_py.numerics.encoding import Array, Shape

PADDING = -1


class Axis(NamedTuple):
    """With `indices`, each position reads the stored index listed for it, or is PADDING."""

    size: int
    stride: int
    indices: Array | None = None


class View(NamedTuple):
    axes: tuple[Axis, ...]

    @classmethod
    def of(cls, shape: Shape) -> "View":
        return cls(tuple(Axis(size, math.prod(shape[axis + 1 :])) for axis, size in enumerate(shape)))

    @property
    def shape(self) -> Shape:
        return tuple(axis.size for axis in self.axes)

    @property
    def is_dense(self) -> bool:
        axes = self._merged()
        return not axes or (len(axes) == 1 and axes[0].stride == 1 and axes[0].indices is None)

    def transposed(self, order: Shape) -> "View":
        return View(tuple(self.axes[axis] for axis in order))

    def broadcast(self, shape: Shape) -> "View":
        """Only for views whose axes of size 1 are not listed, such as those of whole tensors."""
        axes = (*[Axis(1, 0)] * (len(shape) - len(self.axes)), *self.axes)
        return View(tuple(axis if axis.size == size else Axis(size, 0) for axis, size in zip(axes, shape)))

    def taking(self, number: int, indices: Array) -> "View":
        """The view whose axis `number` has these positions of the present one."""
        _, stride, listed = self.axes[number]
        if listed is not None:
            indices = np.where(indices == PADDING, PADDING, listed[indices])
        in_order = np.array_equal(indices, np.arange(len(indices)))
        taken = Axis(len(indices), stride, None if in_order else indices)
        return View((*self.axes[:number], taken, *self.axes[number + 1 :]))

    def _merged(self) -> list[Axis]:
        """The same elements on as few axes as possible."""
        merged: list[Axis] = []
        for axis in self.axes:
            outer = merged[-1] if merged and merged[-1].indices is None else None
            if axis.indices is None and outer and outer.stride == axis.size * axis.stride:
                merged[-1] = Axis(outer.size * axis.size, axis.stride)
            elif axis.size > 1 or axis.indices is not None:
                merged.append(axis)
        return merged

    def addressing(self) -> tuple[str, Array]:
        """The position of element `index` in the terms of `gather.cl`, and the table that they refer to."""
        if self.is_dense:
            return "(long)(index)", np.zeros(1, np.int32)
        terms, positions, inner = [], np.zeros(1, np.int32), 1
        for size, stride, indices in reversed(self._merged()):
            if indices is None:
                terms.append(f"STRIDED(index, {inner}u, {size}u, {stride}u)")
            else:
                terms.append(f"LISTED(index, {inner}u, {size}u, {positions.size})")
                listed = np.where(indices == PADDING, np.iinfo(np.int32).min, indices * stride)
                positions = np.append(positions, listed.astype(np.int32))
            inner *= size
        return f"({' + '.join(terms)})", positions
