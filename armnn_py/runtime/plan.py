"""Making a graph ready to run on inputs of given shapes."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from armnn_py.backends.compute.cpu.memory import constant
from armnn_py.backends.interface import Backend
from armnn_py.errors import ModelError, blame
from armnn_py.graph.graph import Graph
from armnn_py.graph.tensor_shape import TensorShape
from armnn_py.graph.verification import verify_memory
from armnn_py.locks import preparing
from armnn_py.numerics.encoding import Array
from armnn_py.numerics.sizes import Symbols, applied
from armnn_py.passes.constants import DerivedConstants
from armnn_py.passes.optimize import optimized, with_unique_names
from armnn_py.passes.specialize import specialize
from armnn_py.runtime.free_sizes import (
    Guards,
    can_be_symbols,
    has_free_sizes,
    symbolic_shapes,
    with_pinned_sizes,
)
from armnn_py.runtime.options import Options
from armnn_py.runtime.placement import place
from armnn_py.runtime.ready import GraphRunner, PlanKey, Ready, Shapes, Sizes, sizes_of
from armnn_py.runtime.steps import Step, StepRunner, compile_steps

if TYPE_CHECKING:
    from armnn_py.backends.compute.cpu.linking.boundary import Boundary
    from armnn_py.backends.compute.cpu.program import Program

logger = logging.getLogger("armnn_py.runtime")


# Without generated code, a plan for fixed sizes runs faster than a symbolic one. But a stage in a loop may meet new
# sizes at every step, so after this many plans it gets a symbolic one.
_PLANS_BEFORE_SYMBOLS = 4


def _generates_code(backends: Mapping[str, Backend]) -> bool:
    first: Any = next(iter(backends.values()))
    return first.name == "CpuAcc" and not first.why_unusable


def takes_symbols(backends: Mapping[str, Backend]) -> bool:
    """A device's kernels have sizes in their source."""
    return "GpuAcc" not in backends


def run_on_copies(runner: GraphRunner, sources: Sequence[Array], count: int, sizes: Sizes) -> list[Array]:
    """A graph's results from its sources, which are `count` inputs and then the state, and stay as they are."""
    state = [constant(array) for array in sources[count:]]
    return [*runner.run(sources[:count], sizes, state or ()), *state]


def _declared(graph: Graph, deciding: Sequence[int]) -> list[TensorShape]:
    """What is fixed in each entry of a case."""
    return [
        *(tensor.info.shape for tensor in graph.inputs.values()),
        *[TensorShape.unspecified()] * len(deciding),
    ]


class Visit(NamedTuple):
    """A plan that a call used, the sources of its first use, and how many uses there were."""

    plan: "Plan"
    sources: Sequence[Array]
    uses: int


