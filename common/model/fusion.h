/* What is inside the fusions that ran. Large programs have far more of these instructions than
 * ops, so they are kept as plain lists. */
#pragma once

#include "common/bytes/dict.h"

struct fused_part {
    interned name, category, op_name, source;
    int128 count, flops, bytes; /* totals; the costs may be UNKNOWN */
};

struct fusion {
    interned program, hlo_op;
    ARRAY(struct fused_part) parts;
    size_t next_part; /* hosts list the same parts in the same order, so a search starts here */
};

/* `fusions` starts zeroed. `part_count` is how many parts to make room for if it is new. */
struct fusion *fusion_put(struct dict *fusions, interned program, interned hlo_op,
                          size_t part_count);
const struct fusion *fusion_find(const struct dict *fusions, interned program, interned hlo_op);

/* `is_distinct` promises that the fusion has no such part yet. */
MUST_CHECK int fusion_add(struct fusion *fusion, const struct fused_part *part, bool is_distinct);
void fusions_free(struct dict *fusions);
