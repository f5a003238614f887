"""How much of a layer one work item or warp takes, from the layer's shape and the device's size."""

import math
from typing import NamedTuple

from armnn_py.backends.compute.gpu.device import DeviceInfo
from armnn_py.backends.compute.gpu.kernels.sizes import Divisor
from armnn_py.backends.compute.gpu.launch import Defines, group_size
from armnn_py.backends.compute.memory import round_up
from armnn_py.numerics.encoding import Shape
from armnn_py.numerics.shapes import ceil_div
from armnn_py.numerics.windows import Window

WARP = 32
# Enough to hide the latency of memory; below it, more work items beat more reuse.
_ITEMS_PER_UNIT = 512
# The local memory for splitting costs these nothing, so one kernel serves layers that split and that do not.
_TILES_THAT_ALWAYS_SPLIT = (1, 7)
# Beside 1. A tile also reads the two or so columns that it shares with its neighbour.
_DEPTHWISE_COLUMNS = (4, 7, 8)
# For each compute unit. Constant sizes make a layer up to a fifth faster, but then it is compiled by itself.
_BYTES_WORTH_OWN_CODE = 256 << 10


class ProductShape(NamedTuple):
    """`is_fixed` if the kernel has the sizes as constants."""

    pixels: int
    channels: int
    taps: int
    depth: int
    is_fixed: bool

    @property
    def widest_words(self) -> int:
        return math.gcd(self.depth // 4, 4)


class WeightLayout(NamedTuple):
    """`lanes` work items take `vector` channels each, and `members` take `words` words each of a step."""

    vector: int
    words: int
    steps: int
    members: int
    lanes: int

    def matrix_shape(self, channels: int) -> tuple[int, int]:
        """The channels and the bytes of each, both padded."""
        return round_up(channels, self.vector * self.lanes), self.steps * self.members * self.words * 4


class ProductTile(NamedTuple):
    kernel: str
    variant: str
    layout: WeightLayout
    defines: Defines
    sizes: dict[str, int | Divisor]
    items: int
    group: int


class WarpTile(NamedTuple):
    """The parameters of `tensor_product.cl`. A work-group has `teams` of `splits` warps."""

    vector: int
    tiles: int
    splits: int
    teams: int
    turn_runs: int


def is_worth_own_code(moved_bytes: int, device: DeviceInfo) -> bool:
    return moved_bytes >= _BYTES_WORTH_OWN_CODE * device.compute_units


def pixels_per_item(items: int, device: DeviceInfo) -> int:
    """Given the number of work items at one pixel each. Compiling for a CPU is slow, so it unrolls less."""
    return min(4 if device.is_gpu else 2, 1 + items // (_ITEMS_PER_UNIT * device.compute_units))


def _words(shape: ProductShape) -> int:
    """The widest pieces that leave less than half of a single step empty."""
    words = shape.widest_words
    while words > 1 and shape.taps * shape.depth <= 8 * words:
        words //= 2
    return words


def _splits(warps: int, wanted: int, steps: int, most: int) -> int:
    """Sharing out each sum makes more warps, as long as each keeps two steps."""
    splits = 1
    while warps * splits < wanted and steps >= 4 * splits and splits < most:
        splits *= 2
    return splits


def warp_tile(shape: ProductShape, device: DeviceInfo, weight_offsets: bool) -> WarpTile:
    def warps(vector: int, tiles: int) -> int:
        return ceil_div(shape.channels, 8 * vector) * ceil_div(shape.pixels, 8 * tiles)

    steps, units = ceil_div(shape.taps * shape.depth, 16 * _words(shape)), device.compute_units
    wide = round_up(shape.channels, 64) <= 1.15 * round_up(shape.channels, 32)
    # Long sums are bound by the cache's bandwidth, so they take the largest tile whose 112 sums leave
    # registers for the next step's operands. Small work-groups spread the few warps evenly.
    if wide and steps >= 16 and not weight_offsets and warps(8, 7) >= 2 * units:
        splits = _splits(warps(8, 7), 4 * units, steps, 2)
        return WarpTile(8, 7, splits, 2 // splits, 1)
    if wide and steps >= 4 and warps(8, 4) >= 16 * units:
        return WarpTile(8, 4, 1, 2, 1)
    # What is left waits for memory, so it wants many warps, each with all of its loads in flight. The
    # work-groups have the common size, which lets them join a chain.
    tiles = 4 if warps(4, 4) >= 2 * units else 1
    group_warps = group_size(device) // WARP
    splits = _splits(warps(4, tiles), 8 * units, steps, group_warps)
    # The smallest tile loses little by runs of zeros, so a few lengths of turn serve every layer.
    turn_runs = 1 if tiles > 1 else 3 if shape.taps == 1 else 5
    return WarpTile(4, tiles, splits, group_warps // splits, turn_runs)


def _tensor_tile(shape: ProductShape, tile: WarpTile) -> ProductTile:
    words = _words(shape)
    pieces = shape.taps * shape.depth // (4 * words)
    run_steps = 2 if tile.vector == 8 and shape.depth % (32 * words) == 0 else 1
    runs = ceil_div(pieces, 4 * run_steps)
    unrolling = (2 // run_steps if tile.vector == 8 else 3) if shape.is_fixed else 1
    defines: Defines = {
        "WORDS": words,
        "TILES": tile.tiles,
        "SPLITS_SUMS": tile.splits > 1 or tile.tiles in _TILES_THAT_ALWAYS_SPLIT,
        "RUN_STEPS": run_steps,
        "TURN_RUNS": tile.turn_runs,
        "TURN_UNROLLING": f'_Pragma("unroll {unrolling}")',
    }
    sizes: dict[str, int | Divisor] = {
        "blocks": Divisor.of(ceil_div(shape.channels, 8 * tile.vector)),
        "split_bits": tile.splits.bit_length() - 1,
        "runs": runs,
        "turns": ceil_div(runs, tile.splits * tile.turn_runs),
        # The last piece at which a run may start and still read only its patch.
        "last_start": pieces - 1 - 4 * (run_steps - 1),
    }
    warps = ceil_div(shape.channels, 8 * tile.vector) * round_up(
        ceil_div(shape.pixels, 8 * tile.tiles), tile.teams
    )
    return ProductTile(
        "tensor_product",
        f"{8 * tile.tiles}x{8 * tile.vector}_split{tile.splits}",
        # The weights end in a run of zeros.
        WeightLayout(tile.vector, words, (runs + 1) * run_steps, 4, 8),
        defines,
        sizes,
        warps * tile.splits * WARP,
        tile.splits * tile.teams * WARP,
    )


def product_tile(shape: ProductShape, device: DeviceInfo, weight_offsets: bool) -> ProductTile:
    if device.tensor_cores and device.largest_group >= 2 * WARP:
        return _tensor_tile(shape, warp_tile(shape, device, weight_offsets))
    words, vectors = shape.widest_words, ceil_div(shape.channels, 4)
    pixels = pixels_per_item(shape.pixels * vectors, device)
    layout = WeightLayout(4, words, shape.taps * shape.depth // (4 * words), 1, vectors)
    items = ceil_div(shape.pixels, pixels) * vectors
    defines: Defines = {"WORDS": words, "PIXELS": pixels}
    sizes: dict[str, int | Divisor] = {"vectors": Divisor.of(vectors), "pieces": layout.steps}
    return ProductTile("dot_product", f"{pixels}x4", layout, defines, sizes, items, group_size(device))


def depthwise_tile(output: Shape, window: Window, device: DeviceInfo) -> tuple[int, int]:
    """Rows and columns, from a short list, since each tile is a kernel to compile.

    Outputs share inputs only along an axis without dilation.
    """
    _, height, width, _ = output
    spare = math.prod(output) // 4 // (_ITEMS_PER_UNIT * device.compute_units) if device.is_gpu else 4
    spanned_rows = window.strides[0] + window.size[0]
    rows_share = window.dilations[0] == 1 and height > 1 and spanned_rows <= round_up(window.size[0], 4)
    rows = 2 if rows_share and spare >= 8 else 1
    most = min(spare // rows, 8 // window.strides[1]) if window.dilations[1] == 1 else 1
    fitting = [columns for columns in _DEPTHWISE_COLUMNS if columns <= most and columns < 2 * width]
    return rows, min(fitting, key=lambda columns: ceil_div(width, columns) * (columns + 2), default=1)
