"""What all kernels have in common."""

import math
from typing import NamedTuple

import numpy as np

from armnn_py.backends import compute as acl
from armnn_py.backends.compute.gpu.kernels.sizes import Divisor, as_defines
from armnn_py.backends.compute.gpu.launch import Defines
from armnn_py.backends.compute.gpu.schedule import Schedule
from armnn_py.numerics.encoding import Shape
from armnn_py.numerics.windows import Window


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


class Geometry(NamedTuple):
    """A window over channels-last images. `origin` is the padding above and to the left of them."""

    images: Shape
    output: Shape
    window: Window
    origin: Shape
    transposed: bool = False

    @classmethod
    def of(cls, images: Shape, window: Window) -> "Geometry":
        (top, _), (left, _) = window.pads(images[1:3])
        return cls(images, window.output_size(images[1:3]), window, (top, left))

    @property
    def pixels(self) -> int:
        return self.images[0] * math.prod(self.output)

    @property
    def is_padded(self) -> bool:
        axes = zip(self.images[1:3], self.output, self.window.strides, self.window.spans)
        return any(self.origin) or any(
            (count - 1) * stride + span > size for size, count, stride, span in axes
        )

    @property
    def is_pointwise(self) -> bool:
        is_one_pixel = self.window.size == self.window.strides == (1, 1) and not any(self.origin)
        return is_one_pixel and self.output == self.images[1:3]

    def sizes(self) -> dict[str, int]:
        groups = {
            ("height", "width", "depth"): self.images[1:],
            ("output_height", "output_width"): self.output,
            ("window_height", "window_width"): self.window.size,
            ("stride_y", "stride_x"): self.window.strides,
            ("dilation_y", "dilation_x"): self.window.dilations,
            ("pad_top", "pad_left"): self.origin,
        }
        return {
            name: size for names, sizes in groups.items() for name, size in zip(names, sizes, strict=True)
        }

    def defines(self) -> Defines:
        return as_defines(self.sizes())

    def window_defines(self) -> Defines:
        """The window's size and strides, which shape a kernel's loops."""
        return {name: size for name, size in self.defines().items() if name.startswith(("WINDOW", "STRIDE"))}

    def sizes_by_pixel(self) -> dict[str, int | Divisor]:
        """For a kernel that finds an output pixel's place from its number."""
        height, width = map(Divisor.of, self.output)
        return {**self.sizes(), "pixels": self.pixels, "output_height": height, "output_width": width}
