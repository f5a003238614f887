"""Fourier transforms of signals whose last axis holds a real part and, if it has two, an imaginary one."""

import numpy as np

from armnn_py.numerics.casting import widened
from armnn_py.numerics.encoding import Array


def fourier(signal: Array, axis: int, length: int, inverse: bool, one_sided: bool) -> Array:
    """One-sided, the forward transform gives half the spectrum, and the inverse takes such a half."""
    parts = widened(signal)
    values = parts[..., 0] + 1j * parts[..., 1] if signal.shape[-1] == 2 else parts[..., 0]
    if inverse and one_sided:
        return np.fft.irfft(values, length, axis)[..., None]
    result = (np.fft.ifft if inverse else np.fft.fft)(values, length, axis)
    result = result.take(np.arange(length // 2 + 1), axis) if one_sided else result
    return np.stack([result.real, result.imag], -1)


def frames(signal: Array, length: int, step: int) -> Array:
    """From [batch, time, parts] to [batch, frames, length, parts]."""
    return np.lib.stride_tricks.sliding_window_view(signal, length, 1)[:, ::step].swapaxes(2, 3)


def mel_weights(bands: int, length: int, rate: float, low: float, high: float) -> Array:
    """[length // 2 + 1, bands]: triangles whose corners are equally far apart in mels, on whole bins."""
    first, last = 2595 * np.log10(1 + np.array([low, high]) / 700)
    hertz = 700 * (10 ** ((first + np.arange(bands + 2) * (last - first) / (bands + 2)) / 2595) - 1)
    corners, bins = (length + 1) * hertz // rate, np.arange(length // 2 + 1)[:, None]
    left, peak, right = corners[:-2], corners[1:-1], corners[2:]
    rising, falling = (bins - left) / np.maximum(peak - left, 1), (right - bins) / np.maximum(right - peak, 1)
    return np.where(bins == peak, 1, np.maximum(np.where(bins < peak, rising, falling), 0))
