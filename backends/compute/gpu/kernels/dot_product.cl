// 8-bit convolution for any device. A work item makes VECTOR channels of PIXELS pixels.

KERNEL dot_product(global const uchar *restrict input, global const uchar *restrict fill,
                   global const uint4 *restrict weights, global const int *restrict terms, const uint pixels,
                   const Scaling scaling, KERNEL_PARAMETERS) {
    const uint item = ITEM_NUMBER, vectors = PADDED_CHANNELS / VECTOR;
    const uint channel = item % vectors * VECTOR, first = item / vectors * PIXELS;
    if (first >= pixels) return;

    Patch patches[PIXELS];
    UNROLLED for (int pixel = 0; pixel < PIXELS; pixel++)
        patches[pixel] = patch_of(min(first + pixel, pixels - 1));
    int sums[PIXELS][VECTOR] = {{0}}, totals[PIXELS] = {0};
    for (uint piece = 0; piece < PIECES; piece++) {
        uint filters[VECTOR * WORDS];
        load_weights(filters, weights + item % vectors, piece, vectors);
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
    load_channels(&channels, terms, channel);
    UNROLLED for (int pixel = 0; pixel < PIXELS; pixel++) {
        VALUE values[VECTOR];
        scale_sums(values, sums[pixel], totals[pixel], &channels, scaling);
        if (first + pixel < pixels)
            finish(values, (first + pixel) * CHANNELS + channel, CHANNELS - channel, EPILOGUE);
    }
}
