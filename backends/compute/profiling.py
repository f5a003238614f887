"""What a program reports about its kernels."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol, runtime_checkable

from armnn_py.numerics.encoding import Array

ListingForm = Literal["ir", "assembly"]


class KernelTime(NamedTuple):
    """One kernel's share of a call. Layers that were fused have one entry together."""

    layers: tuple[str, ...]
    kernel: str
    seconds: float
    multiply_adds: int
    bytes_moved: int


@runtime_checkable
class Inspectable(Protocol):
    """A program of generated kernels."""

    def profile(self, arrays: Sequence[Array]) -> list[KernelTime]:
        """Run on these inputs, timing each kernel."""

    def listing(self, layer_name: str, form: ListingForm) -> str:
        """The code of the kernels that compute a layer; empty if it has none here."""
