/* A module as a Graphviz graph, coloured by time. */
#pragma once

#include "common/bytes/sink.h"
#include "xhlo/subject.h"

/* Without a `centre`, the entry and all that it reaches by control flow, with each fusion as one
 * node. With one, what is within `radius` operands or users of it, and what it calls or fuses. */
MUST_CHECK int graph_write(struct sink *sink, struct subject *subject,
                           const struct hlo_instruction *centre, uint64_t radius);
