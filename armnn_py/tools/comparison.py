"""Finding the first layer at which two runs of a model part.

Each `against_...` function gives a `Comparer`, which loads what it needs once and then takes many inputs.
"""

import difflib
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from weakref import WeakKeyDictionary

from armnn_py.errors import InputError
from armnn_py.graph.graph import Graph, Layer, Tensor
from armnn_py.graph.tensor_info import TensorInfo
from armnn_py.numerics.encoding import Array, Operand, Shape
from armnn_py.numerics.quantization import Rounding, encode
from armnn_py.runtime.inputs import Inputs
from armnn_py.runtime.model import Model
from armnn_py.runtime.plan import Plan
from armnn_py.runtime.source import Source
from armnn_py.tools.child_process import child_process
from armnn_py.tools.differences import Comparison, Difference, difference
from armnn_py.tools.files import PathLike
from armnn_py.tools.findings import is_vector
from armnn_py.tools.inspection import inner_tensors
from armnn_py.tools.other_runtimes import RUNTIMES

Comparer = Callable[[Inputs], Comparison]

# Below this, quantization's error has a third of the signal's amplitude.
ORIGINAL_SNR_DB = 10.0
# Where LiteRT's reference kernels may round one step away from those of tflite-runtime 2.14.
_LITERT_ROUNDS_OTHERWISE = {
    "int8": ("FULLY_CONNECTED",),
    "uint8": ("FULLY_CONNECTED", "CONV_2D"),
    "int16": ("FULLY_CONNECTED", "TRANSPOSE_CONV", "RELU", "RELU6", "LEAKY_RELU", "ABS"),
}


def _outputs(model: Model, arrays: Sequence[Array]) -> list[Operand]:
    """From fresh state, so `model` must be a copy of our own."""
    model.reset()
    return [Operand(array, model.outputs[name].encoding) for name, array in model.run(list(arrays)).items()]


def _comparison(
    layers: list[Difference],
    model: Model,
    arrays: Sequence[Array],
    theirs: Sequence[Operand],
    min_snr_db: float | None,
) -> Comparison:
    """Adds what an ordinary run of `model` gives."""
    ours = _outputs(model, arrays)
    pairs = zip(model.outputs, ours, theirs)
    rows = [difference(name, "output", mine, other, min_snr_db) for name, mine, other in pairs]
    mine, other = ours[0].array, theirs[0].array
    has_top = is_vector(mine) and mine.shape == other.shape and mine.dtype.kind in "fiu"
    return Comparison(layers, rows, top=(int(mine.argmax()), int(other.argmax())) if has_top else None)


def _shapes(arrays: Sequence[Array]) -> tuple[Shape, ...]:
    return tuple(array.shape for array in arrays)


def _layer_results(graph: Graph) -> list[Tensor]:
    return [tensor for layer in graph.layers for tensor in layer.outputs]


def _opened(model: Model, graph: Graph, wanted: Sequence[Tensor]) -> Model:
    """Gives these tensors of an optimized graph, on the model's backends."""
    opened = replace(graph, outputs={str(number): tensor for number, tensor in enumerate(wanted)})
    options = replace(model.options, shapes={}, batch=None, keep=(), real_valued=False, optimize=False)
    return Model(Source(opened, "the optimized graph"), options)


def _visits(model: Model, arrays: Sequence[Array]) -> list[tuple[Plan, Sequence[Array]]]:
    """The plan and the inputs of each stage that a call from fresh state reaches. A loop gives its first step."""
    model.reset()
    visits = model.plan(_shapes(arrays)).visits([*arrays, *model.state])
    return [
        (plan, sources[: len(plan.graph.inputs)]) for plan, sources, _ in visits if None not in plan.shapes
    ]


def _each_layer(model: Model, planner: Model) -> Callable[[Sequence[Array]], list[tuple[Layer, Operand]]]:
    """Runs the graph as `planner` optimizes it on the backends of `model`, and keeps every layer's result."""
    prepared: WeakKeyDictionary[Plan, Model] = WeakKeyDictionary()

    def results(plan: Plan, arrays: Sequence[Array]) -> Iterator[tuple[Layer, Operand]]:
        layers = plan.graph.layers
        if plan not in prepared:
            prepared[plan] = _opened(model, plan.graph, _layer_results(plan.graph))
        return zip([layer for layer in layers for _ in layer.outputs], _outputs(prepared[plan], arrays))

    return lambda arrays: [pair for visit in _visits(planner, arrays) for pair in results(*visit)]


