"""The sum of two 8-bit tensors as two products and a shift, where that gives the same result for every pair."""

import itertools
from typing import NamedTuple

import numpy as np

from armnn_py.numerics.encoding import Array
from armnn_py.numerics.fixed_point import INT32_MAX

# A format's own roundings move a few results across ties, which slightly different factors can often imitate.
_NUDGES = sorted(itertools.product(range(-2, 3), repeat=2), key=lambda nudges: np.abs(nudges).sum())


class LinearSum(NamedTuple):
    """(left * `left` + right * `right` + `addend`) >> `shift` in 32 bits, clamped to `low` and `high`."""

    left: int
    right: int
    addend: int
    shift: int
    low: int
    high: int


def fit_linear_sum(
    lefts: Array, rights: Array, results: Array, factors: tuple[float, float]
) -> LinearSum | None:
    """One that gives `results`, which has a row for each of `lefts`. `factors` are those of the real sum."""
    low, high = int(results.min()), int(results.max())
    shift = 31 - int(255 * sum(map(abs, factors)) + 258).bit_length()
    if low == high or shift < 1:
        return None
    floors, above_low, below_high = results.astype(np.int64) << shift, results > low, results < high
    for nudges in _NUDGES:
        left, right = (round(factor * 2**shift) + nudge for factor, nudge in zip(factors, nudges))
        products = left * lefts.astype(np.int64)[:, None] + right * rights.astype(np.int64)
        # Each pair allows a range of addends, which is open at the end where its result is clamped.
        least_addends = floors - products
        addend = int(least_addends[above_low].max())
        fits_all = addend < least_addends[below_high].min() + (1 << shift)
        if fits_all and np.abs(products + addend).max() <= INT32_MAX:
            return LinearSum(left, right, addend, shift, low, high)
    return None
