/* What a report was measured on. Its rows carry this, so that the gate can tell whether a saved
 * baseline is like the input. */
#pragma once

#include "common/model/event/health.h"
#include "common/model/event/steps.h"
#include "common/report/cli.h"

enum per { PER_UNKNOWN, PER_STEP, PER_RUN, PER_MIXED };

/* Zeroed means that nothing is known, as of rows from format version 1. */
struct coverage {
    enum per per;          /* what the report's runs or steps are */
    int128 hosts, devices; /* that worked; `devices` and `losses` are known if `hosts` is not 0 */
    unsigned losses;       /* enum loss bits */
    bool is_filtered;      /* events were selected by their line, name or length */
};

enum { COVERAGE_PER, COVERAGE_HOSTS, COVERAGE_DEVICES, COVERAGE_LOST, COVERAGE_COLUMN_COUNT };

/* clang-format off */
#define COVERAGE_COLUMNS \
    {"per", COLUMN_TEXT, COLUMN_DEFAULT, 0, "PER", "step, or run if the steps are only runs of a program"}, \
    {"hosts", COLUMN_COUNT, COLUMN_DEFAULT, 0, "HOSTS", "how many hosts worked"}, \
    {"devices", COLUMN_COUNT, COLUMN_DEFAULT, 0, "DEVICES", "how many GPUs and TPUs worked"}, \
    {"lost", COLUMN_TEXT, COLUMN_DEFAULT | COLUMN_CONSTANT, 0, "LOST", "no, filtered, or the check that shows data to be missing"}
/* clang-format on */

/* `cells` starts at the first of those columns. */
void coverage_fill(struct coverage coverage, struct cell *cells);
MUST_CHECK int coverage_read(const struct cell *cells, struct coverage *coverage);

/* Adds that of another report, or of other hosts. */
void coverage_add(struct coverage *sum, struct coverage part, bool is_first);

/* A number of steps or runs, from and to thousandths. A negative one is unknown. */
struct cell cell_of_milli(int128 milli);
MUST_CHECK int cell_to_milli(const struct cell *cell, int128 *milli);

/* Says in one line that the input or the baseline has lost data, if it has. */
void coverage_remark(struct cli *cli, unsigned losses, bool is_baseline);

/* The same right after a reading, which has already shown any warning of the profiler. Returns the
 * loss that such a warning told of, or 0. */
unsigned coverage_remark_on_reading(struct cli *cli, unsigned losses, bool is_baseline);
