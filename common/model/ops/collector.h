/* The visitor that turns events into op rows, for xkernels, xopprof and xhlo. */
#pragma once

#include "common/capture/visitor.h"
#include "common/model/event/health.h"
#include "common/model/ops/program.h"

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
    bool needs_sound_modules; /* a module that cannot be decoded fails the visit */

    /* Work that the report would not show. */
    bool skips_nesting;    /* self times */
    bool skips_origins;    /* costs, and the op, instruction and program behind a kernel */
    bool skips_uncompiled; /* ops that can be in no program */

    /* All optional. `program` is called at a capture's end for each program that has ops or a
     * module there, with its `pending` ops joined; `module` is called before that. */
    void *context;
    void (*remark)(void *context, const char *text);
    int (*module)(void *context, const struct xcapture *capture, const struct xmodule *module);
    int (*program)(void *context, const struct xcapture *capture, const struct program *program);
};

/* The profile's table must be set. Without a profile, the collector keeps one of its own. */
struct collector *collector_new(struct op_profile *profile,
                                const struct collector_options *options);
void collector_free(struct collector *collector); /* may be NULL */

/* Its context is the collector. */
extern const struct xvisitor collector_visitor;

/* For options without a `module` or `program` callback. */
extern const struct xworkers collector_workers;

/* Of the last capture, from its end until the next begins. */
const struct health *collector_health(const struct collector *collector);

/* The `context` of its options. */
void *collector_context(const struct collector *collector);

/* Says why the profile has no op and what to do, as a failure with STATUS_NOTHING. */
MUST_CHECK int collector_fail_empty(const struct op_profile *profile, enum op_choice choice);
