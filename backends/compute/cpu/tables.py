"""Tables of integers that tell a kernel where its work lies, described once for fixed and for symbolic sizes."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from armnn_py.backends.compute.cpu.kernel import Table, TablePart
from armnn_py.backends.compute.cpu.memory import aligned_zeros, constant
from armnn_py.graph.limits import current_limits
from armnn_py.numerics.encoding import Array
from armnn_py.numerics.sizes import current_symbols, is_symbolic

Columns = Callable[..., Sequence[Any]]


def _filled(extents: Sequence[int], columns: Columns, dtype: type[np.integer]) -> Array:
    current_limits().check("total_bytes", math.prod(extents) * np.dtype(dtype).itemsize)
    values = columns(*np.indices(extents, sparse=True))
    table = aligned_zeros((*extents, len(values)), dtype)
    for position, column in enumerate(values):
        table[..., position] = column
    return table.ravel()


def table_of(extents: Sequence[Any], columns: Columns, dtype: type[np.integer] = np.int32) -> Table | Array:
    """A row for each position in nested loops of these `extents`, each 1 or more. The last varies fastest.

    `columns` takes the counter of each loop and returns the row. The counters are arrays or symbols, so it may
    use only `+ - * // %`, and `smaller`, `larger`, `one_if_less` and `entry` of `numerics.sizes`.
    """
    if symbols := current_symbols():
        row: Sequence[Any] = columns(*(symbols.index(depth) for depth in range(1, len(extents) + 1)))
        if any(is_symbolic(size) and size.is_free for size in (*extents, *row)):
            if not all(extent >= 1 for extent in extents):
                raise ValueError(f"a table cannot have the extents {extents}")
            return Table((TablePart(tuple(extents), tuple(row)),), np.dtype(dtype).itemsize)
    return _filled(extents, columns, dtype)


def listed(values: Sequence[int], dtype: type[np.integer] = np.int32) -> Table | Array:
    return table_of((), lambda: values, dtype)


def followed_by(table: Table | Array, last_row: Sequence[int]) -> Table | Array:
    """An int32 table with one more row."""
    if isinstance(table, Table):
        return Table((*table.parts, TablePart((), tuple(last_row))), table.entry_bytes)
    return constant(np.append(table, last_row), np.int32)
