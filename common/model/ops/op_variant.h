/* A variant is the events of one plane that have the same name and the same descriptive stats.
 * Only a variant's first event is looked into. The others are added up in the variant, which is
 * small enough to stay in the cache, and go to their op at the plane's end. */
#pragma once

#include "common/model/ops/op_identify.h"
#include "common/model/ops/op_sample.h"
#include "common/model/ops/timeline.h"

struct op_variants *op_variants_new(const struct op_context *context, struct timelines *timelines);
void op_variants_free(struct op_variants *variants); /* may be NULL */

/* Adds the samples in a chunk's output. With `times_ops` they also go on the timelines. */
MUST_CHECK int op_variants_add(struct op_variants *variants, struct xchunk *chunk, bool times_ops);

struct plane_sums {
    bool has_ops;
    int128 aggregated_ps; /* the self time of events that have no place in time */
};

/* Moves the sums to the ops. */
MUST_CHECK int op_variants_finish(struct op_variants *variants, struct plane_sums *sums);
