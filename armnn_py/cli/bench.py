"""Measure a model's load time, latency, throughput and peak memory, through the Python API.

The first load of a model compiles its kernels. Run the command again to see a load from the cache.

examples:
  armnn-py bench model.tflite --threads 1
  armnn-py bench model.onnx --shape 8,3,224,224 --seconds 10 --json
"""

import argparse

from armnn_py.cli import options as shared
from armnn_py.cli.printing import duration, print_json, print_table
from armnn_py.tools.benchmark import bench


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_model_arguments(parser)
    shared.add_input_arguments(parser)
    add = parser.add_mutually_exclusive_group().add_argument
    add("--seconds", type=shared.amount, default=2.0, metavar="S", help="how long to measure (default: 2)")
    add("--iterations", type=shared.count, metavar="N", help="how many runs to measure")


def execute(options: argparse.Namespace) -> int:
    result = bench(
        lambda: shared.load_model(options),
        lambda model: shared.read_only_feed(options, model).arrays,
        options.seconds,
        options.iterations,
    )
    if options.json:
        print_json(result)
        return 0
    latency = result.latency
    rows = [
        ("load", duration(result.load_seconds), ""),
        ("first run", duration(result.first_run_seconds), ""),
        ("median", duration(latency.median), f"of {latency.runs} runs"),
        ("90th percentile", duration(latency.p90), ""),
        ("99th percentile", duration(latency.p99), ""),
        ("slowest", duration(latency.slowest), ""),
        ("throughput", f"{latency.runs_per_second:.1f} /s", "runs, one after another"),
        (
            "peak memory",
            f"{result.peak_bytes / 1e6:.0f} MB",
            f"{result.bytes_before / 1e6:.0f} MB before loading",
        ),
    ]
    print_table(["measure", ">value", "remark"], rows, show_headings=False)
    return 0
