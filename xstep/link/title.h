/* The name of the step, function or program that a sample stands for. */
#pragma once

#include "xstep/link/sample.h"

void title_print(struct buffer *out, const struct link_sample *sample, struct xchunk *chunk);
