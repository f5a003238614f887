"""PyArmNN's profiler. It describes the latest workload that ran while it was enabled."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from armnn_py.compatible_errors import RunError

if TYPE_CHECKING:
    from armnn_py.tools.profiling import LayerTime


class ProfilerData(NamedTuple):
    inference_data: dict[str, Any]
    per_workload_execution_data: dict[str, dict[str, Any]]


def _wall_clock(microseconds: float) -> dict[str, Any]:
    return {"type": "Measurement", "raw": [microseconds], "unit": "us"}


class IProfiler:
    def __init__(self, enabled: bool = False) -> None:
        self.enabled = enabled
        self._seconds = 0.0
        self._layers: Sequence[LayerTime] | None = None

    def EnableProfiling(self, enabled: bool) -> None:
        self.enabled = bool(enabled)

    def IsProfilingEnabled(self) -> bool:
        return self.enabled

    def record(self, seconds: float, layers: "Sequence[LayerTime]") -> None:
        self._seconds, self._layers = seconds, layers

    def data(self) -> ProfilerData:
        if self._layers is None:
            raise RunError("nothing was profiled: call EnableProfiling(True), then EnqueueWorkload")
        workloads = {
            f"{layer.name}_#{number}": {
                "backend": layer.backend,
                "execution_time": layer.seconds * 1e6,
                "time_unit": "us",
            }
            for number, layer in enumerate(self._layers, 1)
        }
        return ProfilerData({"execution_time": self._seconds * 1e6, "time_unit": "us"}, workloads)

    def event_log(self) -> str:
        inference, workloads = self.data()
        events = {"EnqueueWorkload": {**inference, "backend": "Undefined"}, **workloads}
        return "".join(
            f"{event['execution_time']:12.3f} us  {event['backend']:9}  {name}\n"
            for name, event in events.items()
        )

    def as_json(self) -> str:
        inference, workloads = self.data()
        events = {
            name: {"type": "Event", "Wall clock time": _wall_clock(workload["execution_time"])}
            for name, workload in workloads.items()
        }
        whole = {"type": "Event", "Wall clock time": _wall_clock(inference["execution_time"])}
        return json.dumps({"ArmNN": {"inference_measurements": {**whole, "Execute": events}}}, indent=2)


def get_profiling_data(profiler: IProfiler) -> ProfilerData:
    return profiler.data()
