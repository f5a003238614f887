"""Offsets of buffers whose sizes may be symbolic."""

from collections.abc import Sequence

from armnn_py.backends.compute.cpu.memory import CACHE_LINE
from armnn_py.backends.compute.memory import Block, plan_offsets, round_up
from armnn_py.numerics.sizes import hint, is_symbolic, larger


def largest_of(sizes: Sequence[int]) -> int:
    """Each expression counts once, however often it comes."""
    return larger(0, *{id(size): size for size in sizes}.values())


def arena_offsets(blocks: Sequence[Block]) -> tuple[list[int], int]:
    """The offset of each block, and the arena's size.

    Blocks are packed for typical sizes. That fixes which lies above which; at any other sizes, each block
    then starts where the highest of those below it ends.
    """
    offsets, total = plan_offsets([block._replace(size=hint(block.size)) for block in blocks])
    if not any(is_symbolic(block.size) for block in blocks):
        return offsets, total
    tops = [0] * (max(block.last for block in blocks) + 1)
    for number in sorted(range(len(blocks)), key=offsets.__getitem__):
        size, first, last = blocks[number]
        offsets[number] = largest_of(tops[first : last + 1])
        tops[first : last + 1] = [offsets[number] + round_up(size, CACHE_LINE)] * (last + 1 - first)
    return offsets, largest_of(tops)
