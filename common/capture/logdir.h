/* Finds the latest run in a TensorBoard log directory. Private to this folder. */
#pragma once

#include "common/capture/input_list.h"

/* Adds the run's captures and loose modules to the input, and a remark on all that it left out. */
MUST_CHECK int logdir_add(struct input *input, const char *path);
