"""The scale and offset that TFLite fixes for the outputs of layers with a known range."""

from typing import Any

import numpy as np

from armnn_py.numerics.encoding import integer_limits


def probability_range(source: np.dtype[Any], output: np.dtype[Any]) -> tuple[float, int]:
    """[0, 1) over the whole output type, or over its positive half in a 16-bit layer."""
    low, high = integer_limits(output)
    low = 0 if source == np.int16 else low
    return 1 / (high - low + 1), low


def unit_range(dtype: np.dtype[Any]) -> tuple[float, int]:
    """[-1, 1) over the whole type."""
    low, high = integer_limits(dtype)
    half = (high - low + 1) // 2
    return 1 / half, low + half
