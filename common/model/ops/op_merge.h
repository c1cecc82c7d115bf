/* Adds one profile to another. Files that are read side by side and saved reports both come in as
 * such parts, so they follow the same rules. */
#pragma once

#include "common/model/ops/op.h"

/* An empty part. The value of each of its names is that name in the sum, once it is known. */
static inline struct op_profile op_part_new(void)
{
    return (struct op_profile){.names = DICT(interned),
                               .ops = op_table(OP_BIT(OP_FIELD_COUNT) - 1)};
}

/* Leaves the part empty but for its names, and ready for more of the same sum. Unless `host` is
 * empty, it replaces the host of the part's rows. */
MUST_CHECK int op_profile_merge(struct op_profile *sum, struct op_profile *part, struct str host);
