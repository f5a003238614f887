"""Layers that only move elements. All but concatenation are views, which the next layer reads through."""

import math
from dataclasses import replace

import numpy as np

from armnn_py.backends import compute as acl
from armnn_py.backends.compute.gpu.kernels.kernel import Kernel
from armnn_py.backends.compute.gpu.schedule import Schedule, storage_for
from armnn_py.backends.compute.gpu.views import PADDING, View
from armnn_py.numerics import movement
from armnn_py.numerics.encoding import Encoding, Operand


class Reshape(Kernel):
    def schedule(self, schedule: Schedule) -> None:
        value = schedule.value(self.workload.input(0))
        if not value.view.is_dense:
            value = schedule.stored(self.workload.input(0))
        schedule.define(self.workload, replace(value, view=View.of(self.workload.output.info.shape)))


class Permute(Kernel):
    def schedule(self, schedule: Schedule) -> None:
        function, value = self.workload.function, schedule.value(self.workload.input(0))
        assert isinstance(function, acl.PermuteLayer)
        view = value.view.transposed(function.numpy_order(len(value.view.axes)))
        schedule.define(self.workload, replace(value, view=view))


class Slice(Kernel):
    def schedule(self, schedule: Schedule) -> None:
        function, value = self.workload.function, schedule.value(self.workload.input(0))
        assert isinstance(function, acl.StridedSliceLayer)
        view = value.view
        for axis, taken in enumerate(function.numpy_ranges(view.shape)):
            view = view.taking(axis, np.arange(taken.start, taken.stop, taken.step))
        schedule.define(self.workload, replace(value, view=view))


class Pad(Kernel):
    def schedule(self, schedule: Schedule) -> None:
        function, source = self.workload.function, self.workload.input(0)
        assert isinstance(function, acl.PadLayer)
        value = schedule.value(source)
        if function.mode is movement.PaddingMode.Constant:
            value = value if value.fill is None else schedule.stored(source)
            nothing = Operand(np.empty(0, source.info.encoding.dtype), source.info.encoding)
            value = replace(
                value, fill=movement.pad(nothing, ((0, 1),), function.mode, function.constant_value)
            )
        view = value.view
        for axis, pads in enumerate(function.numpy_pads(len(view.axes))):
            indices = Operand(np.arange(view.shape[axis]), Encoding.of(np.int64))
            view = view.taking(axis, movement.pad(indices, (pads,), function.mode, PADDING))
        schedule.define(self.workload, replace(value, view=view))


class Concatenate(Kernel):
    def schedule(self, schedule: Schedule) -> None:
        function, output = self.workload.function, self.workload.output
        assert isinstance(function, acl.ConcatenateLayer)
        axis, storage, start = function.numpy_axis(len(output.info.shape)), storage_for(output), 0
        for part in filter(None, self.workload.inputs):
            value, length = schedule.value(part), math.prod(part.info.shape[axis:])
            value = replace(value, layers=(*value.layers, self.workload.name))
            schedule.store_into(storage, value, length, math.prod(output.info.shape[axis:]), start)
            start += length
        schedule.assign(output, storage)
