"""TFLite's last stage of a single-shot detector."""

from dataclasses import dataclass

import numpy as np

from armnn_py.numerics import detection
from armnn_py.numerics.encoding import Array, Shape


@dataclass(frozen=True)
class PostProcess:
    """From box encodings, class scores and anchors to boxes, classes, scores and their number.

    `scales` divide the encoded y, x, height and width. An extra score column is a leading background.
    """

    classes: int
    max_detections: int
    classes_per_detection: int
    detections_per_class: int
    by_class: bool
    score_threshold: float
    overlap_threshold: float
    scales: tuple[float, ...]

    def output_shapes(self, encodings: Shape, scores: Shape, anchors: Shape) -> list[Shape]:
        if min(self.classes, self.classes_per_detection, self.detections_per_class, self.max_detections) < 1:
            raise ValueError(f"the numbers of classes and detections must be positive in {self}")
        if not 0 < self.overlap_threshold <= 1:
            raise ValueError(f"the overlap threshold must lie in (0, 1], not {self.overlap_threshold}")
        suited = len(encodings) == len(scores) == 3 and encodings[:2] == scores[:2] == (1, *anchors[:1])
        if not (suited and encodings[2] >= 4 and anchors[1:] == (4,) and scores[2] - self.classes in (0, 1)):
            raise ValueError(
                f"boxes {encodings}, scores {scores} and anchors {anchors} "
                f"do not describe one image with {self.classes} classes"
            )
        places = self.max_detections * self.classes_per_detection
        return [(1, places, 4), (1, places), (1, places), (1,)]

    def compute(self, encodings: Array, scores: Array, anchors: Array) -> list[Array]:
        boxes = detection.decode_boxes(encodings[0], anchors, self.scales)
        detect, most, stride = (
            (detection.detect_by_class, self.detections_per_class, 1)
            if self.by_class
            else (detection.detect_across_classes, self.classes_per_detection, self.classes_per_detection)
        )
        thresholds = self.score_threshold, self.overlap_threshold
        found = detect(boxes, scores[0, :, -self.classes :], self.max_detections, most, *thresholds)
        places = np.arange(len(found.boxes))[:, None] * stride + np.arange(found.classes.shape[1])
        shapes = self.output_shapes(encodings.shape, scores.shape, anchors.shape)
        results = [np.zeros(shape, np.float32) for shape in shapes]
        for result, values in zip(results, (boxes[found.boxes, None], found.classes, found.scores)):
            result[0, places] = values
        results[-1][0] = len(found.boxes)
        return results
