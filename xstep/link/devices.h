/* Adds the events of GPUs and TPUs to the trace. */
#pragma once

#include "xstep/link/trace.h"

MUST_CHECK int devices_add(struct trace *trace, const struct arrival *arrival,
                           struct xchunk *chunk);
MUST_CHECK int devices_finish(struct trace *trace);
