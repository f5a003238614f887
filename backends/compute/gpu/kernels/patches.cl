// Convolution as a matrix product, without ever storing the matrix of patches. The patch of an output pixel
// is a list of pieces, tap after tap, each of WORDS words. Taps outside the image read `fill`, a pixel whose
// every channel is the input's offset. If POINTWISE, a patch is just the input's pixel at the same place.

#define PIECE (4 * WORDS)

// Where the first tap is, and a bit for each row (low half) and column (high half) that is outside the image.
typedef struct {
    uint start, outside;
} Patch;

// Positions above or to the left of the image wrap around, and so are too large.
FUNCTION Patch patch_of(uint pixel, const Sizes *sizes) {
    pixel = min(pixel, sizes->pixels - 1);
#if POINTWISE
    Patch patch = {pixel * sizes->depth, 0};
#else
    const uint line = quotient(pixel, sizes->output_width), image = quotient(line, sizes->output_height);
    const uint top = remainder_of(line, sizes->output_height) * sizes->stride_y - sizes->pad_top;
    const uint left = remainder_of(pixel, sizes->output_width) * sizes->stride_x - sizes->pad_left;
    Patch patch = {((image * sizes->height + top) * sizes->width + left) * sizes->depth, 0};
#endif
#if PADDED
    UNROLLED for (int row = 0; row < WINDOW_HEIGHT; row++)
        patch.outside |= top + row * sizes->dilation_y >= sizes->height ? 1u << row : 0;
    UNROLLED for (int column = 0; column < WINDOW_WIDTH; column++)
        patch.outside |= left + column * sizes->dilation_x >= sizes->width ? 0x10000u << column : 0;
#endif
    return patch;
}

// A piece's distance from the start of its patch, and the bits of its row and column.
typedef struct {
    uint offset, bits;
} Piece;

FUNCTION Piece piece_of(uint number, const Sizes *sizes) {
    const uint tap = WINDOW_HEIGHT * WINDOW_WIDTH > 1 ? quotient(number, sizes->pieces_per_tap) : 0;
    const uint row = tap / WINDOW_WIDTH, column = tap % WINDOW_WIDTH;
    const uint pixels = row * sizes->dilation_y * sizes->width + column * sizes->dilation_x;
    const uint within = number - tap * sizes->pieces_per_tap.value;
    const Piece piece = {pixels * sizes->depth + within * PIECE, 1u << row | 0x10000u << column};
    return piece;
}

FUNCTION global const uchar *locate(Patch patch, Piece piece, global const uchar *input,
                                    global const uchar *fill) {
    return PADDED && patch.outside & piece.bits ? fill : input + (patch.start + piece.offset);
}

// A step's weights for one work item, as [pair of channels][word][channel of the pair]. They are stored four
// words at a time, with those of `lanes` work items side by side.
FUNCTION void load_weights(uint *words, global const uint4 *weights, uint step, uint lanes) {
    weights += step * (VECTOR * WORDS / 4) * lanes;
    UNROLLED for (int part = 0; part < VECTOR * WORDS / 4; part++)
        load_words(words + 4 * part, weights + part * lanes, 4);
}
