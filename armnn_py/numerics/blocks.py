"""Moving blocks of channels-last images between their height, width and channels."""

from typing import NamedTuple

from armnn_py.numerics.encoding import Array, Shape


class Rearrangement(NamedTuple):
    """Reshape to `split`, transpose by `order`, reshape to `joined`."""

    split: Shape
    order: Shape
    joined: Shape

    def apply(self, images: Array) -> Array:
        return images.reshape(self.split).transpose(self.order).reshape(self.joined)


def image_sizes(images: Shape) -> Shape:
    if len(images) != 4:
        raise ValueError(f"needs images of shape [batch, height, width, channels], not {images}")
    return images


def channel_shuffle(images: Shape, groups: int) -> Rearrangement:
    *pixels, channels = image_sizes(images)
    if not 2 <= groups < channels or channels % groups:
        raise ValueError(
            f"needs at least 2 groups that divide {channels} channels into several, not {groups}"
        )
    return Rearrangement((*pixels, groups, channels // groups), (0, 1, 2, 4, 3), images)


def depth_to_space(images: Shape, block: int) -> Rearrangement:
    """A pixel's channels are a row-major block of output pixels."""
    batch, height, width, channels = image_sizes(images)
    if block < 1 or channels % block**2:
        raise ValueError(f"needs a positive block size whose square divides {channels} channels, not {block}")
    depth = channels // block**2
    split = (batch, height, width, block, block, depth)
    return Rearrangement(split, (0, 1, 3, 2, 4, 5), (batch, height * block, width * block, depth))


def reorg(images: Shape, stride: int) -> Rearrangement:
    """The inverse of `depth_to_space`."""
    batch, height, width, channels = image_sizes(images)
    if stride < 1 or height % stride or width % stride:
        raise ValueError(
            f"needs a positive stride that divides height {height} and width {width}, not {stride}"
        )
    rows, columns = height // stride, width // stride
    split = (batch, rows, stride, columns, stride, channels)
    return Rearrangement(split, (0, 1, 3, 2, 4, 5), (batch, rows, columns, channels * stride**2))


def upsampled_shape(images: Shape, factors: Shape) -> Shape:
    batch, height, width, channels = image_sizes(images)
    if len(factors) != 2 or min(*factors, height, width) < 1:
        raise ValueError(f"cannot upsample images of shape {images} by {factors}")
    return (batch, height * factors[0], width * factors[1], channels)
