"""Dense layers and gathers whose constant weights stay packed."""

import numpy as np

from armnn_py.backends.compute.cpu.expressions import Finish, Given, stored_dtype
from armnn_py.backends.compute.cpu.kernel import Argument, Fault, Launch, Scratch
from armnn_py.backends.compute.cpu.memory import address_of
from armnn_py.backends.compute.cpu.operations.blockwise.byte_kernels import ByteProduct
from armnn_py.backends.compute.cpu.operations.blockwise.float_kernels import FloatRowProduct, FloatTileProduct
from armnn_py.backends.compute.cpu.operations.blockwise.gather_kernel import GatherFromPanels
from armnn_py.backends.compute.cpu.operations.blockwise.panels import Packed, Panels, pack
from armnn_py.backends.compute.cpu.operations.blockwise.records import (
    RoundEachBlock,
    RoundEachRow,
    record_bytes,
)
from armnn_py.backends.compute.cpu.operations.blockwise.tiles import PanelProduct
from armnn_py.backends.compute.cpu.operations.context import (
    NEEDS_CONSTANT_WEIGHTS,
    Context,
    Declined,
    Lowered,
    lacking_types,
)
from armnn_py.backends.compute.cpu.operations.kinds import (
    Ending,
    Producer,
    Task,
    bytes_of,
    elements_of,
    temporary,
)
from armnn_py.backends.compute.cpu.operations.products import WORD_BYTES
from armnn_py.backends.compute.cpu.targets.portable import Target
from armnn_py.backends.compute.data_type import DataType
from armnn_py.backends.compute.function import Workload
from armnn_py.backends.compute.tensor_info import Tensor
from armnn_py.numerics.blockwise import BLOCK_UNIT, LONGEST_ROUNDED_BLOCK, BlockFormat, InputRounding
from armnn_py.numerics.encoding import Array
from armnn_py.numerics.shapes import ceil_div
from armnn_py.numerics.sizes import hint
from armnn_py.operators.blockwise import BlockwiseDense, BlockwiseGather

# So many rows stay in the second-level cache while the panels pass, and repay the expansion of a panel.
_ROWS_IN_GROUP = 128
# For each vector of inputs.
_ROUNDING_CYCLES = 6


def _refusal(stored_as: BlockFormat, workload: Workload) -> Declined | None:
    if any(tensor and tensor.data is None for tensor in workload.inputs[1:]):
        return NEEDS_CONSTANT_WEIGHTS
    if stored_as.block_size % BLOCK_UNIT:
        return Declined(f"needs blocks of a multiple of {BLOCK_UNIT} weights")
    return None


def _allocation(array: Array) -> Array:
    return _allocation(array.base) if isinstance(array.base, np.ndarray) else array


def _packed(stored_as: BlockFormat, workload: Workload, context: Context) -> Packed:
    """Layers whose constants are views of the same memory, as a tied table's are, share one copy."""
    weights, scales, offsets = (tensor and tensor.data for tensor in workload.inputs[1:])
    assert weights is not None and scales is not None
    arrays = [array for array in (weights, scales, offsets) if array is not None]
    key = (stored_as, *((address_of(array), array.shape, array.strides) for array in arrays))
    owner = _allocation(weights)
    # Keeping the other arrays keeps their addresses from being used again.
    kept = [array for array in arrays if _allocation(array) is not owner]
    return context.derived(
        owner, key, lambda: (pack(stored_as, weights, scales, offsets, context.target), kept)
    )[0]


