"""The standard `onnx.backend` interface. The module itself is the backend that `BackendTest` takes."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import numpy as np
import onnx
from onnx import helper
from onnx.backend import base

from armnn_py.errors import BackendError, Error, InputError
from armnn_py.numerics.encoding import Array
from armnn_py.runtime.loading import load
from armnn_py.runtime.model import Model
from armnn_py.runtime.options import Options

# BackendTest hands its own tolerances to every backend.
_TEST_RUNNER_KEYWORDS = ("rtol", "atol")


class Prepared(base.BackendRep):
    """`model` is the `armnn_py.Model` underneath."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._results = base.namedtupledict("Outputs", list(model.outputs))

    def run(self, inputs: Any, **options: Any) -> tuple[Array, ...]:
        """Takes what `Model.run` takes. The results can be indexed by position or by name."""
        if options:
            raise InputError(f"run takes no options, but got {', '.join(options)}; give them to prepare")
        if isinstance(inputs, list | tuple):
            inputs = [np.asarray(value) if isinstance(value, np.generic) else value for value in inputs]
        return self._results(*self.model.run(inputs).values())


class Backend(base.Backend):
    """Other keywords are those of `armnn_py.load`: `backends=["GpuAcc"]` is how to use a GPU."""

    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device in ("CPU", "CPU:0")

    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **options: Any) -> Prepared:
        if not cls.supports_device(device):
            raise BackendError(f"device is {device!r}, expected 'CPU'; for a GPU, pass backends=['GpuAcc']")
        options = {name: value for name, value in options.items() if name not in _TEST_RUNNER_KEYWORDS}
        if unknown := options.keys() - {option.name for option in fields(Options)}:
            raise InputError(f"options {sorted(unknown)} are not among those of armnn_py.load")
        return Prepared(load(model.SerializeToString(), **options))

    @classmethod
    def is_compatible(cls, model: onnx.ModelProto, device: str = "CPU", **options: Any) -> bool:
        try:
            cls.prepare(model, device, **options)
        except Error:
            return False
        return True

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Sequence[Array],
        device: str = "CPU",
        outputs_info: Sequence[tuple[np.dtype[Any], tuple[int, ...]]] | None = None,
        **options: Any,
    ) -> tuple[Array, ...]:
        """The outputs' types and shapes are inferred, so `outputs_info` is not needed."""
        names = [name for name in node.input if name]
        if len(names) != len(inputs):
            raise InputError(f"the {node.op_type} node takes {len(names)} inputs, but got {len(inputs)}")
        arrays = {name: np.asarray(value) for name, value in zip(names, inputs)}
        sources = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
            for name, array in arrays.items()
        ]
        results = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
        version = options.pop("opset_version", 1 if node.domain else onnx.defs.onnx_opset_version())
        model = helper.make_model(
            helper.make_graph([node], node.op_type, sources, results),
            opset_imports=[helper.make_opsetid(node.domain, version)],
        )
        return cls.prepare(model, device, **options).run(arrays)


is_compatible = Backend.is_compatible
prepare = Backend.prepare
run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device