def _fused_fault(
    models: Sequence[Model], graph: Graph, arrays: Sequence[Array], min_snr_db: float | None
) -> Difference | None:
    """Bisects for the layer at which the graph, cut there and otherwise fused as usual, starts to diverge."""

    @cache
    def divergence(last: int) -> Difference | None:
        layer, later = graph.layers[last], graph.layers[last + 1 :]
        needed = {*graph.results, *(tensor for each in later for tensor in each.inputs)}
        cut = [tensor for each in graph.layers[: last + 1] for tensor in each.outputs if tensor in needed]
        pairs = zip(*(_outputs(_opened(model, graph, cut), arrays) for model in models))
        rows = (
            difference(layer.name, layer.operator.kind, ours, theirs, min_snr_db) for ours, theirs in pairs
        )
        return next((row for row in rows if row.diverges), None)

    first = bisect_left(range(len(graph.layers)), True, key=lambda last: divergence(last) is not None)
    return divergence(first) if first < len(graph.layers) else None


def _with_layers_apart(graph: Graph) -> Graph:
    """Each layer's result is both an output and, for the layers that read it, a further input."""
    given = [*graph.inputs.values(), *_layer_results(graph)]
    layers = [replace(layer, outputs=[replace(tensor) for tensor in layer.outputs]) for layer in graph.layers]
    return replace(
        graph,
        inputs={f"given {number}": tensor for number, tensor in enumerate(given)},
        layers=layers,
        states=[replace(state, after=state.before) for state in graph.states],
    )


def _inheritance(model: Model, other: Model) -> Callable[[Sequence[Array]], bool]:
    """Tells whether `other` gives each layer's result from our inputs to that layer, and an ordinary run ends alike."""
    prepared: WeakKeyDictionary[Plan, tuple[Model, Model]] = WeakKeyDictionary()

    def is_inherited(arrays: Sequence[Array]) -> bool:
        visits = _visits(model, arrays)
        if len(visits) != 1:
            return False  # The results of one stage would not vouch for the model's outputs.
        ((plan, given),) = visits
        graph, tensors = plan.graph, _layer_results(plan.graph)
        if plan not in prepared:
            apart = _with_layers_apart(graph)
            prepared[plan] = (
                _opened(model, graph, [*tensors, *graph.outputs.values()]),
                _opened(other, apart, _layer_results(apart)),
            )
        together, on_their_own = prepared[plan]
        kept = _outputs(together, given)
        ours, our_outputs = kept[: len(tensors)], kept[len(tensors) :]
        theirs = _outputs(on_their_own, [*given, *(result.array for result in ours)])
        ordinary = _outputs(model, arrays)
        pairs = [*zip(ours, theirs), *zip(ordinary, our_outputs)]
        return len(ordinary) == len(our_outputs) and not any(
            difference("", "", mine, wanted, None).diverges for mine, wanted in pairs
        )

    return is_inherited


def against_backends(
    model: Model, backends: Sequence[str] = ("CpuRef",), min_snr_db: float | None = None
) -> Comparer:
    """The model as it was loaded, against itself on other backends."""
    model = model.with_options()
    other = model.with_options(
        backends=backends, device=model.options.device if "GpuAcc" in backends else None
    )
    our_layers, their_layers = _each_layer(model, model), _each_layer(other, model)
    is_inherited = _inheritance(model, other)

    def compare(inputs: Inputs) -> Comparison:
        arrays = model.arrange(inputs)
        layers = [
            difference(layer.name, layer.operator.kind, ours, theirs, min_snr_db)
            for (layer, ours), (_, theirs) in zip(our_layers(arrays), their_layers(arrays))
        ]
        result = _comparison(layers, model, arrays, _outputs(other, arrays), min_snr_db)
        if result.first_divergent is None:
            return result
        if result.first_divergent not in result.outputs:
            # With a threshold of the user's own, the growth of the error is what is being checked.
            return result._replace(is_inherited=min_snr_db is None and is_inherited(arrays))
        faults = (
            _fused_fault([model, other], plan.graph, given, min_snr_db)
            for plan, given in _visits(model, arrays)
        )
        return result._replace(fused=next(filter(None, faults), None))

    return compare


