// What every kernel does with its results: combine them with a second tensor, transform them, look them up
// in a table, and store them. Each part is optional. A work item holds VECTOR neighbouring elements.

typedef struct {
    Scaling left, right, combined, transformed;
    float a, b;
    uint addend;
} EpilogueScalars;

#define EPILOGUE_PARAMETERS                                             \
    global OUTPUT *restrict output, global const OTHER *restrict other, \
        global const COMBINED *restrict pairs, global const OUTPUT *restrict table, const EpilogueScalars scalars
#define EPILOGUE output, other, pairs, table, scalars

FUNCTION int fixed_addend(int value, Scaling from) {
    return scale_fixed((value - from.offset) * (1 << 20), from.multiplier, from.shift);
}

// Only the whole sum is sure to fit 32 bits, so its terms are unsigned and may wrap.
FUNCTION int linear_sum(uint left, uint right, EpilogueScalars scalars) {
    const int sum = left * scalars.left.multiplier + right * scalars.right.multiplier + scalars.addend;
    return clamp(sum >> -scalars.combined.shift, (int)scalars.combined.low, (int)scalars.combined.high);
}

#define combine_linear(left_value, right_value) linear_sum(left_value, right_value, scalars)
#define combine_fixed(left_value, right_value)                                                     \
    requantize_fixed(                                                                              \
        OPERATION(fixed_addend(left_value, scalars.left), fixed_addend(right_value, scalars.right)), \
        scalars.combined.multiplier, scalars.combined.shift, scalars.combined)
#define combine_real(left_value, right_value)                                                               \
    quantize_to_even(OPERATION(dequantize(left_value, scalars.left), dequantize(right_value, scalars.right)), \
                     scalars.combined)
#define combine_floats(left, right) bounded(OPERATION(left, right), scalars.combined)
#define combine_by_table(left, right) pairs[(uchar)(left) * 256 + (uchar)(right)]

// By their names in `BinaryOperation`, `ActivationFunction` and `UnaryOperation`.
#define Add(x, y) ((x) + (y))
#define Sub(x, y) ((x) - (y))
#define Mul(x, y) rounded_product(x, y)
#define Div(x, y) ((x) / (y))
#define Maximum(x, y) ((x) > (y) || isnan(x) ? (x) : (y))
#define Minimum(x, y) ((x) < (y) || isnan(x) ? (x) : (y))
#define Power(x, y) pow(x, y)
#define SqDiff(x, y) rounded_product((x) - (y), (x) - (y))
#define Prelu(x, y) ((x) < 0 ? (x) * (y) : (x))

#define Sigmoid(x) (1 / (1 + exp(-x)))
#define TanH(x) (scalars.a * tanh(scalars.b * x))
#define Linear(x) (rounded_product(scalars.a, x) + scalars.b)
#define ReLu(x) Maximum(x, 0.0f)
#define BoundedReLu(x) Minimum(Maximum(x, scalars.b), scalars.a)
#define SoftReLu(x) (ReLu(x) + log1p(exp(-fabs(x))))
#define LeakyReLu(x) Prelu(x, scalars.a)
#define Abs(x) fabs(x)
#define Sqrt(x) sqrt(x)
#define Square(x) (x * x)
#define Elu(x) (x < 0 ? scalars.a * expm1(x) : x)
#define HardSwish(x) (x * clamp(rounded_product(x, 1.0f / 6) + 0.5f, 0.0f, 1.0f))
#define Gelu(x) (0.5f * x * (1 + erf(x * M_SQRT1_2_F)))
#define HardSigmoid(x) Minimum(Maximum(Linear(x), 0.0f), 1.0f)
#define Ceil(x) ceil(x)
#define Cos(x) cos(x)
#define Erf(x) erf(x)
#define Exp(x) exp(x)
#define Floor(x) floor(x)
#define Log(x) log(x)
#define Neg(x) (-x)
#define Round(x) rint(x)
#define Rsqrt(x) (1 / sqrt(x))
#define Sin(x) sin(x)
#define QuantizeToEven(x) quantize_to_even(x, scalars.transformed)
#define QuantizeAway(x) quantize_away(x, scalars.transformed)

// Storing a half needs no extension, unlike arithmetic on one.
FUNCTION ushort float16_bits(float value) {
    ushort bits;
    vstore_half_rte(value, 0, (half *)&bits);
    return bits;
}

FUNCTION OUTPUT apply_epilogue(VALUE value, OTHER operand, EPILOGUE_PARAMETERS) {
#if !defined(COMBINE)
    const VALUE combined = value;
#elif OTHER_IS_LEFT
    const COMBINED combined = COMBINE(operand, value);
#else
    const COMBINED combined = COMBINE(value, operand);
#endif
#if defined(TRANSFORM) && defined(TABLE_MASK)
    return table[TRANSFORM(combined) & TABLE_MASK];
#elif defined(TRANSFORM)
    return TRANSFORM(combined);
#elif defined(TABLE_MASK)
    return table[combined & TABLE_MASK];
#else
    return combined;
#endif
}

FUNCTION void store_vector(const OUTPUT *values, global OUTPUT *start, int count) {
    if (IN_WORDS(OUTPUT)) {
        uint words[4];
    UNROLLED for (int lane = 0; lane + 3 < VECTOR; lane += 4)
            words[lane / 4] = as_uint((uchar4)((uchar)values[lane], (uchar)values[lane + 1],
                                               (uchar)values[lane + 2], (uchar)values[lane + 3]));
        store_words(words, start, VECTOR / 4);
    } else {
        UNROLLED for (int lane = 0; lane < VECTOR; lane++)
            if (ALIGNED || lane < count) start[lane] = values[lane];
    }
}

// After a ReLU, zero is usually the lowest byte and the highest is the only other bound. A kernel that says
// so with RECTIFIED leaves out its offset and clamp if no part follows, since packing the bytes does both.
#if RECTIFIED && !defined(COMBINE) && !defined(TABLE_MASK)
#define STORE_RECTIFIES 1
#endif

// `operands` are the elements of the second tensor, which kernels may load early with `load_operands`.
FUNCTION void finish_with(const VALUE *values, const OTHER *operands, uint index, int count,
    EPILOGUE_PARAMETERS) {
#if STORE_RECTIFIES
    uint words[4];
    UNROLLED for (int lane = 0; lane < VECTOR; lane += 4)
        words[lane / 4] = saturated_bytes(values + lane) ^ ((OUTPUT)-1 < 0 ? 0x80808080u : 0);
    store_words(words, output + index, VECTOR / 4);
#else
    OUTPUT results[VECTOR];
    UNROLLED for (int lane = 0; lane < VECTOR; lane++)
        results[lane] = apply_epilogue(values[lane], operands[lane], EPILOGUE);
    store_vector(results, output + index, count);
#endif
}

FUNCTION void load_operands(OTHER *operands, uint index, int count, global const OTHER *restrict other) {
#ifdef COMBINE
    LOAD_VECTOR(OTHER, operands, other + index, count)
#else
    UNROLLED for (int lane = 0; lane < VECTOR; lane++) operands[lane] = 0;
#endif
}

FUNCTION void finish(const VALUE *values, uint index, int count, EPILOGUE_PARAMETERS) {
    OTHER operands[VECTOR];
    load_operands(operands, index, count, other);
    finish_with(values, operands, index, count, EPILOGUE);
}
