/* The one way in which programs see captures, whether from a file or from a record stream.
 *
 *   capture_begin
 *     plane_begin  (line_begin  (decode, commit)...  line_end)...  plane_end    for each plane
 *     module                                                                    for each module
 *   capture_end
 *
 * `decode` runs on many threads at once, each with a chunk of its own, and may only read shared
 * state. All other calls come one at a time and in the order of the input, so results do not
 * depend on the thread count. A plane's lines and names are valid until plane_end returns. Any
 * callback may be NULL; one that returns -1 ends the visit. */
#pragma once

#include "common/capture/event.h"

enum { XVISIT_SKIP = 1 };
enum { XVISIT_LIMIT = 4 }; /* visitors that can share one reading */

struct xvisitor {
    /* The visitor only passes bytes on: metadata is not parsed, and chunks may still be in their
     * file. */
    bool forwards;

    bool ignores_order; /* so that a line need not be checked to be `is_ordered` */

    int (*capture_begin)(void *context, const struct xcapture *capture);

    /* Asked before the plane's metadata is read: only its name and kind are set. */
    bool (*wants_plane)(void *context, const struct xplane *plane);

    /* XVISIT_SKIP leaves out the plane's lines, and plane_end. */
    int (*plane_begin)(void *context, const struct xplane *plane);

    /* Asked ahead of time, beside other callbacks: it may only read what plane_begin has set. */
    bool (*wants_line)(void *context, const struct xline *line);

    int (*line_begin)(void *context, const struct xline *line);
    int (*decode)(void *context, struct xchunk *chunk);
    int (*commit)(void *context, struct xchunk *chunk);
    int (*line_end)(void *context, const struct xline *line);
    int (*plane_end)(void *context, const struct xplane *plane);

    /* Of modules that repeat, only a capture's first is shown. */
    int (*module)(void *context, const struct xcapture *capture, const struct xmodule *module);
    int (*capture_end)(void *context, const struct xcapture *capture);
};

/* The `wants_plane` of a visitor that needs no events. */
static inline bool xvisit_no_plane(void *context, const struct xplane *plane)
{
    (void)context;
    (void)plane;
    return false;
}

/* Narrows what a visitor sees. Each test keeps when it is true or NULL. */
struct xfilter {
    void *context;

    /* Records the selection in the capture, whose memory may come from `arena`. XVISIT_SKIP
     * leaves the capture out. */
    int (*capture)(void *context, struct xcapture *capture, struct arena *arena);
    bool (*plane)(void *context, const struct xplane *plane); /* as wants_plane */
    int (*plane_begin)(void *context, const struct xplane *plane);
    bool (*line)(void *context, const struct xline *line); /* as wants_line */

    /* Runs as `decode` does. The event is number chunk->event_count - 1 of its chunk, and the
     * same input is always cut into the same chunks. */
    bool (*event)(void *context, const struct xevent *event);
};

/* A visitor with its state. Several visits can share one reading. */
struct xvisit {
    const struct xvisitor *visitor;
    void *context;
    const struct xfilter *filter; /* may be NULL */
};

/* Lets a visitor read many small files side by side. A worker is a further context for the same
 * visitor, which shares nothing and prints nothing. If a worker fails, its file goes to the main
 * context instead. */
struct xworkers {
    void *(*worker_new)(void *context);

    /* Moves the worker's result for one capture to the main context, where the host has this name.
     * Called in the order of the input. The worker then takes another capture. */
    int (*merge)(void *context, void *worker, struct str host);
    void (*worker_free)(void *worker);
};
