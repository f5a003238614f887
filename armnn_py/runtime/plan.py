"""Graphs made ready to run on inputs of one set of shapes, and a cache of them."""

from collections import OrderedDict
from collections.abc import Mapping, Sequence

from armnn_py.backends.interface import Backend, Executable
from armnn_py.graph.graph import Graph
from armnn_py.graph.verification import verify_memory
from armnn_py.numerics.encoding import Shape
from armnn_py.passes.constants import DerivedConstants
from armnn_py.passes.optimize import optimized, with_unique_names
from armnn_py.passes.specialize import specialize
from armnn_py.runtime.locks import ForkSafeLock
from armnn_py.runtime.options import Options
from armnn_py.runtime.placement import place
from armnn_py.runtime.steps import Step, StepRunner, compile_steps

CACHED_PLANS = 64
# Each plan keeps its buffers, so fewer large ones are kept; but always two, to let shapes alternate.
_CACHED_BYTES = 512 << 20


class Plan:
    """`run` takes the graph's sources and returns its results, unchecked, as arrays that the caller owns."""

    steps: list[Step]
    run: Executable

    def __init__(self, unoptimized_graph: Graph, graph: Graph, backends: Mapping[str, Backend]) -> None:
        self.unoptimized_graph, self.graph = unoptimized_graph, graph
        self.activation_bytes = verify_memory(graph)
        self.placement = place(graph.layers, backends.values())
        self.is_compiled = self.takes_device_arrays = False

    def compile(self, backends: Mapping[str, Backend], options: Options) -> None:
        self.steps = steps = compile_steps(self.graph, self.placement, backends)
        edges = [(step.inputs, step.outputs) for step in steps]
        if edges == [(self.graph.sources, self.graph.results)] and steps[0].is_compiled:
            self.run = steps[0].run
            self.takes_device_arrays = backends[self.placement[0].backend].takes_device_arrays
        else:
            self.run = StepRunner(self.graph, steps, options.limits)
        self.is_compiled = True


class Planner:
    """Makes the plans of one model, one at a time, and keeps the most recently used."""

    def __init__(self, graph: Graph, backends: Mapping[str, Backend], options: Options) -> None:
        self._graph, self._backends, self._options = graph, backends, options
        self._constants = DerivedConstants()
        self._plans: OrderedDict[tuple[Shape | None, ...], Plan] = OrderedDict()
        self._cache_lock, self._planning_lock = ForkSafeLock(), ForkSafeLock()

    def plan(self, shapes: Sequence[Shape | None], compiled: bool = True) -> Plan:
        key = tuple(shapes)
        # Calls with known shapes do not wait while another thread compiles.
        if (plan := self._cached(key)) and plan.is_compiled:
            return plan
        with self._planning_lock.current, self._options.limits.applied():
            plan = self._cached(key) or self._placed(key)
            if compiled and not plan.is_compiled:
                plan.compile(self._backends, self._options)
            with self._cache_lock.current:
                self._plans[key] = plan
                while self._is_overfull():
                    self._plans.popitem(last=False)
        return plan

    def _is_overfull(self) -> bool:
        held = sum(plan.activation_bytes for plan in self._plans.values())
        return len(self._plans) > (CACHED_PLANS if held <= _CACHED_BYTES else 2)

    def _cached(self, key: tuple[Shape | None, ...]) -> Plan | None:
        with self._cache_lock.current:
            if plan := self._plans.get(key):
                self._plans.move_to_end(key)
        return plan

    def _placed(self, shapes: Sequence[Shape | None]) -> Plan:
        specialized = specialize(self._graph, shapes, self._constants)
        graph = with_unique_names(
            optimized(specialized, self._constants) if self._options.optimize else specialized
        )
        return Plan(specialized, graph, self._backends)
