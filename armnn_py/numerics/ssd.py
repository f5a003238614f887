"""The first and last stages of Caffe's single-shot detector. A box is (x1, y1, x2, y2), from 0 to 1."""

import math
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from armnn_py.numerics.blocks import image_sizes
from armnn_py.numerics.detection import overlaps
from armnn_py.numerics.encoding import Array, Shape

_SAME_RATIO = 1e-6


@dataclass(frozen=True)
class PriorBoxLayerInfo:
    """Row 0 has the boxes of every cell of a feature map, row 1 their variances.

    `img_size` and `steps` are (x, y). Where they are 0, they follow from the two channels-last inputs.
    """

    min_sizes: tuple[float, ...]
    variances: tuple[float, ...]
    offset: float
    flip: bool = True
    clip: bool = False
    max_sizes: tuple[float, ...] = ()
    aspect_ratios: tuple[float, ...] = ()
    img_size: tuple[int, int] = (0, 0)
    steps: tuple[float, float] = (0.0, 0.0)

    def _ratios(self) -> list[float]:
        ratios = [1.0]
        for ratio in self.aspect_ratios:
            if all(abs(ratio - known) >= _SAME_RATIO for known in ratios):
                ratios += [ratio, 1 / ratio] if self.flip else [ratio]
        return ratios

    def _box_sizes(self) -> list[tuple[float, float]]:
        """The width and height of each box of a cell."""
        sizes, roots = [], [math.sqrt(ratio) for ratio in self._ratios()[1:]]
        for index, side in enumerate(self.min_sizes):
            squares = [side, *(math.sqrt(side * larger) for larger in self.max_sizes[index : index + 1])]
            sizes += [(square, square) for square in squares] + [(side * root, side / root) for root in roots]
        return sizes

    def output_shapes(self, features: Shape, image: Shape) -> list[Shape]:
        if not self.min_sizes or not all(value > 0 for value in (*self.min_sizes, *self.aspect_ratios)):
            raise ValueError("needs at least one of min_sizes, and positive sizes and aspect ratios")
        if len(self.variances) not in (1, 4) or not min(self.variances) > 0:
            raise ValueError(f"needs 1 or 4 positive variances, not {self.variances}")
        paired = len(self.max_sizes) in (0, len(self.min_sizes))
        if not paired or any(larger < smaller for smaller, larger in zip(self.min_sizes, self.max_sizes)):
            raise ValueError(
                f"max_sizes {self.max_sizes} must be none, or one above each of {self.min_sizes}"
            )
        if min(*self.img_size, *self.steps) < 0:
            raise ValueError(f"img_size {self.img_size} and steps {self.steps} must not be negative")
        if 0 in (*image_sizes(features)[1:3], *image_sizes(image)[1:3]):
            raise ValueError(f"the feature map {features} and the image {image} must have pixels")
        return [(2, 4 * features[1] * features[2] * len(self._box_sizes()))]

    def boxes(self, features: Shape, image: Shape) -> Array:
        cells = np.array(features[2:0:-1])
        image_size = np.array(self.img_size if all(self.img_size) else image[2:0:-1])
        steps = np.array(self.steps) if all(self.steps) else image_size / cells
        across, down = ((np.arange(count) + self.offset) * step for count, step in zip(cells, steps))
        halves = np.array(self._box_sizes()) / 2
        reaches = np.hstack([-halves, halves])
        result = np.empty((2, len(down), len(across), len(halves), 4), np.float32)
        result[0, ..., 0::2] = (across[:, None, None] + reaches[:, 0::2]) / image_size[0]
        result[0, ..., 1::2] = (down[:, None, None, None] + reaches[:, 1::2]) / image_size[1]
        if self.clip:
            np.clip(result[0], 0, 1, out=result[0])
        result[1] = self.variances
        return result.reshape(2, -1)


class DetectionOutputLayerCodeType(Enum):
    CORNER = auto()
    CENTER_SIZE = auto()
    CORNER_SIZE = auto()


