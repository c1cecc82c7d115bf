/* The readers behind input_read(). Each calls only the readers that are declared after it.
 * Private to this folder. */
#pragma once

#include "common/capture/dispatch.h"

/* Reads many small files side by side, and any others in their turn. */
MUST_CHECK int file_workers_read(struct dispatch *dispatch, struct input *input);

/* Reads a file of any content. A failure names the file. */
MUST_CHECK int file_read(struct dispatch *dispatch, struct input_file *file);

/* With `is_one_host`, planes of one name are pieces of one capture, as in a Riegeli file. Without
 * it, the file may hold several captures that were joined end to end. */
MUST_CHECK int xspace_read(struct dispatch *dispatch, const struct input_file *file,
                           struct extent bytes, bool is_one_host);
MUST_CHECK int stream_read(struct dispatch *dispatch, const struct input_file *file,
                           struct source *source);
