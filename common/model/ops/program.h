/* The compiled programs of one capture. Their ops wait here, because a capture's HLO comes after
 * its events; then they are joined to their instructions, costed, and moved to the profile. */
#pragma once

#include "common/model/ops/op.h"

struct device_info {
    interned name;
    struct peaks peaks;
    bool is_gpu; /* where an op may be several kernels */
};

/* All that an op needs of its instruction, which outlasts the module. */
struct joined_instruction {
    interned name, duplicate_of;
    struct instruction_traits traits;
    interned body;  /* of a fusion, if it is wanted */
    uint32_t index; /* in the module */
    uint8_t input_bits;
    bool is_shared;  /* XLA runs this one kernel for several identical instructions */
    bool may_repeat; /* within one run of the program */
    bool is_call, suits_tensor_core;
};

struct pending_op {
    struct op op;

    const struct device_info *device;
    const struct joined_instruction *instruction; /* may be NULL */

    /* A kernel that names no program is looked for in every module. */
    struct program *found_in;
    unsigned found_count;

    bool is_copy;
    bool is_costed_below; /* a call whose callees are ops too */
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
    int128 runs;       /* on its busiest device */
    int128 runs_milli; /* likewise, with a run that is cut counted for its share of the time */

    struct dict runs_by_device; /* of int128, where a line of the device lists them */
    struct program *next_of_id;
};

/* Zero it, set what comes before `all`, and call programs_init(). */
struct programs {
    struct op_profile *profile;
    bool wants_fused, keeps_copy_sizes, needs_sound_modules;
    void (*remark)(void *context, const char *text); /* about a module that cannot be decoded */
    void *context;

    ARRAY(struct program *) all;
    struct program unplaced;    /* holds the kernels that name no program */
    struct dict by_id, by_name; /* of struct program * */
    struct arena arena;
    struct buffer loaded;

    /* For each module's bytes, a dict of the instructions that were asked for. */
    struct dict answers, earlier_answers; /* of this capture, and of the last */
};

void programs_init(struct programs *programs);

/* Lasts until programs_clear(). */
struct device_info *programs_add_device(struct programs *programs, const struct xplane *plane);

/* The program that an event names; `id` may be NULL and `name` empty. With neither, `unplaced`. */
struct program *programs_get(struct programs *programs, const uint64_t *id, struct str name);

struct pending_op *program_put(struct program *program, const struct op *like,
                               const struct device_info *device);

MUST_CHECK int programs_join(struct programs *programs, const struct xmodule *module);

/* Moves all ops to the profile. Each program is shown with its ops, before they are released. */
MUST_CHECK int programs_finish(struct programs *programs,
                               int (*show)(void *, const struct program *), void *context);
/* Of the programs that ran repeatedly, or else of all, those of the name that took the most time.
 */
struct main_program {
    interned name; /* NULL if no program ran */
    int128 self_ps, runs, runs_milli;
};

/* After programs_finish(). */
MUST_CHECK int programs_find_main(const struct programs *programs, struct main_program *main);

void programs_clear(struct programs *programs); /* for the next capture */
void programs_free(struct programs *programs);
