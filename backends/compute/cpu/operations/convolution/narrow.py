"""Float32 convolutions with few output channels, such as a network's last layer or a filter on a signal.

The usual kernel has a lane for each output channel, and would leave most lanes idle. Here the lanes lie along the
window: each result has a vector of partial sums, and its lanes are added up at the end.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from armnn_py.backends.compute.cpu.expressions import Finish
from armnn_py.backends.compute.cpu.ir.emitter import Emitter
from armnn_py.backends.compute.cpu.ir.values import F32, Value
from armnn_py.backends.compute.cpu.kernel import Argument, Launch
from armnn_py.backends.compute.cpu.memory import constant
from armnn_py.backends.compute.cpu.operations.convolution.filters import Filters
from armnn_py.backends.compute.cpu.operations.convolution.geometry import Geometry
from armnn_py.backends.compute.cpu.operations.convolution.packing import words_per_run
from armnn_py.backends.compute.cpu.operations.finishing import Finisher, FinishingKernel, store_up_to
from armnn_py.backends.compute.cpu.operations.kinds import Ending, Operation, Producer
from armnn_py.backends.compute.cpu.operations.movement.rules import padded_for
from armnn_py.backends.compute.cpu.operations.products import WORD_BYTES, Products
from armnn_py.backends.compute.cpu.tables import table_of
from armnn_py.backends.compute.cpu.targets.portable import Target
from armnn_py.backends.compute.tensor_info import Tensor
from armnn_py.numerics.encoding import Array
from armnn_py.numerics.shapes import ceil_div
from armnn_py.numerics.sizes import hint
from armnn_py.numerics.windows import Window

# For each lane of a tile's results: adding up, finishing and finding the tile.
_ENDING_CYCLES = 4


def _lane_totals(sums: Sequence[Value]) -> Value:
    """Lane i is the total of vector i. There are as many vectors as lanes."""
    while len(sums) > 1:
        evens, odds = (range(start, 2 * sums[0].lanes, 2) for start in (0, 1))
        sums = [
            left.pick(evens, right) + left.pick(odds, right) for left, right in zip(sums[::2], sums[1::2])
        ]
    return sums[0]


@dataclass(frozen=True)
class NarrowConvolution(FinishingKernel):
    """An item is a tile: as many neighbouring pixels of a row as fill one vector with their `channels`.

    A window is `run_count` runs of `run` consecutive inputs, at the byte offsets in the table `runs`. The windows
    of neighbours are `step` bytes apart. The finish is given the `sum`.
    """

    channels: int
    run: int
    step: int
    finish: Finish

    arguments = (
        *("source", "destination", "weights", "bias", "runs", "run_count", "begin", "end"),
        *("row_tiles", "rows", "columns", "row_step", "image_step"),
    )

    @property
    def variant(self) -> str:
        return f"narrow_convolution_{self.channels}"

    def _accumulate(self, sums: list[Value], inputs: Value, weights: Value, count: int) -> list[Value]:
        """The next `count` inputs of each pixel. What lies beyond them might not be finite, so it is cleared."""
        code, lanes = inputs.code, sums[0].lanes
        filters = [(weights + index * lanes * WORD_BYTES).load(F32, lanes) for index in range(self.channels)]
        pixels = [(inputs + index * self.step).load(F32, lanes) for index in range(lanes // self.channels)]
        if count < lanes:
            pixels = [pixel.where(code.first_lanes(code.index(count), lanes), 0.0) for pixel in pixels]
        pairs = [(pixel, each) for pixel in pixels for each in filters]
        return [pixel.multiply_add(each, total) for (pixel, each), total in zip(pairs, sums, strict=True)]

    def _sums(self, code: Emitter, window: Value) -> list[Value]:
        lanes = code.target.lanes
        whole, rest = self.run - self.run % lanes, self.run % lanes
        run_weight_bytes = ceil_div(self.run, lanes) * lanes * self.channels * WORD_BYTES
        zeros = [code.constant(F32, 0, lanes)] * (lanes - lanes % self.channels)
        with code.loop(0, code.integer("run_count"), carried=zeros) as run:
            inputs = window + code.pointer("runs").entry(run.index)
            weights = code.pointer("weights") + run.index * run_weight_bytes
            if whole:
                with code.loop(0, whole * WORD_BYTES, lanes * WORD_BYTES, run.values) as part:
                    places = inputs + part.index, weights + part.index * self.channels
                    part.values = self._accumulate(part.values, *places, lanes)
                run.values = part.values
            if rest:
                places = inputs + whole * WORD_BYTES, weights + whole * WORD_BYTES * self.channels
                run.values = self._accumulate(run.values, *places, rest)
        return [*run.values, *zeros[: lanes - len(zeros)]]

    def emit(self, code: Emitter) -> None:
        lanes, finisher = code.target.lanes, Finisher(code, self.finish)
        row_tiles, rows, columns = map(code.integer, ("row_tiles", "rows", "columns"))
        pixels = lanes // self.channels
        with code.loop(code.integer("begin"), code.integer("end")) as tile:
            line = tile.index / row_tiles
            image, column = line / rows, (tile.index - line * row_tiles) * pixels
            row_start = image * code.integer("image_step") + (line - image * rows) * code.integer("row_step")
            totals = _lane_totals(self._sums(code, code.pointer("source") + (row_start + column * self.step)))
            known = finisher.uniforms() | {"sum": totals + code.pointer("bias").load(F32, lanes)}
            position = (line * columns + column) * self.channels
            results = finisher.pack([finisher.evaluate(known, position)])
            destination = code.pointer("destination") + position * self.finish.element_bytes
            store_up_to(destination, results, (columns - column).at_most(pixels) * self.channels)


def _packed(filters: Filters, run: int, lanes: int) -> tuple[Array, Array]:
    """The weights as [runs, vectors of a run, channels, lanes], and the bias of each lane of a tile's results."""
    channels = len(filters.weights)
    runs = np.pad(filters.weights.reshape(channels, -1, run), ((0, 0), (0, 0), (0, -run % lanes)))
    weights = runs.reshape(channels, -1, ceil_div(run, lanes), lanes).transpose(1, 2, 0, 3)
    return constant(weights), constant(np.resize(filters.bias, lanes))


