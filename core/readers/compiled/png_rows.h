/* Counts the pixels of a one-channel PNG from its inflated rows, and decodes only those that may have changed.

   A row of a mask is much like the row above. So a pixel is counted for all remaining rows when it appears, and taken
   back for those that it does not reach. Stretches that equal the row above are passed over, eight bytes at a time. */
#include "bytes.h"

enum Filter { NONE, SUB, UP, AVERAGE, PAETH };
enum { SHORTEST_BURST = 4, LONGEST_BURST = 512, NOISY_ROWS = 30, MARGIN = 2 };

/* A unit is a byte, which may hold several pixels, or the two bytes of a 16-bit pixel. Its count is `came - went`.
   With one table for both, each update would wait for the last. */
typedef struct {
    uint64_t *came, *went;
} Tally;

INLINE unsigned unit_at(const uint8_t *bytes, size_t step) {
    return step == 1 ? bytes[0] : (unsigned)bytes[0] << 8 | bytes[1];
}

INLINE int predicted(enum Filter filter, int left, int up, int corner) {
    if (filter != PAETH) return filter == NONE ? 0 : filter == SUB ? left : filter == UP ? up : (left + up) >> 1;
    int to_left = abs(up - corner), to_up = abs(left - corner), to_corner = abs(left + up - 2 * corner);
    /* Masks in place of branches, which noise would defeat. */
    int other = up ^ ((up ^ corner) & -(to_corner < to_up)), to_other = to_corner < to_up ? to_corner : to_up;
    return left ^ ((left ^ other) & -(to_other < to_left));
}

/* Eight bytes, of which the leading zeros are certain to decode to what `row` already holds. */
INLINE uint64_t doubts(enum Filter filter, size_t step, const uint8_t *residual, const uint8_t *row) {
    if (filter == NONE) return word_at(residual) ^ word_at(row);
    if (filter == SUB || filter == AVERAGE) return word_at(residual) | (word_at(row) ^ word_at(row - step));
    return word_at(residual);
}

INLINE size_t next_doubt(enum Filter filter, size_t step, const uint8_t *residual, const uint8_t *row, size_t x,
                         size_t size) {
    for (; x + 8 <= size; x += 8) {
        uint64_t word = doubts(filter, step, residual + x, row + x);
        if (word) return x + zero_bytes_before(word) / step * step;
    }
    return x;
}

/* Decodes one unit in place, and gives it. */
INLINE unsigned decode(enum Filter filter, size_t step, const uint8_t *residual, uint8_t *row, int *left, int *corner) {
    unsigned unit = 0;
    for (size_t lane = 0; lane < step; lane++) {
        int up = row[lane];
        left[lane] = (residual[lane] + predicted(filter, left[lane], up, corner[lane])) & 255;
        corner[lane] = up;
        row[lane] = (uint8_t)left[lane];
        unit = unit << 8 | (unsigned)left[lane];
    }
    return unit;
}

/* Turns `row` from the row above into this one, and gives the number of bytes that it passed over. The row is preceded
   by MARGIN zeros. Without `rows_left`, every pixel is decoded and counted once. */
INLINE size_t advance(enum Filter filter, size_t step, const uint8_t *residual, uint8_t *row, size_t size, Tally tally,
                      uint64_t rows_left) {
    int left[2] = {0, 0}, corner[2] = {0, 0};
    size_t x = 0, passed = 0;
    if (!rows_left)
        for (; x < size; x += step) tally.came[decode(filter, step, residual + x, row + x, left, corner)]++;
    for (size_t burst = SHORTEST_BURST; x < size;) {
        size_t start = x;
        /* Paeth's filter predicts the pixel above only while the pixel to the left has not changed. */
        if (filter != PAETH || (left[0] == corner[0] && left[1] == corner[1])) {
            x = next_doubt(filter, step, residual, row, x, size);
            for (size_t lane = 0; x > start && lane < step; lane++) left[lane] = corner[lane] = (row - step)[x + lane];
        }
        passed += x - start;
        /* Where looking ahead gains nothing, it is tried ever more rarely. */
        burst = x >= start + 8 ? SHORTEST_BURST : burst < LONGEST_BURST ? 2 * burst : burst;
        for (size_t end = x + burst < size ? x + burst : size; x < end; x += step) {
            tally.went[unit_at(row + x, step)] += rows_left;
            tally.came[decode(filter, step, residual + x, row + x, left, corner)] += rows_left;
        }
    }
    return passed;
}

