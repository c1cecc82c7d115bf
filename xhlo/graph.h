/* A module as a Graphviz graph, coloured by time. */
#pragma once

#include "common/bytes/sink.h"
#include "xhlo/subject.h"

/* Without a `centre`, draws the entry and all computations that it calls, with each fusion as one
 * node. With a `centre`, draws the operands and users within `radius` steps, and the centre's
 * callees. */
MUST_CHECK int graph_write(struct sink *sink, struct subject *subject,
                           const struct hlo_instruction *centre, uint64_t radius);
