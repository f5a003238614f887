// Softmax over LENGTH elements that lie STRIDE apart, one work-group for each such row. For 8-bit inputs,
// `exponentials` has the exponential of each distance below the row's largest value.

#if FLOATS
typedef float Total;
#define exponential(value) exp((value - largest) * beta)
#define addend(value) exponential(value)
#define share(value) (exponential(value) / total)
#else
typedef long Total;
#define exponential(value) exponentials[(int)largest - value]
#endif

#if !FLOATS && FIXED_POINT
FUNCTION long high_product(long left, long right) {
    return min((left * right + (1 << 30)) >> 31, (long)INT_MAX);
}

FUNCTION long shift_rounding(long value, int shift) { return (value + ((1L << shift) >> 1)) >> shift; }

// `numerics.fixed_point.reciprocal`, then the product with it.
FUNCTION int fixed_share(long part, long total, Scaling to) {
    const uint sum = convert_uint_sat(total), zeros = clz(sum);
    const long half_denominator = (long)(sum << zeros) >> 1;
    long estimate = NEWTON_INTERCEPT + high_product(half_denominator, NEWTON_SLOPE);
    for (int step = 0; step < NEWTON_STEPS; step++)
        estimate += convert_int_sat(
            4 * high_product(estimate, NEWTON_ONE - high_product(half_denominator, estimate)));
    const long fraction = high_product(convert_int_sat(2 * estimate), part);
    const long steps = shift_rounding(fraction, SUM_INTEGER_BITS - zeros + 31 - OUTPUT_BITS);
    return min(steps + (long)to.low, (long)to.high) + to.offset;
}

#define addend(value) shift_rounding(exponential(value), SUM_INTEGER_BITS)
#define share(value) fixed_share(exponential(value), total, scaling)
#elif !FLOATS
// One refinement lands beside the true quotient; the exact remainders then tell which neighbour is nearer.
FUNCTION float exact_quotient(float dividend, float divisor) {
    const float close = refine_quotient(dividend / divisor, dividend, divisor, 1 / divisor);
    const float remainder = fma(-close, divisor, dividend);
    const float neighbour = as_float(as_int(close) + (remainder < 0 ? -1 : 1));
    return fabs(fma(-neighbour, divisor, dividend)) < fabs(remainder) ? neighbour : close;
}

#define addend(value) exponential(value)
#define share(value) \
    quantize_to_even(exact_quotient(convert_float_rte(exponential(value)), convert_float_rte(total)), scaling)
#endif

typedef struct {
    Total totals[GROUP_SIZE];
    float extremes[GROUP_SIZE];
} Shared;

KERNEL softmax(global const INPUT *restrict input, global const int *restrict exponentials, const float beta,
               const Scaling scaling, KERNEL_PARAMETERS) {
    const uint item = get_local_id(0), row = GROUP_NUMBER,
               start = row / STRIDE * LENGTH * STRIDE + row % STRIDE;
    DECLARE_SHARED;
    // With a negative beta, the smallest input has the largest exponent.
    const float sign = FLOATS && beta < 0 ? -1 : 1;

    float largest = -INFINITY;
    for (uint index = item; index < LENGTH; index += GROUP_SIZE)
        largest = fmax(largest, sign * input[start + index * STRIDE]);
    shared->extremes[item] = largest;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int partner = 0; partner < GROUP_SIZE; partner++) largest = fmax(largest, shared->extremes[partner]);
    largest *= sign;

    Total total = 0;
    for (uint index = item; index < LENGTH; index += GROUP_SIZE)
        total += addend(input[start + index * STRIDE]);
    shared->totals[item] = total;
    barrier(CLK_LOCAL_MEM_FENCE);
    total = 0;
    for (int partner = 0; partner < GROUP_SIZE; partner++) total += shared->totals[partner];

    for (uint index = item; index < LENGTH; index += GROUP_SIZE) {
        const VALUE value = share(input[start + index * STRIDE]);
        finish(&value, start + index * STRIDE, 1, EPILOGUE);
    }
}
