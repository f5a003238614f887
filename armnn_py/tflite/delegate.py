"""A TFLite delegate made with ctypes."""

import ctypes
import itertools
import os
import weakref
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from armnn_py.errors import Error, InputError
from armnn_py.numerics.encoding import Array
from armnn_py.runtime.options import DEFAULT_BACKENDS, Options
from armnn_py.tflite import c_api
from armnn_py.tflite.partition import ModelFile, Partition, divide
from armnn_py.tflite.recognition import find_subgraph


class Delegate:
    """For `Interpreter(path, experimental_delegates=[Delegate(path)])` in tflite-runtime or LiteRT.

    `refusals` then says why each node that stayed with the host did, by subgraph and node number.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | bytes,
        backends: Sequence[str] = DEFAULT_BACKENDS,
        threads: int | None = None,
        device: int | str | None = None,
    ) -> None:
        self.source = ModelFile(model, Options(backends, threads, device=device))
        self.refusals: dict[tuple[int, int], str] = {}
        native = _forever(c_api.Delegate(prepare=_take_nodes, flags=c_api.ALLOW_DYNAMIC_TENSORS))
        self._address = ctypes.addressof(native)
        _delegates[self._address] = self

    def _get_native_delegate_pointer(self) -> int:
        return self._address

    def _take_nodes(self, context: c_api.Context) -> None:
        nodes = [
            number
            for number in context.execution_plan()
            if context.node(number)[1].builtin_code != c_api.DELEGATE_OPERATOR
        ]
        subgraph = find_subgraph(context, nodes, self.source.file, self.source.content) if nodes else None
        if subgraph is None:
            return
        answer = divide(self.source, subgraph)
        refusals = answer if isinstance(answer, dict) else {}
        self.refusals.update({(subgraph, number): reason for number, reason in refusals.items()})
        is_whole = len(nodes) == len(self.source.file.subgraphs[subgraph].nodes)
        # The host creates the kernels during the next call, and they pick this up.
        _offers[ctypes.addressof(context)] = (
            subgraph,
            answer if is_whole and isinstance(answer, Partition) else None,
        )
        try:
            context.delegate_nodes([node for node in nodes if node not in refusals], _KERNEL, self._address)
        finally:
            del _offers[ctypes.addressof(context)]


class _Kernel:
    """One DELEGATE node. Its state lives in the host's variable tensors, where the host can reset it."""

    def __init__(self, delegate: Delegate, context: c_api.Context, given: c_api.DelegateParams) -> None:
        self.delegate, self._context = delegate, context
        lists = map(c_api.read_ints, (given.nodes_to_replace, given.input_tensors, given.output_tensors))
        self._subgraph, self._partition = _offers[ctypes.addressof(context)]
        self._nodes, self._inputs, self._outputs = lists
        self._addresses: list[int] | None = None

    def prepare(self) -> None:
        partition = self._partition = self._partition or Partition(
            self.delegate.source, self._subgraph, self._nodes, self._inputs, self._outputs
        )
        tensors = self._context.tensors
        plan = partition.plan([c_api.read_ints(tensors[index].dims) for index in partition.inputs])
        self._run, self._addresses = plan.run, None
        self._sources = [*partition.inputs, *partition.variables]
        self._results = [*partition.outputs, *partition.variables]
        self._indices = self._sources + self._results
        self._details = partition.tensors
        self._is_dynamic = False
        for index, made in zip(partition.outputs, plan.graph.results):
            tensor = tensors[index]
            if made.info.shape.is_static:
                self._context.resize(tensor, made.info.shape)
            elif tensor.allocation_type != c_api.DYNAMIC:
                tensor.allocation_type, tensor.data = c_api.DYNAMIC, None
            self._is_dynamic |= tensor.allocation_type == c_api.DYNAMIC

    def _view(self, index: int) -> Array:
        tensor, dtype = self._context.tensors[index], self._details[index].dtype
        if tensor.bytes and not tensor.data:
            raise InputError(f"the interpreter gave no memory to tensor {self._details[index].name!r}")
        memory = (ctypes.c_char * tensor.bytes).from_address(tensor.data) if tensor.bytes else bytearray()
        return np.ndarray(c_api.read_ints(tensor.dims), dtype, memory)

    def _invoke_resizing(self) -> None:
        results = self._run([self._view(index) for index in self._sources])
        for index, result in zip(self._results, results):
            if (tensor := self._context.tensors[index]).allocation_type == c_api.DYNAMIC:
                self._context.resize(tensor, result.shape)
            self._view(index)[...] = result

    def invoke(self) -> None:
        if self._is_dynamic:
            return self._invoke_resizing()
        # The host may move its arena without preparing this node again.
        tensors = self._context.tensors
        addresses = [tensors[index].data for index in self._indices]
        if addresses != self._addresses:
            self._source_views = [self._view(index) for index in self._sources]
            self._result_views = [self._view(index) for index in self._results]
            self._addresses = addresses
        for view, result in zip(self._result_views, self._run(self._source_views)):
            view[...] = result


# A host may outlive the delegate, and this module at exit. So what it points to is never freed, while each
# kernel lives, and keeps its delegate alive, until the host frees it.
_delegates: "weakref.WeakValueDictionary[int, Delegate]" = weakref.WeakValueDictionary()
_kernels: dict[int, _Kernel] = {}
_offers: dict[int, tuple[int, Partition | None]] = {}
_kernel_numbers = itertools.count(1)
# On a resize a host may free every kernel, and ask for new ones when it next allocates.
_recently_freed: deque[Delegate] = deque(maxlen=2)
_USER_DATA = c_api.Node.user_data.offset


def _forever(value: Any) -> Any:
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(value))
    return value


def _reporting(action: Callable[[int, int], None]) -> Any:
    """A callback whose failures become the host's errors: ctypes would print them and return garbage."""

    def callback(context: int, argument: int) -> int:
        try:
            action(context, argument)
        except BaseException as failure:
            message = str(failure) if isinstance(failure, Error) else repr(failure)
            c_api.Context.from_address(context).report(f"armnn-py: {message}\n")
            return c_api.ERROR
        return c_api.OK

    return _forever(c_api.Callback(callback))


@_reporting
def _take_nodes(context: int, delegate: int) -> None:
    if delegate not in _delegates:
        raise InputError("the delegate is gone; leave it in the list that the interpreter was given")
    _delegates[delegate]._take_nodes(c_api.Context.from_address(context))


def _create_kernel(context: int, parameters: int, _length: int) -> int:
    given, number = c_api.DelegateParams.from_address(parameters), next(_kernel_numbers)
    _kernels[number] = _Kernel(_delegates[given.delegate], c_api.Context.from_address(context), given)
    return number


def _free_kernel(_context: int, number: int, kernels: Any = _kernels, freed: Any = _recently_freed) -> None:
    """The defaults outlast the module's names at exit."""
    if number in kernels:
        freed.append(kernels.pop(number).delegate)


@_reporting
def _prepare_kernel(_context: int, node: int) -> None:
    _kernels[ctypes.c_size_t.from_address(node + _USER_DATA).value].prepare()


@_reporting
def _invoke_kernel(_context: int, node: int) -> None:
    _kernels[ctypes.c_size_t.from_address(node + _USER_DATA).value].invoke()


_KERNEL = _forever(
    c_api.Registration(
        init=c_api.InitCallback(_create_kernel),
        free=c_api.FreeCallback(_free_kernel),
        prepare=_prepare_kernel,
        invoke=_invoke_kernel,
        builtin_code=c_api.DELEGATE_OPERATOR,
        custom_name=b"armnn-py",
        version=1,
    )
)
