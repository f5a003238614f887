"""tflite-runtime's `Interpreter`, on our runtime."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from enum import Enum
from typing import Any, NoReturn

import numpy as np

from armnn_py.compatible_errors import InputValueError, RunError, raised_as
from armnn_py.errors import Error
from armnn_py.frontends.tflite.file import Signature
from armnn_py.numerics.encoding import Array
from armnn_py.runtime.options import DEFAULT_BACKENDS, Options
from armnn_py.tflite.delegate import Delegate
from armnn_py.tflite.partition import ModelFile
from armnn_py.tflite.session import Details, Session


class OpResolverType(Enum):
    """Whichever is chosen, integer results are those of the reference kernels."""

    AUTO = 0
    BUILTIN = 1
    BUILTIN_REF = 2
    BUILTIN_WITHOUT_DEFAULT_DELEGATES = 3


def load_delegate(library: str, options: object = None) -> NoReturn:
    raise InputValueError(f"cannot load {library}: leave the delegate out, and choose with backends=[...]")


class SignatureRunner:
    """Call it with an array for each of the signature's inputs, by name."""

    def __init__(self, session: Session, signature: Signature) -> None:
        self._session = session
        self._inputs, self._outputs = (
            dict(sorted(signature.inputs.items())),
            dict(sorted(signature.outputs.items())),
        )

    def __call__(self, /, **inputs: Array) -> dict[str, Array]:
        if inputs.keys() != self._inputs.keys():
            raise InputValueError(f"the signature takes {list(self._inputs)}, but got {list(inputs)}")
        session = self._session
        for name, value in inputs.items():
            session.resize(self._inputs[name], np.shape(value))
        session.allocate()
        for name, value in inputs.items():
            session.set_tensor(self._inputs[name], value)
        with raised_as(RunError):
            session.invoke()
        return {name: session.tensor(index).copy() for name, index in self._outputs.items()}

    def get_input_details(self) -> dict[str, Details]:
        return {name: self._session.details(index) for name, index in self._inputs.items()}

    def get_output_details(self) -> dict[str, Details]:
        return {name: self._session.details(index) for name, index in self._outputs.items()}


def _chosen_delegate(delegates: Sequence[object]) -> Delegate | None:
    if len(delegates) > 1 or not all(isinstance(delegate, Delegate) for delegate in delegates):
        raise InputValueError("experimental_delegates cannot run here; choose with backends=[...] instead")
    return next((delegate for delegate in delegates if isinstance(delegate, Delegate)), None)


class Interpreter:
    """Takes tflite-runtime's arguments, and our `backends`. It serves one thread at a time."""

    def __init__(
        self,
        model_path: str | os.PathLike[str] | None = None,
        model_content: bytes | None = None,
        experimental_delegates: Sequence[object] | None = None,
        num_threads: int | None = None,
        experimental_op_resolver_type: object = OpResolverType.AUTO,
        experimental_preserve_all_tensors: bool = False,
        experimental_disable_delegate_clustering: bool = False,
        *,
        backends: Sequence[str] = DEFAULT_BACKENDS,
    ) -> None:
        if bool(model_path) == bool(model_content):
            raise InputValueError("give either `model_path` or `model_content`")
        delegate = _chosen_delegate(experimental_delegates or ())
        with raised_as(InputValueError):
            options = delegate.source.options if delegate else Options(backends)
            options = replace(options, threads=options.threads or num_threads)
            source = ModelFile(model_path or model_content or b"", options)
            self._signatures = source.file.signatures
        self._subgraphs = source.file.subgraphs
        self._sessions = [
            Session(source, number, experimental_preserve_all_tensors)
            for number in range(len(self._subgraphs))
        ]
        self._main = self._sessions[0]

    def allocate_tensors(self) -> None:
        """Compiles the model for the present input shapes."""
        self._main.allocate()

    def resize_tensor_input(self, input_index: int, tensor_size: Sequence[int], strict: bool = False) -> None:
        self._main.resize(input_index, tuple(map(int, tensor_size)), strict)

    def set_tensor(self, tensor_index: int, value: Any) -> None:
        memory = self._main.inputs.get(tensor_index)
        if (
            memory is not None
            and type(value) is np.ndarray
            and value.dtype is memory.dtype
            and value.shape == memory.shape
        ):
            memory[...] = value
        else:
            self._main.set_tensor(tensor_index, value)

    def invoke(self) -> None:
        try:
            self._main.invoke()
        except Error as failure:
            raise RunError(str(failure)) from failure

    def get_tensor(self, tensor_index: int, subgraph_index: int = 0) -> Array:
        session = self._sessions[subgraph_index]
        memory = session.outputs.get(tensor_index)
        return (session.tensor(tensor_index) if memory is None else memory).copy()

    def tensor(self, tensor_index: int) -> Callable[[], Array]:
        """A function that gives the tensor's present memory. Keep the function, and not the array."""
        return lambda: self._main.tensor(tensor_index)

    def reset_all_variables(self) -> None:
        for session in self._sessions:
            session.reset()

    def num_subgraphs(self) -> int:
        return len(self._subgraphs)

    def get_input_details(self) -> list[Details]:
        return [self._main.details(index) for index in self._subgraphs[0].inputs]

    def get_output_details(self) -> list[Details]:
        return [self._main.details(index) for index in self._subgraphs[0].outputs]

    def get_tensor_details(self, subgraph_index: int = 0) -> list[Details]:
        count = len(self._subgraphs[subgraph_index].tensors)
        return [self._sessions[subgraph_index].details(index) for index in range(count)]

    def get_signature_list(self) -> dict[str, dict[str, list[str]]]:
        return {
            key: {"inputs": sorted(signature.inputs), "outputs": sorted(signature.outputs)}
            for key, signature in self._signatures.items()
        }

    def get_signature_runner(self, signature_key: str | None = None) -> SignatureRunner:
        if signature_key is None and len(self._signatures) == 1:
            (signature_key,) = self._signatures
        if signature_key not in self._signatures:
            raise InputValueError(
                f"signature_key is {signature_key!r}; the model has {list(self._signatures)}"
            )
        signature = self._signatures[signature_key]
        return SignatureRunner(self._sessions[signature.subgraph], signature)