@dataclass(frozen=True)
class DetectionOutputLayerInfo:
    """From locations, confidences and priors to rows of (image, label, score, x1, y1, x2, y2).

    The rows of all images follow each other, each image's by label and then by falling score. The rest are 0.
    """

    num_classes: int
    share_location: bool
    code_type: DetectionOutputLayerCodeType
    keep_top_k: int
    nms_threshold: float
    top_k: int = -1
    background_label_id: int = -1
    confidence_threshold: float = -math.inf
    variance_encoded_in_target: bool = False
    eta: float = 1.0

    @property
    def _location_classes(self) -> int:
        return 1 if self.share_location else self.num_classes

    def output_shapes(self, locations: Shape, confidences: Shape, priors: Shape) -> list[Shape]:
        if min(self.num_classes, self.keep_top_k) < 1 or not 0 < self.eta <= 1:
            raise ValueError("needs a positive num_classes and keep_top_k, and an eta in (0, 1]")
        if priors[-2:-1] != (2,) or math.prod(priors[:-2]) != 1 or priors[-1] % 4:
            raise ValueError(f"needs priors of shape [2, 4 * P], not {priors}")
        count = priors[-1] // 4
        expected = [(*locations[:1], count * each) for each in (4 * self._location_classes, self.num_classes)]
        if [locations, confidences] != expected:
            raise ValueError(
                f"{count} priors need locations of shape {expected[0]} and confidences {expected[1]}, "
                f"not {locations} and {confidences}"
            )
        return [(locations[0] * self.keep_top_k, 7)]

    def _decode(self, locations: Array, priors: Array) -> Array:
        """Boxes [P, location classes, 4] of one image."""
        corners, variances = priors.reshape(2, -1, 1, 4)
        deltas = locations.reshape(-1, self._location_classes, 4)
        deltas = deltas if self.variance_encoded_in_target else deltas * variances
        sizes = corners[..., 2:] - corners[..., :2]
        if self.code_type is DetectionOutputLayerCodeType.CORNER:
            return np.asarray(corners + deltas)
        if self.code_type is DetectionOutputLayerCodeType.CORNER_SIZE:
            return np.asarray(corners + deltas * np.tile(sizes, 2))
        centres = (corners[..., :2] + corners[..., 2:]) / 2 + deltas[..., :2] * sizes
        halves = np.exp(deltas[..., 2:]) * sizes / 2
        return np.concatenate([centres - halves, centres + halves], axis=-1)

    def _candidates(self, scores: Array) -> Array:
        """The priors that may stand for one class, best first."""
        passing = np.flatnonzero(scores > np.float32(self.confidence_threshold))
        return passing[np.argsort(-scores[passing], kind="stable")][: self.top_k if self.top_k >= 0 else None]

    def _detect(self, boxes: Array, scores: Array) -> list[tuple[float, ...]]:
        """Suppresses within all classes at once, best score first, and so stops after `keep_top_k` steps."""
        heads = np.where(scores > np.float32(self.confidence_threshold), scores, -np.inf).max(
            1, initial=-np.inf
        )
        heads[np.arange(self.num_classes) == self.background_label_id] = -np.inf
        # For each class met so far: its remaining priors, their largest overlap with a kept box, and its limit.
        queues: dict[int, tuple[Array, Array, np.float32]] = {}
        found: list[tuple[float, ...]] = []
        while len(found) < self.keep_top_k and self.top_k and heads.max() > -np.inf:
            label = int(heads.argmax())
            if label not in queues:
                priors = self._candidates(scores[label])
                queues[label] = (priors, np.zeros(len(priors), np.float32), np.float32(self.nms_threshold))
            (priors, worst, limit), own = queues[label], boxes[:, 0 if self.share_location else label]
            found.append((label, heads[label], *own[priors[0]]))
            limit *= np.float32(self.eta if limit > 0.5 else 1)
            worst = np.maximum(worst[1:], overlaps(own[priors[0]], own[priors[1:]]))
            priors = priors[1:][worst <= limit]
            queues[label] = (priors, worst[worst <= limit], limit)
            heads[label] = scores[label, priors[0]] if len(priors) else -np.inf
        return sorted(found, key=lambda row: row[0])

    def compute(self, locations: Array, confidences: Array, priors: Array) -> list[Array]:
        rows = [
            (image, *row)
            for image, (offsets, scores) in enumerate(zip(locations, confidences))
            for row in self._detect(self._decode(offsets, priors), scores.reshape(-1, self.num_classes).T)
        ]
        result = np.zeros((len(locations) * self.keep_top_k, 7), np.float32)
        result[: len(rows)] = np.reshape(rows, (-1, 7))
        return [result]
