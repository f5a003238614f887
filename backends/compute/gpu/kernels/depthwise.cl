// 8-bit depthwise convolution. A work item makes four channels of ROWS x COLUMNS pixels.
//
// It reads a word of four channels from each of four rows and transposes them, so that a word holds one
// channel's column. One dot product then covers a whole column of the window, for any output that shares it.
// Weights are [output row][window column][stack of four rows][channel].

#define INPUT_ROWS ((ROWS - 1) * STRIDE_Y + WINDOW_HEIGHT)
#define INPUT_COLUMNS ((COLUMNS - 1) * STRIDE_X + WINDOW_WIDTH)
#define STACKS ((INPUT_ROWS + 3) / 4)
#define BLOCKS_ACROSS ((OUTPUT_WIDTH + COLUMNS - 1) / COLUMNS)
#define BLOCKS_DOWN ((OUTPUT_HEIGHT + ROWS - 1) / ROWS)
#define VECTORS (CHANNELS / 4)

KERNEL depthwise(global const uint *restrict input, const uint fill, global const int *restrict weights,
                 global const int *restrict terms, const uint images, const Scaling scaling,
                 KERNEL_PARAMETERS) {
    const uint item = ITEM_NUMBER, vector = item % VECTORS, block = item / VECTORS;
    const uint image = block / (BLOCKS_ACROSS * BLOCKS_DOWN);
    if (image >= images) return;
    const int first_row = block / BLOCKS_ACROSS % BLOCKS_DOWN * ROWS,
              first_column = block % BLOCKS_ACROSS * COLUMNS;
    const int top = first_row * STRIDE_Y - PAD_TOP, left = first_column * STRIDE_X - PAD_LEFT;
    input += (((int)image * HEIGHT + top) * WIDTH + left) * VECTORS + (int)vector;

    uint stacks[INPUT_COLUMNS][STACKS][4];
    UNROLLED for (int column = 0; column < INPUT_COLUMNS; column++)
        UNROLLED for (int row = 0; row < 4 * STACKS; row++) {
            const int down = row * DILATION_Y, across = column * DILATION_X;
            const bool inside =
                (row < INPUT_ROWS) & ((uint)(top + down) < HEIGHT) & ((uint)(left + across) < WIDTH);
            stacks[column][row / 4][row % 4] = inside ? input[(down * WIDTH + across) * VECTORS] : fill;
        }
    UNROLLED for (int column = 0; column < INPUT_COLUMNS; column++)
        UNROLLED for (int stack = 0; stack < STACKS; stack++) transpose_bytes(stacks[column][stack]);

    Channels channels;
    load_channels(&channels, terms, 4 * vector);
    const uint start =
        ((image * OUTPUT_HEIGHT + first_row) * OUTPUT_WIDTH + first_column) * CHANNELS + 4 * vector;
    UNROLLED for (int row = 0; row < ROWS; row++) {
        int filters[WINDOW_WIDTH * STACKS][4];
        UNROLLED for (int tap = 0; tap < WINDOW_WIDTH * STACKS; tap++)
            load_terms(filters[tap], weights + (row * WINDOW_WIDTH * STACKS + tap) * CHANNELS + 4 * vector);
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
            if ((OUTPUT_HEIGHT % ROWS == 0 || first_row + row < OUTPUT_HEIGHT) &&
                (OUTPUT_WIDTH % COLUMNS == 0 || first_column + column < OUTPUT_WIDTH))
                finish(values, start + (row * OUTPUT_WIDTH + column) * CHANNELS, 4, EPILOGUE);
        }
    }
}
