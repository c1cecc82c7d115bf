/* What is inside the fusions that ran. Large programs have far more of these instructions than
 * ops, and few are ever shown, so a fusion's stay packed in one text until they are asked for. */
#pragma once

#include "common/bytes/buffer.h"
#include "common/bytes/dict.h"

struct fused_part {
    interned name, category, op_name, source;
    int128 count, flops, bytes; /* totals; the costs may be UNKNOWN */
};

struct fusion {
    interned program, hlo_op; /* its key */
    int128 body_executions;
    interned body; /* may be NULL; fusion_unpack() adds it to the parts */
    ARRAY(struct fused_part) parts;
    size_t next_part; /* hosts list the same parts in the same order, so a search starts here */
};

/* An instruction as it is in its module. The costs are those of one execution, or UNKNOWN. */
struct instruction_traits {
    interned category, op_name, source;
    int64_t flops, bytes;
};

/* Appends a part to what, once interned, is a body; and takes the first off one. */
void fusion_body_add(struct buffer *body, struct str name, const struct instruction_traits *traits);
bool fusion_body_next(struct str *body, struct str *name, struct instruction_traits *traits);

/* `fusions` starts zeroed. */
struct fusion *fusion_put(struct dict *fusions, interned program, interned hlo_op);
struct fusion *fusion_find(const struct dict *fusions, interned program, interned hlo_op);

MUST_CHECK int fusion_add_body(struct fusion *fusion, struct dict *names, interned body,
                               int128 executions);
MUST_CHECK int fusion_add_part(struct fusion *fusion, struct dict *names,
                               const struct fused_part *part);
MUST_CHECK int fusion_unpack(struct fusion *fusion, struct dict *names);
void fusions_free(struct dict *fusions);
