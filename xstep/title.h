/* The name of the step, function or program that a sample stands for. */
#pragma once

#include "xstep/sample.h"

void title_print(struct buffer *out, const struct sample *sample, struct xchunk *chunk);
