/* Captures, planes and lines, and the metadata that names their events and stats. */
#pragma once

#include "common/bytes/dict.h"
#include "common/bytes/file.h"
#include "common/bytes/pipeline.h"
#include "common/capture/fields.h"
#include "common/capture/schema.h"
#include "common/capture/window.h"

/* One host's profile. */
struct xcapture {
    struct str host;         /* unique among the inputs */
    uint64_t start_epoch_ns; /* 0 if unknown */
    uint64_t session_ns;     /* how long the profiler ran; 0 if unknown */
    bool has_gpu, has_tpu;   /* as recorded, whatever was selected since */
    bool in_pieces;          /* some plane `continues` */

    bool filtered;                /* events were left out by line, name or duration */
    const struct window *windows; /* ordered and disjoint; if any, the only times that were kept */
    size_t window_count;
    uint64_t selected_steps;  /* how many steps the windows stand for, or 0 */
    uint64_t cut_steps_milli; /* how much of those steps the capture's edges had cut off */
    unsigned losses;          /* what an earlier stage found before it selected; see enum loss */
};

static inline bool xcapture_has_device(const struct xcapture *capture)
{
    return capture->has_gpu || capture->has_tpu;
}

/* Whether no earlier selection has taken any of the time away. */
static inline bool xcapture_holds(const struct xcapture *capture, struct window time)
{
    return !capture->window_count || windows_hold(capture->windows, capture->window_count, time);
}

/* Keeps only the times that are in both the capture's windows and these. */
MUST_CHECK int xcapture_narrow(struct xcapture *capture, const struct window *windows, size_t count,
                               struct arena *arena);

/* A plane can have millions. */
struct xevent_metadata {
    struct str name, message;
    uint32_t display_name_at; /* 1 + the offset of that field in the message, or 0 */
};

/* The name if it has none. */
static inline struct str xevent_display_name(const struct xevent_metadata *metadata)
{
    struct wire_field field;
    struct wire wire =
        wire_over(str_after(metadata->message, (size_t)metadata->display_name_at - 1));
    return wire_next(&wire, &field) ? field.bytes : metadata->name;
}

struct xstat_metadata {
    int64_t id;
    struct str name;
    enum xstat_type type;
};

/* Ids are nearly always small, but may be any 64 bits. Index 0 stands for a missing id. */
struct id_index {
    uint32_t *small;
    uint64_t small_count;
    struct dict large; /* of uint32_t */
};

struct xplane {
    const struct xcapture *capture;
    size_t index;   /* in the capture */
    bool continues; /* it has the previous plane's name, and is a further part of that device */

    struct str name;
    enum xplane_kind kind;
    uint64_t ordinal;
    unsigned threads;   /* for work on its metadata */
    struct str message; /* the XPlane without its lines, followed by BUFFER_SLACK_BYTES */

    /* The rest is set by xplane_parse(). Entry 0 of both arrays is the nameless default, so a
     * metadata's position can index an array of the caller's. */
    int64_t id;
    ARRAY(struct xevent_metadata) events;
    ARRAY(struct xstat_metadata) stats;
    struct str own_stats; /* read with xplane_stats() */
    struct id_index event_ids, stat_ids;
    uint8_t small_stat_types[128]; /* by id */
};

MUST_CHECK int xplane_parse(struct xplane *plane);
void xplane_free(struct xplane *plane);

__attribute__((pure)) uint32_t id_index_find_large(const struct id_index *index, int64_t id);

static inline uint32_t id_index_find(const struct id_index *index, int64_t id)
{
    return likely((uint64_t)id < index->small_count) ? index->small[id]
                                                     : id_index_find_large(index, id);
}

/* By id. An unknown id gives the default, never NULL. */
static inline const struct xevent_metadata *xplane_event(const struct xplane *plane, int64_t id)
{
    return &plane->events.items[id_index_find(&plane->event_ids, id)];
}

static inline const struct xstat_metadata *xplane_stat(const struct xplane *plane, int64_t id)
{
    return &plane->stats.items[id_index_find(&plane->stat_ids, id)];
}

enum { METADATA_PER_JOB = 2048 };

/* Covers the positions of all event metadata, from many threads. */
MUST_CHECK static inline int xplane_cover_events(const struct xplane *plane, range_worker *work,
                                                 void *context)
{
    return pipeline_cover(plane->events.count, METADATA_PER_JOB, work, context, plane->threads);
}

/* The first metadata of a type, or NULL. */
const struct xstat_metadata *xplane_stat_of_type(const struct xplane *plane, unsigned type);

/* The opaque bytes that a profiler may attach to event metadata. */
struct str xevent_metadata_payload(const struct xevent_metadata *metadata);

/* Start with {.fields = wire_over(metadata->message)}. */
struct xchildren {
    struct wire fields, packed;
};

const struct xevent_metadata *xchildren_next(const struct xplane *plane,
                                             struct xchildren *children);

struct xline {
    const struct xplane *plane;
    size_t index;    /* in the plane */
    size_t timeline; /* the index of the first line with its id and name */
    bool continues;  /* it has the previous line's id and name, and shares that timeline */
    bool is_ordered; /* it has all of its thread, in the order of event_place_precedes() */
    enum xline_kind kind;
    int64_t id, display_id;        /* the display id is the id if it has none */
    struct str name, display_name; /* likewise */
    int64_t timestamp_ns, duration_ps;
    int64_t origin_ns;  /* the capture's start on this line's clock */
    int128 start_ps;    /* what its events' offsets count from, after the capture's start */
    size_t event_count; /* of events that the visitor has read: complete at the line's end */
};

/* A compiled program. */
struct xmodule {
    uint64_t program_id;
    struct str name;     /* without the id */
    struct extent proto; /* an xla.HloProto; see extent_load() */
};

/* Splits "name(id)"; false, with `name` the whole text, if it has no id. */
bool program_name_split(struct str text, struct str *name, uint64_t *program_id);
void program_name_print(struct buffer *out, struct str name, uint64_t program_id);

/* An error or warning that the profiler stored. */
struct xnotice {
    struct str host, text;
    bool is_error;
    bool shown; /* an earlier stage of the pipeline printed it */
};

bool xnotice_tells_of_loss(const struct xnotice *notice);
