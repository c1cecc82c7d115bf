/* What the devices did from each step's start to the next one's, whichever step the work was for.
 * This sees what a step's own parts cannot: a device that starves between steps. */
#pragma once

#include "xstep/find/steps.h"
#include "xstep/measure/meter.h"
#include "xstep/report/results.h"

struct period {
    struct window time; /* the step's own if no next step is known */
    uint32_t step;
    bool is_closed; /* it ends at the next step's start */
    bool is_cut;    /* the step is partial, as far as can be told before its ops are counted */
    int64_t uses_ps[USE_COUNT];
};

struct periods {
    ARRAY(struct period) all; /* in time order */

    /* private */
    const struct trace *trace;
    const struct steps *steps;
    size_t next; /* the period that is under way, or else the next to start */
    bool is_inside;
    int64_t boundary_ps;
    struct device_meter *devices;
    size_t worker_count;
    struct meter pooled;
    int64_t pooled_uses_ps[USE_COUNT];
    bool has_only_annotations;
};

MUST_CHECK int periods_begin(struct periods *periods, const struct trace *trace,
                             const struct steps *steps);

/* Spans come in order. Returns the period in which this one starts, or NULL. */
const struct period *periods_add(struct periods *periods, const struct span *span, bool has_step);

void periods_end(struct periods *periods);

/* The numbers of a device's row, over the selected steps; false if it never worked. The first and
 * the last period count only if they have turned out to be whole. */
bool periods_total(const struct periods *periods, size_t device, const bool are_edges_whole[2],
                   union value *row);

void periods_free(struct periods *periods);
