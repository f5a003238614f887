"""Run a model on photos or tensors, and print its classes, detections, mask or raw outputs.

A folder of photos, or several files for a model with one input, makes one run for each.

examples:
  armnn-py run model.tflite photo.jpg --labels labels.txt
  armnn-py run detector.tflite photos/ --draw marked/
  armnn-py run model.onnx ids=ids.txt mask=mask.npy --shape ids=1,128 --save outputs.npz
"""

import argparse
import functools
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from statistics import median
from typing import Any

from armnn_py.cli import options as shared
from armnn_py.cli.printing import CHECK_FAILED, duration, note, print_json, print_table, say
from armnn_py.cli.results import Destinations, print_findings, print_tensors, summary
from armnn_py.errors import InputError
from armnn_py.numerics.encoding import Array
from armnn_py.runtime.model import Model
from armnn_py.tools.feeding import Feed, assign_files
from armnn_py.tools.findings import Interpretation, interpret, real_values
from armnn_py.tools.labels import label_source


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_model_arguments(parser)
    shared.add_input_arguments(parser)
    add = parser.add_argument_group("the results").add_argument
    add("--labels", type=Path, metavar="FILE", help="class names (default: those packed in the model)")
    add("--top", type=shared.count, default=5, metavar="N", help="how many classes to print (default: 5)")
    add(
        "--threshold",
        type=float,
        default=0.4,
        metavar="SCORE",
        help="the least for a detection (default: 0.4)",
    )
    add("--raw", action="store_true", help="print the output tensors, and not what they mean")
    add(
        "-o", "--output", action="append", default=[], metavar="NAME", help="only this output or inner tensor"
    )
    add("-p", "--print-layers", action="store_true", help="also every layer's output")
    add("-l", "--dequantize-output", action="store_true", help="print and save tensors as real values")
    add("-w", "--save", metavar="PATH", help="a .npz for all outputs, a .npy or .txt for one, or a folder")
    add("--draw", metavar="PATH", help="draw the results on the photo: a picture, or a folder for several")
    add("--quiet", action="store_true", help="print no tables or tensors")
    add = parser.add_argument_group("repeating").add_argument
    add("--iterations", type=shared.count, default=1, metavar="N", help="run N times; state carries over")
    add(
        "-r", "--time-limit", type=shared.amount, metavar="MS", help="exit with 3 if the median run is slower"
    )


def _with_inner_tensors(model: Model, options: argparse.Namespace) -> Model:
    wanted = list(options.output)
    if options.print_layers:
        from armnn_py.tools.inspection import inner_tensors

        wanted += inner_tensors(model)
    inner = [name for name in dict.fromkeys(wanted) if name not in model.outputs]
    return model.with_options(keep=inner) if inner else model


class _Runner:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.model = _with_inner_tensors(shared.load_model(options), options)
        self.calls = assign_files(self.model, options.inputs)
        self.destinations = Destinations(options, self.calls, options.output or list(self.model.outputs))
        self.seconds: list[float] = []
        self._labels = functools.cache(label_source(options.labels, options.model))
        self._is_first = True

    def _outputs(self, arrays: dict[str, Array]) -> dict[str, Array]:
        self.model.reset()
        self.model.prepare(arrays)
        for _ in range(self.options.iterations):
            start = time.perf_counter()
            outputs = self.model.run(arrays)
            self.seconds.append(time.perf_counter() - start)
        return {name: outputs[name] for name in self.options.output or outputs}

    def _meaning(self, outputs: dict[str, Array], has_photo: bool) -> Interpretation:
        """A vector is taken for class scores only if there are labels, or the input is a photo."""
        options = self.options
        if (
            options.raw
            or options.print_layers
            or ((options.output or options.dequantize_output) and not options.labels)
        ):
            return Interpretation("tensors", [])
        meaning = interpret(self.model, outputs, self._labels, options.top, options.threshold)
        if options.labels and meaning.kind == "tensors":
            name, output = next(iter(outputs.items()))
            raise InputError(f"--labels needs one set of class scores, but {name!r} has shape {output.shape}")
        is_meant = has_photo or meaning.labels.names or meaning.kind == "detections"
        return meaning if is_meant else Interpretation("tensors", [])

    def read(self, number: int) -> Feed:
        return shared.read_feed(self.options, self.model, self.calls[number])

    def run(self, number: int, feed: Feed) -> tuple[Interpretation, dict[str, Array]]:
        outputs = self._outputs(feed.arrays)
        meaning = self._meaning(outputs, feed.photo is not None)
        if self._is_first:
            for line in feed.notes + [f"labels: {meaning.labels.note}"] * bool(meaning.labels.note):
                note(line)
            self._is_first = False
        if self.options.dequantize_output:
            outputs = {name: real_values(array, self.model.outputs[name]) for name, array in outputs.items()}
        self.destinations.write(number, outputs, meaning, feed.photo)
        return meaning, outputs

    def record(self, number: int, meaning: Interpretation, outputs: dict[str, Array]) -> dict[str, Any]:
        inputs = {name: str(path) for name, path in self.calls[number].items()}
        return {"inputs": inputs, meaning.kind: outputs if meaning.kind == "tensors" else meaning.findings}


def _run_one(runner: _Runner, options: argparse.Namespace) -> None:
    meaning, outputs = runner.run(0, runner.read(0))
    if options.json:
        print_json([runner.record(0, meaning, outputs)])
    elif options.quiet:
        return
    elif meaning.kind == "tensors":
        print_tensors(outputs)
    elif meaning.findings:
        print_findings(meaning)
    else:
        say(f"nothing was detected with a score of {options.threshold} or more")


def _with_progress(numbers: range) -> Iterable[int]:
    from rich.console import Console
    from rich.progress import track

    return track(
        numbers, "running", console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()
    )


def _run_many(runner: _Runner, options: argparse.Namespace) -> int:
    """One bad file does not cost the results of the others. Returns how many failed."""
    rows: list[Any] = []
    failures = 0
    for number in _with_progress(range(len(runner.calls))):
        try:
            feed = runner.read(number)
        except InputError as failure:
            note(f"armnn-py: {failure}")
            failures += 1
            continue
        result = runner.run(number, feed)
        if options.json:
            rows.append(runner.record(number, *result))
        else:
            rows.append((runner.destinations.varied[number], summary(*result)))
    if options.json:
        print_json(rows)
    elif not options.quiet:
        print_table(["input", "result"], rows, show_headings=False)
    return failures


def execute(options: argparse.Namespace) -> int:
    runner = _Runner(options)
    if len(runner.calls) == 1:
        _run_one(runner, options)
    elif failures := _run_many(runner, options):
        raise InputError(f"{failures} of {len(runner.calls)} files could not be read")
    for target in filter(None, (options.save, options.draw)):
        note(f"wrote {target}")
    typical = median(runner.seconds)
    if options.iterations > 1:
        note(
            f"{len(runner.seconds)} runs: median {duration(typical)}, slowest {duration(max(runner.seconds))}"
        )
    if options.time_limit is not None and typical * 1e3 > options.time_limit:
        note(f"a run took {duration(typical)}, over the limit of {options.time_limit:g} ms")
        return CHECK_FAILED
    return 0
