/* Reduces events to what steps need of them. This is the part that runs on many threads. */
#pragma once

#include "xstep/link/graph.h"
#include "xstep/link/meaning.h"

#define NO_ID UINT64_MAX

/* Types of links. The first two are the profiler's own; the others are out of their way. */
enum { LINK_EXECUTOR = 2, LINK_TPU = 12 };
enum { LINK_KERNEL = -8, LINK_ITERATION, LINK_TPU_RUN, LINK_QUEUE, LINK_RUN, LINK_GROUP };

struct link_sample {
    struct window time;
    union {
        struct {
            link_key produces;
            union {
                uint64_t correlation_id; /* of a launch and its kernels, if `has_correlation` */
                link_key enqueues;       /* a TPU's run; it replaces earlier ones with its key */
            };
        };
        struct window device_time; /* on a TPU: by the device's clock, if `has_device_time` */
    };
    link_key consumes;
    uint64_t value;
    union {
        uint64_t iteration; /* of an executor */
        link_key run;       /* of a program's op, or 0 */
    };
    uint64_t group;    /* or NO_ID */
    uint32_t position; /* of its metadata */
    uint32_t number;   /* in its chunk */
    uint32_t offset;   /* of its field in the chunk */
    uint32_t op_hash;  /* tells a program's ops apart */
    uint8_t activity, role;
    bool is_async, has_device_time, has_correlation;
    bool is_implicit; /* a marker that is an event of the runtime, not of the user */
};

struct sampler {
    const struct xplane *plane;
    struct meaning *meanings; /* for each event metadata */
    uint64_t process;
    bool has_device;
    bool keeps_all; /* even events that change no step */
};

/* The stats that only xstep knows, and their names. */
enum {
    STAT_PRODUCER_TYPE = XSTAT_CUSTOM,
    STAT_PRODUCER,
    STAT_CONSUMER_TYPE,
    STAT_CONSUMER,
    STAT_CONSUMER_PROCESS,
    STAT_PROCESS,
    STAT_ID,
    STAT_FUNCTION_ID,
    STAT_ITERATION,
    STAT_QUEUE,
    STAT_CORE_TYPE,
    STAT_REQUEST,
    STAT_QUEUE_ADDRESS,
    STAT_GRAPH_TYPE,
    STAT_INPUT_STAGE,
    STAT_COUNT,
};
extern const struct xtype_name sampler_stat_types[];

MUST_CHECK int sampler_begin_plane(struct sampler *sampler, const struct xplane *plane);

/* Fills the chunk's output with struct link_sample. */
MUST_CHECK int sampler_decode(const struct sampler *sampler, struct xchunk *chunk);

/* The key by which an executor leads to the input ops and TPU programs of its iteration. */
static inline link_key iteration_key(uint64_t call_id, uint64_t iteration)
{
    return call_id == NO_ID ? 0 : link_key_of(link_key_of(LINK_ITERATION, iteration), call_id);
}

/* What the executor events of one iteration and one producer have in common. */
static inline link_key executor_key(const struct link_sample *sample)
{
    return link_key_of(iteration_key(sample->value, sample->iteration), sample->consumes);
}

void sampler_free(struct sampler *sampler);
