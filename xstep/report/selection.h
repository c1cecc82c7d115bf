/* --select as a filter: the first reading notes which events are in the chosen steps, a bit for
 * each, and the second passes those on. */
#pragma once

#include "common/capture/visitor.h"
#include "xstep/find/steps.h"
#include "xstep/report/results.h"

/* Zeroed means empty. */
struct step_selection {
    ARRAY(struct chosen) captures;

    /* private, for the second reading */
    size_t next_capture;
    const struct chosen *capture;
    const struct chosen_times *plane_times;
};

/* "5-20,25,30-". A failure is one of usage. */
MUST_CHECK int step_ranges_parse(step_ranges *ranges, const char *text);

/* Call it for every capture, in order. The trace must keep owners, and loses its chunks. */
MUST_CHECK int selection_note(struct step_selection *selection, struct trace *trace,
                              const struct steps *steps);

struct xfilter selection_filter(struct step_selection *selection);
void selection_free(struct step_selection *selection);
