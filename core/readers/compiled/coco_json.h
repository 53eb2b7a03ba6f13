/* Checks the JSON of COCO annotations, and takes the two ids from those that are ordinary.

   Each function gets the position of something in a text that ends with a NUL, and gives the position after it, or
   NULL if it is not plain JSON. No token can hold a NUL, so none is followed past the end. */
#include "bytes.h"

enum { DEEPEST = 16, MOST_ID_DIGITS = 18 };

/* Most of a COCO file is lists of numbers, which a state machine checks without a branch. A state is a bit position,
   and a byte's entry in NEXT holds, at that position, the state that follows. */
enum { STUCK = 0, EXPECTING = 6, SIGNED = 12, ZERO = 18, WHOLE = 24, DOTTED = 30, FRACTION = 36, ENDED = 42 };
#define GO(from, to) ((uint64_t)(to) << (from))
#define ON_END(to) (GO(ZERO, to) | GO(WHOLE, to) | GO(FRACTION, to) | GO(ENDED, to))
#define ON_DIGIT(first) \
    (GO(EXPECTING, first) | GO(SIGNED, first) | GO(WHOLE, WHOLE) | GO(DOTTED, FRACTION) | GO(FRACTION, FRACTION))
#define ON_SPACE (GO(EXPECTING, EXPECTING) | ON_END(ENDED))

static const uint64_t NEXT[256] = {
    ['0'] = ON_DIGIT(ZERO),  ['1'] = ON_DIGIT(WHOLE), ['2'] = ON_DIGIT(WHOLE), ['3'] = ON_DIGIT(WHOLE),
    ['4'] = ON_DIGIT(WHOLE), ['5'] = ON_DIGIT(WHOLE), ['6'] = ON_DIGIT(WHOLE), ['7'] = ON_DIGIT(WHOLE),
    ['8'] = ON_DIGIT(WHOLE), ['9'] = ON_DIGIT(WHOLE), ['-'] = GO(EXPECTING, SIGNED),
    ['.'] = GO(ZERO, DOTTED) | GO(WHOLE, DOTTED),       [','] = ON_END(EXPECTING),
    [' '] = ON_SPACE,        ['\t'] = ON_SPACE,       ['\r'] = ON_SPACE,       ['\n'] = ON_SPACE,
};

typedef struct {
    Text end;
    bool needs_iscrowd, needs_box;
    bool is_ordinary;
    bool may_hide_category; /* in segments, or under a key that is spelt with an escape */
    int64_t id, category;
    Text category_start, category_end;
} Reading;

