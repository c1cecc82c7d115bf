/* Which call of the host started each fragment of a program's run. */
#pragma once

#include "xstep/link/trace.h"

/* Labels each node with 1 + the index of the first call that leads to it. */
void calls_label_nodes(struct trace *trace);

/* For each fragment, 1 + the index of its call, or 0; NULL if memory ran out. No node may have a
 * label. `queued_count` becomes the number of fragments whose links did not tell their call. */
uint32_t *calls_of_fragments(struct trace *trace, size_t *queued_count);
