"""What a call runs."""

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from armnn_py.backends.compute.cpu.runner import Runner
    from armnn_py.backends.interface import Executable


class Program(NamedTuple):
    """`run` takes the graph's sources and returns its results, unchecked, as arrays that the caller owns.

    `runner` is set if the program is one native call, which can be pickled.
    """

    run: "Executable"
    takes_device_arrays: bool
    activation_bytes: int
    runner: "Runner | None" = None
