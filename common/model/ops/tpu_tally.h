/* How many ops, and how much time, each event of a TPU's Steps and Modules lines holds. Such an
 * event is a frame, and an op is in the frame in which it starts. */
#pragma once

#include "common/bytes/memory.h"
#include "common/model/event/steps.h"

/* A group of the profiler's, a run of a CPU's program, or an event of a TPU's Steps or Modules. */
struct tallied_step {
    int64_t order;     /* the group's id, or else the start */
    int64_t end_ps;    /* on a TPU */
    uint64_t family;   /* a hash of its program_family() */
    bool is_announced; /* a group that some marker names */
    struct step_size size;
};
typedef ARRAY(struct tallied_step) tallied_list;

struct frame_tally {
    tallied_list frames;

    int128 edge_ps; /* of ops before all frames or after them, whose own frame is missing */
};

struct tpu_tally {
    struct frame_tally steps, modules;
    struct step_size pending;     /* the last ops, which share their frames */
    struct window pending_starts; /* when a further one of them could start */
    bool is_ordered;
};

int tallied_step_compare(const void *first, const void *second); /* by their order */

/* Adds the pending ops to their frames. Call it before a frame is added, and at the end. */
void tpu_tally_settle(struct tpu_tally *tpu);

void tpu_tally_move_to(struct tpu_tally *tpu, int64_t start_ps); /* for tpu_tally_add() */

HOT void tpu_tally_add(struct tpu_tally *tpu, struct window time, int64_t recorded_start_ps)
{
    if (unlikely(recorded_start_ps < tpu->pending_starts.start_ps ||
                 recorded_start_ps >= tpu->pending_starts.end_ps))
        tpu_tally_move_to(tpu, recorded_start_ps);
    /* An op within another adds no time. */
    if (window_contains(tpu->pending.time, time) && tpu->pending.op_count)
        tpu->pending.op_count++;
    else
        step_add_op(&tpu->pending, time, window_length_ps(time));
}
