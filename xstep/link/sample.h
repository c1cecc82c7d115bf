/* Reduces each event to what steps need of it. This is the part that runs on many threads. */
#pragma once

#include "common/model/event/health.h"
#include "common/model/event/links.h"
#include "xstep/link/activity.h"

struct link_sample {
    struct window time;
    struct event_links links;
    uint64_t correlation_id, group_id; /* either may be NO_ID */
    union {
        struct { /* ROLE_EXECUTOR, ROLE_GET_NEXT, ROLE_DATASET_CALL and ROLE_FUNCTION */
            uint64_t call_id; /* or NO_ID */
            uint64_t iteration;
        };
        struct {              /* if `is_in_program` */
            uint64_t program; /* see program_key() */
            link_key run;
        };
        struct { /* ROLE_MARKER and ROLE_GROUP_MARKER */
            int64_t marker_level;
            bool has_step_name, is_implicit_marker;
        };
        link_key enqueued_run;     /* ROLE_TPU_ENQUEUE */
        struct window device_time; /* on a TPU, if `has_device_time` */
    };
    uint32_t position; /* of its metadata */
    uint32_t number;   /* in its chunk */
    uint32_t offset;   /* of its field in the chunk */
    uint32_t op_hash;  /* tells a program's ops apart */
    uint8_t activity, role;
    uint8_t
        launch_target; /* 1 + its event_target(), up to HEALTH_TARGETS, if it gives a device work */
    bool is_async, has_device_time, is_in_program, is_copy;
    bool names_function, is_thunk_end; /* on a host */
};

/* Zero it and set the first two members. */
struct link_sampler {
    bool has_device; /* in the capture */
    bool keeps_all;  /* even events that change no step */

    const struct xplane *plane;
    struct event_class *classes;
    uint32_t *name_hashes; /* for each event metadata */
    uint64_t process;      /* the plane's process_id, or 0 */
};

MUST_CHECK int link_sampler_begin_plane(struct link_sampler *sampler, const struct xplane *plane);
void link_sampler_free(struct link_sampler *sampler);

/* Fills the chunk's output with samples. */
MUST_CHECK int link_samples_decode(const struct link_sampler *sampler, struct xchunk *chunk);

/* What the executor events of one iteration and one producer have in common. */
static inline link_key executor_key(const struct link_sample *sample)
{
    return link_key_of(iteration_key(sample->call_id, sample->iteration), sample->links.consumes);
}
