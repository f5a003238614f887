"""What all kernels have in common."""

import numpy as np

from armnn_py.backends import compute as acl
from armnn_py.backends.compute.gpu.launch import Defines
from armnn_py.backends.compute.gpu.schedule import Schedule
from armnn_py.numerics.encoding import Shape
from armnn_py.numerics.windows import Pads, Window


class Kernel:
    """Making one checks the workload, and raises NotImplementedError with what OpenCL lacks for it."""

    def __init__(self, workload: acl.Workload) -> None:
        self.workload = workload

    def schedule(self, schedule: Schedule) -> None:
        raise NotImplementedError


def computes_floats(*tensors: acl.Tensor) -> bool:
    """True if all are float32, and False if all are quantized to 8 bits."""
    encodings = [tensor.info.encoding for tensor in tensors]
    if all(encoding.dtype == np.float32 for encoding in encodings):
        return True
    if all(encoding.is_quantized and encoding.dtype in (np.int8, np.uint8) for encoding in encodings):
        return False
    found = ", ".join(tensor.info.data_type.name for tensor in tensors)
    raise NotImplementedError(
        f"OpenCL needs tensors that are all float32 or all quantized to 8 bits, not {found}"
    )


def number_defines(floats: bool) -> Defines:
    number = "float" if floats else "int"
    return {"FLOATS": floats, "SUM": number, "VALUE": number}


def window_defines(image: Shape, output: Shape, window: Window, pads: Pads) -> Defines:
    pairs = {
        ("HEIGHT", "WIDTH"): image,
        ("OUTPUT_HEIGHT", "OUTPUT_WIDTH"): output,
        ("WINDOW_HEIGHT", "WINDOW_WIDTH"): window.size,
        ("STRIDE_Y", "STRIDE_X"): window.strides,
        ("DILATION_Y", "DILATION_X"): window.dilations,
        ("PAD_TOP", "PAD_LEFT"): tuple(before for before, _ in pads),
    }
    return {name: size for names, sizes in pairs.items() for name, size in zip(names, sizes, strict=True)}


def divide_up(count: int, part: int) -> int:
    return -(-count // part)
