/* Plans the tracks of -O trace, in a pass of its own over the input.
 *
 * Perfetto drops an event that crosses another on its track, that is, starts inside it and ends
 * after it. So each timeline has a main track, where events nest, and as many extra tracks as its
 * crossing events need. Tracks are numbered from 1 through the whole trace. */
#pragma once

#include "common/bytes/span_sorter.h"
#include "common/report/read.h"

struct track_range {
    size_t main, extra_count; /* the extra tracks follow the main one */
};

/* An event that goes to an extra track. */
struct moved_event {
    uint64_t number; /* among all events of the input */
    size_t track;
};

/* Zeroed means empty. */
struct trace_tracks {
    struct dict ranges; /* of struct track_range, by plane and timeline */
    struct dict chunks; /* the number of each chunk's first event, by plane, line and chunk */
    ARRAY(struct moved_event) moved; /* ordered by number */
};

/* Reads the input, and leaves it ready to be read again. */
MUST_CHECK int trace_tracks_plan(struct trace_tracks *tracks, struct cli *cli,
                                 const struct xfilter *filter);
void trace_tracks_free(struct trace_tracks *tracks);

/* For the second pass, where `plane_number` counts the calls of plane_begin from 1. Both fail if
 * the first pass has not seen the line or the chunk. */
const struct track_range *trace_tracks_of_line(const struct trace_tracks *tracks,
                                               size_t plane_number, const struct xline *line);

/* Walks the events of a chunk, from the next one that xchunk_next() gives. */
struct track_cursor {
    uint64_t next_event;
    const struct moved_event *moved;
    size_t moved_left;
};

MUST_CHECK int track_cursor_init(struct track_cursor *cursor, const struct trace_tracks *tracks,
                                 size_t plane_number, const struct xchunk *chunk);

/* The extra track of the next event, or 0 if it stays on the main track. */
static inline size_t track_cursor_next(struct track_cursor *cursor)
{
    uint64_t event = cursor->next_event++;
    if (likely(!cursor->moved_left || cursor->moved->number != event))
        return 0;
    cursor->moved_left--;
    return cursor->moved++->track;
}

/* Such an event is written as a pair with an id, for which Perfetto makes a track itself. */
static inline bool trace_event_is_async(const struct xevent *event, bool plane_has_async)
{
    return plane_has_async && xvalue_integer(xstats_find(xevent_stats(event), XSTAT_ASYNC), 0);
}
