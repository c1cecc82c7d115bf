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

enum { SPAN_SORTER_MEMORY_SPANS = 1 << 18 };

/* Zeroed means empty. */
struct span_sorter {
    ARRAY(struct span) spans;
    struct spool spool;
    ARRAY(uint64_t) run_ends; /* the spool's ordered runs, as offsets */
    struct span last_spilled;
};

MUST_CHECK int span_sorter_spill(struct span_sorter *sorter);

MUST_CHECK static inline int span_sorter_add(struct span_sorter *sorter, struct span span)
{
    if (sorter->spans.count == SPAN_SORTER_MEMORY_SPANS && span_sorter_spill(sorter))
        return -1;
    return ARRAY_ADD(&sorter->spans, span);
}

typedef int span_consumer(void *context, const struct span *spans, size_t count);

/* Passes all spans on in order, in batches, and leaves the sorter empty. */
MUST_CHECK int span_sorter_drain(struct span_sorter *sorter, span_consumer *consume, void *context);

void span_sorter_free(struct span_sorter *sorter);
