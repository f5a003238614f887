"""Layers that choose among scored boxes. Unused places in their outputs are zero."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from armnn_py.graph.operator import Encodings, Operator
from armnn_py.graph.operators.checks import Infos, required, type_refusal
from armnn_py.graph.tensor_info import TensorInfo
from armnn_py.numerics import detection
from armnn_py.numerics.encoding import Array, Operand, Shape


@dataclass(frozen=True)
class DetectionPostProcess(Operator):
    """From an SSD's box encodings, class scores and anchors to boxes, classes, scores and their number.

    `scales` divide the encoded y, x, height and width. A score column beyond `classes` is a leading background.
    """

    classes: int
    max_detections: int
    classes_per_detection: int
    detections_per_class: int
    by_class: bool
    score_threshold: float
    overlap_threshold: float
    scales: tuple[float, ...]

    def validate(self, inputs: Infos, outputs: Sequence[TensorInfo]) -> None:
        operands = required(inputs, 3)
        readable = all(info.is_quantized or info.dtype == np.float32 for info in operands)
        if not readable or [info.dtype for info in outputs] != [np.float32] * 4:
            raise type_refusal(*operands, *outputs)
        if min(self.classes, self.classes_per_detection, self.detections_per_class, self.max_detections) < 1:
            raise ValueError(f"the numbers of classes and detections must be positive in {self}")
        if not 0 < self.overlap_threshold <= 1:
            raise ValueError(f"the overlap threshold must lie in (0, 1], not {self.overlap_threshold}")

    @property
    def output_shapes(self) -> list[Shape]:
        places = self.max_detections * self.classes_per_detection
        return [(1, places, 4), (1, places), (1, places), (1,)]

    def infer(self, encodings: Shape, scores: Shape, anchors: Shape) -> list[Shape]:
        suited = len(encodings) == len(scores) == 3 and encodings[:2] == scores[:2] == (1, *anchors[:1])
        if not (suited and encodings[2] >= 4 and anchors[1:] == (4,) and scores[2] - self.classes in (0, 1)):
            raise ValueError(
                f"boxes {encodings}, scores {scores} and anchors {anchors} "
                f"do not describe one image with {self.classes} classes"
            )
        return self.output_shapes

    def evaluate(
        self, outputs: Encodings, encodings: Operand, scores: Operand, anchors: Operand
    ) -> list[Array]:
        boxes = detection.decode_boxes(encodings.real()[0], anchors.real(), self.scales)
        detect, most, stride = (
            (detection.detect_by_class, self.detections_per_class, 1)
            if self.by_class
            else (detection.detect_across_classes, self.classes_per_detection, self.classes_per_detection)
        )
        thresholds = self.score_threshold, self.overlap_threshold
        found = detect(boxes, scores.real()[0, :, -self.classes :], self.max_detections, most, *thresholds)
        places = np.arange(len(found.boxes))[:, None] * stride + np.arange(found.classes.shape[1])
        results = [np.zeros(shape, np.float32) for shape in self.output_shapes]
        for result, values in zip(results, (boxes[found.boxes, None], found.classes, found.scores)):
            result[0, places] = values
        results[-1][0] = len(found.boxes)
        return results


@dataclass(frozen=True)
class PaddedSuppression(Operator):
    """From boxes [n, 4] and scores [n] to the `count` chosen indices, their scores, and how many there are."""

    count: int
    overlap_threshold: float
    score_threshold: float
    sigma: float = 0.0

    def infer(self, boxes: Shape, scores: Shape) -> list[Shape]:
        if len(scores) != 1 or boxes != (*scores, 4) or min(self.count, self.sigma) < 0:
            raise ValueError(f"boxes {boxes} and scores {scores} do not suit {self}")
        return [(self.count,), (self.count,), ()]

    def evaluate(self, outputs: Encodings, boxes: Operand, scores: Operand) -> list[Array]:
        parameters = (self.count, self.score_threshold, self.overlap_threshold, self.sigma)
        chosen, final = detection.suppress_softly(boxes.real(), scores.real(), *parameters)
        unused = (0, self.count - len(chosen))
        results = np.pad(chosen, unused), np.pad(final, unused), np.array(len(chosen))
        return [result.astype(output.dtype) for result, output in zip(results, outputs)]
