/* What can be told from an event's metadata, before any event is read. */
#pragma once

#include "xstep/link/activity.h"

/* What an event means for the links between events. */
enum role {
    ROLE_PLAIN,
    ROLE_MARKER,       /* the user's mark of a step; `value` is its level, and 0 is the weakest */
    ROLE_GROUP_MARKER, /* `value` is whether the profiler named the step on it */
    ROLE_DEVICE_MARKER,
    ROLE_REGION_START, /* of a thread pool's task */
    ROLE_REGION_STOP,
    ROLE_EXECUTOR,     /* `value` is its function call's id */
    ROLE_GET_NEXT,     /* likewise */
    ROLE_DATASET_CALL, /* tf.data calls a function; likewise */
    ROLE_FUNCTION,     /* a call of a TensorFlow function; likewise, if it has one */
    ROLE_EAGER_OP,
    ROLE_DISPATCH,    /* a call of a compiled program */
    ROLE_PROGRAM_OP,  /* a thunk or kernel; `value` is its program's key */
    ROLE_ASYNC_START, /* of a TPU collective */
    ROLE_ASYNC_DONE,

    /* These only tell how to read an event's stats. */
    ROLE_EXECUTOR_DONE,
    ROLE_TPU_EXECUTE,
    ROLE_TPU_ENQUEUE,
    ROLE_TPU_COMPLETE,
    ROLE_QUEUE_PUT,
    ROLE_QUEUE_TAKE,
    ROLE_TRACE_CONTEXT,
    ROLE_BATCH,
    ROLE_BATCH_SESSION,
};

struct meaning {
    uint8_t activity, role;
    bool is_named_like_marker;
    uint32_t name_hash;
};

#define EAGER_PREFIX "EagerLocalExecute: "

/* The plane must have been parsed with these. */
extern const struct xtype_name meaning_event_types[];

/* `has_device` is whether its capture has a GPU or a TPU. */
struct meaning meaning_of(const struct xplane *plane, const struct xevent_metadata *metadata,
                          bool has_device);

/* For an op that tells its own category. It has no `name_hash`. */
struct meaning meaning_on_tpu(const struct xevent_metadata *metadata, struct str category);
