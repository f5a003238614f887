"""Finding the first layer at which two runs of a model part."""

import difflib
import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from armnn_py.errors import BackendError, InputError
from armnn_py.graph.graph import Graph, Layer, Tensor
from armnn_py.graph.tensor_info import TensorInfo
from armnn_py.numerics.encoding import Array, Operand, is_integer
from armnn_py.numerics.quantization import Rounding, encode
from armnn_py.runtime.inputs import Inputs
from armnn_py.runtime.model import Model
from armnn_py.runtime.source import Source
from armnn_py.tools import other_runtimes
from armnn_py.tools.files import PathLike
from armnn_py.tools.inspection import inner_tensors

RUNTIMES = ("litert", "xnnpack", "onnxruntime")
# Float kernels that only reorder their sums stay far above this.
FLOAT_SNR_DB = 60.0
# Below this, quantization's error has a third of the signal's amplitude.
ORIGINAL_SNR_DB = 10.0


class Difference(NamedTuple):
    """`largest` is in real units, and `largest_steps` in those of the stored integers.

    `differing` and `saturated` are shares of the elements. `snr_db` sets the other run's power against
    that of the difference.
    """

    layer: str
    operator: str
    largest: float
    largest_steps: float | None
    differing: float
    snr_db: float
    saturated: float | None
    diverges: bool


class Comparison(NamedTuple):
    """`layers` come from runs that keep every tensor, and so fuse no kernels; `outputs` from plain ones.

    `fused` is a layer that diverges only when it is run together with those before it.
    """

    layers: list[Difference]
    outputs: list[Difference]
    fused: Difference | None = None

    @property
    def first_divergent(self) -> Difference | None:
        return next((row for row in (*self.layers, self.fused, *self.outputs) if row and row.diverges), None)


def _saturated(ours: Operand) -> float | None:
    """An end of the range that stands for zero is a ReLU's doing, and is not counted."""
    if not ours.encoding.is_quantized or not ours.array.size:
        return None
    at_an_end = np.isin(ours.array.astype(np.int64), ours.encoding.limits)
    return float(np.mean(at_an_end & (ours.centered() != 0)))


def _difference(
    layer: str, operator: str, ours: Operand, theirs: Operand, min_snr_db: float | None
) -> Difference:
    """Without `min_snr_db`, integers must be equal."""
    if ours.array.shape != theirs.array.shape:
        return Difference(layer, operator, math.inf, None, 1.0, -math.inf, _saturated(ours), True)
    got, wanted = (np.asarray(operand.real(), np.float64).ravel() for operand in (ours, theirs))
    differs = (got != wanted) & ~(np.isnan(got) & np.isnan(wanted))
    if not (ours.encoding.is_quantized or theirs.encoding.is_quantized) and is_integer(ours.array.dtype):
        differs = np.ravel(ours.array != theirs.array)  # float64 cannot tell all 64-bit integers apart.
    with np.errstate(all="ignore"):
        errors = np.nan_to_num(np.abs(got[differs] - wanted[differs]), nan=np.inf, posinf=np.inf)
        power = np.square(wanted[np.isfinite(wanted)]).sum()
        snr_db = float(10 * np.log10(power / np.square(errors).sum())) if errors.size else math.inf
    largest, scales = float(errors.max(initial=0)), ours.encoding.scales
    is_exact = min_snr_db is None and (is_integer(ours.array.dtype) or ours.array.dtype == bool)
    diverges = (
        bool(errors.size) if is_exact else not snr_db >= (FLOAT_SNR_DB if min_snr_db is None else min_snr_db)
    )
    steps = round(largest / float(scales[0]), 2) if scales.size == 1 else None
    share = errors.size / max(got.size, 1)
    return Difference(layer, operator, largest, steps, share, snr_db, _saturated(ours), diverges)


def _outputs(model: Model, arrays: Sequence[Array]) -> list[Operand]:
    """From fresh state, and without touching the model's."""
    plan = model.plan([array.shape for array in arrays])
    results = plan.run([*arrays, *(state.initial for state in plan.graph.states)])
    return [Operand(array, info.encoding) for info, array in zip(model.outputs.values(), results)]


def _output_rows(
    model: Model, arrays: Sequence[Array], theirs: Sequence[Operand], min_snr_db: float | None
) -> list[Difference]:
    pairs = zip(model.outputs, _outputs(model, arrays), theirs)
    return [_difference(name, "output", ours, other, min_snr_db) for name, ours, other in pairs]


def _optimized_graph(model: Model, arrays: Sequence[Array]) -> Graph:
    return model.plan([array.shape for array in arrays]).graph


def _tensors(model: Model, graph: Graph, wanted: Sequence[Tensor], arrays: Sequence[Array]) -> list[Operand]:
    """These tensors of an optimized graph, on the model's backends."""
    opened = replace(graph, outputs={str(number): tensor for number, tensor in enumerate(wanted)})
    options = replace(model.options, shapes={}, batch=None, keep=(), real_valued=False, optimize=False)
    return _outputs(Model(Source(opened, "the optimized graph"), options), arrays)


def _each_layer(model: Model, graph: Graph, arrays: Sequence[Array]) -> list[tuple[Layer, Operand]]:
    layers = [layer for layer in graph.layers for _ in layer.outputs]
    tensors = [tensor for layer in graph.layers for tensor in layer.outputs]
    return list(zip(layers, _tensors(model, graph, tensors, arrays)))


