"""What a kernel computes for each element that it stores.

Lowering builds an `Expression` from emitter functions. Fusing layers substitutes one expression into another.
`Finish` is the result with the data taken out, so that layers which differ only in numbers share a kernel.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Any, NamedTuple

import numpy as np

from armnn_py.backends.compute.cpu.ir.values import Value
from armnn_py.backends.compute.cpu.kernel import Argument
from armnn_py.backends.compute.cpu.memory import constant
from armnn_py.backends.compute.tensor_info import Tensor
from armnn_py.numerics.encoding import Array


@dataclass(eq=False)
class Read:
    """An element of a tensor that broadcasts to the output. Integers under 32 bits are widened to int32."""

    tensor: Tensor


@dataclass(eq=False)
class Number:
    """An int32 or float32 that is the same for all elements."""

    value: int | float


@dataclass(eq=False)
class PerChannel:
    """An int32 or float32 for each index of the output's last axis."""

    values: Array


@dataclass(eq=False)
class TableAddress:
    values: Array


@dataclass(eq=False)
class Given:
    """A value that the kernel itself provides, such as its sum."""

    name: str


@dataclass(eq=False)
class Application:
    function: Callable[..., Value]
    operands: tuple["Expression", ...]
    options: tuple[tuple[str, Any], ...]

    def __post_init__(self) -> None:
        self.tensors: list[Tensor] = [
            *{each: None for operand in self.operands for each in tensors_read(operand)}
        ]


Expression = Read | Number | PerChannel | TableAddress | Given | Application


def tensors_read(node: Expression) -> list[Tensor]:
    """In the order in which `walk` meets them."""
    return node.tensors if isinstance(node, Application) else [node.tensor] if isinstance(node, Read) else []


def call(function: Callable[..., Value], *operands: Expression | int | float, **options: Any) -> Application:
    """`function` is a module-level emitter. It gets a vector for each operand; `options` become part of the code."""
    numbers = tuple(operand if isinstance(operand, Expression) else Number(operand) for operand in operands)
    return Application(function, numbers, tuple(options.items()))


def per_channel(values: Array, dtype: type[np.int32 | np.float32]) -> Expression:
    """One number, if all of the channels agree."""
    values = np.asarray(values).astype(dtype).ravel()
    return Number(values[0].item()) if (values == values[0]).all() else PerChannel(constant(values))


def _visit(node: Expression, seen: dict[Expression, None]) -> dict[Expression, None]:
    if isinstance(node, Application):
        for operand in node.operands:
            if operand not in seen:
                _visit(operand, seen)
    seen[node] = None
    return seen


def walk(root: Expression) -> list[Expression]:
    """Each node once, after its operands."""
    return list(_visit(root, {}))


def _rewrite(root: Expression, replacement: Callable[[Expression], Expression | None]) -> Expression:
    replaced: dict[Expression, Expression] = {}
    for node in walk(root):
        if isinstance(node, Application):
            if any(operand in replaced for operand in node.operands):
                operands = tuple(replaced.get(operand, operand) for operand in node.operands)
                replaced[node] = Application(node.function, operands, node.options)
        elif new := replacement(node):
            replaced[node] = new
    return replaced.get(root, root)


def substitute(root: Expression, tensor: Tensor, definition: Expression) -> Expression:
    return _rewrite(
        root, lambda node: definition if isinstance(node, Read) and node.tensor is tensor else None
    )


def substitute_given(root: Expression, name: str, definition: Expression) -> Expression:
    return _rewrite(root, lambda node: definition if isinstance(node, Given) and node.name == name else None)


def select_channels(root: Expression, channels: Array) -> Expression:
    return _rewrite(
        root,
        lambda node: PerChannel(constant(node.values[channels])) if isinstance(node, PerChannel) else None,
    )


