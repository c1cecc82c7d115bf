/* Nests the events of the host's threads, and turns their links into nodes of the trace. */
#pragma once

#include "xstep/link/trace.h"

struct threads *threads_new(struct trace *trace);

/* The events that follow are of this line. Lines of one plane that share an id are one thread. */
MUST_CHECK int threads_enter(struct threads *threads, interned plane, int64_t line_id);

MUST_CHECK int threads_add(struct threads *threads, const struct arrival *arrival);
MUST_CHECK int threads_release(struct threads *threads); /* nests all that was held back */
MUST_CHECK int threads_finish(struct threads *threads);
void threads_free(struct threads *threads);
