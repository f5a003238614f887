// Bilinear resizing, with the terms in the order of `numerics.resize.blend`. A work item makes VECTOR
// channels of one pixel. `neighbours` has an entry for each output row, then one for each output column.

typedef struct {
    int lower, upper;
    SUM weight;
} Neighbours;

#define VECTORS ((DEPTH + VECTOR - 1) / VECTOR)

// TFLite blends the stored values: signed ones in fixed point, uint8 in float32.
#if defined(BLEND_FIXED)
#define ONE (1 << FRACTION_BITS)
#define term(value, down, across) (value) * (down) * (across)
#define conclude(sum) ((sum + (ONE * ONE >> 1) - (sum < 0)) >> 2 * FRACTION_BITS)
#else
#define ONE 1.0f
#define term(value, down, across) rounded_product(rounded_product(real_of(value), down), across)
#endif
#if defined(BLEND_STORED)
#define real_of(value) (value)
#define conclude(sum) (int)(sum + 0.5f)
#elif defined(BLEND_REAL)
#define real_of(value) dequantize(value, from)
#define conclude(sum) quantize_to_even(sum, scaling)
#elif defined(BLEND_FLOATS)
#define real_of(value) (value)
#define conclude(sum) (sum)
#endif

KERNEL resize(global const INPUT *restrict input, global const Neighbours *restrict neighbours,
              const uint pixels, const Scaling from, const Scaling scaling, KERNEL_PARAMETERS) {
    const uint item = ITEM_NUMBER, channel = item % VECTORS * VECTOR, pixel = item / VECTORS;
    if (pixel >= pixels) return;
    const Neighbours rows = neighbours[pixel / OUTPUT_WIDTH % OUTPUT_HEIGHT];
    const Neighbours columns = neighbours[OUTPUT_HEIGHT + pixel % OUTPUT_WIDTH];
    input += pixel / (OUTPUT_WIDTH * OUTPUT_HEIGHT) * HEIGHT * WIDTH * DEPTH + channel;

    SUM sums[VECTOR] = {0};
    UNROLLED for (int corner = 0; corner < 4; corner++) {
        const bool below = corner % 2, right = corner / 2;
        const int source =
            (below ? rows.upper : rows.lower) * WIDTH + (right ? columns.upper : columns.lower);
        INPUT values[VECTOR];
        LOAD_VECTOR(INPUT, values, input + source * DEPTH, DEPTH - channel)
        UNROLLED for (int lane = 0; lane < VECTOR; lane++)
            sums[lane] += term(values[lane], below ? rows.weight : ONE - rows.weight,
                               right ? columns.weight : ONE - columns.weight);
    }
    VALUE values[VECTOR];
    UNROLLED for (int lane = 0; lane < VECTOR; lane++) values[lane] = conclude(sums[lane]);
    finish(values, pixel * DEPTH + channel, DEPTH - channel, EPILOGUE);
}
