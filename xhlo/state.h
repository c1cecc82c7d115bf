/* What -O pb writes ahead of its rows so that hosts merge exactly: the modules themselves, as
 * records, and a table of what was measured of them. */
#pragma once

#include "common/report/read.h"
#include "xhlo/survey.h"

/* Adds such a table's rows to the survey. */
struct row_reader state_reader(struct survey *survey);

MUST_CHECK int state_write(const struct survey *survey, struct cli *cli);
