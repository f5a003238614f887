"""Sequences and optionals, which are lists and None to the user and object arrays inside a graph.

An optional is an array of no element or one. So layers and plans handle every value as an array.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from armnn_py.errors import InputError
from armnn_py.graph.data_type import Container
from armnn_py.numerics.encoding import Array


def boxed(items: Sequence[Array]) -> Array:
    """An object array of the items, even if their shapes would let NumPy stack them."""
    return np.fromiter(items, object, len(items))


def pack(value: Any, containers: Sequence[Container], check: Callable[[Any], Array]) -> Array:
    """From the user's form. `check` is given each tensor inside, and returns it as an array."""
    if not containers:
        return check(value)
    if containers[0] is Container.Optional:
        value = [] if value is None else [value]
    elif not isinstance(value, list | tuple):
        raise InputError(f"expected a list of arrays, not {type(value).__name__}")
    return boxed([pack(item, containers[1:], check) for item in value])


def unpack(value: Array, containers: Sequence[Container]) -> Any:
    """To the user's form, with a copy of each tensor."""
    if not containers:
        return np.array(value, order="C")
    items = [unpack(item, containers[1:]) for item in value]
    return items if containers[0] is Container.Sequence else next(iter(items), None)
