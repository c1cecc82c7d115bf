/* Runs jobs on many threads but finishes them in order, so results do not depend on the threads.
 *
 * A job has three stages. `start` runs for one job at a time. `work` runs for many jobs at once.
 * `finish` runs for one job at a time, in the order of the starts. A job's data lives in a slot,
 * which the caller owns. The slot is used again once its job has finished. */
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
    int (*finish)(void *context, size_t slot); /* may be NULL; runs beside the other stages */
    bool orders_work;                          /* `work` also runs one job at a time, in order */
    bool has_large_jobs;                       /* threads start at once, with fewer slots */
};

/* The pipeline uses only the slots below this number. */
static inline size_t pipeline_used_slots(const struct pipeline *pipeline, unsigned threads)
{
    return pipeline_slot_count(threads) / (pipeline->has_large_jobs ? 2 : 1);
}

/* If several jobs fail, the failure is that of the earliest job. */
MUST_CHECK int pipeline_run(const struct pipeline *pipeline, void *context, unsigned threads);

/* For work that needs no order: splits 0 to `count` into ranges of at most `step` items. */
typedef int range_worker(void *context, size_t first, size_t end);
MUST_CHECK int pipeline_cover(size_t count, size_t step, range_worker *work, void *context,
                              unsigned threads);
