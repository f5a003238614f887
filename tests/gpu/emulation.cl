// Models of instructions that the test device lacks, written from their vendors' definitions.

int arm_dot(char4 left, char4 right) {
    const int4 products = convert_int4(left) * convert_int4(right);
    return products.x + products.y + products.z + products.w;
}

int dot_4x8packed_ss_int(uint left, uint right) { return arm_dot(as_char4(left), as_char4(right)); }

int dot_4x8packed_us_int(uint left, uint right) {
    const int4 products = convert_int4(as_uchar4(left)) * convert_int4(as_char4(right));
    return products.x + products.y + products.z + products.w;
}

// PTX's mma.m16n8k16 and k32. Lane 4 * g + t gives A's rows g and g + 8 and B's column g, at depths 4 * t to
// 4 * t + 3 of each 16, and holds the results of those rows for columns 2 * t and 2 * t + 1.
void emulate_mma(local uint *scratch, int4 *held, const uint *weights, const uint *inputs, int words) {
    const uint item = get_local_id(0), lane = item % 32;
    int *sums = (int *)held;
    for (int word = 0; word < words; word++) {
        scratch[6 * item + 3 * word] = weights[2 * word];
        scratch[6 * item + 3 * word + 1] = weights[2 * word + 1];
        scratch[6 * item + 3 * word + 2] = inputs[word];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    local const uint *warp = scratch + 6 * (item - lane);
    for (int entry = 0; entry < 4; entry++)
        for (int depth = 0; depth < 4 * words; depth++) {
            const uint row = warp[6 * (lane / 4 * 4 + depth % 4) + 3 * (depth / 4) + entry / 2];
            const uint column = warp[6 * ((lane % 4 * 2 + entry % 2) * 4 + depth % 4) + 3 * (depth / 4) + 2];
            sums[entry] +=
                SIGNED_INPUT ? dot_4x8packed_ss_int(column, row) : dot_4x8packed_us_int(column, row);
        }
    barrier(CLK_LOCAL_MEM_FENCE);
}

#define multiply_tiles(...) emulate_mma(scratch, __VA_ARGS__)
