"""Conveniences over the classes that the `tflite` package generates from the schema."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from armnn_py.errors import ModelError

# A table with no fields, in which every option has its default: its vtable, then the table itself.
_EMPTY_TABLE = struct.pack("<HHi", 4, 4, 4), 4


@cache
def enum_names(enumeration: type) -> dict[int, str]:
    return {value: name for name, value in vars(enumeration).items() if not name.startswith("_")}


def enum_name(enumeration: type, value: int) -> str:
    return enum_names(enumeration).get(value, f"{enumeration.__name__} {value}")


def numbers(vector: Any) -> tuple[Any, ...]:
    """The result of an `...AsNumpy` accessor, which is 0 for an absent vector."""
    return () if isinstance(vector, int) else tuple(vector.tolist())


def text(stored: bytes | None) -> str:
    return (stored or b"").decode(errors="replace")


def union_member(kind: type, table: Any) -> Any:
    member = kind()
    member.Init(*(_EMPTY_TABLE if table is None else (table.Bytes, table.Pos)))
    return member


@contextmanager
def reading() -> Iterator[None]:
    """Flatbuffers are read unverified, so damage shows as an offset that leads outside the file."""
    try:
        yield
    except (struct.error, ValueError, TypeError, OverflowError) as cause:
        raise ModelError(f"the TFLite file is damaged or cut short: {cause}") from cause
