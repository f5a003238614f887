// The roundings of `numerics`, bit for bit. They use only operations that OpenCL rounds correctly on every
// device: integer arithmetic, and float32 addition, multiplication and fma.

#pragma OPENCL FP_CONTRACT OFF

// A tensor's quantization, the fixed-point factor that leads to or from it, and its bounds less the offset.
typedef struct {
    int offset, multiplier, shift;
    float scale, reciprocal, low, high;
} Scaling;

// A product that no compiler can merge into the addition that follows it.
FUNCTION float rounded_product(float left, float right) { return fma(left, right, 0.0f); }

// Unlike clamp(), this lets NaN through.
FUNCTION float bounded(float value, Scaling to) {
    return value < to.low ? to.low : value > to.high ? to.high : value;
}

// Adding 1.5 * 2**23 leaves the nearest integer, ties to even, in the low bits.
FUNCTION int nearest_even(float value) { return as_int(value + 12582912.0f) - as_int(12582912.0f); }

FUNCTION int nearest_saturated(float value) {
#ifdef DOT_DP4A
    // Spelled out, this merges with `saturated_bytes` into one instruction for two values.
    int nearest;
    asm("cvt.rni.s32.f32 %0, %1;" : "=r"(nearest) : "f"(value));
    return nearest;
#else
    return convert_int_sat_rte(value);
#endif
}

FUNCTION long wide_multiply_add(int left, int right, long addend) {
#ifdef DOT_DP4A
    // Left to itself, NVIDIA's compiler may widen a factor early and then multiply all 64 bits.
    long sum;
    asm("mad.wide.s32 %0, %1, %2, %3;" : "=l"(sum) : "r"(left), "r"(right), "l"(addend));
    return sum;
#else
    return (long)left * right + addend;
#endif
}

// TFLite's two roundings in one shift. The second one takes negative ties away from zero.
FUNCTION int scale_fixed(int value, int multiplier, int shift) {
#if RAISES
    value = convert_int_sat((long)value * (1L << clamp(shift, 0, 31)));
#endif
    const int right = max(-shift, 0);
    const long halves = (1L << 30) + (right ? 1L << (30 + right) : 0);
    const long negative_halves = halves - (right ? 1L << 31 : 0);
    return (int)(wide_multiply_add(value, multiplier, value < 0 ? negative_halves : halves) >> (31 + right));
}

// The same for shifts below zero, except that negative results may be one off.
FUNCTION int scale_fixed_if_positive(int value, int multiplier, int shift) {
    const long halves = (1L << 30) + (1L << (30 - shift));
    return (int)(wide_multiply_add(value, multiplier, halves) >> 32) >> (-shift - 1);
}

FUNCTION int requantize_fixed(int sum, int multiplier, int shift, Scaling to) {
    return min(max(scale_fixed(sum, multiplier, shift), (int)to.low), (int)to.high) + to.offset;
}

FUNCTION int requantize_float(float sum, float factor, Scaling to) {
    return nearest_even(fmin(fmax(sum * factor, to.low), to.high)) + to.offset;
}

FUNCTION float refine_quotient(float quotient, float dividend, float divisor, float reciprocal) {
    return fma(fma(-quotient, divisor, dividend), reciprocal, quotient);
}

// OpenCL's division may be 2.5 units off. With a correctly rounded reciprocal, one refinement comes within
// one unit and a second rounds correctly (Markstein's theorem). NaN becomes the lowest value.
FUNCTION float steps_of(float real, Scaling to) {
    const float inside = fmin(fmax(real, to.low * to.scale), to.high * to.scale);
    const float close = refine_quotient(inside * to.reciprocal, inside, to.scale, to.reciprocal);
    return refine_quotient(close, inside, to.scale, to.reciprocal);
}

FUNCTION int quantize_to_even(float real, Scaling to) { return nearest_even(steps_of(real, to)) + to.offset; }

FUNCTION int quantize_away(float real, Scaling to) { return (int)round(steps_of(real, to)) + to.offset; }

FUNCTION float dequantize(int value, Scaling from) {
    return rounded_product((float)(value - from.offset), from.scale);
}
