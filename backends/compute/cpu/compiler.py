"""From kernels to object files, by way of the disk cache."""

import hashlib
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from functools import cache, lru_cache
from typing import Any

from llvmlite import binding as llvm

from armnn_py.backends.compute.cpu.execution.loader import RECENT_KERNELS_KEPT, Compiled, load_symbols
from armnn_py.backends.compute.cpu.ir.emitter import Emitter
from armnn_py.backends.compute.cpu.kernel import Kernel
from armnn_py.backends.compute.cpu.targets.portable import Target
from armnn_py.backends.compute.disk_cache import DiskCache, source_digest
from armnn_py.locks import preparing
from armnn_py.progress import tracked

# On Windows, a kernel with a page or more of stack calls the system's `__chkstk`. The loader keeps that address in
# writable memory, but reserves such memory only for an object file that declares some.
_ROOM_FOR_THE_STACK_PROBE = "@room = private global [64 x i8] zeroinitializer"


@lru_cache(maxsize=RECENT_KERNELS_KEPT)
def _key(kernel: Kernel, target: Target) -> str:
    # Kernels are made from this package and from the constants in `numerics`.
    generator = source_digest("armnn_py.backends.compute.cpu", "armnn_py.numerics"), llvm.llvm_version_info
    return hashlib.sha256(repr((generator, target, kernel)).encode()).hexdigest()[:32]


def symbol_of(kernel: Kernel, target: Target) -> str:
    return f"{kernel.variant}_{target.name}_{_key(kernel, target)}"


@cache
def machine_for(target: Target) -> Any:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    llvm.initialize_native_asmparser()
    family = llvm.Target.from_triple(target.triple)
    return family.create_target_machine(target.cpu, target.features, opt=2, reloc="pic", codemodel="small")


def emit_ir(kernel: Kernel, target: Target) -> str:
    code = Emitter(symbol_of(kernel, target), kernel.argument_names, target)
    code.module.triple = target.triple
    with target.rounding_down(code) if kernel.rounds_down else nullcontext():
        kernel.emit(code)
    return code.finish()


def ir_files(kernels: Sequence[Kernel], target: Target) -> list[bytes]:
    return [emit_ir(kernel, target).encode() for kernel in kernels]


def _module(kernel: Kernel, target: Target) -> Any:
    text = emit_ir(kernel, target)
    if "windows" in target.triple:
        text += f"\n{_ROOM_FOR_THE_STACK_PROBE}"
    # The emitters leave little for LLVM's optimizer to find, so the IR goes straight to code generation.
    module = llvm.parse_assembly(text)
    module.verify()
    return module


def emit_assembly(kernel: Kernel, target: Target) -> str:
    with preparing():
        return machine_for(target).emit_assembly(_module(kernel, target))


def object_files(kernels: Sequence[Kernel], target: Target) -> list[bytes]:
    disk = DiskCache("cpu")
    found = {kernel: bytes(content) for kernel in kernels if (content := disk.read(_key(kernel, target)))}
    missing = [kernel for kernel in kernels if kernel not in found]
    for kernel in tracked(missing, "Compiling kernels (once)"):
        found[kernel] = machine_for(target).emit_object(_module(kernel, target))
        disk.write(_key(kernel, target), [found[kernel]])
    return [found[kernel] for kernel in kernels]


def load_kernels(kernels: Iterable[Kernel], target: Target) -> dict[Kernel, Compiled]:
    wanted = {symbol_of(kernel, target): kernel for kernel in dict.fromkeys(kernels)}
    code = load_symbols(wanted, lambda missing: object_files([wanted[symbol] for symbol in missing], target))
    return dict(zip(wanted.values(), code.values()))