def _rounded(stored_as: BlockFormat, rounding: InputRounding, source: Tensor, target: Target) -> Task:
    blocks, count = source.info.shape[-1] // stored_as.block_size, elements_of(source) // stored_as.block_size
    records = temporary((count, record_bytes(stored_as, target)), DataType.U8)
    arguments: dict[str, Argument] = {"source": source, "records": records}
    cycles = _ROUNDING_CYCLES * hint(elements_of(source)) / target.lanes
    if rounding is InputRounding.EACH_BLOCK:
        launch = Launch(RoundEachBlock(stored_as), arguments, count, cycles)
    else:
        kernel = RoundEachRow(stored_as, rounding.is_asymmetric)
        launch = Launch(kernel, arguments | {"blocks": blocks}, count // blocks, cycles)
    return Task(records, [source], lambda: [launch])


def _product_kernel(
    panels: Panels, rounding: InputRounding, rows: int, finish: Finish, target: Target
) -> PanelProduct:
    if rounding is not InputRounding.NONE:
        tile_rows = 1 if rows == 1 else ByteProduct.most_rows(panels, target)
        return ByteProduct(panels, tile_rows, finish, rounding.is_asymmetric)
    if rows == 1:
        return FloatRowProduct(panels, 1, finish)
    return FloatTileProduct(panels, FloatTileProduct.most_rows(panels, target), finish)


def lower_dense(operator: BlockwiseDense, workload: Workload, context: Context) -> Lowered:
    stored_as, target, source = operator.stored_as, context.target, workload.input(0)
    is_rounded = operator.input_rounding is not InputRounding.NONE
    if (declined := _refusal(stored_as, workload)) is not None:
        return declined
    if source.info.data_type is not DataType.F32:
        return lacking_types(workload)
    if is_rounded and (stored_as.levels or stored_as.block_size > LONGEST_ROUNDED_BLOCK):
        return Declined(f"rounded inputs need integer weights, in blocks of at most {LONGEST_ROUNDED_BLOCK}")
    channels, blocks = workload.input(2).info.shape
    depth = blocks * stored_as.block_size
    rows = elements_of(source) // depth
    steps = [_rounded(stored_as, operator.input_rounding, source, target)] if is_rounded else []
    left = steps[0].output if is_rounded else source

    def launches(destination: Tensor, ending: Ending) -> list[Launch]:
        packed = _packed(stored_as, workload, context)
        kernel = _product_kernel(packed.panels, operator.input_rounding, rows, ending.finish, target)
        groups = ceil_div(rows, _ROWS_IN_GROUP)
        arguments: dict[str, Argument] = {
            "left": left,
            "row_bytes": blocks * record_bytes(stored_as, target) if is_rounded else depth * WORD_BYTES,
            "rows": rows,
            "groups": groups,
            "packed": packed.data,
            "panel_count": len(packed.data),
            "blocks": blocks,
            "destination": destination,
            "destination_pitch": ending.pitch,
            "columns": channels,
        }
        if isinstance(kernel, FloatTileProduct):
            arguments["expanded"] = Scratch(depth * packed.panels.word_row_bytes)
        multiply_adds = rows * channels * depth
        cycles = hint(multiply_adds) / (target.lanes * (4 if is_rounded else 2))
        return [
            Launch(kernel, arguments | ending.arguments, groups * len(packed.data), cycles, multiply_adds)
        ]

    return [*steps, Producer(workload.output, [left], Given("sum"), launches)]


def lower_gather(operator: BlockwiseGather, workload: Workload, context: Context) -> Lowered:
    indices, output = workload.input(0), workload.output
    if (declined := _refusal(operator.stored_as, workload)) is not None:
        return declined
    if operator.stored_as.levels:
        return Declined("needs a table of integers")

    def launches() -> list[Launch]:
        packed = _packed(operator.stored_as, workload, context)
        table_rows, blocks = workload.input(2).info.shape
        arguments: dict[str, Argument] = {
            "packed": packed.data,
            "blocks": blocks,
            "table_rows": table_rows,
            "indices": indices,
            "destination": output,
        }
        if operator.checks_indices:
            arguments["fault"] = Fault(f"index {{}} is outside an axis of size {table_rows}")
        kernel = GatherFromPanels(packed.panels, stored_dtype(indices), operator.checks_indices)
        cycles = hint(elements_of(output))
        return [Launch(kernel, arguments, elements_of(indices), cycles, bytes_moved=bytes_of(output))]

    return [Task(output, [indices], launches)]
