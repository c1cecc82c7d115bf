/* What the unit tests share. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#undef fail /* the library has one of its own */
#include "common/bytes/buffer.h"

#define TEST(name) static void name(__attribute__((unused)) void **state)

#define assert_text(got, wanted) assert_true(str_equal(got, wanted))

/* Seeded, so that a failure repeats. */
static inline uint64_t random_word(uint64_t *seed)
{
    uint64_t word = *seed += 0x9e3779b97f4a7c15;
    word = (word ^ word >> 30) * 0xbf58476d1ce4e5b9;
    word = (word ^ word >> 27) * 0x94d049bb133111eb;
    return word ^ word >> 31;
}

static inline uint64_t random_below(uint64_t *seed, uint64_t limit)
{
    return random_word(seed) % limit;
}

/* Of any length in bits. */
static inline uint64_t random_number(uint64_t *seed)
{
    uint64_t word = random_word(seed);
    return word >> random_below(seed, 64);
}
