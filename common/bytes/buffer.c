#include "common/bytes/buffer.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

char *buffer_grow(struct buffer *buffer, size_t more_bytes)
{
    size_t needed = buffer->size + MIN(more_bytes, PTRDIFF_MAX) + 1;
    size_t room = MAX(needed, 2 * buffer->room + 64);
    char *data = memory_resize(buffer->data, room + BUFFER_SLACK_BYTES, 1);
    if (!data)
        return NULL;
    buffer->data = data;
    buffer->room = room;
    return data + buffer->size;
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}

const char *buffer_string(struct buffer *buffer)
{
    char *end = buffer_reserve(buffer, 0);
    if (!end)
        return "";
    *end = '\0';
    return buffer->data;
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    char *at;
    for (size_t room = 128; (at = buffer_reserve(buffer, room));) {
        va_list arguments;
        va_start(arguments, format);
        size_t size = (size_t)vsnprintf(at, room + 1, format, arguments);
        va_end(arguments);
        if (size <= room) {
            buffer->size += size;
            return;
        }
        room = size;
    }
}

enum { TEN_TO_THE_8 = 100000000 };

/* Eight decimal digits, one in each byte, the first in the lowest byte. Each step splits all groups
 * of digits at once: 10486 >> 20 divides by 100, and 103 >> 10 by 10. */
static inline uint64_t eight_digits(uint64_t value)
{
    uint64_t fours = value / 10000 | value % 10000 << 32;
    uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007f0000007f;
    uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
    uint64_t tens = (twos * 103 >> 10) & 0x000f000f000f000f;
    return tens | (twos - tens * 10) << 8;
}

static inline char *put_digits(char *at, uint64_t digits, unsigned skipped)
{
    uint64_t text = htole64((digits | 0x3030303030303030) >> 8 * skipped);
    memcpy(at, &text, sizeof text);
    return at + 8 - skipped;
}

static inline char *put_leading_digits(char *at, uint64_t value)
{
    uint64_t digits = eight_digits(value);
    return put_digits(at, digits, (unsigned)__builtin_ctzll(digits | 1ULL << 56) / 8);
}

static inline char *put_64_bits(char *at, uint64_t value)
{
    if (value < 10) {
        *at = (char)('0' + value);
        return at + 1;
    }
    if (value < TEN_TO_THE_8)
        return put_leading_digits(at, value);
    uint64_t high = value / TEN_TO_THE_8;
    at = high < TEN_TO_THE_8 ? put_leading_digits(at, high)
                             : put_digits(put_leading_digits(at, high / TEN_TO_THE_8),
                                          eight_digits(high % TEN_TO_THE_8), 0);
    return put_digits(at, eight_digits(value % TEN_TO_THE_8), 0);
}

static char *put_128_bits(char *at, unsigned __int128 value)
{
    if (!(value >> 64))
        return put_64_bits(at, (uint64_t)value);
    return put_digits(put_128_bits(at, value / TEN_TO_THE_8),
                      eight_digits((uint64_t)(value % TEN_TO_THE_8)), 0);
}

void buffer_integer(struct buffer *buffer, int128 value)
{
    char *at = buffer_reserve(buffer, 48);
    if (!at)
        return;
    *at = '-';
    at = !(value >> 64) ? put_64_bits(at, (uint64_t)value)
         : value < 0    ? put_128_bits(at + 1, -(unsigned __int128)value)
                        : put_128_bits(at, (unsigned __int128)value);
    buffer->size = (size_t)(at - buffer->data);
}

static const uint32_t powers_of_ten[] = {1, 10, 100, 1000, 10000, 100000, 1000000};

HOT void put_fixed(struct buffer *buffer, int128 value, unsigned decimals, bool trims)
{
    uint32_t one = powers_of_ten[decimals];
    if (value < 0) {
        buffer_char(buffer, '-');
        value = -value;
    }
    int128 whole = value >> 64 ? value / one : (uint64_t)value / one;
    uint64_t digits = eight_digits((uint64_t)(value - whole * one));
    unsigned trimmed = !trims ? 0 : digits ? (unsigned)__builtin_clzll(digits) / 8 : decimals;
    buffer_integer(buffer, whole);
    char *at = trimmed < decimals ? buffer_reserve(buffer, 1 + sizeof digits) : NULL;
    if (at) {
        *at = '.';
        buffer->size += (size_t)(put_digits(at + 1, digits, 8 - decimals) - at) - trimmed;
    }
}

void buffer_thousandths(struct buffer *buffer, int128 value)
{
    put_fixed(buffer, value, 3, true);
}

void buffer_millionths(struct buffer *buffer, int128 value)
{
    put_fixed(buffer, value, 6, true);
}

void buffer_fixed(struct buffer *buffer, int128 value, unsigned decimals)
{
    put_fixed(buffer, value, decimals, false);
}

/* The multiplication may round the value to an exact tie. fma() gives the rounding error, whose
 * sign breaks the tie. */
void buffer_rounded(struct buffer *buffer, double value, unsigned decimals)
{
    double scale = powers_of_ten[decimals], scaled = fabs(value) * scale, nearest = rint(scaled);
    if (!(scaled < 1e15)) {
        buffer_printf(buffer, "%.*f", (int)decimals, value);
        return;
    }
    double error = fabs(scaled - nearest) == 0.5 ? fma(fabs(value), scale, -scaled) : 0;
    buffer_text(buffer, signbit(value) ? "-" : "");
    buffer_fixed(buffer, (int64_t)(error ? scaled + copysign(0.5, error) : nearest), decimals);
}

void buffer_real(struct buffer *buffer, double value)
{
    char text[32];
    if (value > -1e15 && value < 1e15 && value == (double)(int64_t)value) {
        buffer_integer(buffer, (int64_t)value);
        return;
    }
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if (strtod(text, NULL) == value)
            break;
    }
    buffer_text(buffer, text);
}
