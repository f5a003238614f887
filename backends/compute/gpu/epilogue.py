"""Elementwise layers as the parts of `epilogue.cl`, which run inside the kernel before them."""

import re
import struct
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from armnn_py.backends import compute as acl
from armnn_py.backends.compute.gpu.launch import Argument, ByValue, Defines, c_type, read_kernel
from armnn_py.backends.compute.gpu.linear_sums import fit_linear_sum
from armnn_py.backends.compute.gpu.scaling import Scaling
from armnn_py.numerics import tabulation
from armnn_py.numerics.binary import SUMS, FixedPointAddition, sum_factors
from armnn_py.numerics.encoding import Array
from armnn_py.numerics.quantization import Rounding

DType = np.dtype[Any]

UNARY_FUNCTIONS = (
    acl.ActivationLayer,
    acl.UnaryEltwiseLayer,
    acl.QuantizationLayer,
    acl.DequantizationLayer,
    acl.RelabelLayer,
    acl.CastLayer,
    acl.LookupLayer,
)


def dtype_of(tensor: acl.Tensor) -> DType:
    return tensor.info.encoding.dtype


def _every_pattern(dtype: DType) -> Array:
    """Each value of a narrow type, at the index that its bits spell."""
    patterns = np.arange(256**dtype.itemsize).astype(f"u{dtype.itemsize}")
    return patterns.astype(bool) if dtype.kind == "b" else patterns.view(dtype)


@cache
def _macro(name: str) -> str:
    if not re.search(rf"^#define {name}\(", read_kernel("epilogue"), re.MULTILINE):
        raise NotImplementedError(f"OpenCL lacks {name} on float32")
    return name


def sole_variable(workload: acl.Workload) -> acl.Tensor | None:
    """The input of a layer that is a function of one element, as a narrow tensor's sum with a number is."""
    if isinstance(workload.function, acl.LookupLayer) and workload.input(1).data is None:
        raise NotImplementedError("OpenCL needs a constant table")
    if isinstance(workload.function, UNARY_FUNCTIONS):
        return workload.input(0)
    if not isinstance(workload.function, acl.EltwiseLayer):
        return None
    variable = tabulation.sole_variable([workload.input(0), workload.input(1)], workload.output)
    return variable if variable and dtype_of(variable).itemsize <= 2 else None


class Combination(NamedTuple):
    """A function of two elements. `method` and `operation` are macros of `epilogue.cl`."""

    method: str
    operation: str
    dtype: DType
    left: Scaling = Scaling()
    right: Scaling = Scaling()
    result: Scaling = Scaling()
    pairs: Array | None = None
    addend: int = 0

    @classmethod
    def of(cls, workload: acl.Workload) -> "Combination":
        function = workload.function
        assert isinstance(function, acl.EltwiseLayer)
        encodings = [
            tensor.info.encoding for tensor in (workload.input(0), workload.input(1), workload.output)
        ]
        (left, right, output), name, bounds = encodings, function.op.name, function.act_info.bounds
        if all(encoding.dtype == np.float32 for encoding in encodings):
            return cls("combine_floats", _macro(name), output.dtype, result=Scaling.of(output, bounds))
        if left.dtype.itemsize > 1 or right.dtype.itemsize > 1:
            raise NotImplementedError(
                f"OpenCL lacks {name} from {left.dtype} and {right.dtype} to {output.dtype}"
            )
        lefts, rights = _every_pattern(left.dtype), _every_pattern(right.dtype)
        (pairs,) = workload.evaluate([lefts[:, None], rights[None]])
        # A table serves any function of two bytes, but sums are common enough to earn their arithmetic.
        is_sum = function.op in SUMS
        if not (is_sum and all(each.is_quantized and each.dtype.itemsize == 1 for each in encodings)):
            return cls("combine_by_table", name, output.dtype, pairs=pairs)
        if linear := fit_linear_sum(lefts, rights, pairs, sum_factors(function.op, left, right, output)):
            sides = (Scaling(multiplier=linear.left), Scaling(multiplier=linear.right))
            result = Scaling(shift=-linear.shift, low=linear.low, high=linear.high)
            return cls("combine_linear", name, output.dtype, *sides, result, addend=linear.addend)
        if function.rounding is Rounding.ONNX:
            sides = (Scaling.of(left), Scaling.of(right))
            return cls("combine_real", name, output.dtype, *sides, Scaling.of(output, bounds))
        addition = FixedPointAddition.of(left, right, output, bounds)
        sides = (Scaling(left.offset).scaled(addition.left), Scaling(right.offset).scaled(addition.right))
        result = Scaling.bounds_of(addition.finish).scaled(addition.finish.scale)
        return cls("combine_fixed", name, output.dtype, *sides, result)


