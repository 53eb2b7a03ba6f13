/* Takes the ids from a YOLO label file whose rows are all regular: an id, and then numbers from 0 to 1.

   The text ends with a NUL, which no row can hold. */
#include "bytes.h"

enum { MOST_CLASS_DIGITS = 4, SHORTEST_ROW = 9 };
enum Shape { BOXES = 1, POLYGONS = 2 };

/* Stays where it is unless a space and a number from 0 to 1 come next. */
INLINE Text after_coordinate(Text at) {
    if (at[0] != ' ' || (at[1] != '0' && at[1] != '1')) return at;
    if (at[2] != '.') return at + 2;
    uint8_t highest_digit = at[1] == '0' ? '9' : '0';
    for (at += 3; *at >= '0' && *at <= highest_digit;) at++;
    return at;
}

/* Writes each row's id, plus one, to `letters`, which has room for one in SHORTEST_ROW bytes.
   Gives their number, or -1 unless all rows have the same one of `shapes`. Empty lines are passed over. */
static ptrdiff_t letters_of_rows(Text at, Text end, int shapes, uint16_t *letters) {
    ptrdiff_t rows = 0;
    while (at < end) {
        if (is_digit(*at)) {
            size_t id = 0, coordinates = 0;
            for (int digits = 0; digits < MOST_CLASS_DIGITS && is_digit(*at); digits++) id = 10 * id + (*at++ - '0');
            for (Text next; (next = after_coordinate(at)) != at; at = next) coordinates++;
            shapes &= coordinates == 4 ? BOXES : coordinates >= 6 && coordinates % 2 == 0 ? POLYGONS : 0;
            if (!shapes) return -1;
            letters[rows++] = (uint16_t)(id + 1);
            if (at == end) break;
        }
        at += *at == '\r';
        if (*at++ != '\n') return -1;
    }
    return rows;
}
