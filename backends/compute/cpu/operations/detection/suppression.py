"""Non-maximum suppression of boxes that are already decoded."""

from dataclasses import dataclass

import numpy as np

from armnn_py.backends.compute.cpu.expressions import stored_dtype
from armnn_py.backends.compute.cpu.ir.emitter import Emitter
from armnn_py.backends.compute.cpu.ir.values import F32, I32, Value
from armnn_py.backends.compute.cpu.kernel import Argument, Kernel, Launch, Scratch
from armnn_py.backends.compute.cpu.memory import constant
from armnn_py.backends.compute.cpu.operations.context import Context, Declined, Lowered, lacking_types
from armnn_py.backends.compute.cpu.operations.detection.kernels import EDGES, chosen_field, overlaps
from armnn_py.backends.compute.cpu.operations.elementwise.arithmetic import maximum, minimum
from armnn_py.backends.compute.cpu.operations.finishing import store_up_to
from armnn_py.backends.compute.cpu.operations.kinds import Task, temporary
from armnn_py.backends.compute.cpu.operations.reduction.ranking import (
    ABSENT,
    RANKING_ARGUMENTS,
    lanes_before,
    rank_blocks,
    ranking_scratch,
    take_in_order,
)
from armnn_py.backends.compute.cpu.operations.reduction.search_kernels import as_keys
from armnn_py.backends.compute.data_type import DataType
from armnn_py.backends.compute.function import Workload
from armnn_py.backends.compute.tensor_info import Tensor
from armnn_py.numerics.sizes import hint
from armnn_py.operators.detection import PaddedSuppression
from armnn_py.operators.suppression import SuppressPerClass

_CYCLES_PER_VECTOR, _CYCLES_PER_CLASS = 8, 1000


@dataclass(frozen=True)
class Suppress(Kernel):
    """An item is one class of one image. It gets `most` places in `numbers`, as `SuppressPerClass` fills them.

    With `keeps_at_limit`, a box goes if an overlap is above the limit. Otherwise it stays only if all are below.
    """

    is_centred: bool
    keeps_at_limit: bool

    arguments = (
        *("boxes", "scores", "overlap_limit", "score_floor", "numbers", "chosen"),
        *("count", "classes", "most", "begin", "end", *RANKING_ARGUMENTS),
    )

    def _edges(self, address: Value) -> list[Value]:
        first, second = address.load(F32, EDGES).split(2)
        if self.is_centred:
            first, second = first - second * 0.5, first + second * 0.5
        corners = minimum(first, second), maximum(first, second)
        return [corner.lane(axis) for corner in corners for axis in range(2)]

    def _is_suppressed(self, edges: list[Value], count: Value) -> Value:
        code, lanes = count.code, count.code.target.lanes
        box, limit = [edge.spread(lanes) for edge in edges], code.pointer("overlap_limit").load(F32)
        with code.repeat([code.index(0)]) as step:
            (start,) = step.values
            shared = overlaps(box, [chosen_field(edge, start).load(F32, lanes) for edge in range(EDGES)])
            is_too_much = shared > limit if self.keeps_at_limit else ~(shared < limit)
            is_suppressed = (is_too_much & lanes_before(count, start)).any()
            step.values, step.again = [start + lanes], ~is_suppressed & (start + lanes < count)
        return is_suppressed

    def _choose(self, boxes: Value, numbers: Value) -> Value:
        code = boxes.code

        def consider(position: Value, count: Value) -> Value:
            edges = self._edges(boxes + position * (4 * EDGES))
            with code.when(~self._is_suppressed(edges, count), [count]) as welcome:
                for field, edge in enumerate(edges):
                    chosen_field(field, count).store(edge)
                (numbers + count * 4).store((position + 1).to(I32))
                welcome.values = [count + 1]
            return welcome.values[0]

        return take_in_order(code, code.integer("most"), consider)

    def emit(self, code: Emitter) -> None:
        lanes, count, most = code.target.lanes, code.integer("count"), code.integer("most")
        floor = code.pointer("score_floor").load(F32)
        with code.loop(code.integer("begin"), code.integer("end")) as item:

            def keys_at(position: Value) -> Value:
                scores = (code.pointer("scores") + (item.index * count + position) * 4).load(F32, lanes)
                return as_keys(scores).where(scores > floor, ABSENT)

            rank_blocks(code.index(0), code.integer("blocks"), count, keys_at)
            image, numbers = (
                item.index / code.integer("classes"),
                code.pointer("numbers") + item.index * most * 4,
            )
            found = self._choose(code.pointer("boxes") + image * count * (4 * EDGES), numbers)
            with code.loop_if_any(found, most, lanes) as unused:
                store_up_to(numbers + unused.index * 4, code.constant(I32, 0, lanes), most - unused.index)


