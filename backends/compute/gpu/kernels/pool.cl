// Pooling, and reductions seen as pooling. SPLITS work items share the taps for VECTOR channels of one pixel.
// FOLD joins two values and CONCLUDE turns the result into an element. `divisors` has one word for each
// position in the output image.

#define VECTORS ((CHANNELS + VECTOR - 1) / VECTOR)
#define TAPS (WINDOW_HEIGHT * WINDOW_WIDTH)
#define TEAMS (GROUP_SIZE / SPLITS)
// The pixel nearest to a tap is in the window too, unless the whole window is outside the image.
#define REPEATS_ARE_HARMLESS                                        \
    (!SUMS && PAD_TOP < WINDOW_HEIGHT && PAD_LEFT < WINDOW_WIDTH && \
     (OUTPUT_HEIGHT - 1) * STRIDE_Y - PAD_TOP < HEIGHT && (OUTPUT_WIDTH - 1) * STRIDE_X - PAD_LEFT < WIDTH)

#if FLOATS
#define Largest Maximum
#define Smallest Minimum
#define conclude_extreme(result) bounded(result, scaling)
#else
#define Largest max
#define Smallest min
#define conclude_extreme(result) \
    clamp(result, (int)scaling.low + scaling.offset, (int)scaling.high + scaling.offset)
#endif
#define conclude_float_average(sum) bounded(sum / divisor, scaling)
#define conclude_real_average(sum) quantize_to_even(rounded_product(sum, as_float(divisor)), scaling)
#define conclude_scaled_sum(sum) requantize_fixed(sum, scaling.multiplier, scaling.shift, scaling)
#define conclude_stored_average(sum) conclude_extreme(rounded_mean(sum + divisor * input_offset, divisor))

FUNCTION int rounded_mean(int sum, int count) { return (sum + (sum < 0 ? -count : count) / 2) / count; }

typedef struct {
    SUM results[VECTOR][SPLITS > 1 ? GROUP_SIZE : 1];
} Shared;

KERNEL pool(global const INPUT *restrict input, global const int *restrict divisors, const int input_offset,
            const SUM neutral, const uint pixels, const Scaling scaling, KERNEL_PARAMETERS) {
    const uint item = get_local_id(0), split = item / TEAMS, team = GROUP_NUMBER * TEAMS + item % TEAMS;
    const uint channel = team % VECTORS * VECTOR, pixel = min(team / VECTORS, pixels - 1);
    const int image = pixel / (OUTPUT_WIDTH * OUTPUT_HEIGHT);
    const int top = pixel / OUTPUT_WIDTH % OUTPUT_HEIGHT * STRIDE_Y - PAD_TOP,
              left = pixel % OUTPUT_WIDTH * STRIDE_X - PAD_LEFT;

    SUM results[VECTOR];
    UNROLLED for (int lane = 0; lane < VECTOR; lane++) results[lane] = neutral;
    // Every tap is loaded, from the nearest pixel if it is outside, so that no load waits behind a branch.
    TAP_UNROLLING for (uint turn = 0; turn < (TAPS + SPLITS - 1) / SPLITS; turn++) {
        const uint wanted = turn * SPLITS + split, tap = min(wanted, TAPS - 1u);
        const int row = top + tap / WINDOW_WIDTH, column = left + tap % WINDOW_WIDTH;
        const bool inside = (wanted < TAPS) & ((uint)row < HEIGHT) & ((uint)column < WIDTH);
        const uint source =
            (image * HEIGHT + clamp(row, 0, HEIGHT - 1)) * WIDTH + clamp(column, 0, WIDTH - 1);
        INPUT values[VECTOR];
        LOAD_VECTOR(INPUT, values, input + source * CHANNELS + channel, CHANNELS - channel)
        UNROLLED for (int lane = 0; lane < VECTOR; lane++) {
            const SUM value = FLOATS || !SUMS ? values[lane] : (SUM)values[lane] - input_offset;
            if (inside || REPEATS_ARE_HARMLESS) results[lane] = FOLD(results[lane], value);
        }
    }
#if SPLITS > 1
    DECLARE_SHARED;
    UNROLLED for (int lane = 0; lane < VECTOR; lane++) shared->results[lane][item] = results[lane];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (split) return;
    for (int partner = 1; partner < SPLITS; partner++)
        UNROLLED for (int lane = 0; lane < VECTOR; lane++)
            results[lane] = FOLD(results[lane], shared->results[lane][item + TEAMS * partner]);
#endif
    if (team / VECTORS >= pixels) return;

    const int divisor = divisors[pixel % (OUTPUT_WIDTH * OUTPUT_HEIGHT)];
    VALUE values[VECTOR];
    UNROLLED for (int lane = 0; lane < VECTOR; lane++) values[lane] = CONCLUDE(results[lane]);
    finish(values, pixel * CHANNELS + channel, CHANNELS - channel, EPILOGUE);
}
