/* The table behind compress.h, written out by the preprocessor. */
#include <stdint.h>

#define SET_UP_TO(m, i) __builtin_popcount((m) & ((2 << (i)) - 1))
/* The k-th set bit comes after every position with at most k set bits up to and including it. */
#define BEFORE(m, k, i) (SET_UP_TO(m, i) <= (k))
#define POSITION(m, k)                                                                             \
    (BEFORE(m, k, 0) + BEFORE(m, k, 1) + BEFORE(m, k, 2) + BEFORE(m, k, 3) + BEFORE(m, k, 4) +     \
     BEFORE(m, k, 5) + BEFORE(m, k, 6))
#define ROW(m)                                                                                     \
    {POSITION(m, 0), POSITION(m, 1), POSITION(m, 2), POSITION(m, 3),                               \
     POSITION(m, 4), POSITION(m, 5), POSITION(m, 6), POSITION(m, 7)},
#define ROWS_4(m) ROW(m) ROW((m) + 1) ROW((m) + 2) ROW((m) + 3)
#define ROWS_16(m) ROWS_4(m) ROWS_4((m) + 4) ROWS_4((m) + 8) ROWS_4((m) + 12)
#define ROWS_64(m) ROWS_16(m) ROWS_16((m) + 16) ROWS_16((m) + 32) ROWS_16((m) + 48)

const uint8_t rg_set_bit_positions[256][8] = {ROWS_64(0) ROWS_64(64) ROWS_64(128) ROWS_64(192)};