@dataclass(frozen=True)
class ListSurvivors(Kernel):
    """From the `numbers` of one class to the outputs of `PaddedSuppression`. It has one item."""

    arguments = ("numbers", "scores", "most", "indices", "kept_scores", "found")

    def emit(self, code: Emitter) -> None:
        with code.loop(0, code.integer("most"), carried=[code.constant(I32, 0)]) as place:
            number = code.pointer("numbers").entry(place.index)
            index, is_used = (number - 1).at_least(0), number > 0
            score = (code.pointer("scores") + index * 4).load(F32)
            (code.pointer("indices") + place.index * 4).store(index.to(I32))
            (code.pointer("kept_scores") + place.index * 4).store(score.where(is_used, 0.0))
            place.values = [place.values[0] + is_used.to(I32, unsigned=True)]
        code.pointer("found").store(place.values[0])


def _suppressing(
    kernel: Suppress, workload: Workload, numbers: Tensor, limits: list[Argument], lanes: int
) -> Launch:
    images, classes, most = numbers.info.shape
    count = workload.input(1).info.shape[-1]
    arguments: dict[str, Argument] = {"boxes": workload.input(0), "scores": workload.input(1)}
    arguments |= dict(zip(("overlap_limit", "score_floor"), limits)) | ranking_scratch(count, lanes)
    arguments |= {"numbers": numbers, "chosen": Scratch(4 * (EDGES * most + lanes))}
    arguments |= {"count": count, "classes": classes, "most": most}
    cycles = hint(images * classes) * (_CYCLES_PER_CLASS + _CYCLES_PER_VECTOR * hint(count) / lanes)
    return Launch(kernel, arguments, images * classes, cycles)


def _has_types(workload: Workload, *outputs: str) -> bool:
    are_floats = all(stored_dtype(tensor) == "float32" for tensor in workload.inputs if tensor)
    return are_floats and tuple(map(stored_dtype, workload.outputs)) == outputs


def lower_per_class(operator: SuppressPerClass, workload: Workload, context: Context) -> Lowered:
    if not _has_types(workload, "int32"):
        return lacking_types(workload)
    inputs = [workload.input(index) for index in range(4)]
    kernel = Suppress(operator.is_centred, keeps_at_limit=True)
    launch = _suppressing(kernel, workload, workload.output, [*inputs[2:]], context.target.lanes)
    return [Task(workload.output, inputs, lambda: [launch])]


def lower_padded(operator: PaddedSuppression, workload: Workload, context: Context) -> Lowered:
    if not _has_types(workload, "int32", "float32", "int32"):
        return lacking_types(workload)
    if operator.sigma > 0:
        return Declined("no kernel for soft suppression")
    if operator.count == 0:
        return Declined("needs room for a box")
    boxes, scores, most = workload.input(0), workload.input(1), operator.count
    numbers = temporary((1, 1, most), DataType.S32)
    thresholds = operator.overlap_threshold, operator.score_threshold
    limits: list[Argument] = [constant([threshold], np.float32) for threshold in thresholds]
    kernel = Suppress(is_centred=False, keeps_at_limit=False)
    choosing = _suppressing(kernel, workload, numbers, limits, context.target.lanes)
    arguments: dict[str, Argument] = {"numbers": numbers, "scores": scores, "most": most}
    arguments |= dict(zip(("indices", "kept_scores", "found"), workload.outputs))
    listing = Launch(ListSurvivors(), arguments, 1, hint(most))
    return [
        Task(numbers, [boxes, scores], lambda: [choosing]),
        Task(workload.output, [numbers, scores], lambda: [listing], workload.outputs[1:]),
    ]