def _fused_fault(
    models: Sequence[Model], graph: Graph, arrays: Sequence[Array], min_snr_db: float | None
) -> Difference | None:
    """Bisects for the layer at which the graph, cut there and otherwise fused as usual, starts to diverge."""

    @cache
    def divergence(last: int) -> Difference | None:
        layer, later = graph.layers[last], graph.layers[last + 1 :]
        needed = {*graph.results, *(tensor for each in later for tensor in each.inputs)}
        cut = [tensor for each in graph.layers[: last + 1] for tensor in each.outputs if tensor in needed]
        pairs = zip(*(_tensors(model, graph, cut, arrays) for model in models))
        rows = (
            _difference(layer.name, layer.operator.kind, ours, theirs, min_snr_db) for ours, theirs in pairs
        )
        return next((row for row in rows if row.diverges), None)

    first = bisect_left(range(len(graph.layers)), True, key=lambda last: divergence(last) is not None)
    return divergence(first) if first < len(graph.layers) else None


def compare_backends(
    model: Model, inputs: Inputs, backends: Sequence[str] = ("CpuRef",), min_snr_db: float | None = None
) -> Comparison:
    """The model as it was loaded, against itself on other backends."""
    arrays = model.arrange(inputs)
    other = model.with_options(
        backends=backends, device=model.options.device if "GpuAcc" in backends else None
    )
    graph = _optimized_graph(model, arrays)
    layers = [
        _difference(layer.name, layer.operator.kind, ours, theirs, min_snr_db)
        for (layer, ours), (_, theirs) in zip(
            _each_layer(model, graph, arrays), _each_layer(other, graph, arrays)
        )
    ]
    result = Comparison(layers, _output_rows(model, arrays, _outputs(other, arrays), min_snr_db))
    if result.first_divergent in result.outputs:
        return result._replace(fused=_fused_fault([model, other], graph, arrays, min_snr_db))
    return result


def _run_other(runtime: str, path: Path, arrays: Sequence[Array]) -> other_runtimes.TheirResults:
    if runtime not in RUNTIMES:
        raise InputError(f"there is no runtime {runtime!r}; choose from {', '.join(RUNTIMES)}")
    try:
        if runtime == "onnxruntime":
            return other_runtimes.run_onnxruntime(path, arrays)
        return other_runtimes.run_litert(path, arrays, reference=runtime == "litert")
    except Exception as failure:  # These runtimes' errors have no base in common.
        raise BackendError(f"{runtime} cannot run {path}: {failure}") from failure


def compare_with_runtime(
    model: Model, inputs: Inputs, runtime: str, path: PathLike, min_snr_db: float | None = None
) -> Comparison:
    """Against one of `RUNTIMES` on the model's file at `path`. Layers are the file's, in its layout."""
    arrays = model.arrange(inputs)
    inner, outputs = _run_other(runtime, Path(path), arrays)
    known = set(inner_tensors(model))
    inner = [tensor for tensor in inner if tensor.name in known]
    opened = model.with_options(keep=[tensor.name for tensor in inner]) if inner else model
    ours = dict(zip(opened.outputs, _outputs(opened, arrays)))
    layers = [
        _difference(layer, operator, ours[name], Operand(array, ours[name].encoding), min_snr_db)
        for layer, operator, name, array in inner
    ]
    theirs = [Operand(array, info.encoding) for array, info in zip(outputs, model.outputs.values())]
    return Comparison(layers, _output_rows(model, arrays, theirs, min_snr_db))


def _for_original(given: Operand, info: TensorInfo) -> Array:
    """The same real values, in the original's type and layout."""
    real = given.real()
    layouts = [real, real.transpose(0, 3, 1, 2), real.transpose(0, 2, 3, 1)] if real.ndim == 4 else [real]
    fitting = next((array for array in layouts if info.shape.admits(array.shape)), None)
    if fitting is None:
        raise InputError(f"the original takes shape {info.shape} where the model takes {real.shape}")
    return encode(fitting, info.encoding, Rounding.TFLITE)


def _matching(
    ours: list[tuple[Layer, Operand]], theirs: list[tuple[Layer, Operand]]
) -> list[tuple[int, int]]:
    """Layers of one kind and shape are paired by name, or else by their order."""
    our_forms, their_forms = (
        [(layer.operator.kind, result.array.shape) for layer, result in side] for side in (ours, theirs)
    )
    blocks = difflib.SequenceMatcher(None, our_forms, their_forms, autojunk=False).get_matching_blocks()
    pairs = {first + step: second + step for first, second, size in blocks for step in range(size)}
    named = {
        (layer.name, form): position for position, ((layer, _), form) in enumerate(zip(theirs, their_forms))
    }
    for position, ((layer, _), form) in enumerate(zip(ours, our_forms)):
        if len(layer.outputs) == 1 and (layer.name, form) in named:
            pairs[position] = named[layer.name, form]
    return sorted(pairs.items())


def compare_with_original(
    model: Model, inputs: Inputs, original: Model, min_snr_db: float | None = None
) -> Comparison:
    """A quantized model against the float one that it was made from, which may have another format."""
    min_snr_db = ORIGINAL_SNR_DB if min_snr_db is None else min_snr_db
    if (len(model.inputs), len(model.outputs)) != (len(original.inputs), len(original.outputs)):
        raise InputError(f"the inputs and outputs of {original} do not match those of {model}")
    arrays = model.arrange(inputs)
    real = [
        _for_original(Operand(array, info.encoding), wanted)
        for array, info, wanted in zip(arrays, model.inputs.values(), original.inputs.values())
    ]
    ours = _each_layer(model, _optimized_graph(model, arrays), arrays)
    theirs = _each_layer(original, _optimized_graph(original, real), real)
    layers = [
        _difference(
            ours[mine][0].name, ours[mine][0].operator.kind, ours[mine][1], theirs[other][1], min_snr_db
        )
        for mine, other in _matching(ours, theirs)
    ]
    return Comparison(layers, _output_rows(model, arrays, _outputs(original, real), min_snr_db))
