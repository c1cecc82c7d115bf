/* The collector's work on many threads: each event that matters becomes a small sample. */
#pragma once

#include "common/model/event/event_class.h"

enum sample_form {
    SAMPLE_NESTED,     /* an op */
    SAMPLE_ASYNC,      /* an op that is neither a parent nor a child */
    SAMPLE_AGGREGATED, /* the total of many calls of an op, with no place in time */

    /* Host events that are no ops. They matter to the count of steps and to the capture's health.
     */
    SAMPLE_MARKER,
    SAMPLE_CALL,        /* of a function, a program or an eager op */
    SAMPLE_FED_ROUND,   /* a later round of a loop takes input */
    SAMPLE_LAUNCH,      /* it gives a device work */
    SAMPLE_DRIVER_CALL, /* any other that has a correlation id */
};

struct op_sample {
    struct window time;
    int64_t duration_ps;
    uint64_t group_id; /* or NO_ID */
    uint64_t link_id;  /* what ties it to its launch or its run; may be NO_ID */
    union {
        int64_t copied_bytes;      /* on a GPU; may be UNKNOWN */
        int64_t recorded_start_ps; /* on a TPU, whose own clock may have given `time` */
        uint64_t target;           /* of a SAMPLE_LAUNCH; see event_target() */
    };
    uint32_t offset; /* of the event in its chunk */
    uint32_t key_words;
    uint8_t form;
    bool is_copy;

    /* The position of the event's metadata, then the stats that describe the op, then zeros. */
    uint64_t key[];
};

/* What to take from one plane. */
struct op_sampler {
    struct event_class *classes; /* of a host plane */
    bool needs_exact_time;       /* on a GPU, whose sums need only the durations */
    bool takes_framework_ops, takes_thunks, takes_calls;
    bool reads_all_stats; /* they may show any host event to be a thunk, a marker or a launch */
};

/* Fills the chunk's output with samples. */
MUST_CHECK int op_samples_decode(const struct op_sampler *sampler, struct xchunk *chunk);

/* The sample at this offset in the chunk's output, or NULL at the end. Moves the offset on. */
HOT const struct op_sample *op_samples_next(const struct xchunk *chunk, size_t *offset)
{
    if (*offset >= chunk->output.size)
        return NULL;
    const struct op_sample *sample = (const struct op_sample *)(chunk->output.data + *offset);
    *offset += sizeof *sample + sizeof *sample->key * sample->key_words;
    return sample;
}

HOT bool op_sample_is_op(const struct op_sample *sample)
{
    return sample->form < SAMPLE_MARKER;
}

HOT uint32_t op_sample_position(const struct op_sample *sample)
{
    uint32_t position;
    memcpy(&position, sample->key, sizeof position);
    return position;
}
