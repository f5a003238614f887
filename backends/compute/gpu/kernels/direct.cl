// Any convolution, one product at a time: float, grouped or transposed. A work item makes four channels of
// PIXELS pixels. Weights are [tap][input channel of the group][output channel], with their offset removed.

#define GROUP_DEPTH (DEPTH / GROUPS)
#define GROUP_CHANNELS (CHANNELS / GROUPS)

// Which input a tap brings to an output position along one axis; negative if there is none.
FUNCTION int source_of(int position, int reach, int stride, int pad, int length) {
    const int spread = position + pad - reach;
    const int source = !TRANSPOSED ? position * stride - pad + reach : spread % stride ? -1 : spread / stride;
    return source < length ? source : -1;
}

KERNEL direct(global const INPUT *restrict input, const int input_offset,
              global const WEIGHT *restrict weights, global const int *restrict terms, const uint pixels,
              const Scaling scaling, KERNEL_PARAMETERS) {
    const uint item = ITEM_NUMBER, vectors = PADDED_CHANNELS / VECTOR;
    const uint channel = item % vectors * VECTOR, first = item / vectors * PIXELS;
    if (first >= pixels) return;

    uint group_starts[VECTOR];
    UNROLLED for (int lane = 0; lane < VECTOR; lane++) {
        const uint member = GROUP_CHANNELS % VECTOR ? min(channel + lane, CHANNELS - 1u) : channel;
        group_starts[lane] = GROUPS == 1 ? 0 : member / GROUP_CHANNELS * GROUP_DEPTH;
    }
    SUM sums[PIXELS][VECTOR] = {{0}};
    for (int tap = 0; tap < WINDOW_HEIGHT * WINDOW_WIDTH; tap++) {
        int starts[PIXELS], latest = -1;
        UNROLLED for (int own = 0; own < PIXELS; own++) {
            const uint pixel = min(first + own, pixels - 1);
            const int image = pixel / (OUTPUT_WIDTH * OUTPUT_HEIGHT);
            const int down = pixel / OUTPUT_WIDTH % OUTPUT_HEIGHT, across = pixel % OUTPUT_WIDTH;
            const int row = source_of(down, tap / WINDOW_WIDTH * DILATION_Y, STRIDE_Y, PAD_TOP, HEIGHT);
            const int column = source_of(across, tap % WINDOW_WIDTH * DILATION_X, STRIDE_X, PAD_LEFT, WIDTH);
            starts[own] = min(row, column) < 0 ? -1 : ((image * HEIGHT + row) * WIDTH + column) * DEPTH;
            latest = max(latest, starts[own]);
        }
        if (latest < 0) continue;
        DEPTH_UNROLLING for (int depth = 0; depth < GROUP_DEPTH; depth++) {
            const WEIGHT loaded = weights[(tap * GROUP_DEPTH + depth) * vectors + item % vectors];
            const SUM filters[VECTOR] = {loaded.x, loaded.y, loaded.z, loaded.w};
            UNROLLED for (int own = 0; own < PIXELS; own++)
                UNROLLED for (int lane = 0; lane < VECTOR; lane++) {
                    const SUM stored = input[max(starts[own], 0) + group_starts[lane] + depth];
                    const SUM value = starts[own] < 0 ? input_offset : stored;
#if FLOATS
                    sums[own][lane] = fma(value, filters[lane], sums[own][lane]);
#else
                    sums[own][lane] += (value - input_offset) * filters[lane];
#endif
                }
        }
    }

    Channels channels;
    load_channels(&channels, terms, PADDED_CHANNELS, channel);
    UNROLLED for (int own = 0; own < PIXELS; own++) {
        VALUE values[VECTOR];
        scale_sums(values, sums[own], 0, &channels, scaling);
        if (first + own < pixels)
            finish(values, (first + own) * CHANNELS + channel, CHANNELS - channel, EPILOGUE);
    }
}
