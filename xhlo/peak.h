/* Peak memory, from the compiler's buffer assignment. */
#pragma once

#include "common/model/hlo/hlo.h"

enum buffer_use { USE_PARAMETER, USE_OUTPUT, USE_CONSTANT, USE_TEMPORARY, USE_COUNT };

struct memory_space {
    int64_t color;
    int128 peak_bytes, allocated_bytes;
    int128 bytes_by_use[USE_COUNT]; /* at the peak */
    bool has_untraced;              /* some temporaries have no heap trace and count in full */
};

struct live_buffer {
    int64_t bytes;
    enum buffer_use use;
    const struct memory_space *space;
    const Hlo__LogicalBuffer__Location *defined_at; /* may be NULL */
};

/* Zeroed means empty. */
struct peak {
    ARRAY(struct memory_space *) spaces; /* by color */
    ARRAY(struct live_buffer) buffers;   /* a space's buffers add up to its peak */
    struct arena arena;
};

MUST_CHECK int peak_find(struct peak *peak, struct str buffer_assignment);
void peak_free(struct peak *peak);
