/* Everything that a user may name on a command line: files, log directories and standard input,
 * holding captures, record streams, HLO modules or tables, compressed or not. */
#pragma once

#include "common/capture/input_list.h"
#include "common/capture/input_options.h"

/* Adds "-", a file, or the latest run under a directory. `path` must outlive the input. */
MUST_CHECK int input_add(struct input *input, const char *path);

/* Reads all that was added, in order. A failure names the file. */
MUST_CHECK int input_read(struct input *input, const struct input_options *options);
