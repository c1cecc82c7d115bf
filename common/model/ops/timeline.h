/* The ops of one thread or device in time order, which gives their self times and its idle time. */
#pragma once

#include "common/bytes/span_sorter.h"
#include "common/model/ops/op.h"

/* What the timelines of a capture share. */
struct timeline_totals {
    const struct xcapture *capture;
    unsigned threads;
    ARRAY(struct op *) ops; /* a span's item is an index here */
    int128 busy_ps, idle_ps;

    /* Makes the first calls of timeline_add() again, for a timeline that allows it. */
    int (*replay)(void *context, uint64_t count);
    void *context;
};

struct open_op {
    int64_t end_ps;
    int64_t covered_ps; /* up to where its children have been subtracted */
    uint32_t item;
};

/* One pass over the spans in order. */
struct timeline_sweep {
    ARRAY(struct open_op) open;
    bool has_begun;
    struct window covered; /* from the first start to the last end */
    int64_t busy_ps, idle_ps;
    size_t next_window;
};

struct timeline {
    bool nests; /* an op's self time excludes the ops that it contains */

    /* private */
    struct timeline_totals *totals;
    struct span_sorter sorter;
    struct timeline_sweep sweep;
    ARRAY(int128) tentative_ps; /* for each item: what an early sweep would add to its self time */
    struct window bounds;
    uint64_t count;
};

/* It must not move afterwards. */
void timeline_init(struct timeline *timeline, struct timeline_totals *totals);

/* Set it while the timeline is empty. One that can be replayed needs no disk if it is in order. */
static inline void timeline_allow_replay(struct timeline *timeline, bool can_replay)
{
    timeline->sorter.can_add_again = can_replay;
}

static inline bool timeline_can_replay(const struct timeline *timeline)
{
    return timeline->sorter.can_add_again;
}

MUST_CHECK static inline int timeline_add(struct timeline *timeline, struct window time,
                                          uint32_t item)
{
    struct span span = {time.start_ps, time.end_ps, (uint32_t)timeline->count, item};
    int result = span_sorter_add(&timeline->sorter, span); /* which may replay the earlier ones */
    timeline->count++;
    return result;
}

/* Optional: see span_sorter_catch_up(). */
MUST_CHECK static inline int timeline_catch_up(struct timeline *timeline)
{
    return span_sorter_catch_up(&timeline->sorter);
}

/* Time that has elapsed even if no op ran in it, such as a step's. */
void timeline_extend(struct timeline *timeline, struct window time);

/* Settles what was added since the last call. Self times are right only after it. */
MUST_CHECK int timeline_close(struct timeline *timeline);
void timeline_free(struct timeline *timeline);
