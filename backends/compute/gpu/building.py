"""From launches to built kernels. What a process has built once serves all of its later plans."""

import warnings
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager

from armnn_py.backends.compute.gpu.chains import Chain
from armnn_py.backends.compute.gpu.device import Built, Device, cl, device_errors
from armnn_py.backends.compute.gpu.launch import Launch
from armnn_py.backends.compute.gpu.scopes import scoped

# NVIDIA's compiler has two phases, each of which takes one program at a time and has a fixed cost for it.
# A few programs keep both phases busy.
_MOST_PROGRAMS = 4


def _without_logs() -> AbstractContextManager[None]:
    """Some drivers write a log for every build, which pyopencl takes for a warning."""
    return warnings.catch_warnings(action="ignore", category=cl.CompilerWarning)


def _build(device: Device, launches: Mapping[str, Launch]) -> dict[str, Built]:
    """One program for these sources."""
    first, *others = launches.values()
    if others:
        text = "".join(scoped(source, number) for number, source in enumerate(launches))
        names = [f"{launch.kernel}_{number}" for number, launch in enumerate(launches.values())]
    else:
        text, names = next(iter(launches)), [first.kernel]
    kernels = [f"the {launch.kernel} kernel of {', '.join(launch.layers)}" for launch in launches.values()]
    with device_errors(f"build {' and '.join(kernels)}"):
        program = device.build(text)
    return {source: Built(program, name) for source, name in zip(launches, names)}


def _in_programs(launches: Mapping[str, Launch]) -> list[dict[str, Launch]]:
    """A chain holds many kernels already, and so has a program to itself."""
    chains: list[dict[str, Launch]]
    chains = [{source: launch} for source, launch in launches.items() if isinstance(launch, Chain)]
    others = [(source, launch) for source, launch in launches.items() if not isinstance(launch, Chain)]
    return chains + [dict(others[start::_MOST_PROGRAMS]) for start in range(min(len(others), _MOST_PROGRAMS))]


def build_all(device: Device, launches: Sequence[Launch]) -> list[Built]:
    sources = [launch.source(device.info) for launch in launches]
    built = {source: known for source in sources if (known := device.built.get(source))}
    missing = {source: launch for source, launch in zip(sources, launches) if source not in built}
    with _without_logs(), ThreadPoolExecutor() as pool:
        for kernels in pool.map(lambda program: _build(device, program), _in_programs(missing)):
            built |= kernels
    device.remember(built)
    return [built[source] for source in sources]


def binary_of(device: Device, launch: Launch) -> bytes:
    """What the driver makes of this launch's code alone."""
    with _without_logs():
        (built,) = _build(device, {launch.source(device.info): launch}).values()
    with device_errors("read a program"):
        return bytes(built.program.binaries[0])
