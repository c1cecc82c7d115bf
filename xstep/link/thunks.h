/* The thunks of XLA's CPU programs, which are the device work of a host without a device. */
#pragma once

#include "xstep/link/linked_event.h"

/* What is remembered of a thread's last thunk. Zeroed at first. */
struct thunk_thread {
    size_t fragment; /* 1 + its index */
    link_key fragment_run;
    node_id fragment_parent;
};

/* Returns the thunk's node, or 0 on failure. */
node_id thunks_add(struct trace *trace, struct thunk_thread *thread,
                   const struct linked_event *event, node_id parent);

/* For the event that marks a thunk's end. */
MUST_CHECK int thunks_add_end(struct trace *trace, const struct link_sample *end);

MUST_CHECK int thunks_finish(struct trace *trace);
