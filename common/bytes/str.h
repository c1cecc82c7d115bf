/* A view of bytes that someone else owns. It need be neither NUL-terminated nor UTF-8. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h> /* MIN and MAX */

struct str {
    const char *data; /* may be NULL when size is 0 */
    size_t size;
};

/* For sums of 64-bit times and costs, which cannot overflow in any input that fits on a disk.
 * The alignment of 8 saves padding in rows and arenas. */
typedef __int128 int128 __attribute__((aligned(8)));

#define STR(literal) ((struct str){"" literal, sizeof(literal) - 1})
#define STR_OF(object) ((struct str){(const char *)&(object), sizeof(object)})
/* For "%.*s" in messages; long names are cut. */
#define STR_ARG(s) (int)((s).size < 300 ? (s).size : 300), (s).size ? (s).data : ""

/* For the per-event path. */
#define HOT static inline __attribute__((always_inline))
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static inline struct str str_from(const char *text)
{
    return (struct str){text, text ? strlen(text) : 0};
}

/* Tells compilers and analysers that a view with a size has data. */
static inline const char *str_data(struct str nonempty)
{
    if (!nonempty.data)
        __builtin_unreachable();
    return nonempty.data;
}

static inline bool str_equal(struct str a, struct str b)
{
    return a.size == b.size && (!a.size || !memcmp(str_data(a), str_data(b), a.size));
}

static inline bool str_is(struct str s, const char *text)
{
    return str_equal(s, str_from(text));
}

/* The first `size` bytes, and what follows them. */
static inline struct str str_head(struct str s, size_t size)
{
    return (struct str){s.data, MIN(size, s.size)};
}

static inline struct str str_after(struct str s, size_t size)
{
    return size < s.size ? (struct str){s.data + size, s.size - size} : STR("");
}

static inline int ascii_lower(char c)
{
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

static inline bool str_starts_nocase(struct str s, const char *prefix)
{
    for (size_t i = 0; prefix[i]; i++)
        if (i == s.size || ascii_lower(s.data[i]) != ascii_lower(prefix[i]))
            return false;
    return true;
}

static inline bool str_starts(struct str s, const char *prefix)
{
    return str_is(str_head(s, strlen(prefix)), prefix);
}

static inline bool str_ends(struct str s, const char *suffix)
{
    return s.size >= strlen(suffix) && str_is(str_after(s, s.size - strlen(suffix)), suffix);
}

/* ASCII, whatever the locale. */
static inline bool is_letter(char c)
{
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
}

static inline bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

int str_compare(struct str a, struct str b); /* bytewise */
bool str_contains(struct str s, const char *part);
bool str_contains_any(struct str s, const char *const *parts); /* the list ends with NULL */
bool str_is_nocase(struct str s, const char *text);
struct str str_trim(struct str s);

/* What follows the last `separator`, or all of `s` if it has none. */
struct str str_last_part(struct str s, const char *separator);

/* Takes the text before the next separator off `rest`. Returns false once every part has been
 * taken, including an empty last part. `rest->data` is NULL after the last part. */
bool str_split(struct str *rest, char separator, struct str *part);

/* Decimal digits only; false, leaving `value` alone, on anything else or on overflow. */
bool str_to_u64(struct str s, uint64_t *value);

/* A signed decimal number times 10^`decimals`; false if that is not a whole number below 10^36. */
bool str_to_fixed(struct str s, int decimals, int128 *value);
