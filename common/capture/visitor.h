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

struct xvisitor {
    /* Further names to resolve, with types from XSTAT_CUSTOM and XEVENT_CUSTOM on. */
    const struct xtype_name *stat_types, *event_types;

    /* It only passes bytes on: metadata is not parsed, and chunks may still be in their file. */
    bool forwards;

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

/* Narrows what a visitor sees. Each test keeps when it is true or NULL. */
struct xfilter {
    void *context;
    const struct xtype_name *stat_types, *event_types; /* used if the visitor has none */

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

/* A visitor with its state, and what it is not to see. */
struct xoutlet {
    const struct xvisitor *visitor;
    void *context;
    const struct xfilter *filter; /* may be NULL */
};

/* What a visitor needs to be given many small files side by side. A branch is a context for the
 * same visitor that shares nothing with others and tells the user nothing. If it fails, it is
 * pruned, and its file goes to the main context instead. */
struct xbranching {
    void *(*branch)(void *context);

    /* Moves what the branch has found in one capture, under the name that its host has got. Called
     * in the order of the input; the branch then takes another capture. */
    int (*merge)(void *context, void *branch, struct str host);
    void (*prune)(void *branch);
};
