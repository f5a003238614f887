"""The end of a single-shot detector."""

import numpy as np

from armnn_py.backends.compute.cpu.expressions import stored_dtype
from armnn_py.backends.compute.cpu.kernel import Address, Argument, Launch, Scratch, stored_offset
from armnn_py.backends.compute.cpu.memory import constant
from armnn_py.backends.compute.cpu.operations.context import Context, Lowered, lacking_types
from armnn_py.backends.compute.cpu.operations.detection.kernels import (
    CHOSEN_FIELDS,
    ChooseDetections,
    RankCandidates,
    Source,
)
from armnn_py.backends.compute.cpu.operations.kinds import Task, element_bytes_of, elements_of, temporary
from armnn_py.backends.compute.cpu.operations.movement.rules import byte_strides, copy, permutation
from armnn_py.backends.compute.cpu.operations.quantization.requantization import is_real
from armnn_py.backends.compute.cpu.operations.reduction.ranking import block_length
from armnn_py.backends.compute.data_type import DataType
from armnn_py.backends.compute.function import Workload
from armnn_py.backends.compute.functions.detection import DetectionPostProcessLayer
from armnn_py.backends.compute.memory import round_up
from armnn_py.backends.compute.tensor_info import Tensor
from armnn_py.numerics.detection import PostProcess
from armnn_py.numerics.shapes import ceil_div

_CYCLES_PER_DETECTION = 1000


def _source(name: str, tensor: Tensor, first_element: int = 0) -> tuple[Source, dict[str, Argument]]:
    source, encoding = Source(name, stored_dtype(tensor)), tensor.info.encoding
    scale = float(encoding.scale) if encoding.is_quantized else 1.0
    values = Address(tensor, first_element * element_bytes_of(tensor)), stored_offset(encoding), scale
    return source, dict(zip(source.arguments, values))


def _last_first(planes: Tensor, classes: int) -> Task:
    """The classes' planes in reverse, since the later class wins a tie between detections."""
    (_, columns, anchors), strides = planes.info.shape, byte_strides(planes)
    output, last = temporary((1, classes, anchors), planes), Address(planes, (columns - 1) * strides[1])
    backwards = (0, -strides[1], strides[2])
    return Task(
        output, [planes], lambda: [copy(last, Address(output, 0), output.info.shape, backwards, strides)]
    )


def _ranking(formula: PostProcess, planes: Tensor, lanes: int) -> Launch:
    _, columns, anchors = planes.info.shape
    depth = 1 if formula.by_class else formula.classes
    count = anchors * formula.classes // depth
    block = block_length(count, lanes)
    blocks = max(ceil_div(count, block), lanes)
    source, arguments = _source("planes", planes, (columns - formula.classes) * anchors)
    arguments |= {
        "keys": temporary((blocks, block), DataType.S32),
        "leaders": temporary((blocks,), DataType.S32),
    }
    arguments |= {
        "block": block,
        "count": count,
        "depth": depth,
        "least_score": float(formula.score_threshold),
    }
    return Launch(RankCandidates(source), arguments, blocks, count * (depth + 4) / lanes)


def _choosing(formula: PostProcess, workload: Workload, ranking: Launch, lanes: int) -> Launch:
    tensors = [workload.input(index) for index in range(3)]
    (encodings, scores, anchors), parts = zip(*map(_source, ("encodings", "scores", "anchors"), tensors))
    arguments: dict[str, Argument] = {name: value for part in parts for name, value in part.items()}
    arguments |= {name: ranking.arguments[name] for name in ("keys", "leaders", "block")}
    arguments |= dict(zip(("boxes", "class_numbers", "box_scores", "found"), workload.outputs))
    most = formula.max_detections
    arguments |= {
        "blocks": ranking.items,
        "chosen": Scratch(4 * (len(CHOSEN_FIELDS) * most + lanes)),
        "class_keys": Scratch(4 * round_up(formula.classes, lanes)),
        "divisors": constant(formula.scales, np.float64),
        "most_overlap": float(formula.overlap_threshold),
        "anchor_count": tensors[2].info.shape[0],
        "encoding_columns": tensors[0].info.shape[-1],
        "score_columns": tensors[1].info.shape[-1],
        "classes": formula.classes,
        "most": most,
        "most_in_group": min(formula.detections_per_class, most) if formula.by_class else most,
        "places": elements_of(workload.outputs[1]),
        "places_per_box": formula.classes_per_detection,
    }
    kernel = ChooseDetections(encodings, scores, anchors, formula.by_class)
    return Launch(kernel, arguments, 1, most * _CYCLES_PER_DETECTION)


def lower_post_process(function: DetectionPostProcessLayer, workload: Workload, context: Context) -> Lowered:
    inputs = [workload.input(index) for index in range(3)]
    if not all(is_real(tensor.info.encoding) for tensor in inputs):
        return lacking_types(workload)
    operations, formula, lanes = (
        [permutation(inputs[1], (0, 2, 1))],
        function.info.formula,
        context.target.lanes,
    )
    if formula.by_class:
        operations.append(_last_first(operations[0].output, formula.classes))
    planes = operations[-1].output

    def launches() -> list[Launch]:
        ranking = _ranking(formula, planes, lanes)
        return [ranking, _choosing(formula, workload, ranking, lanes)]

    return [*operations, Task(workload.output, [*inputs, planes], launches, workload.outputs[1:])]
