/* The names of stats, planes and lines that have a meaning. Stats' names become types once per
 * plane, so that the per-event path compares small integers. */
#pragma once

#include "common/bytes/str.h"

enum xstat_type {
    XSTAT_UNKNOWN,
    XSTAT_ASYNC,
    XSTAT_BYTES_ACCESSED,
    XSTAT_COPIED_BYTES,
    XSTAT_CORRELATION_ID,
    XSTAT_DEDUPLICATED_NAME,
    XSTAT_DEVICE_DURATION_PS,
    XSTAT_DEVICE_ID,
    XSTAT_DEVICE_OFFSET_PS,
    XSTAT_DEVICE_ORDINAL,
    XSTAT_EQUATION,
    XSTAT_FLOPS,
    XSTAT_GROUP_ID,
    XSTAT_HLO_CATEGORY,
    XSTAT_HLO_MODULE,
    XSTAT_HLO_OP,
    XSTAT_KERNEL_DETAILS,
    XSTAT_MEMCPY_DETAILS,
    XSTAT_MEMORY_ACCESS_BREAKDOWN,
    XSTAT_MEMSET_DETAILS,
    XSTAT_MIN_DURATION_PS,
    XSTAT_NAME,
    XSTAT_PROFILE_START_TIME,
    XSTAT_PROFILE_STOP_TIME,
    XSTAT_PROGRAM_ID,
    XSTAT_ROOT,
    XSTAT_RUN_ID,
    XSTAT_SELF_DURATION_PS,
    XSTAT_SOURCE,
    XSTAT_STEP_NAME,
    XSTAT_STEP_NUM,
    XSTAT_TF_OP,
    XSTAT_TOTAL_PROFILE_DURATION_PS,

    /* These link events to each other, and to their step. */
    XSTAT_CONSUMER,
    XSTAT_CONSUMER_PROCESS,
    XSTAT_CONSUMER_TYPE,
    XSTAT_CORE_TYPE,
    XSTAT_FUNCTION_ID,
    XSTAT_GRAPH_TYPE,
    XSTAT_ID,
    XSTAT_INPUT_STAGE,
    XSTAT_ITERATION,
    XSTAT_PROCESS,
    XSTAT_PRODUCER,
    XSTAT_PRODUCER_TYPE,
    XSTAT_QUEUE,
    XSTAT_QUEUE_ADDRESS,
    XSTAT_REQUEST,
    XSTAT_TYPE_COUNT,
};

_Static_assert(XSTAT_TYPE_COUNT <= 64, "a set of types is one word");
#define XSTAT_BIT(type) (1ULL << (type))

enum xstat_type xstat_type_of(struct str name);

enum xplane_kind {
    XPLANE_OTHER,
    XPLANE_HOST, /* a line per thread */
    XPLANE_GPU,  /* or a plugin's device: a line per stream */
    XPLANE_TPU,
    XPLANE_SPARSE_CORE,
    XPLANE_CUSTOM_DEVICE,
    XPLANE_METADATA,
};

static inline bool xplane_kind_is_device(enum xplane_kind kind)
{
    return kind == XPLANE_GPU || kind == XPLANE_TPU || kind == XPLANE_SPARSE_CORE;
}

/* `ordinal` becomes the N of a device's name. */
enum xplane_kind xplane_kind_of(struct str name, uint64_t *ordinal);

enum xline_kind {
    XLINE_OTHER, /* restates or samples other lines, and must not be counted */
    XLINE_WORK,  /* a thread, a stream, or a TPU's ops */
    XLINE_STEPS,
    XLINE_MODULES,
};

enum xline_kind xline_kind_of(enum xplane_kind plane, int64_t id, struct str name);
