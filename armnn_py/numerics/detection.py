"""Decoding and choosing boxes, as TFLite does. A box is (top, left, bottom, right) in float32."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from armnn_py.numerics.encoding import Array, Shape


class Detections(NamedTuple):
    """For each: the index of its box, its class and its score."""

    boxes: Array
    classes: Array
    scores: Array


def decode_boxes(encodings: Array, anchors: Array, scales: tuple[float, ...]) -> Array:
    """Both arrays have rows of (y, x, height, width). Further columns of `encodings` are key points."""
    offsets, anchors = encodings[:, :4].astype(np.float64) / scales, anchors.astype(np.float64)
    centres = (offsets[:, :2] * anchors[:, 2:] + anchors[:, :2]).astype(np.float32)
    halves = (0.5 * np.exp(offsets[:, 2:]) * anchors[:, 2:]).astype(np.float32)
    return np.concatenate([centres - halves, centres + halves], axis=1)


def overlaps(box: Array, others: Array) -> Array:
    """Intersection over union; 0 for a box without area."""
    area, areas = np.prod(box[2:] - box[:2]), np.prod(others[:, 2:] - others[:, :2], axis=1)
    sides = np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2])
    shared = np.prod(np.maximum(sides, 0), axis=1)
    return np.where((area > 0) & (areas > 0), shared / (area + areas - shared), np.float32(0))


def _descending(scores: Array) -> Array:
    return np.argsort(-scores, axis=-1, kind="stable")


def suppress(boxes: Array, scores: Array, count: int, least_score: float, most_overlap: float) -> Array:
    """The indices of up to `count` boxes, best first, none overlapping a better one by more than allowed."""
    candidates = np.flatnonzero(scores >= np.float32(least_score))
    candidates = candidates[_descending(scores[candidates])]
    chosen: list[int] = []
    while candidates.size and len(chosen) < count:
        best, rest = candidates[0], candidates[1:]
        chosen.append(best)
        candidates = rest[~(overlaps(boxes[best], boxes[rest]) > np.float32(most_overlap))]
    return np.array(chosen, np.int64)


def detect_across_classes(
    boxes: Array, scores: Array, count: int, classes_per_box: int, least_score: float, most_overlap: float
) -> Detections:
    """Each box competes with its best score. Classes and scores have a column for each of its best classes."""
    chosen = suppress(boxes, scores.max(axis=1), count, least_score, most_overlap)
    classes = _descending(scores[chosen])[:, :classes_per_box]
    return Detections(chosen, classes, np.take_along_axis(scores[chosen], classes, axis=1))


def detect_by_class(
    boxes: Array, scores: Array, count: int, boxes_per_class: int, least_score: float, most_overlap: float
) -> Detections:
    """Boxes suppress others only within a class. The best of all classes are kept, as one column."""
    by_class = [suppress(boxes, column, boxes_per_class, least_score, most_overlap) for column in scores.T]
    chosen, classes = np.concatenate(by_class), np.repeat(np.arange(len(by_class)), list(map(len, by_class)))
    # Of equal scores, those of later classes come first.
    best = np.lexsort((-classes, -scores[chosen, classes]))[:count]
    return Detections(chosen[best], classes[best, None], scores[chosen, classes][best, None])


@dataclass(frozen=True)
class PostProcess:
    """The end of an SSD. Unused places in its results are zero.

    `scales` divide the encoded y, x, height and width. A score column beyond `classes` is the background.
    """

    classes: int
    max_detections: int
    classes_per_detection: int
    detections_per_class: int
    by_class: bool
    score_threshold: float
    overlap_threshold: float
    scales: tuple[float, ...]

    @property
    def result_shapes(self) -> list[Shape]:
        """Of the boxes, the classes, the scores and their number."""
        if min(self.classes, self.classes_per_detection, self.detections_per_class, self.max_detections) < 1:
            raise ValueError(f"the numbers of classes and detections must be positive in {self}")
        places = self.max_detections * self.classes_per_detection
        return [(1, places, 4), (1, places), (1, places), (1,)]

    def output_shapes(self, encodings: Shape, scores: Shape, anchors: Shape) -> list[Shape]:
        if not 0 < self.overlap_threshold <= 1:
            raise ValueError(f"the overlap threshold must lie in (0, 1], not {self.overlap_threshold}")
        suited = len(encodings) == len(scores) == 3 and encodings[:2] == scores[:2] == (1, *anchors[:1])
        if not (suited and encodings[2] >= 4 and anchors[1:] == (4,) and scores[2] - self.classes in (0, 1)):
            raise ValueError(
                f"boxes {encodings}, scores {scores} and anchors {anchors} "
                f"do not describe one image with {self.classes} classes"
            )
        return self.result_shapes

    def compute(self, encodings: Array, scores: Array, anchors: Array) -> list[Array]:
        boxes = decode_boxes(encodings[0], anchors, self.scales)
        detect, most, stride = (
            (detect_by_class, self.detections_per_class, 1)
            if self.by_class
            else (detect_across_classes, self.classes_per_detection, self.classes_per_detection)
        )
        thresholds = self.score_threshold, self.overlap_threshold
        found = detect(boxes, scores[0, :, -self.classes :], self.max_detections, most, *thresholds)
        places = np.arange(len(found.boxes))[:, None] * stride + np.arange(found.classes.shape[1])
        results = [np.zeros(shape, np.float32) for shape in self.result_shapes]
        for result, values in zip(results, (boxes[found.boxes, None], found.classes, found.scores)):
            result[0, places] = values
        results[-1][0] = len(found.boxes)
        return results


def suppress_softly(
    corners: Array, scores: Array, count: int, score_floor: float, overlap_limit: float, sigma: float
) -> tuple[Array, Array]:
    """TensorFlow's suppression: indices and final scores. Corners may come in either order.

    Both thresholds exclude their own value. With a positive `sigma`, lesser overlaps lower a box's score.
    """
    boxes = np.hstack(
        [np.minimum(corners[:, :2], corners[:, 2:]), np.maximum(corners[:, :2], corners[:, 2:])]
    )
    scores, remaining = scores.copy(), np.flatnonzero(scores > score_floor)
    chosen: list[int] = []
    while remaining.size and len(chosen) < count:
        chosen.append(remaining[scores[remaining].argmax()])
        shared = overlaps(boxes[chosen[-1]], boxes[remaining])
        apart = (shared < overlap_limit) & (remaining != chosen[-1])
        remaining = remaining[apart]
        if sigma > 0:
            scores[remaining] *= np.exp(np.float32(-0.5 / sigma) * np.square(shared[apart]))
            remaining = remaining[scores[remaining] > score_floor]
    return np.array(chosen, np.int64), scores[chosen]
