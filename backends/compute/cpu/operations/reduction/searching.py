"""The index of the largest or smallest element along an axis."""

import math

from armnn_py.backends.compute.cpu.expressions import call, stored_dtype
from armnn_py.backends.compute.cpu.kernel import Argument, Launch
from armnn_py.backends.compute.cpu.memory import CACHE_LINE
from armnn_py.backends.compute.cpu.operations.context import Context, Lowered, lacking_types
from armnn_py.backends.compute.cpu.operations.finishing import ELEMENT_TYPES
from armnn_py.backends.compute.cpu.operations.kinds import (
    Operation,
    Task,
    element_bytes_of,
    elements_of,
    temporary,
)
from armnn_py.backends.compute.cpu.operations.movement.rules import permutation
from armnn_py.backends.compute.cpu.operations.reduction.search_kernels import (
    SearchBlends,
    SearchColumns,
    SearchRows,
)
from armnn_py.backends.compute.cpu.operations.resize.axes import Counted, between_table
from armnn_py.backends.compute.cpu.operations.resize.kernels import mix_integers
from armnn_py.backends.compute.cpu.operations.resize.rules import (
    DOWNWARDS,
    along_height,
    exact_axes,
    tie_centre,
)
from armnn_py.backends.compute.data_type import DataType
from armnn_py.backends.compute.descriptors import ReductionOperation
from armnn_py.backends.compute.function import Workload
from armnn_py.backends.compute.functions.resampling import ScaleLayer
from armnn_py.backends.compute.functions.searching import ArgMinMaxLayer
from armnn_py.backends.compute.memory import round_up
from armnn_py.backends.compute.tensor_info import Tensor
from armnn_py.numerics.shapes import ceil_div
from armnn_py.numerics.sizes import hint, smaller

# Folding a vector into one index costs about as much as transposing this many elements.
_SHORTEST_ROW = 32


def _goal(function: ArgMinMaxLayer, output: Tensor) -> tuple[str, bool]:
    """The type of the indices, and whether they are those of the largest."""
    return f"int{8 * element_bytes_of(output)}", function.op is ReductionOperation.ARG_IDX_MAX


def lower_search(function: ArgMinMaxLayer, workload: Workload, context: Context) -> Lowered:
    source, output, lanes = workload.input(0), workload.output, context.target.lanes
    shape, dtype = source.info.shape, stored_dtype(source)
    if dtype not in ELEMENT_TYPES:
        return lacking_types(workload)
    axis = function.numpy_axis(len(shape))
    length, width, count = shape[axis], math.prod(shape[axis + 1 :]), elements_of(output)
    is_by_row = width == 1 and hint(length) >= max(lanes, _SHORTEST_ROW)
    operations: list[Operation] = []
    if width == 1 and not is_by_row:
        operations.append(
            permutation(source, (axis, *(other for other in range(len(shape)) if other != axis)))
        )
        source, width = operations[0].output, count
    arguments: dict[str, Argument] = {
        "source": source,
        "destination": output,
        "length": length,
        "width": width,
    }
    if is_by_row:
        launch = Launch(
            SearchRows(dtype, *_goal(function, output)),
            arguments,
            count,
            hint(count) * (20 + 2 * hint(length) / lanes),
        )
    else:
        strips = count // width * ceil_div(width, lanes)
        launch = Launch(
            SearchColumns(dtype, *_goal(function, output)),
            arguments,
            strips,
            hint(strips * (10 + 2 * length)),
        )
    return [*operations, Task(output, [source], lambda: [launch])]


def lower_search_of_resized(
    earlier: Workload, workload: Workload, context: Context
) -> list[Operation] | None:
    """The head of a segmentation network: the class of each pixel, without ever storing the enlarged scores."""
    resize, search, output = earlier.function, workload.function, workload.output
    assert isinstance(search, ArgMinMaxLayer)
    if not isinstance(resize, ScaleLayer) or search.numpy_axis(4) != 3:
        return None
    source = earlier.input(0)
    if element_bytes_of(source) != 1 or not (exact := exact_axes(resize, source)):
        return None
    (rows, columns), (batch, height, _, channels), width = (
        exact,
        source.info.shape,
        earlier.output.info.shape[2],
    )
    word = DataType.U16 if rows.bits + columns.bits <= 8 and channels <= 2**8 else DataType.S32
    row_bits = 8 * word.dtype.itemsize - 8 - columns.bits
    if channels > 2**24:
        return None
    # With the width outermost, its pass has long runs whatever the number of channels.
    sideways = permutation(source, (0, 2, 1, 3))
    # Padding the planes keeps their loads aligned.
    padded = round_up(width, CACHE_LINE // word.dtype.itemsize)
    across = Counted(padded, lambda index: columns.neighbours.at(smaller(index, width - 1)))
    widened, plane_bytes = temporary((batch, padded, height, channels), word), padded * word.dtype.itemsize
    value = call(mix_integers, *DOWNWARDS, bits=columns.bits)
    widening = along_height(sideways.output, across, value, widened, context.target)
    planes = permutation(widened, (0, 2, 3, 1))

    def scaled(index: int) -> tuple[int, int, int]:
        lower, upper, weight = rows.neighbours.at(index)
        return lower, upper, weight * 2 ** (row_bits - rows.bits)

    def launches() -> list[Launch]:
        lines = rows.neighbours.outputs
        _, table = between_table(Counted(lines, scaled), channels * plane_bytes, batch, height)
        arguments: dict[str, Argument] = {"source": planes.output, "destination": output, "rows": table}
        arguments |= {
            "channels": channels,
            "width": width,
            "plane_bytes": plane_bytes,
            "whole_weight": 1 << row_bits,
        }
        kernel = SearchBlends(word.numpy_name, *_goal(search, output), tie_centre(source.info.encoding))
        return [
            Launch(kernel, arguments, batch * lines, hint(elements_of(earlier.output)) / context.target.lanes)
        ]

    return [sideways, widening, planes, Task(output, [planes.output], launches)]
