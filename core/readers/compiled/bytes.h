/* Ways of looking at bytes, in C that GCC, Clang and MSVC all take. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
#error "The compiled part is for little-endian machines. The package works without it."
#endif

#ifdef _MSC_VER
#define INLINE static __forceinline
#else
#define INLINE static inline __attribute__((always_inline))
#endif

#define EACH_BYTE UINT64_C(0x0101010101010101)

typedef const uint8_t *Text;

INLINE bool is_digit(uint8_t byte) {
    return byte >= '0' && byte <= '9';
}

INLINE uint64_t word_at(const uint8_t *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

/* How many zero bytes a word that is not zero begins with. */
INLINE size_t zero_bytes_before(uint64_t word) {
    uint64_t below_first_bit = ~word & (word - 1);
    return (size_t)((below_first_bit >> 7 & EACH_BYTE) * EACH_BYTE >> 56);
}
