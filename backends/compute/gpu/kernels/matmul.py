"""Batched products of two tensors, neither of which need be constant."""

import math

import numpy as np

from armnn_py.backends import compute as acl
from armnn_py.backends.compute.gpu.kernels.channels import Channels
from armnn_py.backends.compute.gpu.kernels.kernel import Kernel
from armnn_py.backends.compute.gpu.kernels.sizes import as_defines
from armnn_py.backends.compute.gpu.launch import Argument, Launch, c_type, group_size
from armnn_py.backends.compute.gpu.schedule import Schedule
from armnn_py.numerics.convolution import Product
from armnn_py.numerics.encoding import UNBOUNDED, Array, Shape
from armnn_py.numerics.shapes import ceil_div


def _matrix_starts(shape: Shape) -> Array:
    return np.arange(0, math.prod(shape), math.prod(shape[-2:]), dtype=np.int32).reshape(shape[:-2])


class MatMul(Kernel):
    def __init__(self, workload: acl.Workload) -> None:
        super().__init__(workload)
        assert isinstance(workload.function, acl.MatMulLayer)
        left, right = workload.input(0).info.shape, workload.input(1).info.shape
        self._left, self._right = (
            (left if len(left) > 1 else (1, *left)),
            (right if len(right) > 1 else (*right, 1)),
        )
        depth, columns = self._right[-2:]
        self._channels = Channels(
            workload, Product.MATMUL, columns, depth, UNBOUNDED, workload.function.rounding
        )

    def schedule(self, schedule: Schedule) -> None:
        left, right, channels = self.workload.input(0), self.workload.input(1), self._channels
        starts = np.stack(np.broadcast_arrays(_matrix_starts(self._left), _matrix_starts(self._right)), -1)
        height, depth = self._left[-2:]
        rows = starts.size // 2 * height
        defines = {
            **channels.defines(4),
            **as_defines(channels.sizes(4)),
            "RIGHT": c_type(right.info.encoding.dtype),
            "HEIGHT": height,
            "DEPTH": depth,
        }
        arguments: list[Argument] = [
            schedule.memory(left),
            schedule.memory(right),
            starts,
            np.int32(channels.source.offset),
            channels.terms(4, weight_offsets=channels.weight_offsets),
            np.uint32(rows),
            channels.scaling.argument(),
        ]
        items, group = rows * ceil_div(channels.count, 4), group_size(schedule.device)
        products = rows * depth * channels.count
        schedule.add(
            self.workload, Launch("matmul", defines, arguments, items, group, ("channels",), "", products)
        )
