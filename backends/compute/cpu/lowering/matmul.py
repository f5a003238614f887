"""Batched products of two tensors."""

import math
from collections.abc import Sequence

import numpy as np

from armnn_py.backends.compute.cpu.expressions import Expression, Given, Read, call
from armnn_py.backends.compute.cpu.kernel import Argument, Launch, index_table, stored_offset
from armnn_py.backends.compute.cpu.kernels import arithmetic
from armnn_py.backends.compute.cpu.kernels.matmul import MatMul, PackColumns
from armnn_py.backends.compute.cpu.kernels.pooling import Combine
from armnn_py.backends.compute.cpu.kernels.products import WORD_BYTES, Products
from armnn_py.backends.compute.cpu.lowering.attention import find_attention
from armnn_py.backends.compute.cpu.lowering.context import GROUP_RULES, Context, lowers
from armnn_py.backends.compute.cpu.lowering.integer_sums import constant_tensor
from armnn_py.backends.compute.cpu.lowering.requantization import is_float, is_per_tensor, plus, requantize
from armnn_py.backends.compute.cpu.lowering.rows import reduce_rows
from armnn_py.backends.compute.cpu.operations import Ending, Operation, Producer, Task, temporary
from armnn_py.backends.compute.cpu.targets.portable import Target
from armnn_py.backends.compute.data_type import DataType
from armnn_py.backends.compute.function import Workload
from armnn_py.backends.compute.functions.matmul import MatMulLayer
from armnn_py.backends.compute.tensor_info import Tensor
from armnn_py.numerics.convolution import Product, product_requantization
from armnn_py.numerics.encoding import UNBOUNDED, Array, Shape

# Each row of a tile takes a general register.
_MOST_ROWS = 8
_TILES_IN_PIECE = 8


class _Product:
    """The sizes of a batch of products, and how it is cut up. A vector counts as a row or a column."""

    def __init__(self, left: Shape, right: Shape, products: Products, target: Target) -> None:
        *self.left_batch, self.rows, self.depth = left if len(left) > 1 else (1, *left)
        *self.right_batch, _, self.columns = right if len(right) > 1 else (*right, 1)
        self.products, self.target = products, target
        self.vectors = target.registers // (
            16 if self.columns <= target.registers // 16 * target.lanes else 8
        )
        spare = target.registers - (self.vectors + 1) * products.parts(target) - products.temporaries(target)
        self.tile_rows = min(spare // self.vectors, _MOST_ROWS)
        self.blocks, self.words = (
            -(-self.columns // (self.vectors * target.lanes)),
            -(-self.depth // products.value),
        )
        self.block_bytes = self.vectors * (
            target.lanes * WORD_BYTES + self.words * products.weight_bytes(target)
        )

    @property
    def sizes(self) -> dict[str, Argument]:
        return {"depth": self.depth, "columns": self.columns, "block_bytes": self.block_bytes}

    def pieces(self) -> Array:
        numbers = (
            np.arange(math.prod(batch)).reshape(batch) for batch in (self.left_batch, self.right_batch)
        )
        lefts, rights = (matrices.reshape(-1, 1, 1) for matrices in np.broadcast_arrays(*numbers))
        most = self.tile_rows * _TILES_IN_PIECE
        outputs, firsts, blocks = np.ogrid[: len(lefts), : self.rows : most, : self.blocks]
        return index_table(
            lefts * self.rows + firsts,
            outputs * self.rows + firsts,
            np.minimum(self.rows - firsts, most),
            rights * self.blocks + blocks,
            blocks * self.vectors * self.target.lanes,
        )

    def packing(self, right: Tensor, zero_points: Sequence[Tensor]) -> Task:
        count = math.prod(self.right_batch) * self.blocks
        packed = temporary((count, self.block_bytes), DataType.U8)
        arguments = self.sizes | {"source": right, "destination": packed, "blocks": self.blocks}
        arguments |= zip(("left_zero", "right_zero"), zero_points)
        cycles = 2 * count * self.vectors * self.depth
        launch = Launch(PackColumns(self.products, self.vectors), arguments, count, cycles)
        return Task(packed, [right, *zero_points], lambda: [launch])

    def row_terms(self, left: Tensor, right_zero: Tensor) -> list[Operation]:
        """None are needed if the right side's zero point is the middle of its range."""
        if right_zero.data is not None and right_zero.data.item() == 128 * (
            right_zero.data.dtype == np.uint8
        ):
            return []
        total = plus(Given("value"), -self.target.activation_shift * self.depth)
        value = call(arithmetic.multiply, total, call(arithmetic.subtract, 128, Read(right_zero)))
        terms = temporary((*self.left_batch, self.rows), DataType.S32)
        return [reduce_rows(left, terms, Combine.SUM, value, self.target)]

    def launch(self, operands: Sequence[Tensor], destination: Tensor, ending: Ending) -> Launch:
        pieces = self.pieces()
        arguments = self.sizes | {
            "destination": destination,
            "pieces": pieces,
            "destination_pitch": ending.pitch,
        }
        arguments |= zip(("left", "packed", "row_terms"), operands)
        kernel = MatMul(self.products, self.tile_rows, self.vectors, len(operands) > 2, ending.finish)
        cycles = pieces[:, 2].sum() * self.vectors * (self.words * self.products.parts(self.target) / 2 + 3)
        multiply_adds = math.prod(destination.info.shape) * self.depth
        return Launch(kernel, arguments | ending.arguments, len(pieces), float(cycles), multiply_adds)


def multiply_matrices(
    left: Tensor,
    right: Tensor,
    zero_points: Sequence[Tensor],
    output: Tensor,
    value: Expression,
    target: Target,
) -> list[Operation]:
    """NumPy's matmul of floats, or of bytes with a zero point for each side. `value` is given the `sum`."""
    product = _Product(
        left.info.shape, right.info.shape, Products.BYTES if zero_points else Products.FLOAT, target
    )
    steps = [
        product.packing(right, zero_points),
        *(product.row_terms(left, zero_points[1]) if zero_points else []),
    ]
    operands, has_columns = [left, *(step.output for step in steps)], len(right.info.shape) > 1

    def launches(destination: Tensor, ending: Ending) -> list[Launch]:
        pitch = ending.pitch if has_columns else ending.finish.element_bytes
        return [product.launch(operands, destination, ending._replace(pitch=pitch))]

    return [*steps, Producer(output, operands, value, launches, by_channel=has_columns)]


@lowers(MatMulLayer)
def _matmul(function: MatMulLayer, workload: Workload, context: Context) -> list[Operation] | None:
    tensors = (workload.input(0), workload.input(1))
    left, right, output = (tensor.info.encoding for tensor in (*tensors, workload.output))
    if all(map(is_float, (left, right, output))):
        return multiply_matrices(*tensors, [], workload.output, Given("sum"), context.target)
    limit = 255 * 255 * tensors[0].info.shape[-1]
    are_bytes = is_per_tensor(left, 1) and right.dtype in (np.int8, np.uint8) and not np.ptp(right.offsets)
    if not (are_bytes and right.is_quantized and is_per_tensor(output, 1, 2) and limit < 2**31):
        return None
    finish = product_requantization(Product.MATMUL, left, right, output, UNBOUNDED, function.rounding)
    value = requantize(Given("sum"), finish, (-limit, limit), output, context.target)
    zero_points = [constant_tensor(np.array(stored_offset(side)), DataType.U8) for side in (left, right)]
    return multiply_matrices(*tensors, zero_points, workload.output, value, context.target)


GROUP_RULES.append(find_attention)
