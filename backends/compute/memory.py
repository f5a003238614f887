"""Placing buffers in one arena, so that those never alive together share space."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

# Against the most that is alive at once.
_GOOD_ENOUGH = 1.1


class Block(NamedTuple):
    """`size` bytes that are in use from step `first` to step `last`, both included."""

    size: int
    first: int
    last: int


def round_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple


def _steps(block: Block) -> range:
    return range(block.first, block.last + 1)


def _lowest_gaps(blocks: Sequence[Block], priority: Callable[[Block], float]) -> tuple[list[int], int]:
    offsets, total = [0] * len(blocks), 0
    occupied: dict[int, list[tuple[int, int]]] = {}
    for index in sorted(range(len(blocks)), key=lambda index: -priority(blocks[index])):
        size, steps, offset = blocks[index].size, _steps(blocks[index]), 0
        for start, end in sorted({span for step in steps for span in occupied.get(step, ())}):
            if offset + size <= start:
                break
            offset = max(offset, end)
        for step in steps:
            occupied.setdefault(step, []).append((offset, offset + size))
        offsets[index], total = offset, max(total, offset + size)
    return offsets, total


def plan_offsets(blocks: Sequence[Block], alignment: int = 64) -> tuple[list[int], int]:
    """The offset of each block, and the arena's size. Blocks take the lowest gap, in the best of a few orders."""
    blocks = [Block(round_up(size, alignment), first, last) for size, first, last in blocks]
    alive: Counter[int] = Counter()
    for block in blocks:
        for step in _steps(block):
            alive[step] += block.size
    priorities: list[Callable[[Block], float]] = [
        lambda block: block.size,
        lambda block: max(map(alive.__getitem__, _steps(block))),
        lambda block: block.last - block.first,
    ]
    plans = []
    for priority in priorities:
        plans.append(_lowest_gaps(blocks, priority))
        if plans[-1][1] <= _GOOD_ENOUGH * max(alive.values(), default=0):
            break
    return min(plans, key=lambda plan: plan[1])
