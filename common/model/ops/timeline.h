/* The ops of each thread or device in time order, which gives their self times and the idle time.
 */
#pragma once

#include "common/model/ops/op.h"

struct timelines *timelines_new(unsigned threads);
void timelines_free(struct timelines *timelines); /* may be NULL */

/* With `nests`, an op's self time loses the time of the ops that it contains. */
MUST_CHECK int timelines_begin_plane(struct timelines *timelines, const struct xplane *plane,
                                     bool nests);
MUST_CHECK int timelines_begin_line(struct timelines *timelines, const struct xline *line);

/* The number by which spans name the op until the capture's end. */
MUST_CHECK int timelines_number_op(struct timelines *timelines, struct op *op, uint32_t *number);

struct op_span {
    struct window time;
    uint32_t op_number;
};

MUST_CHECK int timelines_add(struct timelines *timelines, const struct op_span *spans,
                             size_t count);

/* Time that has elapsed on the current device even if no op ran in it, such as a step's. */
void timelines_extend(struct timelines *timelines, struct window time);

/* Time that the current device did not record, which is not idle. */
MUST_CHECK int timelines_exclude(struct timelines *timelines, struct window time);

struct device_time {
    int128 busy_ps, idle_ps;
};

/* Adds the time of all threads and devices to `sum`. Self times are right only after this. */
MUST_CHECK int timelines_end_capture(struct timelines *timelines, struct device_time *sum);
