"""From kernels to machine code in this process, by way of the disk cache."""

import hashlib
import os
import sys
import threading
import weakref
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from llvmlite import binding as llvm

from armnn_py import numerics
from armnn_py.backends.compute.cpu.ir.emitter import Emitter
from armnn_py.backends.compute.cpu.kernel import Kernel
from armnn_py.backends.compute.cpu.targets.portable import Target
from armnn_py.backends.compute.disk_cache import DiskCache

_KERNELS_WORTH_A_PROGRESS_BAR = 12
_RECENT_KERNELS_KEPT = 512


@dataclass(eq=False)
class Compiled:
    """The code lives for as long as this object."""

    address: int
    library: Any


_loaded: weakref.WeakValueDictionary[tuple[Kernel, Target], Compiled] = weakref.WeakValueDictionary()
_recent: deque[Compiled] = deque(maxlen=_RECENT_KERNELS_KEPT)
_lock = threading.RLock()
if hasattr(os, "register_at_fork"):
    # A child must not inherit LLVM in the middle of another thread's compilation.
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


@cache
def _source_digest() -> bytes:
    """Kernels are made from this package and from the constants in `numerics`."""
    folders = (os.path.dirname(__file__), os.path.dirname(numerics.__file__))
    paths = [
        os.path.join(top, name) for folder in folders for top, _, names in os.walk(folder) for name in names
    ]
    sources = [Path(path).read_bytes() for path in sorted(paths) if path.endswith(".py")]
    return hashlib.sha256(b"".join(sources) + repr(llvm.llvm_version_info).encode()).digest()


@lru_cache(maxsize=_RECENT_KERNELS_KEPT)
def _key(kernel: Kernel, target: Target) -> str:
    return hashlib.sha256(_source_digest() + repr((target, kernel)).encode()).hexdigest()[:32]


def symbol_of(kernel: Kernel, target: Target) -> str:
    return f"{kernel.variant}_{target.name}_{_key(kernel, target)}"


def _new_machine(target: Target) -> Any:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    llvm.initialize_native_asmparser()
    family = llvm.Target.from_triple(target.triple)
    return family.create_target_machine(target.cpu, target.features, opt=2, reloc="pic", codemodel="small")


_machine = cache(_new_machine)


def emit_ir(kernel: Kernel, target: Target) -> str:
    code = Emitter(symbol_of(kernel, target), kernel.argument_names, target)
    code.module.triple = target.triple
    kernel.emit(code)
    return code.finish()


def _module(kernel: Kernel, target: Target) -> Any:
    # The emitters leave little for LLVM's optimizer to find, so the IR goes straight to code generation.
    module = llvm.parse_assembly(emit_ir(kernel, target))
    module.verify()
    return module


def emit_assembly(kernel: Kernel, target: Target) -> str:
    with _lock:
        return _machine(target).emit_assembly(_module(kernel, target))


def _with_progress(kernels: Sequence[Kernel]) -> Iterable[Kernel]:
    if len(kernels) < _KERNELS_WORTH_A_PROGRESS_BAR or not (sys.stderr and sys.stderr.isatty()):
        return kernels
    from rich.console import Console
    from rich.progress import track

    return track(kernels, "Compiling kernels (once)", console=Console(stderr=True), transient=True)


def object_files(kernels: Sequence[Kernel], target: Target) -> list[bytes]:
    disk = DiskCache("cpu")
    found = {kernel: content for kernel in kernels if (content := disk.read(_key(kernel, target)))}
    missing = [kernel for kernel in kernels if kernel not in found]
    for kernel in _with_progress(missing):
        found[kernel] = _machine(target).emit_object(_module(kernel, target))
        disk.write(_key(kernel, target), found[kernel])
    return [found[kernel] for kernel in kernels]


def load_kernels(kernels: Iterable[Kernel], target: Target) -> dict[Kernel, Compiled]:
    wanted = dict.fromkeys(kernels)
    with _lock:
        found = {kernel: compiled for kernel in wanted if (compiled := _loaded.get((kernel, target)))}
        if missing := [kernel for kernel in wanted if kernel not in found]:
            library = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _new_machine(target))
            for content in object_files(missing, target):
                library.add_object_file(llvm.ObjectFileRef.from_data(content))
            library.finalize_object()
            for kernel in missing:
                compiled = Compiled(library.get_function_address(symbol_of(kernel, target)), library)
                found[kernel] = _loaded[kernel, target] = compiled
                _recent.append(compiled)
    return found
