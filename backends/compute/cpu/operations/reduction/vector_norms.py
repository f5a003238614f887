"""L2 and local response normalization, as `numerics.vector_norms` defines them. An item is a row."""

from dataclasses import dataclass

from armnn_py.backends.compute.cpu.expressions import stored_dtype
from armnn_py.backends.compute.cpu.ir.emitter import Emitter
from armnn_py.backends.compute.cpu.ir.values import F32, F64, I8, I32, I64, Value
from armnn_py.backends.compute.cpu.kernel import Argument, Kernel, Launch, Scratch, stored_offset
from armnn_py.backends.compute.cpu.memory import constant
from armnn_py.backends.compute.cpu.operations.context import Context, Lowered, lacking_types
from armnn_py.backends.compute.cpu.operations.elementwise.arithmetic import saturate_to_byte
from armnn_py.backends.compute.cpu.operations.elementwise.functions import power, sqrt
from armnn_py.backends.compute.cpu.operations.finishing import load_widened, store_up_to
from armnn_py.backends.compute.cpu.operations.kinds import Task, elements_of
from armnn_py.backends.compute.cpu.operations.quantization.requantizing import inverse_square_root, scale_wide
from armnn_py.backends.compute.cpu.operations.reduction.row_kernels import along_row
from armnn_py.backends.compute.cpu.operations.reduction.rules import along_last_axis
from armnn_py.backends.compute.descriptors import numpy_axis
from armnn_py.backends.compute.function import Workload
from armnn_py.backends.compute.functions.normalization import L2NormalizeLayer
from armnn_py.backends.compute.tensor_info import Tensor
from armnn_py.numerics.quantization import Rounding
from armnn_py.numerics.sizes import hint, smaller
from armnn_py.numerics.vector_norms import L2_OUTPUT_FRACTION_BITS
from armnn_py.operators.reducing import LocalResponseNormalization

_ROW_CYCLES, _VECTOR_CYCLES = 60, 20
_ROW_ARGUMENTS = ("source", "destination", "length", "begin", "end")


class _RowKernel(Kernel):
    element_bytes = 4

    def emit_row(self, source: Value, destination: Value, length: Value) -> None:
        raise NotImplementedError

    def emit(self, code: Emitter) -> None:
        length = code.integer("length")
        with code.loop(code.integer("begin"), code.integer("end")) as row:
            start = row.index * length * self.element_bytes
            self.emit_row(code.pointer("source") + start, code.pointer("destination") + start, length)


@dataclass(frozen=True)
class FloatL2(_RowKernel):
    """Works in float64, where no square overflows. `least_square` points to the least sum of squares."""

    arguments = (*_ROW_ARGUMENTS, "least_square")

    def emit_row(self, source: Value, destination: Value, length: Value) -> None:
        code, lanes = source.code, source.code.target.lanes
        with along_row(source, length, "float32", [code.constant(F64, 0, lanes)]) as (step, values, present):
            wide = values.where(present, 0).to(F64)
            step.values = [step.values[0] + wide * wide]
        norm = sqrt(step.values[0].fold(Value.__add__).at_least(code.pointer("least_square").load(F64)))
        factor = 1.0 / norm.where(norm.compare("!=", 0), 1)
        with code.loop(0, length, lanes) as step:
            results = (source + step.index * 4).load(F32, lanes).to(F64) * factor
            store_up_to(destination + step.index * 4, results.to(F32), length - step.index)


