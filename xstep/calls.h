/* Which call of the host started each piece of a program's run. */
#pragma once

#include "xstep/trace.h"

/* Labels each node with 1 + the index of the first call that leads to it. */
void calls_label_nodes(struct trace *trace);

/* For each piece, 1 + the index of its call, or 0; NULL if memory ran out. No node may have a
 * label. `queued_count` becomes the number of pieces whose links did not tell their call. */
uint32_t *calls_of_pieces(struct trace *trace, size_t *queued_count);
