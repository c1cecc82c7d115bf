/* What --on can add up. common/README.md shows how to add an analysis. */
#pragma once

#include "common/report/compare.h"

/* What the user asked for. The outputs are open when an analysis gets it. */
struct request {
    struct cli cli;
    const char *on;   /* NULL for the default */
    struct buffer by; /* each value of --by, after a comma */
    enum metric metric;
};

typedef int analysis_runner(struct request *request);

struct analysis {
    const char *name;
    analysis_runner *run;
    const struct table *table; /* for --help */
};

/* The first is the default. It ends with a NULL name. */
extern const struct analysis analyses[];

analysis_runner report_ops;
