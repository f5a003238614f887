"""Finds words of a block whose weights are so small that their products can be added in 16 bits."""

from collections.abc import Sequence

import numpy as np

from armnn_py.backends.compute.cpu.targets.dot_products import Coupling
from armnn_py.numerics.encoding import Array

# More would gain less than 1% on trained weights.
_ROUNDS = 6
# The arrays made from this many weights stay in cache.
_SLAB_WEIGHTS = 64 * 1024


def in_every_column(holds: Array) -> Array:
    """As `all(axis=1)`, which is slow on short rows."""
    return ~np.bitwise_or.reduce(np.ascontiguousarray((~holds).view(np.uint64).T)).astype(bool)


def couple(coupling: Coupling, weights: Array, blocks: Array) -> tuple[Array, Array]:
    """The couples as [couples, 2] numbers of rows, and the rows that are left. Both are in ascending order.

    `weights` has a row for each word, and `blocks` has its block. Each round tries other neighbours.
    """
    slabs = np.array_split(weights, 1 + weights.size // _SLAB_WEIGHTS)
    loads = np.concatenate([np.minimum(coupling.loads(slab), 255).astype(np.uint8) for slab in slabs])
    waiting = np.flatnonzero(in_every_column(loads <= coupling.capacity))
    partners = np.full(len(weights), -1)
    for distance in range(1, _ROUNDS + 1):
        # Every other group of this many rows leads, so that no row is tried twice in a round.
        leads = np.flatnonzero(np.arange(len(waiting) - distance) // distance % 2 == distance % 2)
        first, second = waiting[leads], waiting[leads + distance]
        fits = in_every_column(loads.take(first, 0) <= coupling.capacity - loads.take(second, 0))
        fits &= blocks[first] == blocks[second]
        partners[first[fits]], partners[second[fits]] = second[fits], first[fits]
        waiting = waiting[partners[waiting] < 0]
    leads = np.flatnonzero(partners > np.arange(len(weights)))
    return np.stack([leads, partners[leads]], axis=1), np.flatnonzero(partners < 0)


def order_by_coupling(couplings: Sequence[Coupling], weights: Array, blocks: Array) -> tuple[Array, Array]:
    """The rows by block and then by coupling, and the number of each one's coupling. Those that are left come last."""
    groups, left = [], np.arange(len(weights))
    for coupling in couplings:
        couples, others = couple(coupling, weights.take(left, 0), blocks[left])
        groups.append(left[couples].ravel())
        left = left[others]
    rows = np.concatenate([*groups, left])
    numbers = np.repeat(np.arange(len(groups) + 1), [*map(len, groups), len(left)])
    by_block = np.argsort(blocks[rows], kind="stable")
    return rows[by_block], numbers[by_block]
