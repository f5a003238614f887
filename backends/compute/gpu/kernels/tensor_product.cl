// 8-bit convolution on tensor cores. A warp makes 8 * VECTOR channels of 8 * TILES pixels, and a work-group
// has warps for the same channels, so that they find each other's weights in the cache. SPLITS warps may
// share out the steps of one sum.
//
// The order of a sum is free, so each lane's operands are simply the next piece of its pixel, and the weights
// are packed to match. Operands thus go from the cache straight to registers, with no staging and no
// barriers. A step takes four pieces. A run is RUN_STEPS steps within one tap, which share their addresses.

#define WARP 32
#define BLOCKS (PADDED_CHANNELS / (8 * VECTOR))
#define TEAMS (GROUP_SIZE / (WARP * SPLITS))
// Weights with an offset need the plain sum of the inputs too, which is one more tile of rows, all ones.
#define ROW_TILES (VECTOR / 2 + WEIGHT_OFFSETS)
#define TILE_WORDS (WORDS == 1 ? 1 : 2)

FUNCTION void multiply_step(int sums[TILES][ROW_TILES][4], const uint *filters, uint inputs[TILES][WORDS]) {
    const uint ones[4] = {ONES, ONES, ONES, ONES};
    UNROLLED for (int word = 0; word < WORDS; word += TILE_WORDS)
        UNROLLED for (int tile = 0; tile < TILES; tile++) {
            const uint *columns = inputs[tile] + word;
            UNROLLED for (int rows = 0; rows < VECTOR / 2; rows++)
                multiply_tiles(sums[tile][rows], filters + (rows * WORDS + word) * 2, columns, TILE_WORDS);
            if (WEIGHT_OFFSETS) multiply_tiles(sums[tile][ROW_TILES - 1], ones, columns, TILE_WORDS);
        }
}

#define EACH_SUM                                          \
    UNROLLED for (int tile = 0; tile < TILES; tile++)     \
    UNROLLED for (int rows = 0; rows < ROW_TILES; rows++) \
    UNROLLED for (int entry = 0; entry < 4; entry++)

typedef struct {
    int sums[TILES][ROW_TILES][4][SPLITS > 1 ? SPLITS - 1 : 1][SPLITS > 1 ? GROUP_SIZE / SPLITS : 1];
} Shared;

KERNEL tensor_product(global const uchar *restrict input, global const uchar *restrict fill,
                      global const uint4 *restrict weights, global const int *restrict terms,
                      const uint pixels, const Scaling scaling, KERNEL_PARAMETERS) {
    const uint item = get_local_id(0), group = GROUP_NUMBER, lane = item % WARP, warp = item / WARP;
    const uint split = warp % SPLITS, block = group % BLOCKS;
    const uint first = (group / BLOCKS * TEAMS + warp / SPLITS) * 8 * TILES;
    const uint channel = (block * 8 + lane / 4) * VECTOR;
    weights += block * RUNS * RUN_STEPS * (VECTOR * WORDS / 4) * WARP + lane;

    Patch patches[TILES];
    UNROLLED for (int tile = 0; tile < TILES; tile++)
        patches[tile] = patch_of(min(first + 8 * tile + lane / 4, pixels - 1));
    int sums[TILES][ROW_TILES][4];
    EACH_SUM sums[tile][rows][entry] = 0;
    RUN_UNROLLING for (uint turn = 0; turn < RUNS / SPLITS; turn++) {
        const uint first_step = (turn * SPLITS + split) * RUN_STEPS;
        global const uchar *starts[TILES];
        UNROLLED for (int tile = 0; tile < TILES; tile++)
            starts[tile] = locate(patches[tile], 4 * first_step + lane % 4, input, fill);
        UNROLLED for (int step = 0; step < RUN_STEPS; step++) {
            uint filters[VECTOR * WORDS], inputs[TILES][WORDS];
            load_weights(filters, weights, first_step + step, WARP);
            UNROLLED for (int tile = 0; tile < TILES; tile++)
                load_words(inputs[tile], starts[tile] + 4 * PIECE * step, WORDS);
            multiply_step(sums, filters, inputs);
        }
    }

    // Loading before any branch lets all of these wait for memory together.
    Channels channels;
    load_channels(&channels, terms, channel);
    const uint safe_channel = channel < CHANNELS ? channel : 0;
    OTHER operands[2 * TILES][VECTOR];
    UNROLLED for (int column = 0; column < 2 * TILES; column++) {
        const uint pixel = min(first + column / 2 * 8 + lane % 4 * 2 + column % 2, pixels - 1);
        load_operands(operands[column], pixel * CHANNELS + safe_channel, CHANNELS - safe_channel, other);
    }

#if SPLITS > 1
    DECLARE_SHARED;
    const uint owner = warp / SPLITS * WARP + lane;
    if (split) EACH_SUM shared->sums[tile][rows][entry][split - 1][owner] = sums[tile][rows][entry];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (split) return;
    UNROLLED for (int partner = 0; partner < SPLITS - 1; partner++)
        EACH_SUM sums[tile][rows][entry] += shared->sums[tile][rows][entry][partner][owner];
#endif

    UNROLLED for (int column = 0; column < 2 * TILES; column++) {
        const uint pixel = first + column / 2 * 8 + lane % 4 * 2 + column % 2;
        int own[VECTOR];
        UNROLLED for (int row = 0; row < VECTOR; row++)
            own[row] = sums[column / 2][row / 2][row % 2 * 2 + column % 2];
        VALUE values[VECTOR];
        scale_sums(values, own, sums[column / 2][ROW_TILES - 1][column % 2], &channels, scaling);
        if (pixel < pixels && channel < CHANNELS)
            finish_with(values, operands[column], pixel * CHANNELS + channel, CHANNELS - channel, EPILOGUE);
    }
}
