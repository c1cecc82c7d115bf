/* Puts any number of time spans in order in bounded memory, spilling to $TMPDIR. Input that is
 * already in order, or is a few ordered runs, costs little more than a copy. */
#pragma once

#include "common/bytes/file.h"

struct span {
    int64_t start_ps, end_ps;
    uint32_t rank; /* breaks ties, lowest first */
    uint32_t item; /* the caller's */
};

/* Earlier first; of two that start together the longer, so parents precede their children. */
static inline bool span_precedes(const struct span *a, const struct span *b)
{
    return a->start_ps != b->start_ps ? a->start_ps < b->start_ps
           : a->end_ps != b->end_ps   ? a->end_ps > b->end_ps
                                      : a->rank < b->rank;
}

enum { SPAN_SORTER_MEMORY_SPANS = 1 << 16, SPAN_SORTER_EARLY_SPANS = 1 << 12 };

typedef int span_consumer(void *context, const struct span *spans, size_t count);

typedef int span_preparer(void *context, struct span *spans, size_t count);

/* Zeroed means empty. */
struct span_sorter {
    /* Optional, for spans that are known to be at most a few places out of order. `early` gets the
     * spans in batches as they are added, and nothing is spilled. Draining passes on the rest. */
    span_consumer *early;
    void *context;
    unsigned threads; /* consumers are called in turn, from any of these threads */

    /* private */
    bool is_unsorted;
    size_t far_moves; /* the places that far spans have moved since the last sort */
    ARRAY(struct span) spans;
    struct spool spool;
    ARRAY(uint64_t) run_ends; /* where each ordered run ends in the spool */
    struct span last_spilled;
};

/* For span_sorter_add(). */
MUST_CHECK int span_sorter_spill(struct span_sorter *sorter);
void span_sorter_place_last(struct span_sorter *sorter);

MUST_CHECK static inline int span_sorter_add(struct span_sorter *sorter, struct span span)
{
    if (sorter->spans.count >=
            (sorter->early ? SPAN_SORTER_EARLY_SPANS : SPAN_SORTER_MEMORY_SPANS) &&
        span_sorter_spill(sorter))
        return -1;
    if (ARRAY_ADD(&sorter->spans, span))
        return -1;
    if (sorter->spans.count > 1 &&
        span_precedes(&span, &sorter->spans.items[sorter->spans.count - 2]))
        span_sorter_place_last(sorter);
    return 0;
}

/* Passes all spans on in order, in batches, and leaves the sorter empty. */
MUST_CHECK int span_sorter_drain(struct span_sorter *sorter, span_consumer *consume, void *context);

/* As span_sorter_drain(), but each batch first goes to `prepare`, which may change its spans. The
 * two callbacks run at the same time, on different batches. */
MUST_CHECK int span_sorter_drain_through(struct span_sorter *sorter, span_preparer *prepare,
                                         span_consumer *consume, void *context);

void span_sorter_free(struct span_sorter *sorter);
