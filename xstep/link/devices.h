/* Adds the events of GPUs and TPUs to the trace. */
#pragma once

#include "xstep/link/linked_event.h"

struct device_linker {
    struct trace *trace;
    struct launches *launches;
    uint32_t number;      /* of the current device in the trace; 0 on the host */
    bool expects_markers; /* so a kernel needs no node and no fragment of its own */
};

MUST_CHECK int devices_add(struct device_linker *linker, enum xline_kind line,
                           const struct linked_event *event);
MUST_CHECK int devices_finish(struct trace *trace);
