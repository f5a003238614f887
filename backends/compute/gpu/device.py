"""Finding OpenCL devices, and what the engine needs of one: programs, buffers and a queue."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from enum import Enum, auto
from functools import cache
from typing import Any, NamedTuple

from armnn_py.backends.compute.gpu.forks import driver_guard
from armnn_py.errors import BackendError

try:
    import pyopencl as cl
    import pyopencl.tools
except ImportError as missing:
    raise BackendError(f"GpuAcc needs pyopencl: pip install pyopencl ({missing})") from missing

DeviceChoice = int | str | None
Buffer = Any

_KEPT_KERNELS = 1024
_NO_DEVICE = (
    "GpuAcc found no OpenCL device. Install your GPU's OpenCL driver (on Debian: nvidia-opencl-icd, "
    "intel-opencl-icd or mesa-opencl-icd; pocl-opencl-icd runs on the CPU), or set OCL_ICD_VENDORS to the "
    "folder that holds its .icd file"
)


class Dot(Enum):
    """How a device multiplies words of four bytes. `dot.cl` has a branch for each."""

    PORTABLE = auto()
    KHRONOS = auto()
    ARM = auto()
    DP4A = auto()


class DeviceInfo(NamedTuple):
    number: int
    name: str
    platform: str
    is_gpu: bool
    memory_bytes: int
    compute_units: int
    largest_group: int
    dot: Dot
    tensor_cores: bool
    chains: bool


@contextmanager
def device_errors(action: str) -> Iterator[None]:
    """Goes around every call of the driver."""
    driver_guard.check()
    try:
        yield
    except (cl.Error, MemoryError) as failure:
        raise BackendError(f"GpuAcc could not {action}: {failure}") from failure


def best_dot(extensions: list[str], capability: tuple[int, int]) -> Dot:
    if capability >= (6, 1):
        return Dot.DP4A
    if "cl_khr_integer_dot_product" in extensions:
        return Dot.KHRONOS
    return Dot.ARM if "cl_arm_integer_dot_product_int8" in extensions else Dot.PORTABLE


def _describe(number: int, handle: cl.Device) -> DeviceInfo:
    extensions, capability = handle.extensions.split(), (0, 0)
    if "cl_nv_device_attribute_query" in extensions:
        capability = (handle.compute_capability_major_nv, handle.compute_capability_minor_nv)
    return DeviceInfo(
        number,
        handle.name.strip(),
        handle.platform.name,
        bool(handle.type & cl.device_type.GPU),
        handle.global_mem_size,
        handle.max_compute_units,
        min(handle.max_work_group_size, handle.max_work_item_sizes[0]),
        best_dot(extensions, capability),
        tensor_cores=capability >= (8, 0),
        chains=capability >= (7, 0),
    )


@cache
def _handles() -> list[cl.Device]:
    driver_guard.is_started = True
    try:
        platforms = cl.get_platforms()
    except cl.Error as failure:
        raise BackendError(f"{_NO_DEVICE} ({failure})") from failure
    with device_errors("list devices"):
        handles = [handle for platform in platforms for handle in platform.get_devices()]
    if not handles:
        raise BackendError(_NO_DEVICE)
    return sorted(handles, key=lambda handle: not handle.type & cl.device_type.GPU)


def devices() -> list[DeviceInfo]:
    """Every OpenCL device, GPUs first. The first is the default."""
    with device_errors("describe its devices"):
        return [_describe(number, handle) for number, handle in enumerate(_handles())]


class Built(NamedTuple):
    """A kernel, by its name in a program."""

    program: cl.Program
    name: str


class Device:
    """All of a process's work on a device goes through one in-order queue, so results need no events."""

    def __init__(self, info: DeviceInfo) -> None:
        self.info, self.handle = info, _handles()[info.number]
        driver_guard.protect(self)
        with device_errors(f"open {info.name}"):
            self.context = cl.Context([self.handle])
            self.queue = cl.CommandQueue(self.context)
            self._allocator = pyopencl.tools.ImmediateAllocator(self.queue)
            self._pool = pyopencl.tools.MemoryPool(self._allocator)
        self.built: dict[str, Built] = {}

    @property
    def _build_options(self) -> list[str]:
        options = ["-w"]
        if self.handle.single_fp_config & cl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT:
            options.append("-cl-fp32-correctly-rounded-divide-sqrt")
        if self.info.dot is Dot.KHRONOS:
            options.append("-cl-std=CL3.0")
        return options

    def build(self, source: str) -> cl.Program:
        """pyopencl keeps built programs on disk, unless the driver does so itself."""
        return cl.Program(self.context, source).build(self._build_options)

    def remember(self, kernels: Mapping[str, Built]) -> None:
        """Keep kernels under their source, and forget those that were last needed longest ago."""
        older = [entry for entry in self.built.items() if entry[0] not in kernels]
        self.built = dict([*older, *kernels.items()][-_KEPT_KERNELS:])

    def largest_group_of(self, kernel: cl.Kernel) -> int:
        return int(kernel.get_work_group_info(cl.kernel_work_group_info.WORK_GROUP_SIZE, self.handle))

    def reserve(self, size: int) -> Buffer:
        """For buffers that last. Drivers allocate on first use unless made to, and would fail in mid-run."""
        self._pool.free_held()
        return self._allocator(size)

    def allocate(self, size: int) -> Buffer:
        """For buffers that come and go with each call."""
        return self._pool.allocate(max(size, 1))

    def holding(self, contents: Any, access: int = cl.mem_flags.READ_ONLY) -> Buffer:
        return cl.Buffer(self.context, access | cl.mem_flags.COPY_HOST_PTR, hostbuf=contents)


_opened: dict[DeviceInfo, Device] = {}


def open_device(choice: DeviceChoice = None) -> Device:
    """By its number in `devices()`, or by a part of its name or its platform's."""
    known = devices()
    for info in known:
        named = isinstance(choice, str) and choice.lower() in f"{info.name} {info.platform}".lower()
        numbered = str(choice).isdigit()
        if choice is None or (str(choice) == str(info.number) if numbered else named):
            return _opened.get(info) or _opened.setdefault(info, Device(info))
    listed = ", ".join(f"{info.number}: {info.name}" for info in known)
    raise BackendError(f"there is no OpenCL device {choice!r}; choose from {listed}")