class Access(Enum):
    """Where a kernel finds an operand."""

    NUMBER = "in the argument itself"
    ADDRESS = "nowhere: the argument is the value"
    SCALAR = "one element for many outputs"
    CHANNEL = "at the output's channel"
    ELEMENT = "at the output's position"
    GIVEN = "in a register"


class Leaf(NamedTuple):
    name: str
    access: Access
    dtype: str


class Term(NamedTuple):
    """Its operands are positions among the leaves and terms before it."""

    function: Callable[..., Value]
    operands: tuple[int, ...]
    options: tuple[tuple[str, Any], ...]

    def __repr__(self) -> str:
        return f"{self.function.__module__}.{self.function.__qualname__}{self.operands}{self.options}"


class ByteMap(Enum):
    """What happens to a byte after it has been saturated."""

    NONE = "none"
    FLIP = "flip"
    TABLE = "table"


BYTE_VALUES = np.arange(256, dtype=np.uint8)
FLIPPED_BYTES = BYTE_VALUES ^ np.uint8(0x80)


def byte_map_of(table: Array | None) -> ByteMap:
    if table is None or table.tobytes() == BYTE_VALUES.tobytes():
        return ByteMap.NONE
    return ByteMap.FLIP if table.tobytes() == FLIPPED_BYTES.tobytes() else ByteMap.TABLE


class Finish(NamedTuple):
    """The last of the leaves and terms is stored as `dtype`. Bytes saturate; wider integers must be in range."""

    leaves: tuple[Leaf, ...]
    terms: tuple[Term, ...]
    dtype: str
    byte_map: ByteMap

    @property
    def argument_names(self) -> tuple[str, ...]:
        names = tuple(leaf.name for leaf in self.leaves if leaf.access is not Access.GIVEN)
        return (*names, "byte_table") if self.byte_map is ByteMap.TABLE else names

    @property
    def element_bytes(self) -> int:
        return np.dtype(self.dtype).itemsize


def stored_dtype(tensor: Tensor) -> str:
    dtype = tensor.info.data_type.dtype
    return "uint8" if dtype.itemsize == 1 else dtype.name


def _describe(node: Expression, name: str, accesses: Mapping[Tensor, Access]) -> tuple[Leaf, Argument | None]:
    match node:
        case Read(tensor):
            return Leaf(name, accesses[tensor], stored_dtype(tensor)), tensor
        case Number(value):
            return Leaf(name, Access.NUMBER, "float32" if isinstance(value, float) else "int32"), value
        case PerChannel(values):
            return Leaf(name, Access.CHANNEL, values.dtype.name), values
        case TableAddress(values):
            return Leaf(name, Access.ADDRESS, ""), values
    assert isinstance(node, Given)
    return Leaf(node.name, Access.GIVEN, ""), None


def bind_finish(
    value: Expression, table: Array | None, output: Tensor, accesses: Mapping[Tensor, Access]
) -> tuple[Finish, dict[str, Argument]]:
    """Split an expression into its code and the arguments that go with it."""
    nodes = walk(value)
    leaves: list[Leaf] = []
    arguments: dict[str, Argument] = {}
    positions: dict[object, int] = {}
    for node in (node for node in nodes if not isinstance(node, Application)):
        identity = node.tensor if isinstance(node, Read) else node
        if identity not in positions:
            leaf, argument = _describe(node, f"operand{len(leaves)}", accesses)
            positions[identity] = len(leaves)
            leaves.append(leaf)
            arguments.update({} if argument is None else {leaf.name: argument})
        positions[node] = positions[identity]
    terms: list[Term] = []
    for applied in (node for node in nodes if isinstance(node, Application)):
        positions[applied] = len(leaves) + len(terms)
        terms.append(
            Term(applied.function, tuple(positions[operand] for operand in applied.operands), applied.options)
        )
    if table is not None and byte_map_of(table) is ByteMap.TABLE:
        arguments["byte_table"] = constant(table)
    return Finish(tuple(leaves), tuple(terms), stored_dtype(output), byte_map_of(table)), arguments
