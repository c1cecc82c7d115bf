/* The module that the user chose, with what was measured of it. */
#pragma once

#include "common/model/hlo/hlo.h"

struct timing {
    int128 self_ps, total_ps, count;
    struct hlo_cost recorded; /* what a TPU's compiler put in the capture */
    interned category;        /* from the capture too, or else from the instruction */
};

extern const struct timing never_ran;

struct subject {
    struct str name; /* module(id) */
    struct hlo_module *module;
    const struct dict *timings; /* by the name of the instruction */
    int128 time_ps;

    struct dict texts;
    struct buffer scratch;
};

/* Texts that last as long as the subject, and that many threads may read. */
struct labels {
    interned shape, op_name, source, category;
};

/* `shape` is the instruction's, or a part of it. */
MUST_CHECK int subject_label(struct subject *subject, const struct hlo_instruction *instruction,
                             const struct hlo_shape *shape, struct labels *labels);

/* Never NULL. */
const struct timing *subject_timing(const struct subject *subject,
                                    const struct hlo_instruction *instruction);

void subject_free(struct subject *subject);
