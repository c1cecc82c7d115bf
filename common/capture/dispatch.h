/* Between the readers of files and streams and the visitors: applies filters, names hosts, and
 * spreads a plane's chunks over threads. Private to this folder. */
#pragma once

#include "common/bytes/pipeline.h"
#include "common/capture/input.h"

enum { OUTLET_COUNT = 2 }; /* the program's own visitor, and --tee */

/* What comes next in a plane: a line, or else a chunk of the last line. */
struct plane_part {
    struct xline *line;
    bool precedes_chunk; /* the line has one */
    struct extent events;
};

struct feed {
    int (*load)(void *context, struct xplane *plane); /* sets the plane's message */
    int (*open)(void *context);                       /* before the first piece; may be NULL */

    /* 1, 0 at the plane's end, or -1. A line must last as long as its plane; a chunk may be put
     * in `storage`, which is NULL when nobody wants the last line's chunks. */
    int (*next)(void *context, struct buffer *storage, struct plane_part *part);
};

struct outlet_state {
    struct xoutlet outlet;
    struct xcapture capture; /* as its filter left it */
    bool in_capture, in_plane;
    bool wants_started_line;
    struct xline line; /* the one whose chunks are being committed */
    bool in_line;
};

struct job {
    struct xline *line; /* NULL unless one begins here */
    struct extent events;
    bool has_chunk, wanted[OUTLET_COUNT];
    struct xchunk chunks[OUTLET_COUNT];
    struct buffer storage, kept;
};

struct dispatch {
    struct input *input;
    const struct input_options *options;
    const struct input_file *file;
    struct outlet_state outlets[OUTLET_COUNT];

    /* The current capture. */
    struct xcapture capture;
    struct arena arena;
    struct dict module_names;
    struct str last_plane_name;
    size_t plane_count, capture_count;

    /* The current plane. */
    struct xplane *plane;
    const struct feed *feed;
    void *feed_context;
    const struct xline *last_line;
    size_t chunk_count;
    uint64_t visited_bytes;
    struct job jobs[]; /* for each slot */
};

struct dispatch *dispatch_new(struct input *input, const struct input_options *options);
void dispatch_free(struct dispatch *dispatch); /* may be NULL */

/* Shows progress. */
void dispatch_advance(struct dispatch *dispatch, uint64_t visited_bytes);

/* Copies the capture, whose windows may be in the dispatch's arena, and makes its host unique. */
MUST_CHECK int dispatch_capture_begin(struct dispatch *dispatch, const struct xcapture *capture);
MUST_CHECK int dispatch_plane(struct dispatch *dispatch, struct str name, const struct feed *feed,
                              void *feed_context);
bool dispatch_wants_modules(const struct dispatch *dispatch);
MUST_CHECK int dispatch_module(struct dispatch *dispatch, const struct xmodule *module);

/* Adds the loose modules that belong with the current file. */
MUST_CHECK int dispatch_capture_end(struct dispatch *dispatch);

/* The readers. */
MUST_CHECK int lanes_read(struct dispatch *dispatch); /* all files, side by side */
MUST_CHECK int input_read_file(struct dispatch *dispatch, struct input_file *file);
MUST_CHECK int xspace_read(struct dispatch *dispatch, struct extent file, bool is_one_host);
MUST_CHECK int stream_read(struct dispatch *dispatch, struct source *source);
