/* The readers behind input_read(). Each calls only those below it. Private to this folder. */
#pragma once

#include "common/capture/dispatch.h"

/* Reads many small files side by side, and any others in their turn. */
MUST_CHECK int file_workers_read(struct dispatch *dispatch, struct input *input);

/* Reads a file of any content. A failure names the file. */
MUST_CHECK int file_read(struct dispatch *dispatch, struct input_file *file);

/* `is_one_host` is false where captures may have been joined end to end. */
MUST_CHECK int xspace_read(struct dispatch *dispatch, const struct input_file *file,
                           struct extent bytes, bool is_one_host);
MUST_CHECK int stream_read(struct dispatch *dispatch, const struct input_file *file,
                           struct source *source);
