/* Without markers each device has a row of runs, and the rows have to be lined up into steps. */
#pragma once

#include "xstep/find/steps.h"

/* One call of a program on any number of devices, or one run or step on a single one. */
struct program_run {
    struct window time;
    uint32_t device; /* its lowest device */
    uint32_t label;
    const struct call *call; /* may be NULL */
    interned name;
    size_t op_count; /* on the device whose ops are being put in runs */
};
typedef ARRAY(struct program_run) run_list;

/* Adds the steps, and labels each run with its own. */
MUST_CHECK int runs_line_up(struct steps *steps, run_list *runs);
