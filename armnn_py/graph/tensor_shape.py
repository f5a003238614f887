"""Shapes, outermost dimension first."""

import math
import operator
from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum
from itertools import zip_longest
from typing import Any

from armnn_py.errors import ModelError
from armnn_py.numerics.sizes import is_symbolic


class Dimensionality(IntEnum):
    NotSpecified = 0
    Specified = 1
    Scalar = 2


class TensorShape(tuple[Any, ...]):
    """A tuple of sizes, in which None is a dimension that may change between calls."""

    __slots__ = ()

    def __new__(cls, sizes: Iterable[int | None] = ()) -> "TensorShape":
        try:
            checked = [size if size is None or is_symbolic(size) else operator.index(size) for size in sizes]
        except TypeError:
            raise ModelError(f"a shape is a sequence of whole numbers or None, not {sizes!r}") from None
        if any(size is not None and size < 0 for size in checked):
            raise ModelError(f"shape {tuple(checked)} has a negative dimension; a free one is None")
        return super().__new__(cls, checked)

    @staticmethod
    def unspecified() -> "TensorShape":
        """The shape of a tensor whose rank is not known."""
        return _UNSPECIFIED

    @property
    def dimensionality(self) -> Dimensionality:
        return Dimensionality.Specified if self else Dimensionality.Scalar

    @property
    def has_rank(self) -> bool:
        return self is not _UNSPECIFIED

    @property
    def is_static(self) -> bool:
        return self is not _UNSPECIFIED and None not in self

    @property
    def num_elements(self) -> int:
        if not self.is_static:
            raise ModelError(f"shape {self} has no fixed number of elements")
        return math.prod(self)

    def admits(self, sizes: tuple[int, ...]) -> bool:
        """Whether an array of these sizes fits this shape."""
        if not self.has_rank:
            return True
        return len(sizes) == len(self) and all(own in (None, size) for own, size in zip(self, sizes))


class _UnspecifiedShape(TensorShape):
    __slots__ = ()

    @property
    def dimensionality(self) -> Dimensionality:
        return Dimensionality.NotSpecified

    def __eq__(self, other: object) -> bool:
        return other is self

    def __ne__(self, other: object) -> bool:
        return other is not self

    def __hash__(self) -> int:
        return 0

    def __repr__(self) -> str:
        return "TensorShape.unspecified()"

    def __reduce__(self) -> str:
        return "_UNSPECIFIED"


_UNSPECIFIED = _UnspecifiedShape()


def labelled(shape: Sequence[int | None], names: Sequence[str | None]) -> list[int | str | None]:
    """With each free size as its name, if it has one."""
    return [name if size is None else size for size, name in zip_longest(shape, names[: len(shape)])]


def with_named_sizes(
    declared: Mapping[str, Sequence[int | str | None]], sizes: Mapping[str, int]
) -> dict[str, tuple[int | None, ...]]:
    """The `labelled` shapes that have one of the named sizes, with those filled in. Other free sizes stay free."""
    return {
        name: tuple(sizes.get(size) if isinstance(size, str) else size for size in shape)
        for name, shape in declared.items()
        if not sizes.keys().isdisjoint(shape)
    }
