// Sizes that come as an argument, so that layers of different shapes share their code. `sizes.py` makes them.
// SIZES is that argument, `given_sizes`, or constants for a layer that is worth code of its own.

typedef struct {
    uint value, multiplier, shift;
} Divisor;

typedef struct { SIZE_FIELDS } Sizes;

// For dividends below 2**31.
FUNCTION uint quotient(uint dividend, Divisor by) { return mul_hi(2 * dividend, by.multiplier) >> by.shift; }

FUNCTION uint remainder_of(uint dividend, Divisor by) { return dividend - quotient(dividend, by) * by.value; }
