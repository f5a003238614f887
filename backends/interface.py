"""What the runtime asks of a backend."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from armnn_py.backends.compute.engine import KernelKind
from armnn_py.graph.graph import Layer, Tensor
from armnn_py.numerics.encoding import Array

# Takes an array for each input and returns one for each output. Several threads may call it at once.
# Unless its layers run on "numpy" kernels, which may return views, the results are new arrays.
Executable = Callable[[Sequence[Array]], list[Array]]


@dataclass(frozen=True)
class Accepted:
    """A backend will run `layer`. `prepared` is the backend's own, and comes back to it in `compile`."""

    layer: Layer
    kernel: KernelKind
    prepared: Any = None


@dataclass(frozen=True)
class Refused:
    reason: str


class Backend:
    """One instance serves one model, so that its plans for different shapes share packed weights."""

    name: ClassVar[str]
    # Whether it is offered layers whose shapes only running them can tell.
    takes_unknown_shapes: ClassVar[bool] = False
    # Whether its executables take, and then return, arrays whose `on_device` is true.
    takes_device_arrays: ClassVar[bool] = False

    def __init__(self, threads: int | None = None) -> None:
        self.threads = threads

    def consider(self, layer: Layer) -> Accepted | Refused:
        raise NotImplementedError

    def compile(
        self, layers: Sequence[Accepted], inputs: Sequence[Tensor], outputs: Sequence[Tensor]
    ) -> Executable:
        """Join a run of accepted layers: either all of them have "numpy" kernels, or none has."""
        raise NotImplementedError
