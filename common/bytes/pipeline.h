/* Parallel work with a serial order, which is how results stay the same for any thread count.
 *
 * Each job is started, worked on and finished. Starts happen one at a time, work happens on any
 * thread (side by side, unless it is ordered too), and finishes happen one at a time in the order
 * of the starts. A job's data lives in a slot that the caller owns and that is used again once the
 * job has finished. */
#pragma once

#include "common/bytes/failure.h"
#include "common/bytes/str.h"

enum {
    PIPELINE_MAX_THREADS = 64,
    PIPELINE_SLOTS_PER_THREAD = 4,
    PIPELINE_MAX_SLOTS = PIPELINE_SLOTS_PER_THREAD * PIPELINE_MAX_THREADS,
};

static inline size_t pipeline_slot_count(unsigned threads)
{
    return (size_t)MIN(MAX(threads, 1), PIPELINE_MAX_THREADS) * PIPELINE_SLOTS_PER_THREAD;
}

struct pipeline {
    int (*start)(void *context, size_t slot);  /* 1 for a job, 0 when none is left, or -1 */
    int (*work)(void *context, size_t slot);   /* may be NULL */
    int (*finish)(void *context, size_t slot); /* likewise; it runs beside starts and work */
    bool orders_work;                          /* it too happens one at a time, in order */
    bool has_large_jobs;                       /* so threads start at once, with fewer slots */
};

/* The slots that it uses are the first so many. */
static inline size_t pipeline_used_slots(const struct pipeline *pipeline, unsigned threads)
{
    return pipeline_slot_count(threads) / (pipeline->has_large_jobs ? 2 : 1);
}

/* Fails with the failure of the first job, in order, that has one. */
MUST_CHECK int pipeline_run(const struct pipeline *pipeline, void *context, unsigned threads);

/* For work that needs no order: covers 0 to `count` with ranges of at most `step`. */
typedef int range_worker(void *context, size_t first, size_t end);
MUST_CHECK int pipeline_cover(size_t count, size_t step, range_worker *work, void *context,
                              unsigned threads);
