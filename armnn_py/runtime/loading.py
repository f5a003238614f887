"""From a file or bytes to a model."""

import os
from collections.abc import Mapping, Sequence
from typing import Protocol

from armnn_py.frontends import CustomOperators
from armnn_py.graph.graph import Graph
from armnn_py.graph.limits import Limits
from armnn_py.locks import preparing
from armnn_py.runtime.model import Model
from armnn_py.runtime.options import DEFAULT_BACKENDS, Options
from armnn_py.runtime.source import Source


class Network(Protocol):
    @property
    def graph(self) -> Graph: ...


def load(
    source: str | os.PathLike[str] | bytes | bytearray | memoryview | Graph | Network,
    backends: Sequence[str] = DEFAULT_BACKENDS,
    threads: int | None = None,
    signature: str | None = None,
    *,
    shapes: Mapping[str, Sequence[int | None]] | None = None,
    batch: int | None = None,
    keep: Sequence[str] = (),
    real_valued: bool = False,
    optimize: bool = True,
    device: int | str | None = None,
    limits: Limits | None = None,
    seed: int = 0,
    fast_math: bool = False,
    custom_operators: CustomOperators | None = None,
) -> Model:
    """Load a TFLite or ONNX model, from a path or from bytes, or a Network.

    backends: each layer goes to the first of these that accepts it.
    threads: how many may run the CPU kernels, or send large inputs to a GPU; None lets us choose.
    signature: which of a TFLite file's signatures to run.
    shapes: input shapes by name, in place of the file's; None marks a dimension that may change.
    batch: run this many samples at once, even if the file says 1.
    keep: names of inner tensors to return after the model's own outputs.
    real_valued: take and return float32 in place of quantized integers.
    optimize: if false, run the layers as the file has them.
    device: the index of an OpenCL device for GpuAcc, or a part of its name.
    limits: how much memory and time the model may ask for.
    seed: fixes the numbers that the model's random operators draw.
    fast_math: let CpuAcc multiply in bfloat16 in float convolutions and dense layers, where the processor can.
    custom_operators: a function for each operator that we lack, by "domain.Name" or by TFLite's custom name.
    """
    shapes = {} if shapes is None else shapes
    limits = Limits() if limits is None else limits
    options = Options(
        backends, threads, shapes, batch, keep, real_valued, optimize, device, limits, seed, fast_math
    )
    with preparing():
        return Model(Source.of(source, signature, limits).with_custom_operators(custom_operators), options)
