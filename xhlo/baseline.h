/* --memory --baseline: compares the peaks of a module's memory. */
#pragma once

#include "common/report/cli.h"

/* `module` is the text of --module, or NULL. */
MUST_CHECK int compare_peaks(struct cli *cli, const char *module);
