"""Kernels that need to know which element each tap of a sliding window covers. Images are channels-last."""

import math

import numpy as np

from armnn_py.numerics.casting import widened
from armnn_py.numerics.encoding import Array, Shape
from armnn_py.numerics.resampling import Filter, Kernel, sample
from armnn_py.numerics.windows import Window


def covered_positions(image: Shape, window: Window, column_major: bool = False) -> Array:
    """[taps, *outputs]: the flat position in the image, or -1 in the padding."""
    positions = np.arange(math.prod(image)).reshape(image, order="F" if column_major else "C")
    return np.stack([covered[0, ..., 0] for _, covered in window.taps(positions[None, ..., None], -1)])


def largest_positions(images: Array, window: Window, column_major: bool) -> Array:
    """Where each window's first largest element lies, counting batch, then channel, then position."""
    batch, *image, channels = images.shape
    positions = covered_positions(tuple(image), window, column_major)[:, None, ..., None]
    values = np.stack([covered for _, covered in window.taps(widened(images).astype(np.float64), -np.inf)])
    is_largest = ((values == values.max(0)) | np.isnan(values)) & (positions >= 0)
    planes = np.arange(batch * channels).reshape(batch, *(1,) * len(image), channels)
    return np.take_along_axis(positions, is_largest.argmax(0)[None], 0)[0] + planes * math.prod(image)


def fold_patches(patches: Array, image: Shape, window: Window) -> Array:
    """Sums patches [batch, channels * taps, outputs] into channels-first images."""
    positions = covered_positions(image, window).ravel()
    planes = widened(patches).reshape(-1, positions.size)
    # The spare last column collects what falls on the padding.
    sums = np.zeros((len(planes), math.prod(image) + 1), planes.dtype)
    np.add.at(sums, (np.arange(len(planes))[:, None], positions), planes)
    return sums[:, :-1].reshape(len(patches), -1, *image).astype(patches.dtype)


def _tap_coordinates(image: Shape, window: Window, axis: int) -> Array:
    """[*outputs, taps]: where each tap lies along one axis."""
    outputs = np.indices(window.output_size(image))[axis][..., None]
    taps = np.indices(window.size)[axis].ravel()
    return outputs * window.strides[axis] + taps * window.dilations[axis] - window.pads(image)[axis][0]


def deformable_convolution(
    images: Array, weights: Array, shifts: Array, mask: Array | None, window: Window, shift_groups: int
) -> Array:
    """The channels of `shifts` are [shift groups, taps, spatial axes]; those of `mask` lack the last."""
    image, taps = images.shape[1:-1], math.prod(window.size)
    leading, linear = shifts.shape[:-1], Filter(Kernel.LINEAR)
    moves = shifts.reshape(*leading, shift_groups, taps, len(image)).astype(np.float64)
    parts = []
    for group, channels in enumerate(np.split(images.astype(np.float64), shift_groups, -1)):
        where = [
            _tap_coordinates(image, window, axis) + moves[..., group, :, axis] for axis in range(len(image))
        ]
        part = sample(channels, [linear.taps(positions) for positions in where])
        parts.append(
            part if mask is None else part * mask.reshape(*leading, shift_groups, taps, 1)[..., group, :, :]
        )
    depth = weights.shape[-1]
    groups = images.shape[-1] // depth
    patches = np.concatenate(parts, -1).reshape(*leading, taps, groups, depth)
    filters = weights.reshape(groups, -1, taps, depth).astype(np.float64)
    return np.einsum("...tgd,gotd->...go", patches, filters, optimize=True).reshape(*leading, len(weights))
