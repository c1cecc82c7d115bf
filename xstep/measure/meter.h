/* Shares time out among overlapping spans: each instant goes to the highest level under way. Spans
 * must come in order of their start, and then the end of each level is all there is to remember. */
#pragma once

#include "xstep/link/activity.h"

struct meter {
    int64_t now_ps;
    uint32_t active; /* a bit for each level that may be under way */
    int64_t until_ps[ACTIVITY_COUNT];
};

/* Moves on to a later time, adding what has passed to totals_ps[total_of[level]]. */
HOT void meter_advance(struct meter *meter, int64_t to_ps, const uint8_t *total_of,
                       int64_t *totals_ps)
{
    while (meter->active && meter->now_ps < to_ps) {
        unsigned level = 31 - (unsigned)__builtin_clz(meter->active);
        int64_t until_ps = MIN(meter->until_ps[level], to_ps);
        if (until_ps > meter->now_ps) {
            totals_ps[total_of[level]] += until_ps - meter->now_ps;
            meter->now_ps = until_ps;
        }
        if (meter->until_ps[level] <= to_ps)
            meter->active &= ~(1U << level);
    }
    meter->now_ps = MAX(meter->now_ps, to_ps);
}

/* Adds a span that has started by now. */
static inline void meter_add(struct meter *meter, unsigned level, int64_t end_ps)
{
    if (!(meter->active >> level & 1) || meter->until_ps[level] < end_ps)
        meter->until_ps[level] = end_ps;
    meter->active |= 1U << level;
}
