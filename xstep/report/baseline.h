/* --baseline: the mean parts of the whole steps are compared, and so are their periods. */
#pragma once

#include "common/report/compare.h"
#include "xstep/report/results.h"

/* Zero it. */
struct step_comparison {
    struct comparison parts, periods;
};

MUST_CHECK int step_comparison_begin(struct step_comparison *comparison, struct cli *cli);
MUST_CHECK int step_comparison_add(struct step_comparison *comparison, size_t side,
                                   const struct results *results, unsigned losses);
MUST_CHECK int step_comparison_write(struct step_comparison *comparison, struct cli *cli);
void step_comparison_free(struct step_comparison *comparison);
