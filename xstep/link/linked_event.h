/* A sample with what the linker has looked up for it, on its way into the trace. */
#pragma once

#include "xstep/link/launches.h"
#include "xstep/link/sample.h"
#include "xstep/link/trace.h"

struct linked_event {
    const struct link_sample *sample;
    uint64_t number; /* in the capture */
    uint32_t origin;
    node_id group;                  /* 0 if the event has none */
    interned title;                 /* of a marker, a call, or a TPU's frame */
    struct traced_program *program; /* with ROLE_PROGRAM_OP */
};
