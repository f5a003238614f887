"""The code and constants that a job refers to, in a form that another process can load."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from armnn_py.backends.compute.cpu.kernel import CACHE_LINE, address_of, aligned_zeros
from armnn_py.backends.compute.cpu.loader import Compiled, load_symbols
from armnn_py.numerics.encoding import Array


class Image:
    """Keeps them alive. Each of `allocations` is a whole one, with the slack that kernels may read."""

    def __init__(self, code: Mapping[str, Compiled], allocations: Iterable[Array]) -> None:
        self.code, self.allocations = dict(code), list(allocations)

    @property
    def nbytes(self) -> int:
        return sum(allocation.nbytes for allocation in self.allocations)

    def __reduce__(self) -> tuple[Any, ...]:
        object_files = {symbol: compiled.object_file for symbol, compiled in self.code.items()}
        contents = [(address_of(each) % CACHE_LINE, each.tobytes()) for each in self.allocations]
        return _loaded_image, (object_files, contents)


def _placed(misalignment: int, content: bytes) -> Array:
    """At the same place within a cache line as before, so that the constants in it are aligned."""
    memory = aligned_zeros((misalignment + len(content),), np.uint8, slack=0)[misalignment:]
    memory[:] = np.frombuffer(content, np.uint8)
    return memory


def _loaded_image(object_files: Mapping[str, bytes], contents: Sequence[tuple[int, bytes]]) -> Image:
    code = load_symbols(object_files, lambda missing: [object_files[symbol] for symbol in missing])
    return Image(code, (_placed(*each) for each in contents))
