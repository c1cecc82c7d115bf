/* What is kept of one capture in order to count its steps: the host's markers and calls, and the
 * size of the work in each. Work goes by its group, its launch, its run or its time, and no other
 * link is followed. step_count.h makes the counts of it. */
#pragma once

#include "common/bytes/backlog.h"
#include "common/model/ops/op_sample.h"
#include "common/model/ops/tpu_tally.h"

/* A marker, or an outermost call. */
struct host_mark {
    struct window time;
    size_t thread;
    int64_t level;     /* of a marker */
    uint64_t function; /* of a call: a hash of its name */
    bool is_dispatch, executes;

    /* On a GPU, what was launched during it, and between it and the next. */
    struct step_size within, after;
};
typedef ARRAY(struct host_mark) mark_list;

/* Kernels at a capture's edges are parts of steps only if steps have such kernels too. */
struct kernel_use {
    int128 before_ps, after_ps;
    bool is_in_step;
};

/* The ids from this one on were launched for this work. */
struct launch_range {
    uint64_t first_id;
    struct step_size *work; /* NULL before the first mark */
};

/* Zeroed means empty. */
struct step_tally {
    mark_list markers, calls;
    struct dict groups, cpu_runs; /* of struct tallied_step */
    ARRAY(struct tpu_tally) tpus;
    ARRAY(struct kernel_use) kernels;
    bool has_fed_loop, has_executing_calls, has_linked_tpu;

    /* private */
    size_t plane, line; /* the indexes of the last chunk's */
    const struct event_class *classes;
    size_t first_kernel; /* of the current plane */
    struct window outer; /* of the current line's last outermost call */
    bool is_in_call, saw_host, has_ranges;
    const struct dict *last_steps;
    struct tallied_step *last_step;
    uint64_t last_step_id;
    struct backlog launches, work;
    ARRAY(struct launch_range) ranges;
    size_t last_range;
    uint64_t last_launch_id;

    struct buffer text;
};

/* `classes` are those of a host plane. */
MUST_CHECK int step_tally_begin_plane(struct step_tally *tally, const struct xplane *plane,
                                      const struct event_class *classes);

/* Takes a chunk's samples or, from a line of steps or modules, its events. */
MUST_CHECK int step_tally_add(struct step_tally *tally, struct xchunk *chunk);

MUST_CHECK int step_tally_finish(struct step_tally *tally);
void step_tally_free(struct step_tally *tally);

/* The marks by which a GPU's work is tallied. */
static inline mark_list *step_tally_marks(struct step_tally *tally)
{
    return tally->markers.count ? &tally->markers : &tally->calls;
}
