/* Finds the steps of a trace, and labels its nodes and frames with them. */
#pragma once

#include "common/model/event/steps.h"
#include "xstep/link/trace.h"

/* In order of preference. */
enum found_by {
    FOUND_BY_GROUP_ID,
    FOUND_BY_MARKER,
    FOUND_BY_STEPS_LINE,
    FOUND_BY_PROGRAM,
    FOUND_BY_FUNCTION,
    FOUND_BY_LOOP,
    FOUND_BY_COUNT,
};

extern const char *const found_by_names[FOUND_BY_COUNT];

struct step {
    struct window time;          /* what its parts add up to */
    const struct marker *marker; /* may be NULL */
    struct link_node work;
    interned name;
    bool is_announced;  /* some marker, of the host or a device, names it */
    bool calls_program; /* so it must have that program's work */
    bool launches;
    bool precedes_dropped, precedes_unrecorded; /* the second, if the dropped step launched work */
    bool is_selected;
    int128 covered_milli; /* less than a whole if it lacks ops */
    bool adjoins_next;    /* until the next step starts, devices do nothing for any other purpose */
};

/* A node or frame with label N is in step N - 1. */
struct steps {
    ARRAY(struct step) all;
    enum found_by found_by;

    size_t dropped;       /* marked steps that had no work, or none on a device */
    bool needs_fragments; /* no steps were found, and the trace `lacks_fragments` */
};

MUST_CHECK int steps_find(struct steps *steps, struct trace *trace, bool keeps_host_steps);

/* Adds a step, and returns its label, or 0 if memory ran out. */
uint32_t steps_add(struct steps *steps, interned name, const struct marker *marker);

/* Each adds the steps that it finds, if any, and labels the nodes that they reach. */
MUST_CHECK int steps_from_steps_lines(struct steps *steps, struct trace *trace);
MUST_CHECK int steps_from_program(struct steps *steps, struct trace *trace);

/* How often something must run to count as steps. */
static inline size_t least_runs(const struct trace *trace)
{
    return trace->capture->selected_steps ? 1 : LEAST_RUNS;
}
