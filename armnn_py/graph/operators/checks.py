"""What the `validate` of several operators asks of types and quantizations."""

from collections.abc import Sequence

import numpy as np

from armnn_py.graph.tensor_info import TensorInfo
from armnn_py.numerics.encoding import is_integer

Infos = Sequence[TensorInfo | None]


def required(inputs: Infos, count: int) -> list[TensorInfo]:
    """The first `count` inputs, which must be present."""
    present = [info for info in inputs[:count] if info is not None]
    if len(present) < count:
        raise ValueError(f"needs {count} input(s), but has {len(present)}")
    return present


def is_float(info: TensorInfo) -> bool:
    return info.dtype.kind in "fV" and not is_integer(info.dtype)


def type_refusal(*infos: TensorInfo | None) -> NotImplementedError:
    names = ", ".join(str(info.data_type) for info in infos if info is not None)
    return NotImplementedError(f"tensors of types ({names}) are not supported")


def check_per_tensor(*infos: TensorInfo) -> None:
    if any(info.has_multiple_quantization_scales for info in infos):
        raise NotImplementedError("only weights may have more than one scale")


def check_real(*infos: TensorInfo) -> None:
    """All are float, or all are quantized with one scale each."""
    if not (all(map(is_float, infos)) or all(info.is_quantized for info in infos)):
        raise type_refusal(*infos)
    check_per_tensor(*infos)


def check_same_space(source: TensorInfo, output: TensorInfo) -> None:
    check_per_tensor(source, output)
    if not source.is_type_space_match(output):
        raise ValueError(f"the output {output} must have the type and quantization of the input {source}")


def check_quantization(info: TensorInfo, scale: float, offset: int, tolerance: float = 1e-3) -> None:
    """For an output whose quantization the kernel assumes. Converters write such scales only roughly."""
    if info.offset != offset or not np.isclose(info.scale, scale, rtol=tolerance, atol=0):
        raise ValueError(
            f"the output must have scale {scale:g} and offset {offset}, not {info.scale:g} and {info.offset}"
        )
