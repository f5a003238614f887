"""From a file or bytes to a model."""

import os
from collections.abc import Sequence
from pathlib import Path

from armnn_py import frontends
from armnn_py.errors import blame
from armnn_py.graph.graph import Graph
from armnn_py.runtime.model import Model
from armnn_py.runtime.placement import create_backend


def load(
    source: str | os.PathLike[str] | bytes | Graph,
    backends: Sequence[str] = ("CpuAcc", "CpuRef"),
    threads: int | None = None,
    signature: str | None = None,
) -> Model:
    """Load a TFLite or ONNX model. Each layer goes to the first of `backends` that accepts it."""
    created = [create_backend(name, threads) for name in backends]
    if isinstance(source, Graph):
        return Model(source, created)
    if isinstance(source, bytes):
        return Model(frontends.parse(source, None, signature), created)
    path = Path(source)
    with blame(path):
        return Model(frontends.parse(path.read_bytes(), path.parent, signature), created)
