import itertools

import numpy as np
import pytest

from armnn_py.backends.compute.memory import Block, plan_offsets


@pytest.mark.parametrize("seed", range(20))
def test_blocks_that_are_alive_together_never_overlap(seed):
    rng = np.random.default_rng(seed)
    blocks = [
        Block(int(rng.integers(1, 5000)), first, first + int(rng.geometric(0.4))) for first in range(60)
    ]
    offsets, total = plan_offsets(blocks)
    for (one, start), (other, other_start) in itertools.combinations(zip(blocks, offsets), 2):
        if one.first <= other.last and other.first <= one.last:
            assert start + one.size <= other_start or other_start + other.size <= start
    assert all(offset % 64 == 0 and offset + block.size <= total for block, offset in zip(blocks, offsets))
    assert total < sum(block.size for block in blocks) / 3
