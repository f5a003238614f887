// The device's own instructions for 8-bit products. A word holds four inputs, signed if SIGNED_INPUT, or four
// signed weights. Sums are exact in 32 bits.

#define ONES 0x01010101u

#if SIGNED_INPUT
#define PTX_INPUT "s"
#else
#define PTX_INPUT "u"
#endif

#if defined(DOT_ARM)
#pragma OPENCL EXTENSION cl_arm_integer_dot_product_int8 : enable
#endif

FUNCTION int dot_words(uint inputs, uint weights, int sum) {
#if defined(DOT_DP4A)
    asm("dp4a." PTX_INPUT "32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(inputs), "r"(weights));
    return sum;
#elif defined(DOT_KHRONOS) && SIGNED_INPUT
    return sum + dot_4x8packed_ss_int(inputs, weights);
#elif defined(DOT_KHRONOS)
    return sum + dot_4x8packed_us_int(inputs, weights);
#elif defined(DOT_ARM) && SIGNED_INPUT
    return sum + arm_dot(as_char4(inputs), as_char4(weights));
#elif defined(DOT_ARM)
    // Arm's instruction takes one signedness for both sides, so the inputs move down by 128.
    return sum + arm_dot(as_char4(inputs ^ 128 * ONES), as_char4(weights)) +
           128 * arm_dot(as_char4(ONES), as_char4(weights));
#else
    const int4 wide = SIGNED_INPUT ? convert_int4(as_char4(inputs)) : convert_int4(as_uchar4(inputs));
    const int4 products = wide * convert_int4(as_char4(weights));
    return sum + products.x + products.y + products.z + products.w;
#endif
}

// Four words become the words of their first, second, third and fourth bytes.
FUNCTION void transpose_bytes(uint *words) {
#if defined(DOT_DP4A)
#define PICK(result, low, high, order) \
    asm("prmt.b32 %0, %1, %2, " #order ";" : "=r"(result) : "r"(low), "r"(high))
    uint pairs[4];
    PICK(pairs[0], words[0], words[1], 0x5140);
    PICK(pairs[1], words[0], words[1], 0x7362);
    PICK(pairs[2], words[2], words[3], 0x5140);
    PICK(pairs[3], words[2], words[3], 0x7362);
    PICK(words[0], pairs[0], pairs[2], 0x5410);
    PICK(words[1], pairs[0], pairs[2], 0x7632);
    PICK(words[2], pairs[1], pairs[3], 0x5410);
    PICK(words[3], pairs[1], pairs[3], 0x7632);
#else
    const uchar16 bytes = as_uchar16((uint4)(words[0], words[1], words[2], words[3]));
    words[0] = as_uint(bytes.s048c), words[1] = as_uint(bytes.s159d);
    words[2] = as_uint(bytes.s26ae), words[3] = as_uint(bytes.s37bf);
#endif
}

#if defined(DOT_DP4A)
// A warp adds the product of 16 rows of weights and 8 columns of inputs to its sums. Each lane gives `words`
// (1 or 2) words of one column, and for each of those a word of two rows. It holds the sums of those two rows
// for two columns. These are volatile so that they stay out of branches that only some lanes take.
FUNCTION void multiply_tiles(int4 *sums, const uint *weights, const uint *inputs, int words) {
    int4 held = *sums;
    if (words == 2)
        asm volatile("mma.sync.aligned.m16n8k32.row.col.s32.s8." PTX_INPUT
                     "8.s32 "
                     "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                     : "+r"(held.x), "+r"(held.y), "+r"(held.z), "+r"(held.w)
                     : "r"(weights[0]), "r"(weights[1]), "r"(weights[2]), "r"(weights[3]), "r"(inputs[0]),
                       "r"(inputs[1]));
    else
        asm volatile("mma.sync.aligned.m16n8k16.row.col.s32.s8." PTX_INPUT
                     "8.s32 "
                     "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
                     : "+r"(held.x), "+r"(held.y), "+r"(held.z), "+r"(held.w)
                     : "r"(weights[0]), "r"(weights[1]), "r"(inputs[0]));
    *sums = held;
}
#endif
