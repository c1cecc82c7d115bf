/* The ops of one thread or device in time order, which gives their self times and its idle time. */
#pragma once

#include "common/bytes/span_sorter.h"
#include "common/model/op.h"

/* What the timelines of a capture share. */
struct timeline_totals {
    const struct xcapture *capture;
    unsigned threads;
    ARRAY(struct op *) ops; /* a span's item is an index here */
    int128 busy_ps, idle_ps;
};

struct open_op {
    int64_t end_ps;
    int64_t covered_ps; /* up to where its children have been subtracted */
    struct op *op;
};

/* One pass over the spans in order. */
struct sweep {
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
    struct sweep sweep, retraction;
    struct window bounds;
    uint32_t rank;
};

/* It must not move afterwards. */
void timeline_init(struct timeline *timeline, struct timeline_totals *totals);

MUST_CHECK static inline int timeline_add(struct timeline *timeline, struct window time,
                                          uint32_t item)
{
    return span_sorter_add(&timeline->sorter,
                           (struct span){time.start_ps, time.end_ps, timeline->rank++, item});
}

/* Time that has elapsed even if no op ran in it, such as a step's. */
void timeline_extend(struct timeline *timeline, struct window time);

/* Settles what was added since the last call. Self times are right only after it. */
MUST_CHECK int timeline_close(struct timeline *timeline);
void timeline_free(struct timeline *timeline);
