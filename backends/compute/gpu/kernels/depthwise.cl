// 8-bit depthwise convolution. A work item makes four channels of ROWS x COLUMNS pixels.
//
// It reads a word of four channels from each of four rows and transposes them, so that a word holds one
// channel's column. One dot product then covers a whole column of the window, for any output that shares it.
// Weights are [output row][window column][stack of four rows][channel].

#define INPUT_ROWS ((ROWS - 1) * STRIDE_Y + WINDOW_HEIGHT)
#define INPUT_COLUMNS ((COLUMNS - 1) * STRIDE_X + WINDOW_WIDTH)
#define STACKS ((INPUT_ROWS + 3) / 4)

KERNEL depthwise(global const uint *restrict input, const uint fill, global const int *restrict weights,
                 global const int *restrict terms, const Sizes given_sizes, const Scaling scaling,
                 KERNEL_PARAMETERS) {
    const Sizes sizes = SIZES;
    const uint item = ITEM_NUMBER, vectors = sizes.vectors.value, vector = remainder_of(item, sizes.vectors);
    const uint block = quotient(item, sizes.vectors), band = quotient(block, sizes.blocks_across);
    const uint image = quotient(band, sizes.blocks_down);
    const uint first_row = remainder_of(band, sizes.blocks_down) * ROWS;
    const uint first_column = remainder_of(block, sizes.blocks_across) * COLUMNS;
    // Positions above or to the left of the image wrap around, and so are too large.
    const uint top = first_row * STRIDE_Y - sizes.pad_top, left = first_column * STRIDE_X - sizes.pad_left;
    input += (int)(((image * sizes.height + top) * sizes.width + left) * vectors + vector);
    weights += 4 * vector;
    AWAIT_INPUTS;
    if (image >= sizes.images) return;

    uint stacks[INPUT_COLUMNS][STACKS][4];
    UNROLLED for (int column = 0; column < INPUT_COLUMNS; column++)
        UNROLLED for (int row = 0; row < 4 * STACKS; row++) {
            const uint down = row * sizes.dilation_y, across = column * sizes.dilation_x;
            const bool inside =
                (row < INPUT_ROWS) & (top + down < sizes.height) & (left + across < sizes.width);
            global const uint *line = input + down * sizes.width * vectors;
            stacks[column][row / 4][row % 4] = inside ? line[across * vectors] : fill;
        }
    UNROLLED for (int column = 0; column < INPUT_COLUMNS; column++)
        UNROLLED for (int stack = 0; stack < STACKS; stack++) transpose_bytes(stacks[column][stack]);

    Channels channels;
    load_channels(&channels, terms, sizes.depth, 4 * vector);
    const uint first_pixel = (image * sizes.output_height + first_row) * sizes.output_width + first_column;
    const uint start = first_pixel * sizes.depth + 4 * vector;
    UNROLLED for (int row = 0; row < ROWS; row++) {
        int filters[WINDOW_WIDTH * STACKS][4];
        UNROLLED for (int tap = 0; tap < WINDOW_WIDTH * STACKS; tap++)
            load_terms(filters[tap], weights + (row * WINDOW_WIDTH * STACKS + tap) * sizes.depth);
        UNROLLED for (int column = 0; column < COLUMNS; column++) {
            VALUE values[4];
            UNROLLED for (int lane = 0; lane < 4; lane++) {
                int sum = channels.bias[lane], total = 0;
                UNROLLED for (int tap = 0; tap < WINDOW_WIDTH * STACKS; tap++) {
                    const uint inputs = stacks[column * STRIDE_X + tap / STACKS][tap % STACKS][lane];
                    sum = dot_words(inputs, filters[tap][lane], sum);
                    if (WEIGHT_OFFSETS) total = dot_words(inputs, ONES, total);
                }
                values[lane] = scale_sum(sum, total, &channels, lane, scaling);
            }
            if ((WHOLE_BLOCKS || first_row + row < sizes.output_height) &
                (WHOLE_BLOCKS || first_column + column < sizes.output_width))
                finish(values, start + (row * sizes.output_width + column) * sizes.depth, 4, EPILOGUE);
        }
    }
}
