/* Holds any number of host events back, in bounded memory, to give them out in order. */
#pragma once

#include "xstep/link/trace.h"

struct held_event {
    struct link_sample sample;
    struct arrival arrival; /* its `sample` is set when it is given out */
    uint32_t thread;
};

/* Zeroed means empty. */
struct backlog {
    ARRAY(struct held_event) latest;
    struct spool earlier;
};

/* Parents come first: the earlier event, and of two that start together the longer. */
static inline int compare_nesting(struct window a, struct window b)
{
    return a.start_ps != b.start_ps ? COMPARE(a.start_ps, b.start_ps) : COMPARE(b.end_ps, a.end_ps);
}

MUST_CHECK int backlog_add(struct backlog *backlog, const struct arrival *arrival, uint32_t thread);

typedef int held_consumer(void *context, const struct held_event *event);

/* Gives the events out and leaves the backlog empty. With `sorts`, which many events are in any
 * case, they come by thread and then parents first; otherwise as they were added. */
MUST_CHECK int backlog_drain(struct backlog *backlog, bool sorts, held_consumer *consume,
                             void *context);

void backlog_free(struct backlog *backlog);
