"""The short forms in which the builder takes parameters."""

import math
import operator
from collections.abc import Iterable, Sequence
from enum import Enum
from typing import TypeVar

from armnn_py.graph.data_type import DataType
from armnn_py.graph.tensor_info import TensorInfo
from armnn_py.numerics.encoding import UNBOUNDED, Bounds, Shape
from armnn_py.numerics.windows import Padding, Pads, Window

Choice = TypeVar("Choice", bound=Enum)
Pair = int | Sequence[int]
PadsOrName = str | Padding | Sequence[tuple[int, int]]
Clamp = str | Bounds | None

_CLAMPS = {"relu": (0.0, math.inf), "relu6": (0.0, 6.0)}


def choose(kind: type[Choice], choice: Choice | str) -> Choice:
    """A member of an enum, or its name in any case, with or without underscores."""
    if isinstance(choice, kind):
        return choice
    members = {name.replace("_", "").lower(): member for name, member in kind.__members__.items()}
    if (name := str(choice).replace("_", "").lower()) not in members:
        raise ValueError(f"{choice!r} is not one of {', '.join(members)}")
    return members[name]


def whole_numbers(values: Iterable[int]) -> Shape:
    return tuple(map(operator.index, values))


def pair(value: Pair) -> Shape:
    """A height and a width, or one number for both."""
    return whole_numbers(value if isinstance(value, Iterable) else (value, value))


def pads_of(pads: Iterable[tuple[int, int]]) -> Pads:
    return tuple((operator.index(before), operator.index(after)) for before, after in pads)


def window_of(size: Pair, stride: Pair, dilation: Pair, padding: PadsOrName) -> Window:
    pads = choose(Padding, padding) if isinstance(padding, str | Padding) else pads_of(padding)
    return Window(pair(size), pair(stride), pair(dilation), pads)


def bounds_of(activation: Clamp) -> Bounds:
    if activation is None:
        return UNBOUNDED
    bounds = _CLAMPS.get(activation.lower(), ()) if isinstance(activation, str) else activation
    if len(bounds) != 2 or not bounds[0] <= bounds[1]:
        raise ValueError(f"a fused activation is 'relu', 'relu6' or (low, high), not {activation!r}")
    return float(bounds[0]), float(bounds[1])


def stored_as(
    default: TensorInfo, scale: float | None, offset: int | None, data_type: DataType | None = None
) -> TensorInfo:
    """The type and quantization of an output. What is not given is the default's."""
    if scale is None and offset is None and data_type is None:
        return default
    kind = default.data_type if data_type is None else DataType(data_type)
    if not kind.is_quantized:
        raise ValueError(f"a scale and an offset need a quantized type, not {kind}")
    return TensorInfo(
        None, kind, default.scale if scale is None else scale, default.offset if offset is None else offset
    )
