"""The instruction sets, and the choice among them."""

import os
from functools import cache

from llvmlite import binding as llvm

from armnn_py.backends.compute.cpu.loader import host_features
from armnn_py.backends.compute.cpu.targets.avx2 import Avx2
from armnn_py.backends.compute.cpu.targets.avx512 import Avx512Vbmi, Avx512Vnni
from armnn_py.backends.compute.cpu.targets.avx_vnni import AvxVnni
from armnn_py.backends.compute.cpu.targets.neon import Neon, NeonDot
from armnn_py.backends.compute.cpu.targets.portable import Target
from armnn_py.errors import BackendError

FASTEST_FIRST: tuple[type[Target], ...] = (Avx512Vbmi, Avx512Vnni, AvxVnni, Avx2, NeonDot, Neon, Target)


def target_for(kind: type[Target], triple: str) -> Target:
    """Only the features that the target needs are enabled, so its code is the same on every processor."""
    return kind(triple, "", ",".join(f"+{feature}" for feature in kind.needs))


@cache
def host_targets() -> dict[str, Target]:
    """The targets that this processor can run, fastest first."""
    triple = llvm.get_process_triple()
    present = set(host_features())
    if triple.startswith(("aarch64", "arm64")):
        present.add("neon")
    return {kind.name: target_for(kind, triple) for kind in FASTEST_FIRST if present.issuperset(kind.needs)}


def default_target() -> Target:
    targets = host_targets()
    name = os.environ.get("ARMNN_PY_TARGET") or next(iter(targets))
    if name not in targets:
        raise BackendError(f"ARMNN_PY_TARGET is {name!r}, but this processor runs only {', '.join(targets)}")
    return targets[name]
