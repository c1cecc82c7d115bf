/* Reads one side's inputs into rows. Each capture is traced, its steps are found, and its spans are
 * swept; then only its rows are left, so hosts do not add up in memory. */
#pragma once

#include "xstep/link/linker.h"
#include "xstep/report/selection.h"

/* What the user may have to be told of a capture. */
struct findings {
    size_t step_count, dropped_count;
    unsigned losses;
    bool has_device, are_interleaved;
};

/* Zero it, and set the options, also those of `results` and `trace`. */
struct step_analysis {
    struct cli *cli;
    bool keeps_host_steps;
    struct results results;
    struct trace trace;
    struct step_selection selection; /* if the trace keeps owners */

    unsigned losses; /* of all that was read */

    /* private */
    size_t capture_count, most_steps;
    bool saw_filtered, saw_dropped;
    struct buffer stepless_host; /* the first */
    size_t stepless_count;
    unsigned stepless_losses;         /* which no row of their own can tell */
    struct linker *linker;            /* of the current capture */
    struct dict second_pass_captures; /* the numbers of those that need all of their work kept */
    bool is_second_pass, is_worker;
    struct findings findings; /* of the last capture */
};

MUST_CHECK int analysis_read(struct step_analysis *analysis, bool is_baseline);

/* Fails with STATUS_NOTHING, and says why there are no steps. */
MUST_CHECK int analysis_fail_empty(const struct step_analysis *analysis);

void analysis_free(struct step_analysis *analysis);