def _tile_cycles(geometry: Geometry, run: int) -> float:
    """A core does two products in a cycle, or loads two vectors of weights, or one of inputs that are not aligned."""
    lanes, channels = geometry.target.lanes, geometry.channels
    steps = geometry.words // run * ceil_div(run, lanes)
    return steps * max(lanes / 2, lanes // channels + channels / 2) + _ENDING_CYCLES * lanes


def convolve_narrow(
    source: Tensor, output: Tensor, window: Window, filters: Filters, target: Target
) -> list[Operation] | None:
    """None unless the layer has one group, and this is faster than the usual kernel."""
    channels, depth = len(filters.weights), filters.weights.shape[-1]
    if (
        filters.products is not Products.FLOAT
        or 2 * channels > target.lanes
        or depth != source.info.shape[-1]
    ):
        return None
    padding, padded = padded_for(source, window)
    geometry = Geometry.of(padded, output, window, filters, target)
    (batch, height, width, _), (rows, columns) = geometry.image, geometry.output
    pixels, run = target.lanes // channels, words_per_run(geometry.filters, geometry.whole_rows)
    row_tiles = ceil_div(columns, pixels)
    cycles = hint(batch * rows * row_tiles) * _tile_cycles(geometry, run)
    if cycles >= geometry.cycles:
        return None

    def launches(destination: Tensor, ending: Ending) -> list[Launch]:
        turned, pixel_bytes = geometry.window, depth * WORD_BYTES
        weights, bias = geometry.filters.kept(
            ("narrow", run), lambda: _packed(geometry.filters, run, target.lanes)
        )
        runs = turned.size[0], 1 if geometry.whole_rows else turned.size[1]
        down, across = turned.dilations
        arguments: dict[str, Argument] = {
            "source": padded,
            "destination": destination,
            "weights": weights,
            "bias": bias,
            "runs": table_of(
                runs, lambda row, column: [(row * down * width + column * across) * pixel_bytes]
            ),
            "run_count": math.prod(runs),
            "row_tiles": row_tiles,
            "rows": rows,
            "columns": columns,
            "row_step": turned.strides[0] * width * pixel_bytes,
            "image_step": height * width * pixel_bytes,
        }
        kernel = NarrowConvolution(channels, run, turned.strides[1] * pixel_bytes, ending.finish)
        multiply_adds = geometry.pixels * filters.weights.size
        launch = Launch(kernel, arguments | ending.arguments, batch * rows * row_tiles, cycles, multiply_adds)
        # A row's last tile reads the windows of a whole tile.
        launch.overread = pixels * kernel.step + target.lanes * WORD_BYTES
        return [launch]

    return [*padding, Producer(output, [padded], filters.value, launches, by_channel=False)]
