"""Decoding and choosing boxes, as TFLite does. A box is (top, left, bottom, right) in float32."""

from typing import NamedTuple

import numpy as np

from armnn_py.numerics.encoding import Array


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
    best = _descending(scores[chosen, classes])[:count]
    return Detections(chosen[best], classes[best, None], scores[chosen, classes][best, None])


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
