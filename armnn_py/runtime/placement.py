"""Giving each layer to the first backend that accepts it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib import import_module

from armnn_py.backends.interface import Accepted, Backend
from armnn_py.errors import BackendError, UnsupportedError
from armnn_py.graph.graph import Layer

_BACKEND_PACKAGES = {"CpuAcc": "cpu", "CpuRef": "reference", "GpuAcc": "gpu"}


def create_backend(name: str, threads: int | None) -> Backend:
    if name not in _BACKEND_PACKAGES:
        raise BackendError(f"there is no backend {name!r}; choose from {', '.join(_BACKEND_PACKAGES)}")
    return getattr(import_module(f"armnn_py.backends.{_BACKEND_PACKAGES[name]}"), name)(threads)


@dataclass(frozen=True)
class Placement:
    """Where a layer runs. `refusals` has the reason of each backend that was asked first and declined."""

    layer: str
    operator: str
    backend: str
    kernel: str
    refusals: dict[str, str]
    accepted: Accepted = field(repr=False, compare=False)


def place(layer: Layer, backends: Sequence[Backend]) -> Placement:
    refusals: dict[str, str] = {}
    for backend in backends:
        answer = backend.consider(layer)
        if isinstance(answer, Accepted):
            return Placement(layer.name, layer.operator.kind, backend.name, answer.kernel, refusals, answer)
        refusals[backend.name] = answer.reason
    reasons = "; ".join(f"{name}: {reason}" for name, reason in refusals.items())
    raise UnsupportedError(f"no backend takes {layer}. {reasons}")
