"""Reading what a user passes to `validate` and `configure`: inputs, outputs, then parameters."""

import dataclasses
import numbers
import operator
from collections.abc import Iterable, Sequence
from enum import Enum
from types import UnionType
from typing import Any, get_args, get_origin

from armnn_py.backends.compute.quantization_info import QuantizationInfo
from armnn_py.backends.compute.tensor_info import Tensor, TensorInfo
from armnn_py.backends.compute.tensor_shape import TensorShape


def _is_tensor(argument: object) -> bool:
    return isinstance(argument, Tensor | TensorInfo)


def split_arguments(
    arguments: Sequence[Any], input_count: int | None, output_count: int
) -> tuple[list[Any], list[Any], Sequence[Any]]:
    """The inputs, the outputs and the parameters. Without an `input_count`, the inputs come as one list."""
    if input_count is None:
        if not (arguments and isinstance(arguments[0], list | tuple)):
            raise ValueError("takes its inputs as one list")
        input_count, arguments = len(arguments[0]), (*arguments[0], *arguments[1:])
    end = input_count + output_count
    tensors, parameters = arguments[:end], arguments[end:]
    complete = len(tensors) == end and all(tensor is None or _is_tensor(tensor) for tensor in tensors)
    if not complete or any(map(_is_tensor, parameters)):
        raise ValueError(
            f"takes {input_count} input(s) and {output_count} output(s), with None for an absent one, "
            f"but was given {sum(map(_is_tensor, arguments))} tensor(s)"
        )
    return list(tensors[:input_count]), list(tensors[input_count:]), parameters


def conformed(descriptor: Any) -> Any:
    """A copy of a dataclass or named tuple whose fields have their annotated types."""
    is_dataclass = dataclasses.is_dataclass(descriptor)
    kinds = (
        {field.name: field.type for field in dataclasses.fields(descriptor)}
        if is_dataclass
        else type(descriptor).__annotations__
    )
    values = {}
    for name, kind in kinds.items():
        try:
            values[name] = _converted(getattr(descriptor, name), kind)
        except TypeError:
            expected = kind.__name__ if isinstance(kind, type) else kind
            raise ValueError(f"{name} must be {expected}, not {getattr(descriptor, name)!r}") from None
    return type(descriptor)(**values)


def _converted(value: Any, kind: Any) -> Any:
    if isinstance(kind, UnionType):
        return _converted_to_any(value, get_args(kind))
    if get_origin(kind) is tuple:
        entries, kinds = tuple(value), get_args(kind)
        kinds = kinds[:1] * len(entries) if kinds[-1] is Ellipsis else kinds
        if len(kinds) == len(entries):
            return tuple(map(_converted, entries, kinds))
    elif kind in (int, bool):
        return kind(operator.index(value))
    elif kind is float and isinstance(value, numbers.Real):
        return value if isinstance(value, int) else float(value)
    elif kind is TensorShape:
        return value.copy() if isinstance(value, TensorShape) else TensorShape(*value)
    elif hasattr(kind, "_fields") and isinstance(value, Iterable):
        return conformed(kind(*value))
    elif isinstance(value, kind):
        has_plain_fields = dataclasses.is_dataclass(value) and not isinstance(value, QuantizationInfo)
        return conformed(value) if has_plain_fields else value
    elif isinstance(value, Enum) and isinstance(value.value, kind):
        return value.value
    raise TypeError


def _converted_to_any(value: Any, kinds: Sequence[Any]) -> Any:
    try:
        return _converted(value, kinds[0])
    except TypeError:
        if len(kinds) == 1:
            raise
        return _converted_to_any(value, kinds[1:])
