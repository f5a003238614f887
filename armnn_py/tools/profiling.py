"""Where a call's time goes."""

import json
import math
import statistics
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from armnn_py.backends.compute.profiling import Inspectable, KernelTime
from armnn_py.graph.evaluation import evaluate_layer, value_of
from armnn_py.graph.graph import Layer, Tensor
from armnn_py.numerics.encoding import Array
from armnn_py.runtime.inputs import Inputs
from armnn_py.runtime.model import Model
from armnn_py.runtime.plan import Plan
from armnn_py.runtime.steps import Step


class LayerTime(NamedTuple):
    """One kernel. Layers that were fused have one entry together."""

    layers: tuple[str, ...]
    operators: tuple[str, ...]
    backend: str
    kernel: str
    seconds: float
    multiply_adds: int
    bytes_moved: int

    @property
    def name(self) -> str:
        return " + ".join(self.layers) or self.kernel

    @property
    def multiply_adds_per_second(self) -> float:
        return self.multiply_adds / self.seconds if self.seconds else 0.0


def _multiply_adds(layer: Layer, values: dict[Tensor, Array]) -> int:
    sizes = [value_of(tensor, values).shape for tensor in (*layer.inputs[:2], *layer.outputs[:1]) if tensor]
    match layer.operator.kind:
        case "Convolution" | "FullyConnected":
            return math.prod(sizes[2]) * math.prod(sizes[1][1:])
        case "DepthwiseConvolution":
            return math.prod(sizes[2]) * math.prod(sizes[1][:-1])
        case "TransposeConvolution":
            return math.prod(sizes[0][:-1]) * math.prod(sizes[1])
        case "BatchMatMul":
            return math.prod(sizes[2]) * sizes[0][-1]
    return 0


def _time_each_layer(step: Step, arrays: Sequence[Array]) -> Iterator[KernelTime]:
    values = dict(zip(step.inputs, arrays))
    for layer in (placed.accepted.layer for placed in step.placement):
        start = time.perf_counter()
        results = evaluate_layer(layer, values)
        seconds = time.perf_counter() - start
        values.update(zip(layer.outputs, results))
        moved = sum(value_of(tensor, values).nbytes for tensor in (*layer.inputs, *layer.outputs) if tensor)
        yield KernelTime((layer.name,), "numpy", seconds, _multiply_adds(layer, values), moved)


def _time_step(step: Step, arrays: Sequence[Array]) -> list[KernelTime]:
    if isinstance(step.run, Inspectable):
        return step.run.profile(arrays)
    if not step.is_compiled:
        return list(_time_each_layer(step, arrays))
    start = time.perf_counter()
    step.run(arrays)
    seconds = time.perf_counter() - start
    return [
        KernelTime(tuple(placed.layer for placed in step.placement), step.placement[0].kernel, seconds, 0, 0)
    ]


def _profile_plan(plan: Plan, sources: Sequence[Array], iterations: int) -> list[LayerTime]:
    values = dict(zip(plan.graph.sources, sources))
    operators = {placed.layer: placed.operator for placed in plan.placement}
    times = []
    for step in plan.steps:
        arrays = [values[tensor] for tensor in step.inputs]
        values.update(zip(step.outputs, step.run(arrays)))
        for samples in zip(*(_time_step(step, arrays) for _ in range(iterations))):
            layers, kernel, _, *work = samples[0]
            kinds = tuple(operators[name] for name in layers if name in operators)
            seconds = statistics.median(sample.seconds for sample in samples)
            times.append(LayerTime(layers, kinds, step.placement[0].backend, kernel, seconds, *work))
    return times


def profile(model: Model, inputs: Inputs, iterations: int = 20) -> list[LayerTime]:
    """The median time of each kernel, in the order in which they run. Recurrent state is left as it is."""
    arrays = model.arrange(inputs)
    return _profile_plan(model.plan([array.shape for array in arrays]), [*arrays, *model.state], iterations)


def trace(times: Sequence[LayerTime]) -> str:
    """Trace Event JSON, for Perfetto: the times end to end, with a track for each backend."""
    tracks = {
        backend: number for number, backend in enumerate(dict.fromkeys(row.backend for row in times), 1)
    }
    events: list[dict[str, object]] = [
        {"ph": "M", "name": "thread_name", "pid": 1, "tid": number, "args": {"name": backend}}
        for backend, number in tracks.items()
    ]
    # Whole nanoseconds, so that rounding cannot make neighbours overlap.
    start = 0
    for row in times:
        duration = round(row.seconds * 1e9)
        place = {"pid": 1, "tid": tracks[row.backend], "ts": start / 1e3, "dur": duration / 1e3}
        events.append(
            {"ph": "X", "name": row.name, "cat": "+".join(row.operators), **place, "args": row._asdict()}
        )
        start += duration
    return json.dumps({"traceEvents": events})
