"""Some float kernels are right only for finite numbers.

Winograd subtracts inputs from each other, and a transposed convolution multiplies some by zeros that fill out its
filters; an infinity then gives NaN where the plain sum would not. Such kernels report `NOT_FINITE`, and that call
is made again in NumPy.
"""

from collections.abc import Sequence

import numpy as np

from armnn_py.backends.compute.cpu.batches import SlicedProgram
from armnn_py.backends.compute.cpu.program import NativeProgram
from armnn_py.backends.compute.cpu.runner import NotFinite
from armnn_py.backends.compute.engine import Program
from armnn_py.backends.compute.profiling import KernelTime, ListingForm
from armnn_py.numerics.encoding import Array


class TwoTryProgram:
    def __init__(self, quick: NativeProgram | SlicedProgram, plain: Program) -> None:
        self.quick, self.schedule, self._plain = quick, quick.schedule, plain

    def __call__(self, arrays: Sequence[Array]) -> list[Array]:
        try:
            return self.quick(arrays)
        except NotFinite:
            return [np.array(result, order="C") for result in self._plain(arrays)]

    def profile(self, arrays: Sequence[Array]) -> list[KernelTime]:
        return self.quick.profile(arrays)

    def listing(self, layer_name: str, form: ListingForm) -> str:
        return self.quick.listing(layer_name, form)
