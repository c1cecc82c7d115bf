/* --summary: each part's spread over the whole steps, and what holds them back. */
#pragma once

#include "xstep/report/results.h"

/* Fails with STATUS_NOTHING, after the header, if no step is whole. */
MUST_CHECK int summary_write(struct cli *cli, const struct results *results, bool by_host);
