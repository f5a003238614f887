"""The walk over panels and rows that the products share."""

from dataclasses import dataclass
from typing import ClassVar

from armnn_py.backends.compute.cpu.expressions import Finish
from armnn_py.backends.compute.cpu.ir.emitter import Emitter
from armnn_py.backends.compute.cpu.ir.values import Value
from armnn_py.backends.compute.cpu.memory import CACHE_LINE
from armnn_py.backends.compute.cpu.operations.blockwise.panels import Panels
from armnn_py.backends.compute.cpu.operations.finishing import FinishingKernel
from armnn_py.backends.compute.cpu.operations.matmul.kernels import Sums, finish_tile
from armnn_py.backends.compute.cpu.operations.products import Products

# Each row of a tile takes a general register.
MOST_TILE_ROWS = 8


@dataclass(frozen=True)
class PanelProduct(FinishingKernel):
    """Multiplies any number of `rows`, from one up, which lie `row_bytes` apart from `left`.

    The tiles of rows are shared evenly among `groups`. An item is one group with one panel.
    """

    panels: Panels
    tile_rows: int
    finish: Finish

    label: ClassVar[str]
    arguments: ClassVar[tuple[str, ...]] = (
        *("left", "row_bytes", "rows", "groups", "packed", "panel_count", "blocks"),
        *("destination", "destination_pitch", "columns", "begin", "end"),
    )

    @property
    def variant(self) -> str:
        return f"matmul_{self.panels.stored_as.bits}bit_{self.label}_{self.tile_rows}x{self.panels.vectors}"

    def _ready(self, panel: Value) -> Value:
        """The weights as `_sums` takes them. This is done once for all tiles of an item."""
        return panel

    def _sums(self, rows: list[Value], weights: Value) -> Sums:
        """The float32 products of the rows at these addresses."""
        raise NotImplementedError

    def _prefetch_results(self, numbers: list[Value], column: Value) -> None:
        """The rows of a wide result lie far apart, and each store would otherwise wait for memory."""
        code, size = column.code, self.finish.element_bytes
        for number in numbers:
            row = code.pointer("destination") + number * code.integer("destination_pitch") + column * size
            for start in range(0, self.panels.width * size, CACHE_LINE):
                code.prefetch(row + start)

    def emit(self, code: Emitter) -> None:
        rows, groups, panel_count = map(code.integer, ("rows", "groups", "panel_count"))
        tiles = (rows + (self.tile_rows - 1)) / self.tile_rows
        panel_bytes = code.integer("blocks") * self.panels.block_bytes
        with code.loop(code.integer("begin"), code.integer("end")) as item:
            group = item.index / panel_count
            panel = item.index - group * panel_count
            weights = self._ready(code.pointer("packed") + panel * panel_bytes)
            with code.loop(group * tiles / groups, (group + 1) * tiles / groups) as tile:
                first = tile.index * self.tile_rows
                count = (rows - first).at_most(self.tile_rows)
                # A short tile repeats its last row.
                numbers = [first + (count - 1).at_most(row) for row in range(self.tile_rows)]
                starts = [code.pointer("left") + number * code.integer("row_bytes") for number in numbers]
                if self.tile_rows > 1:
                    self._prefetch_results(numbers, panel * self.panels.width)
                sums = self._sums(starts, weights)
                finish_tile(self.finish, Products.FLOAT, sums, first, count, panel * self.panels.width)