INLINE Text after_spaces(Text at) {
    while (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t') at++;
    return at;
}

INLINE Text after_digits(Text at) {
    if (!is_digit(*at)) return NULL;
    while (is_digit(*at)) at++;
    return at;
}

static Text after_number(Text at) {
    at += *at == '-';
    at = *at == '0' ? at + 1 : after_digits(at);
    if (at && *at == '.') at = after_digits(at + 1);
    if (at && (*at == 'e' || *at == 'E')) at = after_digits(at + 1 + (at[1] == '+' || at[1] == '-'));
    return at;
}

/* Only for a list of one or more numbers without exponents. */
static Text after_plain_numbers(Text at, const Reading *reading) {
    at = after_spaces(at + 1);
    Text close = is_digit(*at) || *at == '-' ? memchr(at, ']', (size_t)(reading->end - at)) : NULL;
    if (!close) return NULL;
    uint64_t state = EXPECTING;
    for (; close - at >= 4; at += 4)
        for (int ahead = 0; ahead < 4; ahead++) state = NEXT[at[ahead]] >> (state & 63);
    while (at < close) state = NEXT[*at++] >> (state & 63);
    return (ON_END(ENDED) >> (state & 63) & 63) == ENDED ? close + 1 : NULL;
}

static Text after_string(Text at, Reading *reading) {
    if (*at++ != '"') return NULL;
    for (; *at != '"'; at++) {
        if (*at < ' ') return NULL;
        if (*at > 127 || (*at == '\\' && at[1] == 'u')) reading->is_ordinary = false; /* a real parser will see it */
        if (*at == '\\' && (!*++at || !strchr("\"\\/bfnrtu", *at))) return NULL;
    }
    return at + 1;
}

static Text after_word(Text at, const char *word) {
    return strncmp((const char *)at, word, strlen(word)) ? NULL : at + strlen(word);
}

/* Negative unless the value is a whole number that fits. */
static int64_t id_in(Text at, Text end) {
    int64_t id = 0;
    if (end - at > MOST_ID_DIGITS) return -1;
    for (; at < end; at++) {
        if (!is_digit(*at)) return -1;
        id = 10 * id + (*at - '0');
    }
    return id;
}

static bool is_one_or_more(Text at) {
    if (*at < '1' || *at > '9') return false;
    while (is_digit(*at) || *at == '.') at++;
    return *at != 'e' && *at != 'E';
}

/* Whether a value is a list of four or more numbers, of which the third and the fourth are at least 1. */
static bool is_large_box(Text at) {
    for (int place = 0; place < 4; place++) {
        if (*at != (place ? ',' : '[')) return false;
        at = after_spaces(at + 1);
        if (place >= 2 && !is_one_or_more(at)) return false;
        if (!(at = after_number(at))) return false;
        at = after_spaces(at);
    }
    return true;
}

static void note_field(Text key, size_t length, Text value, Text end, Reading *reading, bool *has_iscrowd) {
#define IS(name) (length == sizeof(name) + 1 && !memcmp(key + 1, name, sizeof(name) - 1))
    if (IS("id")) reading->id = id_in(value, end);
    else if (IS("category_id")) reading->category_start = value, reading->category_end = end;
    else if (IS("iscrowd") || IS("ignore")) reading->is_ordinary &= *value == 'f' || id_in(value, end) == 0;
    else if (reading->needs_box && IS("bbox")) reading->is_ordinary &= is_large_box(value);
    else if (reading->needs_box && IS("area")) reading->is_ordinary &= is_one_or_more(value);
    else if (IS("segments_info") || (!reading->is_ordinary && memchr(key, '\\', length)))
        reading->may_hide_category = true;
    *has_iscrowd |= IS("iscrowd");
#undef IS
}

static Text after_value(Text at, Reading *reading, int depth);

/* The object at depth 0 is the annotation itself. */
static Text after_object(Text at, Reading *reading, int depth) {
    bool has_iscrowd = false;
    if (*after_spaces(at + 1) == '}') return after_spaces(at + 1) + 1;
    do {
        Text key = after_spaces(at + 1), key_end = after_string(key, reading);
        if (!key_end || *(at = after_spaces(key_end)) != ':') return NULL;
        Text value = after_spaces(at + 1);
        if (!(at = after_value(value, reading, depth + 1))) return NULL;
        if (!depth) note_field(key, (size_t)(key_end - key), value, at, reading, &has_iscrowd);
    } while (*(at = after_spaces(at)) == ',');
    if (!depth && reading->needs_iscrowd) reading->is_ordinary &= has_iscrowd;
    return *at == '}' ? at + 1 : NULL;
}

static Text after_list(Text at, Reading *reading, int depth) {
    Text end = after_plain_numbers(at, reading);
    if (end) return end;
    if (*after_spaces(at + 1) == ']') return after_spaces(at + 1) + 1;
    do {
        if (!(at = after_value(after_spaces(at + 1), reading, depth + 1))) return NULL;
    } while (*(at = after_spaces(at)) == ',');
    return *at == ']' ? at + 1 : NULL;
}

static Text after_value(Text at, Reading *reading, int depth) {
    switch (*at) {
    case '{': return depth < DEEPEST ? after_object(at, reading, depth) : NULL;
    case '[': return depth < DEEPEST ? after_list(at, reading, depth) : NULL;
    case '"': return after_string(at, reading);
    case 't': return after_word(at, "true");
    case 'f': return after_word(at, "false");
    case 'n': return after_word(at, "null");
    default: return after_number(at);
    }
}

static Text after_annotation(Text at, Reading *reading) {
    reading->is_ordinary = true;
    reading->may_hide_category = false;
    reading->id = -1;
    reading->category_start = NULL;
    at = *at == '{' ? after_object(at, reading, 0) : NULL;
    bool has_category = reading->category_start && !reading->may_hide_category;
    reading->category = has_category ? id_in(reading->category_start, reading->category_end) : -1;
    reading->is_ordinary &= reading->id >= 0 && reading->category >= 0;
    return at;
}
