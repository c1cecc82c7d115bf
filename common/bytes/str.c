#include "common/bytes/str.h"

int str_compare(struct str a, struct str b)
{
    int order = a.size && b.size ? memcmp(a.data, b.data, MIN(a.size, b.size)) : 0;
    return order ? order : COMPARE(a.size, b.size);
}

bool str_contains(struct str s, const char *part)
{
    return s.size && memmem(s.data, s.size, part, strlen(part));
}

bool str_contains_any(struct str s, const char *const *parts)
{
    while (*parts && !str_contains(s, *parts))
        parts++;
    return *parts;
}

bool str_is_nocase(struct str s, const char *text)
{
    return s.size == strlen(text) && str_starts_nocase(s, text);
}

static bool is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

struct str str_trim(struct str s)
{
    while (s.size && is_space(s.data[0]))
        s = str_after(s, 1);
    while (s.size && is_space(s.data[s.size - 1]))
        s.size--;
    return s;
}

struct str str_last_part(struct str s, const char *separator)
{
    char last = separator[strlen(separator) - 1];
    for (struct str head = s; head.size; head.size--) {
        const char *found = memrchr(head.data, last, head.size);
        if (!found)
            break;
        head.size = (size_t)(found - head.data) + 1;
        if (str_ends(head, separator))
            return str_after(s, head.size);
    }
    return s;
}

bool str_split(struct str *rest, char separator, struct str *part)
{
    *part = *rest;
    if (!rest->data)
        return false;
    const char *found = memchr(rest->data, separator, rest->size);
    if (found)
        part->size = (size_t)(found - rest->data);
    *rest = found ? str_after(*rest, part->size + 1) : (struct str){0};
    return true;
}

bool str_to_u64(struct str s, uint64_t *value)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < s.size; i++) {
        unsigned digit = (unsigned)(s.data[i] - '0');
        if (digit > 9 || __builtin_mul_overflow(sum, 10, &sum) ||
            __builtin_add_overflow(sum, digit, &sum))
            return false;
    }
    if (s.size)
        *value = sum;
    return s.size;
}

bool str_to_fixed(struct str s, int decimals, int128 *value)
{
    const int128 limit = (int128)1000000000000000000 * 100000000000000000;
    bool negative = str_starts(s, "-"), past_point = false, has_digits = false;
    int128 sum = 0;
    for (size_t i = negative || str_starts(s, "+"); i < s.size; i++) {
        unsigned digit = (unsigned)(s.data[i] - '0');
        if (s.data[i] == '.' && !past_point) {
            past_point = true;
            continue;
        }
        bool too_fine = past_point && !decimals;
        if (digit > (too_fine ? 0 : 9) || sum >= limit)
            return false;
        has_digits = true;
        if (!too_fine) {
            sum = sum * 10 + digit;
            decimals -= past_point;
        }
    }
    for (; decimals && sum < limit; decimals--)
        sum *= 10;
    *value = negative ? -sum : sum;
    return has_digits && !decimals;
}
