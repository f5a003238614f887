"""Float Winograd subtracts inputs from each other, so an infinite one gives NaN where the direct sum would not.

Its kernel reports any sum that is not finite, and that call is then made again without it.
"""

from collections.abc import Callable, Sequence
from functools import cache

from armnn_py.backends.compute.cpu.program import NativeProgram
from armnn_py.backends.compute.cpu.runner import NotFinite
from armnn_py.backends.compute.profiling import KernelTime, ListingForm
from armnn_py.numerics.encoding import Array


class TwoTryProgram:
    def __init__(self, quick: NativeProgram, link_direct: Callable[[], NativeProgram]) -> None:
        self.quick, self.schedule, self._direct = quick, quick.schedule, cache(link_direct)

    def __call__(self, arrays: Sequence[Array]) -> list[Array]:
        try:
            return self.quick(arrays)
        except NotFinite:
            return self._direct()(arrays)

    def profile(self, arrays: Sequence[Array]) -> list[KernelTime]:
        return self.quick.profile(arrays)

    def listing(self, layer_name: str, form: ListingForm) -> str:
        return self.quick.listing(layer_name, form)