@dataclass(frozen=True)
class QuantizedL2(_RowKernel):
    """TFLite makes room for the output's fraction in the scale for int8, and in the values for uint8."""

    is_signed: bool

    element_bytes = 1
    arguments = (*_ROW_ARGUMENTS, "source_offset", "output_offset")

    def emit_row(self, source: Value, destination: Value, length: Value) -> None:
        code, lanes = source.code, source.code.target.lanes
        offset, output_offset = (code.slot(name).load(I32) for name in ("source_offset", "output_offset"))
        with along_row(source, length, "uint8", [code.constant(I64, 0, lanes)]) as (step, values, present):
            centered = (values - offset).where(present, 0)
            step.values = [step.values[0] + (centered * centered).to(I64)]
        multiplier, right = inverse_square_root(step.values[0].fold(Value.__add__))
        left = code.index(L2_OUTPUT_FRACTION_BITS)
        if self.is_signed:
            left, right = (left - right).at_least(0), (right - left).at_least(0)
        scale = [number.spread(lanes) for number in (left, multiplier, right)]
        with code.loop(0, length, lanes) as step:
            scaled = scale_wide(load_widened(source + step.index, "uint8", lanes) - offset, *scale)
            results = saturate_to_byte(scaled + output_offset).to(I8)
            store_up_to(destination + step.index, results, length - step.index)


@dataclass(frozen=True)
class LocalResponse(_RowKernel):
    """`squares` holds those of a row, after `before` zeros and followed by more. A sum has `window` terms."""

    arguments = (*_ROW_ARGUMENTS, "squares", "before", "window", "bias", "alpha", "exponent")

    def emit_row(self, source: Value, destination: Value, length: Value) -> None:
        code, lanes = source.code, source.code.target.lanes
        squares, window, zeros = code.pointer("squares"), code.integer("window"), code.constant(F32, 0, lanes)
        bias, alpha, exponent = (
            code.slot(name).load(F32).spread(lanes) for name in ("bias", "alpha", "exponent")
        )
        with code.loop(0, length + window, lanes) as step:
            (squares + step.index * 4).store(zeros)
        with along_row(source, length, "float32", [zeros]) as (step, values, present):
            (squares + (step.index + code.integer("before")) * 4).store((values * values).where(present, 0))
        with code.loop(0, length, lanes) as step:
            with code.loop(step.index, step.index + window, carried=[zeros]) as term:
                term.values = [term.values[0] + (squares + term.index * 4).load(F32, lanes)]
            factors = power(term.values[0].multiply_add(alpha, bias), exponent)
            results = (source + step.index * 4).load(F32, lanes) * factors
            store_up_to(destination + step.index * 4, results, length - step.index)


def _on_rows(kernel: Kernel, source: Tensor, output: Tensor, own: dict[str, Argument], lanes: int) -> Task:
    length = source.info.shape[-1]
    rows = elements_of(source) // length
    arguments: dict[str, Argument] = {"source": source, "destination": output, "length": length}
    cycles = hint(rows) * (_ROW_CYCLES + _VECTOR_CYCLES * hint(length) / lanes)
    return Task(output, [source], lambda: [Launch(kernel, arguments | own, rows, cycles)])


def lower_l2(function: L2NormalizeLayer, workload: Workload, context: Context) -> Lowered:
    source, output = workload.input(0).info.encoding, workload.output.info.encoding
    kernel: Kernel
    own: dict[str, Argument]
    if source.dtype == output.dtype == "float32":
        kernel, own = FloatL2(), {"least_square": constant([function.epsilon], "float64")}
    elif source.is_quantized and function.rounding is Rounding.TFLITE:
        kernel = QuantizedL2(output.dtype == "int8")
        own = {"source_offset": stored_offset(source), "output_offset": stored_offset(output)}
    else:
        return lacking_types(workload)
    axis, lanes = numpy_axis(function.axis, len(workload.output.info.shape)), context.target.lanes
    return along_last_axis(workload, axis, lambda rows, results: _on_rows(kernel, rows, results, own, lanes))


def lower_local_response(
    operator: LocalResponseNormalization, workload: Workload, context: Context
) -> Lowered:
    source, lanes = workload.input(0), context.target.lanes
    if stored_dtype(source) != "float32":
        return lacking_types(workload)
    length = source.info.shape[-1]
    before = smaller(operator.before, length)
    window = before + 1 + smaller(operator.after, length)
    own: dict[str, Argument] = {
        "squares": Scratch(4 * (length + window + lanes)),
        "before": before,
        "window": window,
    }
    own |= {"bias": float(operator.bias), "alpha": float(operator.alpha), "exponent": -float(operator.beta)}
    return [_on_rows(LocalResponse(), source, workload.output, own, lanes)]
