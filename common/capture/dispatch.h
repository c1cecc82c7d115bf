/* Between the readers and the visitors: applies filters, names hosts, and spreads a plane's chunks
 * over threads. Private to this folder. */
#pragma once

#include "common/capture/input_list.h"
#include "common/capture/input_options.h"

/* What comes next in a plane: a line, or else a chunk of the last line. */
struct plane_part {
    struct xline *line;
    bool precedes_chunk; /* the line has events */
    struct extent events;
};

/* How a reader supplies one plane. */
struct plane_reader {
    int (*load)(void *context, struct xplane *plane); /* sets the plane's message */
    int (*open)(void *context);                       /* before the first part; may be NULL */

    /* 1, 0 at the plane's end, or -1. A line must last as long as its plane. A chunk may be put
     * in `storage`, which is NULL when no visitor wants the last line's chunks. */
    int (*next)(void *context, struct buffer *storage, struct plane_part *part);
};

struct dispatch_totals {
    size_t capture_count;
    uint64_t visited_bytes;
};

struct dispatch *dispatch_new(struct input *input, const struct input_options *options);
void dispatch_free(struct dispatch *dispatch); /* may be NULL */

const struct input_options *dispatch_options(const struct dispatch *dispatch);
struct arena *dispatch_arena(struct dispatch *dispatch);   /* lasts until the capture's end */
struct str dispatch_host(const struct dispatch *dispatch); /* of the latest capture */
struct dispatch_totals dispatch_totals(const struct dispatch *dispatch);

/* Counts work that was done, and shows progress. */
void dispatch_advance(struct dispatch *dispatch, struct dispatch_totals done);

/* Copies the capture and makes its host unique. A capture without a host is named after `file`,
 * which may be NULL otherwise. */
MUST_CHECK int dispatch_capture_begin(struct dispatch *dispatch, const struct input_file *file,
                                      const struct xcapture *capture);
MUST_CHECK int dispatch_notice(struct dispatch *dispatch, struct xnotice notice, struct str host);
MUST_CHECK int dispatch_plane(struct dispatch *dispatch, struct str name,
                              const struct plane_reader *reader, void *reader_context);
bool dispatch_wants_modules(const struct dispatch *dispatch);
bool dispatch_wants_order(const struct dispatch *dispatch);
MUST_CHECK int dispatch_module(struct dispatch *dispatch, const struct xmodule *module);

/* First adds the module files that belong with the capture's file. */
MUST_CHECK int dispatch_capture_end(struct dispatch *dispatch);
