// Convolution as a matrix product, without ever storing the matrix of patches. The patch of an output pixel
// is a list of pieces, tap after tap, each of WORDS words. Taps outside the image read `fill`, a pixel whose
// every channel is the input's offset.

#define PIECE (4 * WORDS)
#define PIECES_PER_TAP (DEPTH / PIECE)
#define PIECES (WINDOW_HEIGHT * WINDOW_WIDTH * PIECES_PER_TAP)

// Where the first tap is, and a bit for each row (low half) and column (high half) that is outside the image.
typedef struct {
    int start;
    uint outside;
} Patch;

FUNCTION Patch patch_of(uint pixel) {
    const int top = pixel / OUTPUT_WIDTH % OUTPUT_HEIGHT * STRIDE_Y - PAD_TOP;
    const int left = pixel % OUTPUT_WIDTH * STRIDE_X - PAD_LEFT;
    const int image = pixel / (OUTPUT_WIDTH * OUTPUT_HEIGHT);
    Patch patch = {((image * HEIGHT + top) * WIDTH + left) * DEPTH, 0};
#if PADDED
    UNROLLED for (int row = 0; row < WINDOW_HEIGHT; row++)
        patch.outside |= (uint)(top + row * DILATION_Y) >= HEIGHT ? 1u << row : 0;
    UNROLLED for (int column = 0; column < WINDOW_WIDTH; column++)
        patch.outside |= (uint)(left + column * DILATION_X) >= WIDTH ? 0x10000u << column : 0;
#endif
    return patch;
}

// Pieces past the last have weights of zero, so they may read anything valid.
FUNCTION global const uchar *locate(Patch patch, uint piece, global const uchar *input,
    global const uchar *fill) {
    piece = min(piece, PIECES - 1u);
    const uint tap = piece / PIECES_PER_TAP, within = piece % PIECES_PER_TAP;
    const uint row = tap / WINDOW_WIDTH, column = tap % WINDOW_WIDTH;
    const int offset = (row * DILATION_Y * WIDTH + column * DILATION_X) * DEPTH + within * PIECE;
    const bool is_outside = PADDED && patch.outside & (1u << row | 0x10000u << column);
    return is_outside ? fill : input + (uint)(patch.start + offset);
}

// A step's weights for one work item, as [pair of channels][word][channel of the pair]. They are stored four
// words at a time, with those of `lanes` work items side by side.
FUNCTION void load_weights(uint *words, global const uint4 *weights, uint step, uint lanes) {
    UNROLLED for (int part = 0; part < VECTOR * WORDS / 4; part++)
        load_words(words + 4 * part, weights + (step * (VECTOR * WORDS / 4) + part) * lanes, 4);
}
