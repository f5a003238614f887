"""Time models beside LiteRT with XNNPACK or ONNX Runtime, and OpenVINO, in alternating rounds of one run.

Prints a Markdown table of median milliseconds a call, inputs and outputs included.
"""

import argparse
import math
import statistics
import time
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import runners
from runners import Entry, Run

RUNTIMES = (runners.ours, runners.default_runtime, runners.openvino)
_ROUND_SECONDS, _WARM_UP_SECONDS = 0.06, 0.01
# Long enough for the threads of the runtime before to stop spinning.
_SETTLING_SECONDS = 0.06


class Times(NamedTuple):
    ours: float
    default: float
    openvino: float

    @property
    def against_default(self) -> float:
        return self.default / self.ours

    @property
    def against_fastest(self) -> float:
        return min(self.default, self.openvino) / self.ours


def call_times(run: Run, seconds: float, least: int = 3) -> list[float]:
    marks = [time.perf_counter()]
    while marks[-1] - marks[0] < seconds or len(marks) <= least:
        run()
        marks.append(time.perf_counter())
    return [after - before for before, after in pairwise(marks)]


def race(entry: Entry, threads: int, rounds: int) -> Times:
    """A runtime with several settings counts with its best."""
    settings = [list(prepare(entry, threads)) for prepare in RUNTIMES]
    medians: dict[Run, list[float]] = {run: [] for runs in settings for run in runs}
    for _ in range(rounds):
        for run, results in medians.items():
            time.sleep(_SETTLING_SECONDS if threads > 1 else 0)
            call_times(run, _WARM_UP_SECONDS, least=2)
            results.append(statistics.median(call_times(run, _ROUND_SECONDS)))
    return Times(
        *(min((statistics.median(medians[run]) for run in runs), default=math.inf) for runs in settings)
    )


def _row(name: str, times: Times) -> str:
    cells = [f"{1000 * seconds:.3g}" if seconds < math.inf else "cannot load" for seconds in times]
    return f"| {name} | {' | '.join(cells)} | {times.against_default:.2f} | {times.against_fastest:.2f} |"


def draw(results: dict[int, dict[str, Times]], path: Path) -> None:
    from matplotlib.figure import Figure

    names = list(next(iter(results.values())))
    figure = Figure(figsize=(9, 1.2 + 0.36 * len(names)), layout="constrained")
    axes, height = figure.subplots(), 0.8 / len(results)
    for index, (threads, times) in enumerate(results.items()):
        places = [row + index * height for row in range(len(names))]
        bars = axes.barh(
            places, [times[name].against_fastest for name in names], height, label=f"{threads} thread(s)"
        )
        axes.bar_label(bars, fmt="%.1f", fontsize=7, padding=2)
    axes.set_yticks([row + 0.4 - height / 2 for row in range(len(names))], names, parse_math=False)
    for ratio, style in ((1, "-"), (2, ":")):
        axes.axvline(ratio, color="black", linestyle=style, linewidth=0.8)
    axes.set_xlabel("armnn-py's speed, as a multiple of the fastest other runtime's")
    axes.invert_yaxis()
    axes.legend()
    figure.savefig(path)


def report(entries: Sequence[Entry], threads: int, rounds: int) -> dict[str, Times]:
    print(f"\n| {threads} thread(s), ms | armnn-py | default runtime | OpenVINO | x default | x fastest |")
    print("|---|--:|--:|--:|--:|--:|")
    results = {}
    for entry in entries:
        results[entry.name] = race(entry, threads, rounds)
        print(_row(entry.name, results[entry.name]), flush=True)
    default = statistics.geometric_mean(times.against_default for times in results.values())
    fastest = statistics.geometric_mean(times.against_fastest for times in results.values())
    print(f"| **geometric mean** | | | | **{default:.2f}** | **{fastest:.2f}** |")
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path, help=runners.entries.__doc__)
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--chart", type=Path, help="an image file to draw the ratios in")
    options = parser.parse_args()
    entries = list(runners.entries(options.paths))
    results = {threads: report(entries, threads, options.rounds) for threads in options.threads}
    if options.chart:
        draw(results, options.chart)


if __name__ == "__main__":
    main()
