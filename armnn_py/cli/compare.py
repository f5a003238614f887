"""Run a model twice, compare every layer's result, and name the first that diverges.

On another backend or runtime, integers must be equal and floats within 60 dB. Against a float original, a
layer diverges below 10 dB. The exit status is 3 if a layer diverges.

examples:
  armnn-py compare model.tflite photo.jpg                       (CpuAcc against CpuRef)
  armnn-py compare model.tflite photo.jpg --against litert
  armnn-py compare quantized.onnx photo.jpg --against float.onnx
"""

import argparse
import math
import os

from armnn_py.cli import options as shared
from armnn_py.cli.printing import CHECK_FAILED, print_json, print_table, say
from armnn_py.errors import InputError
from armnn_py.runtime.loading import load
from armnn_py.tools import comparison
from armnn_py.tools.comparison import Comparison, Difference
from armnn_py.tools.names import shortened


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_model_arguments(parser)
    shared.add_input_arguments(parser)
    parser.add_argument(
        "--against",
        default="CpuRef",
        metavar="WHAT",
        help="backends (default: CpuRef); the float original's file; onnxruntime; "
        "litert, on its reference kernels; or xnnpack, LiteRT's default, for the outputs alone",
    )
    parser.add_argument("--min-snr", type=float, metavar="DB", help="a layer diverges only below this ratio")


def _compare(options: argparse.Namespace) -> Comparison:
    model, against = shared.load_model(options), options.against
    arrays = shared.read_only_feed(options, model).arrays
    if against in comparison.RUNTIMES:
        if options.signature:
            raise InputError(f"--signature cannot be used with {against}, which is given the first subgraph")
        return comparison.compare_with_runtime(model, arrays, against, options.model, options.min_snr)
    if os.path.isfile(against) or os.path.splitext(against)[1]:
        return comparison.compare_with_original(model, arrays, load(against), options.min_snr)
    return comparison.compare_backends(model, arrays, shared.names(against), options.min_snr)


def _share(share: float | None) -> str:
    return "" if share is None else "<0.1%" if 0 < share < 0.001 else f"{share:.1%}"


def _cells(row: Difference) -> list[str]:
    return [
        shortened(row.layer),
        row.operator,
        f"{row.largest:.3g}",
        "" if row.largest_steps is None else f"{row.largest_steps:.3g}",
        _share(row.differing),
        "equal" if row.snr_db == math.inf else f"{row.snr_db:.1f}",
        _share(row.saturated),
        "diverges" if row.diverges else "",
    ]


def _verdict(result: Comparison) -> str:
    first = result.first_divergent
    if first is None:
        return f"nothing diverges in {len(result.layers)} layers and {len(result.outputs)} output(s)"
    if first not in result.outputs:
        size = f"{first.largest_steps:.3g} step(s)" if first.largest_steps else f"{first.largest:.3g}"
        condition = ", only when fused" if first is result.fused else ""
        extent = f"{_share(first.differing)} of its values differ, by up to {size}"
        return f"first divergent layer: {first.layer} ({first.operator}){condition}: {extent}"
    reason = f", though none of {len(result.layers)} layers does when run unfused" if result.layers else ""
    return f"output {first.layer} diverges{reason}"


def execute(options: argparse.Namespace) -> int:
    result = _compare(options)
    if options.json:
        print_json({**result._asdict(), "first_divergent": result.first_divergent})
    else:
        headings = [
            "layer",
            "operator",
            ">largest error",
            ">in steps",
            ">differing",
            ">SNR dB",
            ">saturated",
            "",
        ]
        print_table(headings, map(_cells, result.layers + result.outputs))
        say()
        say(_verdict(result))
    return CHECK_FAILED if result.first_divergent else 0
