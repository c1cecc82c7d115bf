/* What -O pb writes ahead of its rows so that hosts merge exactly: the modules themselves, as
 * records, and a table of what was measured of them. */
#pragma once

#include "common/report/read.h"
#include "xhlo/module_scan.h"

/* Adds such a table's rows to the scan. */
struct row_reader state_reader(struct module_scan *scan);

MUST_CHECK int state_write(const struct module_scan *scan, struct cli *cli);
