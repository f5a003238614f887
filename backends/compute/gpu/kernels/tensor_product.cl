// 8-bit convolution on tensor cores. A warp makes 8 * VECTOR channels of 8 * TILES pixels, and a work-group
// has warps for the same channels, so that they find each other's weights in the cache. If SPLITS_SUMS,
// several warps may share out the steps of one sum.
//
// The order of a sum is free, so each lane's operands are simply the next piece of its pixel, and the weights
// are packed to match. Operands thus go from the cache straight to registers, with no staging and no
// barriers. A step takes four pieces. A run is RUN_STEPS steps within one tap, which share their addresses.

#define WARP 32
// Weights with an offset need the plain sum of the inputs too, which is one more tile of rows, all ones.
#define ROW_TILES (VECTOR / 2 + WEIGHT_OFFSETS)
#define TILE_WORDS (WORDS == 1 ? 1 : 2)

FUNCTION void multiply_step(int4 sums[TILES][ROW_TILES], const uint *filters, uint inputs[TILES][WORDS]) {
    const uint ones[4] = {ONES, ONES, ONES, ONES};
    UNROLLED for (int word = 0; word < WORDS; word += TILE_WORDS)
        UNROLLED for (int tile = 0; tile < TILES; tile++) {
            const uint *columns = inputs[tile] + word;
            UNROLLED for (int rows = 0; rows < VECTOR / 2; rows++)
                multiply_tiles(sums[tile] + rows, filters + (rows * WORDS + word) * 2, columns, TILE_WORDS);
            if (WEIGHT_OFFSETS) multiply_tiles(sums[tile] + ROW_TILES - 1, ones, columns, TILE_WORDS);
        }
}

// Runs past the last all take one run of zero weights, so their inputs may be anything valid.
FUNCTION void multiply_run(int4 sums[TILES][ROW_TILES], uint run, const Patch *patches,
                           global const uchar *input, global const uchar *fill, global const uint4 *weights,
                           const Sizes *sizes) {
    const uint first_step = min(run, sizes->runs) * RUN_STEPS, member = get_local_id(0) % 4;
    const Piece piece = piece_of(min(4 * first_step + member, sizes->last_start), sizes);
    global const uchar *starts[TILES];
    UNROLLED for (int tile = 0; tile < TILES; tile++) starts[tile] = locate(patches[tile], piece, input, fill);
    UNROLLED for (int step = 0; step < RUN_STEPS; step++) {
        uint filters[VECTOR * WORDS], inputs[TILES][WORDS];
        load_weights(filters, weights + step * (VECTOR * WORDS / 4) * WARP, first_step, WARP);
        UNROLLED for (int tile = 0; tile < TILES; tile++)
            load_words(inputs[tile], starts[tile] + 4 * PIECE * step, WORDS);
        multiply_step(sums, filters, inputs);
    }
}

// Of the pixels whose sums this lane holds.
FUNCTION uint pixel_of(uint first, int column) {
    return first + column / 2 * 8 + get_local_id(0) % 4 * 2 + column % 2;
}

#define EACH_TILE                                     \
    UNROLLED for (int tile = 0; tile < TILES; tile++) \
    UNROLLED for (int rows = 0; rows < ROW_TILES; rows++)

// The first warp of a work-group never hands its sums over.
typedef struct {
    int4 sums[TILES][ROW_TILES][SPLITS_SUMS && GROUP_SIZE > WARP ? GROUP_SIZE - WARP : 1];
} Shared;

KERNEL tensor_product(global const uchar *restrict input, global const uchar *restrict fill,
                      global const uint4 *restrict weights, global const int *restrict terms,
                      const Sizes given_sizes, const Scaling scaling, KERNEL_PARAMETERS) {
    const Sizes sizes = SIZES;
    const uint item = get_local_id(0), lane = item % WARP, block = remainder_of(GROUP_NUMBER, sizes.blocks);
    const uint warp = quotient(GROUP_NUMBER, sizes.blocks) * (GROUP_SIZE / WARP) + item / WARP;
    const uint split_bits = SPLITS_SUMS ? sizes.split_bits : 0, splits = 1 << split_bits;
    const uint split = warp & (splits - 1), first = (warp >> split_bits) * 8 * TILES;
    const uint channel = (block * 8 + lane / 4) * VECTOR;
    weights += block * (sizes.runs + 1) * RUN_STEPS * (VECTOR * WORDS / 4) * WARP + lane;

    Patch patches[TILES];
    UNROLLED for (int tile = 0; tile < TILES; tile++)
        patches[tile] = patch_of(first + 8 * tile + lane / 4, &sizes);
    int4 sums[TILES][ROW_TILES];
    EACH_TILE sums[tile][rows] = 0;
    AWAIT_INPUTS;
    // A turn has the loads of TURN_RUNS runs in flight together.
    uint run = split, turn = 0;
    TURN_UNROLLING do {
        UNROLLED for (int own = 0; own < TURN_RUNS; own++, run += splits)
            multiply_run(sums, run, patches, input, fill, weights, &sizes);
    } while (++turn < sizes.turns);

    // Loading before any branch lets all of these wait for memory together.
    Channels channels;
    load_channels(&channels, terms, sizes.padded_channels, channel);
    const uint safe_channel = channel < sizes.channels ? channel : 0;
    OTHER operands[2 * TILES][VECTOR];
    UNROLLED for (int column = 0; column < 2 * TILES; column++) {
        const uint index = min(pixel_of(first, column), sizes.pixels - 1) * sizes.channels + safe_channel;
        load_operands(operands[column], index, sizes.channels - safe_channel, other);
    }

#if SPLITS_SUMS
    DECLARE_SHARED;
    if (split) EACH_TILE shared->sums[tile][rows][item - WARP] = sums[tile][rows];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (split) return;
    ROLLED for (uint partner = 0; partner < splits - 1; partner++)
        EACH_TILE sums[tile][rows] += shared->sums[tile][rows][item + partner * WARP];
#endif

    UNROLLED for (int column = 0; column < 2 * TILES; column++) {
        const uint pixel = pixel_of(first, column);
        int own[2 * ROW_TILES];
        UNROLLED for (int rows = 0; rows < ROW_TILES; rows++) {
            const int4 held = sums[column / 2][rows];
            own[2 * rows] = column % 2 ? held.y : held.x;
            own[2 * rows + 1] = column % 2 ? held.w : held.z;
        }
        VALUE values[VECTOR];
        scale_sums(values, own, own[2 * ROW_TILES - 2], &channels, scaling);
        const uint index = pixel * sizes.channels + channel;
        if (pixel < sizes.pixels && channel < sizes.channels)
            finish_with(values, operands[column], index, sizes.channels - channel, EPILOGUE);
    }
}
