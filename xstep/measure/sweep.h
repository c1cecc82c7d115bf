/* One walk through a capture's spans in time order, which gives the rows of every view. */
#pragma once

#include "xstep/find/steps.h"
#include "xstep/report/results.h"

/* Uses up the trace's spans. Gaps are found only if it keeps names. */
MUST_CHECK int sweep_run(struct trace *trace, struct steps *steps, struct results *results);