/* Each filter gets a copy of the loops, since it is a constant there. */
INLINE size_t advance_any(size_t step, const uint8_t *line, uint8_t *row, size_t size, Tally tally,
                          uint64_t rows_left) {
    switch (line[0]) {
    case NONE: return advance(NONE, step, line + 1, row, size, tally, rows_left);
    case SUB: return advance(SUB, step, line + 1, row, size, tally, rows_left);
    case UP: return advance(UP, step, line + 1, row, size, tally, rows_left);
    case AVERAGE: return advance(AVERAGE, step, line + 1, row, size, tally, rows_left);
    default: return advance(PAETH, step, line + 1, row, size, tally, rows_left);
    }
}

static void add_row(uint64_t *table, const uint8_t *row, size_t size, size_t step, uint64_t times) {
    for (size_t x = 0; x < size; x += step) table[unit_at(row + x, step)] += times;
}

static unsigned packed_pixel(unsigned byte, unsigned depth, unsigned place) {
    return byte >> (8 - depth * (place + 1)) & ((1u << depth) - 1);
}

static size_t row_size(size_t width, unsigned depth) {
    return (size_t)(((uint64_t)width * depth + 7) / 8);
}

static size_t unit_values(unsigned depth) {
    return depth == 16 ? 65536 : 256;
}

/* `lines` holds `height` rows, each behind its filter's byte. `row` holds the row above them, and then their last.
   `counts` is two tables of `unit_values` zeros, and the first ends as the number of pixels of each value.
   False if a row has a filter that PNG does not. */
static bool count_png_rows(const uint8_t *lines, size_t width, size_t height, unsigned depth, uint8_t *row,
                           uint64_t *counts) {
    size_t size = row_size(width, depth), step = depth == 16 ? 2 : 1, values = unit_values(depth);
    unsigned per_byte = depth < 8 ? 8 / depth : 1, in_last_byte = (unsigned)((width - 1) % per_byte) + 1;
    uint64_t padding[16] = {0};
    Tally tally = {counts, counts + values};
    add_row(tally.came, row, size, step, height);
    for (size_t y = 0, busy_rows = 0; y < height; y++) {
        const uint8_t *line = lines + y * (size + 1);
        if (line[0] > PAETH) return false;
        /* After two rows in which little could be passed over, the next ones are taken for noise. */
        if (busy_rows == 2) add_row(tally.went, row, size, step, height - y);
        if (busy_rows == 2 + NOISY_ROWS) add_row(tally.came, row, size, step, height - y), busy_rows = 0;
        uint64_t rows_left = busy_rows < 2 ? height - y : 0;
        size_t passed = step == 1 ? advance_any(1, line, row, size, tally, rows_left)
                                  : advance_any(2, line, row, size, tally, rows_left);
        busy_rows = passed <= size / 8 ? busy_rows + 1 : 0;
        for (unsigned place = in_last_byte; place < per_byte; place++)
            padding[packed_pixel(row[size - 1], depth, place)]++;
    }
    for (size_t unit = 0; unit < values; unit++) counts[unit] -= tally.went[unit];
    if (depth < 8) {
        uint64_t pixels[16] = {0};
        for (unsigned byte = 0; byte < 256; byte++)
            for (unsigned place = 0; place < per_byte; place++)
                pixels[packed_pixel(byte, depth, place)] += counts[byte];
        for (unsigned value = 0; value < 256; value++) counts[value] = value < 16 ? pixels[value] - padding[value] : 0;
    }
    return true;
}
