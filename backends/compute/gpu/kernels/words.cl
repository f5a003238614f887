// Macros for all kernels, and loads as wide as alignment allows.

#define FUNCTION static inline __attribute__((always_inline))
#define UNROLLED _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")

// A kernel may instead be a member of a chain, which tells it its work-group and lends it local memory. It
// starts once the member before has finished, unless it says itself where all of its work items AWAIT_INPUTS.
#ifdef CHAINED
#define KERNEL FUNCTION void
#define KERNEL_PARAMETERS \
    EPILOGUE_PARAMETERS, const uint GROUP_NUMBER, local void *scratch, const Awaited awaited
#define AWAIT_INPUTS await_member(awaited)
#define DECLARE_SHARED local Shared *shared = scratch
#else
#define KERNEL kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void
#define KERNEL_PARAMETERS EPILOGUE_PARAMETERS
#define GROUP_NUMBER (uint)get_group_id(0)
#define AWAIT_INPUTS
#define DECLARE_SHARED local Shared shared[1]
#endif
#define ITEM_NUMBER (GROUP_NUMBER * GROUP_SIZE + (uint)get_local_id(0))

// `count` is 1, 2 or 4, and `start` a multiple of that many words.
FUNCTION void load_words(uint *words, global const void *start, int count) {
    if (count == 4) {
        const uint4 loaded = *(global const uint4 *)start;
        words[0] = loaded.x, words[1] = loaded.y, words[2] = loaded.z, words[3] = loaded.w;
    } else if (count == 2) {
        const uint2 loaded = *(global const uint2 *)start;
        words[0] = loaded.x, words[1] = loaded.y;
    } else {
        words[0] = *(global const uint *)start;
    }
}

FUNCTION void store_words(const uint *words, global void *start, int count) {
    if (count == 4)
        *(global uint4 *)start = (uint4)(words[0], words[1], words[2], words[3]);
    else if (count == 2)
        *(global uint2 *)start = (uint2)(words[0], words[1]);
    else
        *(global uint *)start = words[0];
}

// If ALIGNED, vectors are whole and start at a multiple of their size. Otherwise only `count` elements exist.
#define IN_WORDS(type) (ALIGNED && sizeof(type) == 1 && VECTOR % 4 == 0)
#define LOAD_VECTOR(type, values, start, count)                           \
    if (IN_WORDS(type)) {                                                 \
        uint words[4];                                                    \
        load_words(words, start, VECTOR / 4);                             \
        UNROLLED for (int lane = 0; lane < VECTOR; lane++)                \
            values[lane] = (type)(words[lane / 4] >> lane % 4 * 8);       \
    } else {                                                              \
        UNROLLED for (int lane = 0; lane < VECTOR; lane++)                \
            values[lane] = ALIGNED || lane < (count) ? (start)[lane] : 0; \
    }

// Four integers, each clamped to 0..255.
FUNCTION uint saturated_bytes(const int *values) {
#if defined(DOT_DP4A) && TENSOR_CORES
    uint upper, word;
    asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, 0;" : "=r"(upper) : "r"(values[3]), "r"(values[2]));
    asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, %3;" : "=r"(word) : "r"(values[1]), "r"(values[0]), "r"(upper));
    return word;
#else
    return as_uint(convert_uchar4_sat((int4)(values[0], values[1], values[2], values[3])));
#endif
}
