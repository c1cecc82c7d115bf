/* Nests the events of the host's threads, and turns their links into nodes of the trace. */
#pragma once

#include "xstep/link/linked_event.h"

struct threads *threads_new(struct trace *trace, struct launches *launches);
void threads_free(struct threads *threads); /* may be NULL */

MUST_CHECK int threads_begin_line(struct threads *threads, const struct xline *line);
MUST_CHECK int threads_add(struct threads *threads, const struct linked_event *event);

/* Ends all threads so far; see nesting_finish(). */
MUST_CHECK int threads_finish(struct threads *threads);
