/* The visitor that turns events into op rows, for xkernels, xopprof and xhlo. */
#pragma once

#include "common/capture/visitor.h"
#include "common/model/ops/program.h"
#include "common/model/ops/timeline.h"

enum op_choice {
    OPS_KERNELS,    /* kernels and TPU ops; host ops in a capture without device planes */
    OPS_EVERYTHING, /* likewise, with copies and all else that kept a device busy */
    OPS_DEVICE,     /* kernels and TPU ops only */
    OPS_HOST,
    OPS_COPIES,
};

struct collector_options {
    enum op_choice choice;
    unsigned threads;
    bool wants_percentiles, wants_runs, wants_idle, wants_fused;
    bool skips_nesting;    /* self times will not be looked at */
    bool skips_origins;    /* nor will costs, or the op, instruction and program behind a kernel */
    bool skips_uncompiled; /* nor will ops that can be in no program */
    bool needs_sound_modules; /* one that cannot be decoded fails the visit */

    /* All optional. `program` is called at a capture's end for each program that has ops or a
     * module there, with its `pending` ops joined; `module` is called before that. */
    void *context;
    void (*remark)(void *context, const char *text);
    int (*module)(void *context, const struct xcapture *capture, const struct xmodule *module);
    int (*program)(void *context, const struct xcapture *capture, const struct program *program);
};

/* Events with the same name and the same descriptive stats, which are looked into only once. They
 * are added up here, close together, and go to their op at the plane's end. */
struct op_variant {
    uint64_t count, total_ps;
    int64_t min_ps, max_ps;
    struct op *op; /* NULL if such events are not collected */
    struct op_table *table;
    struct variant_costs *costs; /* may be NULL */
    struct op_variant *previous; /* in the plane */
    uint32_t item;               /* on the timeline */
    uint32_t key_words : 29, uses_tensor_core : 1, is_copy : 1, has_histogram : 1;
    uint64_t key[];
};

struct variant_costs {
    int128 executions;
    int64_t flops, bytes, memory_bytes; /* of one */
};

struct known_launch {
    interned launch;
    float occupancy_pct;
};

struct past_chunk {
    const struct xline *line;
    struct extent bytes;
};

struct collector {
    struct collector_options options;
    struct op_profile *profile;
    bool saw_capture, saw_device; /* for explaining an empty result */

    /* The rest is private. Of the current capture: */
    const struct xcapture *capture;
    interned host;
    bool takes_host_ops, has_ops, has_unknown_idle;
    struct programs programs;
    struct timeline_totals time;
    struct timeline *timeline; /* the current device's or thread's: mostly `reused` */
    struct timeline reused;
    struct dict threads; /* of struct timeline, where a thread can go on in a later plane */
    struct op_totals totals;
    int128 markers, device_steps, most_device_steps;

    /* Of the current plane: */
    const struct xplane *plane;
    struct device_info *device;
    bool looks_for_markers, looks_for_thunks, times_ops;
    bool *is_host_op;                  /* for each event metadata */
    struct op_variant **last_variants; /* likewise */
    struct op_variant *variants;       /* the latest */
    struct dict more_variants;         /* of struct op_variant *, for names that have several */
    struct arena variant_arena;
    struct dict launches; /* of struct known_launch */
    struct dict step_groups;
    int128 aggregated_ps;
    struct window last_marker;            /* of the current line */
    ARRAY(struct past_chunk) past_chunks; /* of the current timeline, if it can be replayed */
};

/* Pass `&collector_visitor` and the collector to cli_read(). The profile's table must be set. */
extern const struct xvisitor collector_visitor;
extern const struct xbranching collector_branching; /* not with a `module` or `program` callback */

void collector_init(struct collector *collector, struct op_profile *profile,
                    const struct collector_options *options);

/* It may be repeated, and collector_fail_empty() still works after it. */
void collector_free(struct collector *collector);

/* Says why no op was found and what to do, as a failure with STATUS_NOTHING. */
MUST_CHECK int collector_fail_empty(const struct collector *collector);

/* Between collector.c, sample.c and variant.c. */
MUST_CHECK int samples_take(void *context, struct xchunk *chunk);
MUST_CHECK int samples_add(struct collector *collector, struct xchunk *chunk);
MUST_CHECK int samples_replay(void *context, uint64_t count);
void variant_flush(struct op_variant *variant);
MUST_CHECK int variant_identify(struct collector *collector, const struct xevent *event,
                                struct op_variant *variant);
