"""The two products of attention: queries times keys, and weights times values."""

from armnn_py.backends.compute.cpu.ir.values import F32, Value
from armnn_py.backends.compute.cpu.memory import CACHE_LINE
from armnn_py.backends.compute.cpu.operations.attention.rows import Block, Matrix, Span, Tiles
from armnn_py.backends.compute.cpu.operations.matmul.kernels import load_row, store_tile, sum_tile
from armnn_py.backends.compute.cpu.operations.movement.copy_kernels import interleaved
from armnn_py.backends.compute.cpu.operations.products import WORD_BYTES, Products
from armnn_py.backends.compute.cpu.targets.portable import Target
from armnn_py.backends.compute.memory import round_up

# So many values stay in the first-level cache while each tile of a block reads them.
_CHUNK_BYTES, _FEWEST_KEYS_IN_CHUNK = 16384, 64
_KEYS_AHEAD = 32


def tile_vectors(target: Target) -> int:
    """An eighth of the registers for each row leaves room for a tile, and for its operands."""
    return target.registers // 8


def keys_in_panel(target: Target) -> int:
    return tile_vectors(target) * target.lanes


def row_bytes(depth: int, target: Target) -> int:
    return round_up(depth, target.lanes) * WORD_BYTES


def pack_keys(keys: Matrix, length: Value, scale: Value, depth: int, panels: Value) -> None:
    """Transposes the keys into panels, along the lanes. They take the scale, so that queries need no copy."""
    code, target = length.code, length.code.target
    lanes, width = target.lanes, keys_in_panel(target)
    with code.loop_if_any(0, length, lanes) as key, code.loop(0, depth, lanes) as column:
        # The last key is repeated to fill its vector.
        starts = [keys.row((key.index + lane).at_most(length - 1)) for lane in range(lanes)]
        vectors = [(start + column.index * WORD_BYTES).load(F32, lanes) * scale for start in starts]
        panel = panels + (key.index & -width) * row_bytes(depth, target)
        corner = panel + (column.index * width + (key.index & width - 1)) * WORD_BYTES
        store_tile(corner, [[vector] for vector in interleaved(vectors)], width * WORD_BYTES)


def pack_values(values: Matrix, length: Value, depth: int, packed: Matrix) -> None:
    """Rows that lie far apart, as those of one head among many do, would evict each other from the cache."""
    code, lanes = length.code, length.code.target.lanes
    with code.loop_if_any(0, length) as key:
        for offset in range(0, depth * WORD_BYTES, lanes * WORD_BYTES):
            (packed.row(key.index) + offset).store((values.row(key.index) + offset).load(F32, lanes))


def score_packed(
    block: Block, tiles: list[Tiles], panels: Value, span: Span, depth: int, scores: Matrix
) -> None:
    """Scores are also written for some keys on both sides of the span."""
    code, target = panels.code, panels.code.target
    width, widest = keys_in_panel(target), tile_vectors(target)

    def score_panel(key: Value, vectors: int) -> None:
        panel = panels + key * row_bytes(depth, target)
        for first, end, height in tiles:
            zeros = [[code.constant(F32, 0, target.lanes)] * vectors] * height
            with code.loop_if_any(first, end, height) as tile:
                rows = [block.row(tile.index + row).query for row in range(height)]
                sums = sum_tile(Products.FLOAT, zeros, depth, rows, panel, width * WORD_BYTES)
                for row, vectors_of_row in enumerate(sums):
                    store_tile(scores.row(tile.index + row) + key * WORD_BYTES, [vectors_of_row], 0)

    with code.loop_if_any(*span.aligned(width), width) as key:
        needed = ((span.end - key.index + (target.lanes - 1)) / target.lanes).at_most(widest)
        for vectors in range(1, widest + 1):
            with code.when(needed.compare("==", vectors)):
                score_panel(key.index, vectors)


def scale_queries(block: Block, scale: Value, depth: int, scaled: Matrix) -> None:
    """And pads them with zeros to whole vectors."""
    code, lanes = scale.code, scale.lanes
    with code.loop(0, block.count) as number:
        query = block.row(number.index).query
        for column in range(0, depth, lanes):
            vector = (query + column * WORD_BYTES).load(F32, lanes) * scale
            if column + lanes > depth:
                vector = vector.where(code.first_lanes(code.index(depth - column), lanes), 0)
            (scaled.row(number.index) + column * WORD_BYTES).store(vector)


def _lane_totals(query: list[Value], keys: list[Value], depth: int) -> Value:
    """The products of a query and the keys at these addresses, summed until each key has an equal share of lanes."""
    code, lanes = query[0].code, query[0].lanes
    if len(keys) > 1:
        middle = len(keys) // 2
        first, second = (_lane_totals(query, half, depth) for half in (keys[:middle], keys[middle:]))
        return first.pick(range(0, 2 * lanes, 2), second) + first.pick(range(1, 2 * lanes, 2), second)
    key = load_row(keys[0], Products.FLOAT, len(query))
    if depth % lanes:
        key[-1] = key[-1].where(code.first_lanes(code.index(depth % lanes), lanes), 0)
    total = query[0] * key[0]
    for query_part, key_part in zip(query[1:], key[1:]):
        total = query_part.multiply_add(key_part, total)
    return total


def score_in_place(
    queries: Matrix, count: Value, keys: Matrix, span: Span, depth: int, scores: Matrix
) -> None:
    """For so few queries that packing the keys would not pay. Each key comes from memory once."""
    code, lanes = count.code, count.code.target.lanes
    with code.loop_if_any(*span.aligned(lanes), lanes) as key:
        starts = [keys.row((key.index + lane).at_most(span.end - 1)) for lane in range(lanes)]
        with code.loop(key.index, key.index + lanes) as early:
            for offset in range(0, depth * WORD_BYTES, CACHE_LINE):
                code.prefetch(keys.row(early.index + _KEYS_AHEAD) + offset)
        with code.loop(0, count) as row:
            query = load_row(queries.row(row.index), Products.FLOAT, round_up(depth, lanes) // lanes)
            (scores.row(row.index) + key.index * WORD_BYTES).store(_lane_totals(query, starts, depth))


def weigh_values(
    weights: Matrix, tiles: list[Tiles], values: Matrix, span: Span, depth: int, sums: Value
) -> None:
    """Adds weights @ values to the rows at `sums`."""
    code, target = sums.code, sums.code.target
    pitch, needed = row_bytes(depth, target), round_up(depth, target.lanes) // target.lanes
    vectors = max(width for width in range(1, tile_vectors(target) + 1) if needed % width == 0)
    chunk = max(_CHUNK_BYTES // pitch, _FEWEST_KEYS_IN_CHUNK)
    with (
        code.loop_if_any(*span, chunk) as key,
        code.loop(0, pitch, vectors * target.lanes * WORD_BYTES) as column,
    ):
        keys, columns = (span.end - key.index).at_most(chunk), values.row(key.index) + column.index
        for first, end, height in tiles:
            with code.loop_if_any(first, end, height) as tile:
                corner = sums + (tile.index * pitch + column.index)
                initial = [load_row(corner + row * pitch, Products.FLOAT, vectors) for row in range(height)]
                rows = [weights.row(tile.index + row) + key.index * WORD_BYTES for row in range(height)]
                store_tile(
                    corner, sum_tile(Products.FLOAT, initial, keys, rows, columns, values.pitch), pitch
                )
