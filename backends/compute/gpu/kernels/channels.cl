// From sums of products to a layer's values. `terms` has a row of `pitch` words for each field below.

typedef struct {
    int bias[VECTOR], multiplier[VECTOR], shift[VECTOR], weight_offset[VECTOR], excess_bias[VECTOR];
} Channels;

FUNCTION void load_terms(int *words, global const int *restrict row) {
    UNROLLED for (int lane = 0; lane < VECTOR; lane += 4) load_words((uint *)words + lane, row + lane, 4);
}

FUNCTION void load_channels(Channels *channels, global const int *restrict terms, uint pitch, uint first) {
    load_terms(channels->bias, terms + first);
    load_terms(channels->multiplier, terms + pitch + first);
    load_terms(channels->shift, terms + 2 * pitch + first);
    load_terms(channels->weight_offset, terms + 3 * pitch + first);
    load_terms(channels->excess_bias, terms + 4 * pitch + first);
}

// `total` is the plain sum of the inputs, through which the weights' offset comes out of the inner loop:
// sum(x * (w - offset)) = sum(x * w) - offset * sum(x). The inputs' own offset is in the bias already.
FUNCTION VALUE scale_sum(SUM biased, int total, const Channels *channels, int lane, Scaling to) {
#if FLOATS
    return bounded(biased, to);
#else
    const int sum = WEIGHT_OFFSETS ? biased - channels->weight_offset[lane] * total : biased;
    const int excess = channels->excess_bias[lane], multiplier = channels->multiplier[lane];
    const float real = EXCESS_BIAS ? (float)((long)sum + excess) : (float)sum;
    const int saturated = EXCESS_BIAS ? add_sat(sum, excess) : sum, shift = channels->shift[lane];
#if STORE_RECTIFIES
    if (FIXED_POINT) return scale_fixed_if_positive(saturated, multiplier, shift);
    return nearest_saturated(real * as_float(multiplier));
#else
    if (FIXED_POINT) return requantize_fixed(saturated, multiplier, shift, to);
    return requantize_float(real, as_float(multiplier), to);
#endif
#endif
}

FUNCTION void scale_sums(VALUE *values, const SUM *sums, int total, const Channels *channels, Scaling to) {
    UNROLLED for (int lane = 0; lane < VECTOR; lane++) {
        const SUM bias = FLOATS ? (SUM)as_float(channels->bias[lane]) : (SUM)channels->bias[lane];
        values[lane] = scale_sum(sums[lane] + bias, total, channels, lane, to);
    }
}
