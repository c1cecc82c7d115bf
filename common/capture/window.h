/* A stretch of time, after the capture's start. */
#pragma once

#include "common/bytes/failure.h"
#include "common/bytes/str.h"

struct window {
    int64_t start_ps, end_ps;
};

#define WINDOW_ALWAYS ((struct window){INT64_MIN, INT64_MAX})
#define WINDOW_NEVER                                                                               \
    ((struct window){INT64_MAX, INT64_MIN}) /* it adds nothing to window_around() */

/* Spans stay within 53 days of the capture's start, so that their differences fit 64 bits. */
#define SPAN_LIMIT_PS (INT64_MAX / 2)

/* Set when a time on this thread has passed the limit. The per-event path only sets it, and
 * dispatch.c checks it after each call of a visitor, so no result rests on a clamped time. */
extern _Thread_local bool window_was_clamped;

/* Fails if `window_was_clamped`, and clears it. */
MUST_CHECK int window_check_limit(void);

/* A negative duration, which only a broken clock gives, takes no time. With `is_exact`, a time past
 * the limit fails the visit; without it, the time is only clamped. */
HOT struct window window_within_limit(int128 start_ps, int64_t duration_ps, bool is_exact)
{
    /* No real capture comes near the limit. */
    if (likely(!(((unsigned __int128)start_ps | (uint64_t)duration_ps) >> 61)))
        return (struct window){(int64_t)start_ps, (int64_t)start_ps + duration_ps};
    int64_t start = (int64_t)MAX(MIN(start_ps, SPAN_LIMIT_PS), -SPAN_LIMIT_PS);
    int64_t length = MIN(MAX(duration_ps, 0), SPAN_LIMIT_PS - start);
    if (is_exact && (start != start_ps || length < duration_ps))
        window_was_clamped = true;
    return (struct window){.start_ps = start, .end_ps = start + length};
}

HOT struct window window_at(int128 start_ps, int64_t duration_ps)
{
    return window_within_limit(start_ps, duration_ps, true);
}

static inline int64_t window_length_ps(struct window window)
{
    return window.end_ps - window.start_ps;
}

/* Windows are closed: equal ones contain each other. See span_precedes() for their order. */
static inline bool window_contains(struct window outer, struct window inner)
{
    return outer.start_ps <= inner.start_ps && inner.end_ps <= outer.end_ps;
}

/* Whether one of the windows, which are ordered and disjoint, contains the time. */
static inline bool windows_hold(const struct window *windows, size_t count, struct window time)
{
    size_t low = 0, high = count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(windows[middle].start_ps <= time.start_ps ? &low : &high) = middle;
    }
    return count && window_contains(windows[low], time);
}

/* How many of the items begin by this time. Each starts with its own start, and they are in order.
 */
static inline size_t count_begun(const void *items, size_t count, size_t item_bytes,
                                 int64_t time_ps)
{
    size_t begun = 0;
    while (begun < count) {
        size_t middle = (begun + count) / 2;
        if (*(const int64_t *)((const char *)items + middle * item_bytes) <= time_ps)
            begun = middle + 1;
        else
            count = middle;
    }
    return begun;
}

#define ARRAY_COUNT_BEGUN(array, time_ps)                                                          \
    count_begun((array)->items, (array)->count, sizeof *(array)->items, time_ps)

static inline struct window window_around(struct window a, struct window b)
{
    return (struct window){MIN(a.start_ps, b.start_ps), MAX(a.end_ps, b.end_ps)};
}

/* If the two windows do not meet, the result ends before it starts. */
static inline struct window window_shared(struct window a, struct window b)
{
    return (struct window){MAX(a.start_ps, b.start_ps), MIN(a.end_ps, b.end_ps)};
}

static inline int64_t window_overlap_ps(struct window a, struct window b)
{
    struct window shared = window_shared(a, b);
    return shared.start_ps < shared.end_ps ? window_length_ps(shared) : 0;
}
