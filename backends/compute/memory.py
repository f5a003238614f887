"""Placing buffers in one arena, so that those never alive together share space."""

from collections.abc import Sequence
from typing import NamedTuple


class Block(NamedTuple):
    """`size` bytes that are in use from step `first` to step `last`, both included."""

    size: int
    first: int
    last: int


def round_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple


def plan_offsets(blocks: Sequence[Block], alignment: int = 64) -> tuple[list[int], int]:
    """The offset of each block, and the arena's size. The largest blocks choose first, lowest gap first."""
    offsets, total = [0] * len(blocks), 0
    occupied: dict[int, list[tuple[int, int]]] = {}
    for index in sorted(range(len(blocks)), key=lambda index: -blocks[index].size):
        size, steps = (
            round_up(blocks[index].size, alignment),
            range(blocks[index].first, blocks[index].last + 1),
        )
        offset = 0
        for start, end in sorted({span for step in steps for span in occupied.get(step, ())}):
            if offset + size <= start:
                break
            offset = max(offset, end)
        for step in steps:
            occupied.setdefault(step, []).append((offset, offset + size))
        offsets[index], total = offset, max(total, offset + size)
    return offsets, total
