/* The collector's work on many threads: each event that matters becomes a small sample. */
#pragma once

#include "common/model/event/event_class.h"

enum sample_form {
    SAMPLE_NESTED,     /* an op */
    SAMPLE_ASYNC,      /* an op that is neither a parent nor a child */
    SAMPLE_AGGREGATED, /* the total of many calls of an op, with no place in time */
    SAMPLE_NO_OP,      /* a host event that matters only to the count of steps */
};

struct op_sample {
    struct window time; /* set only if the sampler `needs_time` */
    int64_t duration_ps;
    int64_t copied_bytes; /* set only on a GPU; may be UNKNOWN */
    uint32_t offset;      /* of the event in its chunk */
    uint32_t key_words : 30, form : 2;

    /* The position of the event's metadata, then the stats that describe the op, then zeros. */
    uint64_t key[];
};

/* What to take from one plane. */
struct op_sampler {
    struct event_class *classes; /* of a host plane */
    bool needs_time;
    bool takes_framework_ops, takes_thunks, takes_markers; /* of a host plane */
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

HOT uint32_t op_sample_position(const struct op_sample *sample)
{
    uint32_t position;
    memcpy(&position, sample->key, sizeof position);
    return position;
}
