// Batched products of two tensors. A work item makes four neighbours in a row. `batches` has the start of the
// left and the right matrix for each matrix of the output, which settles broadcasting.

KERNEL matmul(global const INPUT *restrict left, global const RIGHT *restrict right,
              global const int2 *restrict batches, const int left_offset, global const int *restrict terms,
              const uint rows, const Scaling scaling, KERNEL_PARAMETERS) {
    const uint item = ITEM_NUMBER, vectors = PADDED_CHANNELS / VECTOR;
    const uint column = item % vectors * VECTOR, row = item / vectors;
    if (row >= rows) return;
    left += batches[row / HEIGHT].x + row % HEIGHT * DEPTH;
    right += batches[row / HEIGHT].y + column;

    Channels channels;
    load_channels(&channels, terms, PADDED_CHANNELS, column);
    SUM sums[VECTOR] = {0};
    for (int depth = 0; depth < DEPTH; depth++) {
        RIGHT values[VECTOR];
        LOAD_VECTOR(RIGHT, values, right + depth * CHANNELS, CHANNELS - column)
    UNROLLED for (int lane = 0; lane < VECTOR; lane++)
#if FLOATS
            sums[lane] = fma(left[depth], values[lane], sums[lane]);
#else
            sums[lane] += (left[depth] - left_offset) * (values[lane] - channels.weight_offset[lane]);
#endif
    }

    VALUE values[VECTOR];
    scale_sums(values, sums, 0, &channels, scaling);
    finish(values, row * CHANNELS + column, CHANNELS - column, EPILOGUE);
}
