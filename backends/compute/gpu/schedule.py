"""From workloads to launches. Elementwise layers join the kernel before them, and moves the one after."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from armnn_py.backends import compute as acl
from armnn_py.backends.compute.gpu.arrivals import Arrival, is_for_the_host
from armnn_py.backends.compute.gpu.device import DeviceInfo
from armnn_py.backends.compute.gpu.epilogue import DType, Epilogue, dtype_of, sole_variable
from armnn_py.backends.compute.gpu.launch import ByValue, Launch, Packed, Storage, c_type, group_size
from armnn_py.backends.compute.gpu.views import PADDING, View
from armnn_py.numerics.encoding import Array

Memory = Storage | Packed


@dataclass(frozen=True, eq=False)
class Value:
    """A tensor that may not exist yet: `view` of `memory`, through `epilogue`, with `fill` for padding."""

    memory: Memory
    stored_dtype: DType
    view: View
    epilogue: Epilogue
    fill: Array | None = None
    layers: tuple[str, ...] = ()

    @classmethod
    def of(cls, memory: Memory, dtype: DType, shape: tuple[int, ...]) -> "Value":
        return cls(memory, dtype, View.of(shape), Epilogue(dtype))

    @property
    def is_stored(self) -> bool:
        return self.view.is_dense and self.epilogue.is_empty

    @property
    def count(self) -> int:
        return math.prod(self.view.shape)

    @property
    def whole_storage(self) -> Storage | None:
        """The storage that is this tensor and no more. A stored tensor may be the leading part of another."""
        if not (self.is_stored and isinstance(self.memory, Storage)):
            return None
        return self.memory if self.memory.size == self.count * self.stored_dtype.itemsize else None


def widest_vector(count: int, device: DeviceInfo) -> int:
    """Large tensors need several loads in flight from each work item to keep memory busy."""
    return 8 if device.is_gpu and count >= 8192 * device.compute_units else 4


def storage_for(tensor: acl.Tensor) -> Storage:
    return Storage(math.prod(tensor.info.shape) * dtype_of(tensor).itemsize)


def _after_quantization(value: Value, arrival: Arrival) -> Value:
    """The same value, from an input that the host has quantized."""
    dtype, rest = dtype_of(arrival.quantization.output), replace(value.epilogue, transform=None)
    return replace(value, memory=arrival.from_bytes.source, stored_dtype=dtype, epilogue=rest)


class Schedule:
    """Kernels add their launches to it, in the order of the workloads."""

    def __init__(
        self,
        device: DeviceInfo,
        workloads: Sequence[acl.Workload],
        inputs: Sequence[acl.Tensor],
        outputs: Sequence[acl.Tensor],
    ) -> None:
        self.device = device
        self.launches: list[Launch] = []
        self.absorbed: set[acl.Workload] = set()
        self.inputs = [storage_for(tensor) for tensor in inputs]
        self.arrivals: dict[Storage, Arrival] = {}
        self._values: dict[acl.Tensor, Value] = {}
        for tensor, storage in zip(inputs, self.inputs):
            self.assign(tensor, storage)
        # None stands for the caller, who reads the outputs.
        self._readers: dict[acl.Tensor | None, set[acl.Workload | None]] = defaultdict(set)
        for workload in workloads:
            for source in workload.inputs:
                self._readers[source].add(workload)
        for tensor in outputs:
            self._readers[tensor].add(None)
        for tensor, storage in zip(inputs, self.inputs):
            if (reader := self._sole_reader(tensor)) and is_for_the_host(reader):
                self.arrivals[storage] = Arrival.of(reader, storage)

    def value(self, tensor: acl.Tensor) -> Value:
        if tensor not in self._values:
            data = tensor.data
            assert data is not None
            self.assign(tensor, Packed(data, None, data.nbytes, lambda: data))
        return self._values[tensor]

    def assign(self, tensor: acl.Tensor, memory: Memory) -> None:
        self._values[tensor] = Value.of(memory, dtype_of(tensor), tensor.info.shape)

    def define(self, workload: acl.Workload, value: Value) -> None:
        """Give the workload's output a value, which is computed now only if several layers read it."""
        self._values[workload.output] = replace(value, layers=(*value.layers, workload.name))
        if len(self._readers[workload.output]) > 1:
            self.memory(workload.output)

    def stored(self, tensor: acl.Tensor) -> Value:
        self.memory(tensor)
        return self.value(tensor)

    def memory(self, tensor: acl.Tensor) -> Memory:
        """Where the tensor's elements lie in order."""
        value = self.value(tensor)
        self.assign(tensor, value.memory if value.is_stored else self.store(value))
        return self._values[tensor].memory

    def deepened(self, workload: acl.Workload, depth: int) -> Memory:
        """The same for a first input, with its last axis lengthened to `depth` by elements of no meaning."""
        tensor = workload.input(0)
        present = tensor.info.shape[-1]
        if present == depth:
            return self.memory(tensor)
        value, indices = self.value(tensor), np.arange(depth)
        view = value.view.taking(len(tensor.info.shape) - 1, np.where(indices < present, indices, PADDING))
        return self.store(replace(value, view=view, layers=value.layers or (workload.name,)))

    def store(self, value: Value) -> Storage:
        storage = Storage(value.count * value.epilogue.dtype.itemsize)
        self.store_into(storage, value, value.count, value.count, 0)
        return storage

    def store_into(self, storage: Storage, value: Value, length: int, pitch: int, start: int) -> None:
        """Write the elements in rows of `length`, which lie `pitch` apart from `start` on."""
        launch = self._storing(storage, value, length, pitch, start)
        self.launches.append(launch)
        if isinstance(value.memory, Storage) and (arrival := self.arrivals.get(value.memory)):
            arrival.from_floats.launches.append(launch)
            quantized = _after_quantization(value, arrival)
            arrival.from_bytes.launches.append(self._storing(storage, quantized, length, pitch, start))
            arrival.results.append(storage)

    def _storing(self, storage: Storage, value: Value, length: int, pitch: int, start: int) -> Launch:
        vector = math.gcd(length, pitch, start, widest_vector(value.count, self.device))
        place = "(index)" if length == pitch else f"((index) / {length}u * {pitch}u + (index) % {length}u)"
        launch = self.gather(value, value.epilogue.dtype, vector, start)
        launch.defines = {**launch.defines, "OUTPUT_AT(index)": place}
        return self._completed(launch, value.epilogue, storage, value.layers)

    def gather(self, value: Value, output: DType, vector: int, start: int = 0) -> Launch:
        """The launch that reads a value's view, for elements of type `output`."""
        source_at, positions = value.view.addressing()
        element = c_type(value.stored_dtype)
        defines = {
            "INPUT": element,
            "VALUE": element,
            "SOURCE_AT(index)": source_at,
            "OUTPUT_AT(index)": "(index)",
        }
        fill = np.zeros((), output) if value.fill is None else value.fill
        return Launch(
            "gather",
            {**defines, "VECTOR": vector, "ALIGNED": True},
            [
                value.memory,
                positions,
                ByValue("OUTPUT", fill.tobytes()),
                np.uint32(value.count),
                np.uint32(start),
            ],
            value.count // vector,
            group_size(self.device),
        )

    def _sole_reader(self, tensor: acl.Tensor) -> acl.Workload | None:
        readers = self._readers[tensor]
        return next(iter(readers)) if len(readers) == 1 else None

    def _extended(self, epilogue: Epilogue, tensor: acl.Tensor, reader: acl.Workload) -> Epilogue | None:
        if isinstance(reader.function, acl.ReshapeLayer):
            return epilogue
        if sole_variable(reader) is tensor:
            return epilogue.then(reader)
        if isinstance(reader.function, acl.EltwiseLayer) and epilogue.is_empty:
            side = int(reader.input(0) is tensor)
            other = reader.input(side)
            is_ready = other in self._values or other.data is not None
            if is_ready and other.info.shape == tensor.info.shape:
                return epilogue.combining(reader, side)
        return None

    def fuse(self, workload: acl.Workload, epilogue: Epilogue) -> tuple[Epilogue, list[acl.Workload]]:
        """Extend the workload's epilogue over as many of the layers after it as will fit."""
        chain = [workload]
        while reader := self._sole_reader(chain[-1].output):
            if not (extended := self._extended(epilogue, chain[-1].output, reader)):
                break
            epilogue = extended
            chain.append(reader)
        self.absorbed.update(chain)
        return epilogue, chain

    def add(self, workload: acl.Workload, launch: Launch) -> None:
        """Add the launch that computes a workload, which so far lacks the arguments of its epilogue."""
        self.add_fused(launch, *self.fuse(workload, Epilogue(dtype_of(workload.output))))

    def add_fused(self, launch: Launch, epilogue: Epilogue, chain: Sequence[acl.Workload]) -> None:
        storage = storage_for(chain[-1].output)
        layers = (*launch.layers, *(workload.name for workload in chain))
        self.launches.append(self._completed(launch, epilogue, storage, layers))
        self.assign(chain[-1].output, storage)

    def _completed(
        self, launch: Launch, epilogue: Epilogue, output: Storage, layers: tuple[str, ...]
    ) -> Launch:
        other = self.memory(epilogue.other) if epilogue.other else None
        arguments = [*launch.arguments, output, other, *epilogue.arguments()]
        defines = {**launch.defines, **epilogue.defines()}
        return replace(launch, defines=defines, arguments=arguments, layers=tuple(dict.fromkeys(layers)))

    def results(self, outputs: Sequence[acl.Tensor]) -> list[Storage]:
        """Storage for each output that holds nothing more, and that no input or other output shares."""
        results: list[Storage] = []
        for tensor in outputs:
            value = self.value(tensor)
            storage = value.whole_storage
            is_shared = storage in (*self.inputs, *results)
            results.append(storage if storage and not is_shared else self.store(value))
        return results
