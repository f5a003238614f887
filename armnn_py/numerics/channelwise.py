"""Formulas that treat each channel of a channels-last image in its own way."""

from dataclasses import dataclass

import numpy as np

from armnn_py.numerics.blocks import image_sizes
from armnn_py.numerics.encoding import Array, Shape

# Each box has x, y, width, height and a confidence before its class scores.
BOX_CHANNELS = 5
SIZE_CHANNELS = slice(2, 4)


@dataclass(frozen=True)
class YoloActivation:
    """The logistic function on all channels but each box's width and height."""

    classes: int

    def output_shapes(self, images: Shape) -> list[Shape]:
        if self.classes < 1 or image_sizes(images)[-1] % (self.classes + BOX_CHANNELS):
            raise ValueError(
                f"needs at least one class, and channels in multiples of the classes + {BOX_CHANNELS}, "
                f"not {self.classes} classes in {images[-1]} channels"
            )
        return [images]

    def compute(self, images: Array) -> list[Array]:
        boxes = images.reshape(-1, self.classes + BOX_CHANNELS)
        results = 1 / (1 + np.exp(-boxes))
        results[:, SIZE_CHANNELS] = boxes[:, SIZE_CHANNELS]
        return [results.reshape(images.shape)]


@dataclass(frozen=True)
class Standardization:
    """(x - mean) / deviation, with a mean and a deviation for each channel."""

    def output_shapes(self, images: Shape, means: Shape, deviations: Shape) -> list[Shape]:
        if not means == deviations == image_sizes(images)[-1:]:
            raise ValueError(
                f"needs a mean and a deviation for each of {images[-1]} channels, "
                f"not shapes {means} and {deviations}"
            )
        return [images]

    def compute(self, images: Array, means: Array, deviations: Array) -> list[Array]:
        return [(images - means) / deviations]