class Plan:
    """The graph before and after the passes, and where its layers run. `compile` adds `steps` and `ready`.

    If it `is_symbolic`, the graphs have symbolic sizes, with `shapes` as their examples. If the
    whole graph is one call of generated code, it also adds that `program`. After the shapes of the inputs,
    `shapes` has the elements of those that are `deciding`.
    """

    steps: list[Step]
    ready: Ready

    def __init__(
        self,
        graph: Graph,
        shapes: Shapes,
        backends: Mapping[str, Backend],
        options: Options,
        constants: DerivedConstants,
        is_symbolic: bool,
        deciding: Sequence[int] = (),
    ) -> None:
        self.shapes = tuple(shapes)
        self.sizes = sizes_of(shapes)
        self._backends = backends
        self._limits = options.limits
        self.program: Program | None = None
        self._is_compiled = False
        self.symbols: Symbols | None = None
        self.unoptimized_graph = self._specialized(graph, deciding, constants, is_symbolic)
        with self._planning():
            self.graph = self.unoptimized_graph
            if options.optimize:
                is_for_gpu = next(iter(backends)) == "GpuAcc"
                self.graph = optimized(self.graph, constants, spells_out_attention=is_for_gpu)
            self.graph = with_unique_names(self.graph)
            self.activation_bytes = verify_memory(self.graph)
            self.placement = place(self.graph, backends.values())

    def _specialized(
        self, graph: Graph, deciding: Sequence[int], constants: DerivedConstants, is_symbolic: bool
    ) -> Graph:
        """A stage's inputs have no declared sizes. Once weights have fixed some, it starts again with numbers."""
        declared = _declared(graph, deciding)
        count = len(graph.inputs)
        while True:
            self.symbols = Symbols() if is_symbolic else None
            with self._planning():
                case: Any = (
                    symbolic_shapes(self.symbols, declared, self.shapes) if self.symbols else self.shapes
                )
                specialized = specialize(graph, case[:count], constants, dict(zip(deciding, case[count:])))
                fixed = list(map(with_pinned_sizes, declared[:count], case))
            if fixed == declared[:count]:
                return specialized
            declared[:count] = fixed

    @contextmanager
    def _planning(self) -> Iterator[None]:
        with preparing(), self._limits.applied(), applied(self.symbols):
            yield

    def native_boundary(self) -> "Boundary | None":
        """The graph's ends as compute tensors, if CpuAcc can run all of it as one program."""
        cpu: Any = self._backends.get("CpuAcc")
        is_native = all(each.backend == "CpuAcc" and each.kernel != "numpy" for each in self.placement)
        keeps_shapes = all(state.before.info.shape == state.after.info.shape for state in self.graph.states)
        if cpu and not cpu.why_unusable and is_native and keeps_shapes:
            with suppress(ModelError):
                return cpu.boundary(self.graph)
        return None

    def compile(self) -> None:
        with self._planning():
            if not self._is_compiled:
                self._compile(PlanKey.of(self.shapes, is_symbolic=self.symbols is not None))
                self._is_compiled = True

    def _compile(self, key: PlanKey) -> None:
        graph = self.graph
        if boundary := self.native_boundary():
            cpu: Any = self._backends["CpuAcc"]
            with blame("compiling for CpuAcc"):
                runner = cpu.compile_whole([placed.accepted for placed in self.placement], boundary)
            self.steps = [Step(runner, graph.sources, graph.results, [], self.placement)]
            self.program = runner.program
            self.ready = Ready(key, runner)
            return
        self.steps = compile_steps(graph, self.placement, self._backends)
        # Linking a step may add guards, so what checks them is made after all the steps.
        guards: Any = self.symbols and Guards(self.symbols)
        if guards and _generates_code(self._backends):
            guards = self._backends["CpuAcc"].compile([], [], [])
        on_device = [self._backends[placed.backend].takes_device_arrays for placed in self.placement]
        self.ready = Ready(
            key,
            StepRunner(graph, self.steps, self._limits, guards),
            takes_device_arrays=len(self.steps) == 1 and all(on_device),
            held_bytes=self.activation_bytes if any(on_device) else 0,
            output_shapes=[tensor.info.shape for tensor in graph.outputs.values()],
        )

    def run(self, sources: Sequence[Array]) -> list[Array]:
        """The graph's results from its sources, which have the plan's shapes and are left as they are."""
        return run_on_copies(self.ready.runner, sources, len(self.graph.inputs), self.sizes)

    @property
    def stages(self) -> list["Plan"]:
        """A `StagedPlan` has several."""
        return [self]

    def visits(self, sources: Sequence[Array]) -> list[Visit]:
        return [Visit(self, sources, 1)]


class Planner:
    """Makes the plans of one graph, which share their packed weights.

    That of a stage has `deciding` inputs, if only none, and shares `constants` with the other stages.
    """

    def __init__(
        self,
        graph: Graph,
        backends: Mapping[str, Backend],
        options: Options,
        constants: DerivedConstants | None = None,
        deciding: Sequence[int] | None = None,
    ) -> None:
        self._graph, self._backends, self._options = graph, backends, options
        self._constants = constants or DerivedConstants()
        self._deciding = deciding or ()
        self._is_stage = deciding is not None
        self._plan_count = 0
        # The latest plan also keeps the derived weights alive for the next.
        self._latest: Plan | None = None

    def _made(self, shapes: Shapes, is_symbolic: bool, compiled: bool) -> Plan:
        if (
            (plan := self._latest) is None
            or plan.shapes != tuple(shapes)
            or (plan.symbols and not is_symbolic)
        ):
            plan = Plan(
                self._graph,
                shapes,
                self._backends,
                self._options,
                self._constants,
                is_symbolic,
                self._deciding,
            )
            self._latest = plan
            self._plan_count += 1
        if compiled:
            plan.compile()
        return plan

    def _wants_symbols(self, shapes: Shapes) -> bool:
        keeps_changing = self._is_stage and self._plan_count >= _PLANS_BEFORE_SYMBOLS
        return (
            takes_symbols(self._backends)
            and (_generates_code(self._backends) or keeps_changing)
            and has_free_sizes(_declared(self._graph, self._deciding), shapes)
            and can_be_symbols(shapes[len(self._graph.inputs) :])
        )

    def plan(self, shapes: Shapes, compiled: bool = True) -> Plan:
        with preparing():
            if self._wants_symbols(shapes):
                try:
                    plan = self._made(shapes, True, compiled)
                    # A plan can fail its own guards: for huge sizes, their 64-bit arithmetic would overflow.
                    if not compiled or plan.ready.runner.admits(plan.sizes):
                        return plan
                except (ModelError, TypeError, AttributeError):
                    # Either the sizes are wrong, which the plan below reports, or some rule needs plain ints.
                    logger.debug("No symbolic plan for %s", shapes, exc_info=True)
            return self._made(shapes, False, compiled)
