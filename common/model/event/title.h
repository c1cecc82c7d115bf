/* The names by which reports show a step or a program. */
#pragma once

#include "common/capture/event.h"

/* "train 7", of a marker or of an event on a Steps line. */
void title_print_step(struct buffer *out, const struct xevent *event);

/* "module(id)", of a thunk or a kernel. */
void title_print_program(struct buffer *out, const struct xevent *event);
