/* The compiled programs of one capture. Their ops wait here, because a capture's HLO comes after
 * its events; then they are joined to their instructions, costed, and moved to the profile. */
#pragma once

#include "common/model/op.h"

struct device_info {
    interned name;
    struct peaks peaks;
    bool is_gpu; /* where an op may be several kernels */
    bool has_ops;
};

/* One instruction of a fusion, with the costs of one execution. */
struct fused_instruction {
    interned name, category, op_name, source;
    int64_t flops, bytes;
};

struct pending_op {
    struct op op;
    const struct device_info *device;
    bool is_copy;
    int128 executions; /* set by programs_finish(): of its instruction, at its slowest kernel */

    /* From the instruction. */
    interned recorded[OP_FIELD_COUNT]; /* the fields before the join, to take it back */
    interned instruction;
    bool may_repeat; /* within one run of the program */
    unsigned input_bits;
    int64_t flops, bytes; /* of one execution, or UNKNOWN */
    const struct fused_instruction *fused;
    size_t fused_count;

    /* A kernel that names no program is looked for in every module. */
    struct program *found_in;
    unsigned found_count;
};

struct program {
    bool has_id, has_proto;
    uint64_t id;
    interned name;           /* without the id; may be empty */
    struct op_table pending; /* of struct pending_op, by device */
    unsigned namesakes;      /* modules of its name, if its events give no id */
    uint64_t cpu_devices;    /* a bit for each XLA:CPU device that ran it */

    /* Set by programs_finish(). */
    interned label; /* "name(id)" */
    int128 self_ps;
    int128 runs; /* on its busiest device */

    struct dict runs_by_device; /* of int128, where a line of the device lists them */
    struct program *next_of_id;
};

/* Zero it, and set what comes before `all`. */
struct programs {
    struct op_profile *profile;
    bool wants_fused, keeps_copy_sizes;
    void (*remark)(void *context, const char *text); /* about a module that cannot be decoded */
    void *context;

    ARRAY(struct program *) all;
    struct program strays;
    struct dict by_id, by_name; /* of struct program * */
    struct arena arena;
};

/* The program that an event names; `id` may be NULL and `name` empty. With neither, the strays. */
struct program *programs_get(struct programs *programs, const uint64_t *id, struct str name);

struct pending_op *program_put(struct program *program, const struct op *like,
                               const struct device_info *device);

MUST_CHECK int programs_join(struct programs *programs, const struct xmodule *module);

/* Moves all ops to the profile, and leaves the programs to be looked at. */
MUST_CHECK int programs_finish(struct programs *programs);
void programs_clear(struct programs *programs);