@contextmanager
def against_runtime(
    model: Model, runtime: str, path: PathLike, min_snr_db: float | None = None
) -> Iterator[Comparer]:
    """Against one of `RUNTIMES` on the model's file at `path`. Layers are the file's, in its layout."""
    if runtime not in RUNTIMES:
        raise InputError(f"there is no runtime {runtime!r}; choose from {', '.join(RUNTIMES)}")
    model = model.with_options()
    known = set(inner_tensors(model))
    keeping = cache(lambda names: model.with_options(keep=names) if names else model)
    against_reference = cache(lambda: against_backends(model))

    def is_known(first: Difference | None, ours: dict[str, Operand], arrays: Sequence[Array]) -> bool:
        """Later layers inherit the difference, so CpuRef must vouch that it hides no fault of ours."""
        if runtime != "litert" or first is None or first.layer not in ours or first.largest_steps != 1:
            return False
        operators = _LITERT_ROUNDS_OTHERWISE.get(ours[first.layer].array.dtype.name, ())
        return first.operator in operators and against_reference()(list(arrays)).first_divergent is None

    def compare(inputs: Inputs) -> Comparison:
        arrays = model.arrange(inputs)
        inner, outputs = child.call(RUNTIMES[runtime], Path(path), arrays, known)
        opened = keeping(tuple(tensor.name for tensor in inner))
        ours = dict(zip(opened.outputs, _outputs(opened, arrays)))
        layers = [
            difference(layer, operator, ours[name], Operand(array, ours[name].encoding), min_snr_db)
            for layer, operator, name, array in inner
        ]
        theirs = [Operand(array, info.encoding) for array, info in zip(outputs, model.outputs.values())]
        result = _comparison(layers, model, arrays, theirs, min_snr_db)
        return result._replace(is_known=is_known(result.first_divergent, ours, arrays))

    with child_process(f"{runtime} cannot run {path}") as child:
        yield compare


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


def against_original(model: Model, original: Model, min_snr_db: float | None = None) -> Comparer:
    """A quantized model against the float one that it was made from, which may have another format."""
    min_snr_db = ORIGINAL_SNR_DB if min_snr_db is None else min_snr_db
    if (len(model.inputs), len(model.outputs)) != (len(original.inputs), len(original.outputs)):
        raise InputError(f"the inputs and outputs of {original} do not match those of {model}")
    model, original = model.with_options(), original.with_options()
    our_layers, their_layers = _each_layer(model, model), _each_layer(original, original)

    def compare(inputs: Inputs) -> Comparison:
        arrays = model.arrange(inputs)
        real = [
            _for_original(Operand(array, info.encoding), wanted)
            for array, info, wanted in zip(arrays, model.inputs.values(), original.inputs.values())
        ]
        ours, theirs = our_layers(arrays), their_layers(real)
        pairs = [(*ours[mine], theirs[other][1]) for mine, other in _matching(ours, theirs)]
        layers = [
            difference(layer.name, layer.operator.kind, mine, other, min_snr_db)
            for layer, mine, other in pairs
        ]
        return _comparison(layers, model, arrays, _outputs(original, real), min_snr_db)

    return compare


def compare_backends(
    model: Model, inputs: Inputs, backends: Sequence[str] = ("CpuRef",), min_snr_db: float | None = None
) -> Comparison:
    return against_backends(model, backends, min_snr_db)(inputs)


def compare_with_runtime(
    model: Model, inputs: Inputs, runtime: str, path: PathLike, min_snr_db: float | None = None
) -> Comparison:
    with against_runtime(model, runtime, path, min_snr_db) as compare:
        return compare(inputs)


def compare_with_original(
    model: Model, inputs: Inputs, original: Model, min_snr_db: float | None = None
) -> Comparison:
    return against_original(model, original, min_snr_db)(inputs)
