/* When a step is whole, and how many steps a capture covers. xstep follows every link between
 * events to find the steps, and the op collector only counts them, but both decide by these rules.
 */
#pragma once

#include "common/capture/window.h"

/* Steps are counted in thousandths, so that counts add up exactly. */
enum { MILLI = 1000 };

/* How often something must run to count as steps. */
enum { LEAST_RUNS = 2 };

struct step_size {
    uint64_t op_count;
    int128 work_ps;
    struct window time; /* of its work, if `op_count` is not 0 */

    struct window marker; /* if `has_marker` */
    bool has_marker;
    bool is_cut; /* some of its time was not recorded, or not selected */

    bool lacks_ops; /* set by steps_mark_edges() */
};

HOT void step_add_op(struct step_size *step, struct window time, int64_t work_ps)
{
    step->time = step->op_count++ ? window_around(step->time, time) : time;
    step->work_ps += work_ps;
}

static inline void step_add_ops(struct step_size *step, const struct step_size *more)
{
    if (!more->op_count)
        return;
    step->time = step->op_count ? window_around(step->time, more->time) : more->time;
    step->op_count += more->op_count;
    step->work_ps += more->work_ps;
}

/* The steps are in order. One that is cut or at an edge lacks ops if all that are neither have
 * more. A marker shows that the first began within the capture, and that the last ended there if
 * the marker holds its work and no step without recorded work follows. */
void steps_mark_edges(struct step_size *steps, size_t count, bool unrecorded_follow);

/* The mean work of the steps that lack no ops, or 0. */
int128 steps_mean_work_ps(const struct step_size *steps, size_t count);

/* A step that lacks ops counts for its share of a whole step's work. */
int128 step_covered_milli(const struct step_size *step, int128 mean_work_ps);
