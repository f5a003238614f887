"""What a model's outputs say: classes, detections or a mask."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np

from armnn_py.graph.tensor_info import TensorInfo
from armnn_py.numerics.detection import PostProcess
from armnn_py.numerics.encoding import Array, Operand
from armnn_py.runtime.model import Model
from armnn_py.tools.labels import Labels, LabelSource

_SMALLEST_MASK = 16


class Finding(NamedTuple):
    """`box` is left, top, right and bottom, from 0 to 1. In a mask, `score` is the share of pixels."""

    label: str
    number: int
    score: float
    box: tuple[float, ...] | None = None


class Interpretation(NamedTuple):
    kind: Literal["classes", "detections", "mask", "tensors"]
    findings: list[Finding]
    labels: Labels = Labels()
    mask: Array | None = None


def real_values(array: Array, info: TensorInfo) -> Array:
    return Operand(array, info.encoding).real()


def _detector(model: Model, outputs: Mapping[str, Array]) -> tuple[list[Array], int] | None:
    """Boxes, classes, scores and count, which converters put in any order, and how many classes there are."""
    arrays = {tensor: outputs[name] for name, tensor in model.graph.outputs.items() if name in outputs}
    for layer in model.graph.layers:
        if isinstance(layer.operator, PostProcess) and all(tensor in arrays for tensor in layer.outputs):
            return [arrays[tensor] for tensor in layer.outputs], layer.operator.classes
    return None


def _detections(arrays: list[Array], labels: Labels, threshold: float) -> Interpretation:
    boxes, classes, scores, count = (array[0].tolist() for array in arrays)
    findings = [
        Finding(labels[int(number)], int(number), score, (left, top, right, bottom))
        for (top, left, bottom, right), number, score in zip(boxes[: int(count)], classes, scores)
        if score >= threshold
    ]
    return Interpretation("detections", findings, labels)


def _mask(output: Array, info: TensorInfo, channels_first: bool) -> tuple[Array, int | None] | None:
    """The class of each pixel, and how many classes there are if the output tells."""
    if output.ndim not in (3, 4) or output.shape[0] != 1:
        return None
    planes = np.atleast_3d(real_values(output, info)[0])
    planes = planes.transpose(1, 2, 0) if channels_first and output.ndim == 4 else planes
    if min(planes.shape[:2]) < _SMALLEST_MASK:
        return None
    if planes.shape[2] > 1:
        return (planes.argmax(axis=2), planes.shape[2]) if output.ndim == 4 else None
    return (planes[..., 0], None) if planes.dtype.kind in "iu" else None


def _ranked(scores: Array, numbers: Array, labels: Labels, top: int) -> list[Finding]:
    best = np.argsort(-scores.astype(np.float64), kind="stable")[:top]
    return [
        Finding(labels[number], number, score)
        for number, score in zip(numbers[best].tolist(), scores[best].tolist())
    ]


def interpret(
    model: Model,
    outputs: Mapping[str, Array],
    labels: LabelSource = lambda _: Labels(),
    top: int = 5,
    threshold: float = 0.4,
) -> Interpretation:
    """The `top` classes of the first output, or the detections that score at least `threshold`."""
    if detector := _detector(model, outputs):
        return _detections(detector[0], labels(detector[1]), threshold)
    name, output = next(iter(outputs.items()))
    if output.size > 1 and output.size == max(output.shape):
        named, scores = labels(output.size), real_values(output, model.outputs[name]).ravel()
        return Interpretation("classes", _ranked(scores, np.arange(scores.size), named, top), named)
    channels_first = any(
        len(info.shape) == 4 and info.shape[3] not in (1, 3) for info in model.inputs.values()
    )
    if found := _mask(output, model.outputs[name], channels_first):
        mask, named = found[0], labels(found[1])
        numbers, counts = np.unique(mask, return_counts=True)
        return Interpretation("mask", _ranked(counts / mask.size, numbers, named, top), named, mask)
    return Interpretation("tensors", [])
