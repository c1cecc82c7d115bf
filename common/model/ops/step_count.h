/* How many steps a capture's ops cover, so that their time divided by it is that of a whole step.
 * The ways to find steps, and their order, are those of xstep. */
#pragma once

#include "common/model/event/health.h"
#include "common/model/ops/step_tally.h"

/* In thousandths; 0 if unknown. */
struct step_counts {
    int128 steps_milli, program_runs_milli;
};

/* `main_program` may be empty. `op_runs_milli` is its runs as the counts of its ops tell them. */
MUST_CHECK int steps_count(struct step_tally *tally, const struct health *health,
                           struct str main_program, int128 op_runs_milli,
                           struct step_counts *counts);
