// 8-bit convolution for any device. A work item makes VECTOR channels of PIXELS pixels.

KERNEL dot_product(global const uchar *restrict input, global const uchar *restrict fill,
                   global const uint4 *restrict weights, global const int *restrict terms,
                   const Sizes given_sizes, const Scaling scaling, KERNEL_PARAMETERS) {
    const Sizes sizes = SIZES;
    const uint item = ITEM_NUMBER, vector = remainder_of(item, sizes.vectors);
    const uint channel = vector * VECTOR, first = quotient(item, sizes.vectors) * PIXELS;
    if (first >= sizes.pixels) return;

    Patch patches[PIXELS];
    UNROLLED for (int pixel = 0; pixel < PIXELS; pixel++) patches[pixel] = patch_of(first + pixel, &sizes);
    int sums[PIXELS][VECTOR] = {{0}}, totals[PIXELS] = {0};
    for (uint number = 0; number < sizes.pieces; number++) {
        const Piece piece = piece_of(number, &sizes);
        uint filters[VECTOR * WORDS];
        load_weights(filters, weights + vector, number, sizes.vectors.value);
        UNROLLED for (int pixel = 0; pixel < PIXELS; pixel++) {
            uint inputs[WORDS];
            load_words(inputs, locate(patches[pixel], piece, input, fill), WORDS);
            UNROLLED for (int word = 0; word < WORDS; word++) {
                UNROLLED for (int lane = 0; lane < VECTOR; lane++) {
                    const uint filter = filters[(lane / 2 * WORDS + word) * 2 + lane % 2];
                    sums[pixel][lane] = dot_words(inputs[word], filter, sums[pixel][lane]);
                }
                if (WEIGHT_OFFSETS) totals[pixel] = dot_words(inputs[word], ONES, totals[pixel]);
            }
        }
    }

    Channels channels;
    load_channels(&channels, terms, sizes.padded_channels, channel);
    UNROLLED for (int pixel = 0; pixel < PIXELS; pixel++) {
        VALUE values[VECTOR];
        scale_sums(values, sums[pixel], totals[pixel], &channels, scaling);
        if (first + pixel < sizes.pixels)
            finish(values, (first + pixel) * sizes.channels + channel, sizes.channels - channel, EPILOGUE);
    }
}