class Transform(NamedTuple):
    """A function of one float."""

    macro: str
    result: Scaling = Scaling()
    a: float = 0.0
    b: float = 0.0

    @classmethod
    def of(cls, workload: acl.Workload) -> "Transform":
        function, source, output = (
            workload.function,
            dtype_of(workload.input(0)),
            workload.output.info.encoding,
        )
        if source == np.float32 and output.is_quantized and isinstance(function, acl.QuantizationLayer):
            macro = "QuantizeToEven" if function.rounding is Rounding.ONNX else "QuantizeAway"
            return cls(macro, Scaling.of(output))
        if source == np.float32 and output.dtype == np.float16 and isinstance(function, acl.CastLayer):
            return cls("float16_bits")
        if source == np.float32 and output.dtype == np.float32:
            if isinstance(function, acl.UnaryEltwiseLayer):
                return cls(_macro(function.op.name))
            if isinstance(function, acl.ActivationLayer) and (info := function.act_info).activation:
                return cls(_macro(info.activation.value.name), a=info.a, b=info.b)
        raise NotImplementedError(f"OpenCL lacks {type(function).__name__} from {source} to {output.dtype}")


@dataclass(frozen=True, eq=False)
class Epilogue:
    """The parts that are present run in the order of these fields, and make elements of `dtype`."""

    dtype: DType
    combination: Combination | None = None
    other: acl.Tensor | None = None
    other_is_left: bool = False
    transform: Transform | None = None
    table: Array | None = None

    @property
    def is_empty(self) -> bool:
        return self.combination is None and self.transform is None and self.table is None

    def combining(self, workload: acl.Workload, other_side: int) -> "Epilogue":
        """Only for an empty epilogue."""
        combination = Combination.of(workload)
        return Epilogue(combination.dtype, combination, workload.input(other_side), other_side == 0)

    def then(self, workload: acl.Workload) -> "Epilogue | None":
        """With a function of one element after it; None if no part is left for that."""
        dtype, variable = dtype_of(workload.output), sole_variable(workload)
        if isinstance(workload.function, acl.RelabelLayer) and dtype == self.dtype:
            return self
        if self.table is None and (self.dtype.itemsize > 2 or self.dtype.kind not in "iubf"):
            return None if self.transform else replace(self, dtype=dtype, transform=Transform.of(workload))
        values = _every_pattern(self.dtype) if self.table is None else self.table
        arrays = [values if tensor is variable else tensor and tensor.data for tensor in workload.inputs]
        return replace(self, dtype=dtype, table=workload.evaluate(arrays)[0].ravel())

    def defines(self) -> Defines:
        defines: dict[str, int | str] = {"OUTPUT": c_type(self.dtype), "OTHER": "char", "COMBINED": "char"}
        if self.combination and self.other:
            defines["COMBINE"], defines["OPERATION"] = self.combination.method, self.combination.operation
            defines["OTHER"], defines["COMBINED"] = (
                c_type(dtype_of(self.other)),
                c_type(self.combination.dtype),
            )
            defines["OTHER_IS_LEFT"] = self.other_is_left
            if self.combination.result.shift > 0:
                defines["RAISES"] = 1
        if self.transform:
            defines["TRANSFORM"] = self.transform.macro
        if self.table is not None:
            defines["TABLE_MASK"] = self.table.size - 1
        return defines

    def arguments(self) -> list[Argument]:
        """Those that follow the output and the other tensor."""
        combination, transform = (
            self.combination or Combination("", "", self.dtype),
            self.transform or Transform(""),
        )
        scalings = (combination.left, combination.right, combination.result, transform.result)
        scalars = b"".join(each.argument().contents for each in scalings) + struct.pack(
            "2fI", transform.a, transform.b, combination.addend % 2**32
        )
        return [combination.pairs, self.table, ByValue("EpilogueScalars", scalars)]
