/* Builds the trace of one capture from its events. The calls are those of a visitor. */
#pragma once

#include "xstep/link/trace.h"

struct linker *linker_new(struct trace *trace, const struct xcapture *capture);
void linker_free(struct linker *linker); /* may be NULL */

bool linker_wants_plane(const struct xplane *plane);
MUST_CHECK int linker_begin_plane(struct linker *linker, const struct xplane *plane);
bool linker_wants_line(const struct linker *linker, const struct xline *line);
MUST_CHECK int linker_begin_line(struct linker *linker, const struct xline *line);
MUST_CHECK int linker_decode(const struct linker *linker, struct xchunk *chunk);
MUST_CHECK int linker_commit(struct linker *linker, struct xchunk *chunk);
MUST_CHECK int linker_take_module(struct linker *linker, const struct xmodule *module);

/* Completes the trace. */
MUST_CHECK int linker_finish(struct linker *linker);
