// Any convolution, one product at a time: float, grouped or transposed. A work item makes four channels of
// PIXELS pixels. Weights are [tap][input channel of the group][output channel], with their offset removed.
//
// The input channels are taken in unrolled steps of STEP_DEPTH, and then one by one if that LEAVES_DEPTH.

// Which input a tap brings to an output position along one axis; negative if there is none.
FUNCTION int source_of(int position, int reach, int stride, int pad, int length) {
    const int spread = position + pad - reach;
    const int source = !TRANSPOSED ? position * stride - pad + reach : spread % stride ? -1 : spread / stride;
    return source < length ? source : -1;
}

// `starts` has the position of each pixel's input, and `group_starts` that of each lane's group in a pixel.
FUNCTION void add_products(SUM sums[PIXELS][VECTOR], global const INPUT *input, int input_offset,
                           const int *starts, const uint *group_starts, WEIGHT loaded) {
    const SUM filters[VECTOR] = {loaded.x, loaded.y, loaded.z, loaded.w};
    UNROLLED for (int own = 0; own < PIXELS; own++)
        UNROLLED for (int lane = 0; lane < VECTOR; lane++) {
            const SUM stored = input[max(starts[own], 0) + group_starts[lane]];
            const SUM value = starts[own] < 0 ? input_offset : stored;
#if FLOATS
            sums[own][lane] = fma(value, filters[lane], sums[own][lane]);
#else
            sums[own][lane] += (value - input_offset) * filters[lane];
#endif
        }
}

// Where a tap's input for an output pixel starts; negative if there is none.
FUNCTION int start_of(uint pixel, int tap, const Sizes *sizes) {
    const uint line = quotient(pixel, sizes->output_width), image = quotient(line, sizes->output_height);
    const int down = remainder_of(line, sizes->output_height);
    const int across = remainder_of(pixel, sizes->output_width);
    const int reach_y = tap / WINDOW_WIDTH * sizes->dilation_y, reach_x = tap % WINDOW_WIDTH * sizes->dilation_x;
    const int row = source_of(down, reach_y, STRIDE_Y, sizes->pad_top, sizes->height);
    const int column = source_of(across, reach_x, STRIDE_X, sizes->pad_left, sizes->width);
    return min(row, column) < 0 ? -1 : ((image * sizes->height + row) * sizes->width + column) * sizes->depth;
}

KERNEL direct(global const INPUT *restrict input, const int input_offset,
              global const WEIGHT *restrict weights, global const int *restrict terms,
              const Sizes given_sizes, const Scaling scaling, KERNEL_PARAMETERS) {
    const Sizes sizes = SIZES;
    const uint item = ITEM_NUMBER, vectors = sizes.vectors.value, vector = remainder_of(item, sizes.vectors);
    const uint channel = vector * VECTOR, first = quotient(item, sizes.vectors) * PIXELS;
    const uint group_depth = SINGLE_STEP ? STEP_DEPTH : sizes.group_depth;
    uint group_starts[VECTOR];
    UNROLLED for (int lane = 0; lane < VECTOR; lane++) {
        const uint member = VECTORS_SPAN_GROUPS ? min(channel + lane, sizes.channels - 1) : channel;
        group_starts[lane] = GROUPED ? quotient(member, sizes.group_channels) * group_depth : 0;
    }
    AWAIT_INPUTS;
    if (first >= sizes.pixels) return;

    SUM sums[PIXELS][VECTOR] = {{0}};
    for (int tap = 0; tap < WINDOW_HEIGHT * WINDOW_WIDTH; tap++) {
        int starts[PIXELS], latest = -1;
        UNROLLED for (int own = 0; own < PIXELS; own++) {
            starts[own] = start_of(min(first + own, sizes.pixels - 1), tap, &sizes);
            latest = max(latest, starts[own]);
        }
        if (latest < 0) continue;
        global const WEIGHT *filters = weights + tap * group_depth * vectors + vector;
        uint depth = 0;
        ROLLED do {
            UNROLLED for (int own = 0; own < STEP_DEPTH; own++)
                add_products(sums, input + depth + own, input_offset, starts, group_starts,
                             filters[(depth + own) * vectors]);
            depth += STEP_DEPTH;
        } while (depth + STEP_DEPTH <= group_depth);
#if LEAVES_DEPTH
        ROLLED for (; depth < group_depth; depth++)
            add_products(sums, input + depth, input_offset, starts, group_starts, filters[depth * vectors]);
#endif
    }

    Channels channels;
    load_channels(&channels, terms, sizes.padded_channels, channel);
    UNROLLED for (int own = 0; own < PIXELS; own++) {
        VALUE values[VECTOR];
        scale_sums(values, sums[own], 0, &channels, scaling);
        if (first + own < sizes.pixels)
            finish(values, (first + own) * sizes.channels + channel, sizes.channels - channel, EPILOGUE);
    }
}
