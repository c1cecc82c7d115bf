/* The per-event path: cursors over events and stats that neither copy nor allocate.
 *
 * The inline code handles fields in the order that protobuf writes them, reading past a message's
 * end only into BUFFER_SLACK_BYTES. Anything else goes to the general cursor in event.c. A cursor
 * that meets damage ends early and marks its chunk, which fails the visit. */
#pragma once

#include "common/capture/plane.h"

/* A run of one line's events. */
struct xchunk {
    const struct xplane *plane;
    const struct xline *line;
    size_t index;         /* in the line */
    struct extent bytes;  /* all of it, as repeated XLine.events */
    struct wire unread;   /* where xchunk_next() goes on */
    size_t event_count;   /* read so far */
    struct buffer output; /* for the visitor to hand results from decode to commit; starts empty */
    bool malformed;
};

struct xevent {
    struct xchunk *chunk;
    const struct xevent_metadata *metadata; /* never NULL */
    uint32_t position;                      /* of the metadata in its plane */
    struct str message;

    /* Set by xevent_decode(). */
    int64_t offset_ps, duration_ps;
    int64_t occurrences;
    bool is_aggregated; /* a total of `occurrences` events, with no place in time */
    struct wire stats;  /* read with xevent_stats() */
};

struct xstats {
    const struct xplane *plane;
    struct wire unread;
    uint8_t tag;
    bool *malformed; /* NULL for stats that were checked with their plane */
    bool strayed;    /* it has met a field that is not a stat in its usual form */
};

struct xstat {
    const struct xstat_metadata *metadata; /* never NULL */
    unsigned type;
    struct str message;
    const uint8_t *value_at; /* NULL if the fields are out of order */
};

enum xvalue_kind {
    XVALUE_NONE,
    XVALUE_DOUBLE,
    XVALUE_UINT64,
    XVALUE_INT64,
    XVALUE_TEXT,
    XVALUE_BYTES
};

/* Writers switch between signed and unsigned for one stat, so both are the same 64 bits. */
struct xvalue {
    enum xvalue_kind kind;
    uint64_t bits;   /* of a number */
    struct str text; /* of text or bytes; a reference is already resolved */
};

/* The slow paths of the inline functions below, which accept fields in any order. */
struct found_message {
    struct wire rest;
    struct str message; /* `data` is NULL if there is none */
    int64_t metadata_id;
};
struct found_message find_message(struct wire wire, uint32_t tag, bool *malformed);
struct xevent xevent_decode_any(struct xchunk *chunk, uint32_t position, struct str message);
struct xvalue xstat_value_any(const struct xplane *plane, struct str message, bool *malformed);
bool xstat_is_sound(struct str message);

/* Steps over a message under 16 KiB that has the tag, and returns its first byte, or NULL. */
HOT const uint8_t *hop_message(struct wire *wire, uint8_t tag)
{
    const uint8_t *at = wire->at;
    ptrdiff_t size = at[1], head = 2;
    if (unlikely(at[0] != tag))
        return NULL;
    if (unlikely(size > 127)) {
        size += (at[2] - 1) * 128;
        head = 3;
        if (at[2] > 127)
            return NULL;
    }
    if (unlikely(head + size > wire->end - at))
        return NULL;
    wire->at = at + head + size;
    return at + head;
}

/* Repeats hop_message() until it fails or reaches offset `stop`. Returns the bytes stepped over. */
size_t hop_messages(struct str bytes, uint8_t tag, size_t stop);

struct event_place {
    int64_t offset_ps, duration_ps;
};

/* The earlier event comes first. Of two that start together the longer comes first, so parents
 * precede their children. */
static inline bool event_place_precedes(struct event_place a, struct event_place b)
{
    return a.offset_ps != b.offset_ps ? a.offset_ps < b.offset_ps : a.duration_ps > b.duration_ps;
}

/* Whether a run of events is in that order. An event in an unusual form counts as disorder. */
struct event_order {
    bool is_ordered, has_events;
    struct event_place first, last;
};

void event_order_add(struct event_order *order, const uint8_t *event);

/* As hop_messages() for events, and adds them to `order` for as long as it `is_ordered`. */
size_t hop_events(struct str bytes, size_t stop, struct event_order *order);

/* The next message with the tag, and its metadata id. `after_id` is NULL if the id was not the
 * message's first field. */
HOT bool next_message(struct wire *wire, uint8_t tag, bool *malformed, struct str *message,
                      int64_t *metadata_id, const uint8_t **after_id)
{
    if (wire_done(wire))
        return false;
    struct wire rest = *wire;
    const uint8_t *at = hop_message(&rest, tag);
    if (likely(at && at[0] == TAG_METADATA_ID)) {
        uint64_t is_long = at[1] >> 7, id = (at[1] & 127U) | ((uint64_t)at[2] << 7 & -is_long);
        *after_id =
            unlikely(id >> 14) ? wire_varint_padded(at + 1, &id, rest.at + 1) : at + 2 + is_long;
        if (likely(*after_id <= rest.at)) {
            *message = wire_rest((struct wire){at, rest.at});
            *metadata_id = (int64_t)id;
            *wire = rest;
            return true;
        }
    }
    struct found_message found = find_message(*wire, tag, malformed);
    *wire = found.rest;
    *message = found.message;
    *metadata_id = found.metadata_id;
    *after_id = NULL;
    return found.message.data;
}

/* The next event with only its metadata, which is enough to skip most events. */
HOT bool xchunk_peek(struct xchunk *chunk, struct xevent *event)
{
    int64_t id;
    if (!next_message(&chunk->unread, TAG_LINE_EVENT, &chunk->malformed, &event->message, &id,
                      &event->stats.at))
        return false;
    chunk->event_count++;
    event->chunk = chunk;
    event->position = id_index_find(&chunk->plane->event_ids, id);
    event->metadata = &chunk->plane->events.items[event->position];
    return true;
}

/* Decodes an event whose stats will all be read, without stepping over them first. Its times are
 * right only after xevent_settle(). */
HOT void xevent_open(struct xevent *event)
{
    const uint8_t *at = event->stats.at;
    const uint8_t *end = (const uint8_t *)event->message.data + event->message.size;
    uint64_t offset_ps = 0, duration_ps = 0;
    if (likely(at)) {
        if (likely(*at == TAG_EVENT_OFFSET_PS && at < end))
            at = wire_varint_padded(at + 1, &offset_ps, end + 1);
        if (likely(*at == TAG_EVENT_DURATION_PS && at < end))
            at = wire_varint_padded(at + 1, &duration_ps, end + 1);
    }
    event->stats =
        (struct wire){likely(at && at <= end) ? at : (const uint8_t *)event->message.data, end};
    event->offset_ps = (int64_t)offset_ps;
    event->duration_ps = (int64_t)duration_ps;
    event->occurrences = 1;
    event->is_aggregated = false;
}

/* Decodes the event again if its fields were in an unusual order. `strayed` comes from the cursor
 * that has read all of the event's stats. */
HOT void xevent_settle(struct xevent *event, bool strayed)
{
    if (likely(!strayed))
        return;
    /* Member by member, as assigning the whole would keep every event out of registers. */
    struct xevent any = xevent_decode_any(event->chunk, event->position, event->message);
    event->offset_ps = any.offset_ps;
    event->duration_ps = any.duration_ps;
    event->occurrences = any.occurrences;
    event->is_aggregated = any.is_aggregated;
    event->stats = any.stats;
}

HOT void xevent_decode(struct xevent *event)
{
    xevent_open(event);
    struct wire rest = event->stats;
    while (!wire_done(&rest) && hop_message(&rest, TAG_EVENT_STAT))
        continue;
    xevent_settle(event, !wire_done(&rest));
}

/* The next event, decoded. */
HOT bool xchunk_next(struct xchunk *chunk, struct xevent *event)
{
    if (!xchunk_peek(chunk, event))
        return false;
    xevent_decode(event);
    return true;
}

/* Peeks again at an earlier event. `offset` is what xchunk_offset() gave just before that event. */
void xchunk_peek_at(struct xchunk *chunk, uint32_t offset, struct xevent *event);

HOT uint32_t xchunk_offset(const struct xchunk *chunk)
{
    return (uint32_t)((const char *)chunk->unread.at - chunk->bytes.data);
}

/* After the capture's start. Exact, whatever the capture holds. */
HOT int128 xevent_start_ps(const struct xevent *event)
{
    return event->chunk->line->start_ps + event->offset_ps;
}

/* An aggregated event has no place in time, so its total may pass the limit. */
HOT struct window xevent_window(const struct xevent *event)
{
    return window_within_limit(xevent_start_ps(event), event->duration_ps, !event->is_aggregated);
}

HOT struct xstats xevent_stats(const struct xevent *event)
{
    struct xchunk *chunk = event->chunk;
    return (struct xstats){.plane = chunk->plane,
                           .unread = event->stats,
                           .tag = TAG_EVENT_STAT,
                           .malformed = &chunk->malformed};
}

HOT struct xstats xmetadata_stats(const struct xplane *plane,
                                  const struct xevent_metadata *metadata)
{
    return (struct xstats){
        .plane = plane, .unread = wire_over(metadata->message), .tag = TAG_METADATA_STAT};
}

HOT struct xstats xplane_stats(const struct xplane *plane)
{
    return (struct xstats){
        .plane = plane, .unread = wire_over(plane->own_stats), .tag = TAG_PLANE_STAT};
}

/* The next stat's name and type. Its value is decoded only on request. */
HOT bool xstats_next(struct xstats *stats, struct xstat *stat)
{
    const uint8_t *at = stats->unread.at;
    int64_t id = 0;
    if (wire_done(&stats->unread))
        return false;
    /* Nearly always: the tag, a length under 128, and an id under 128, which one word shows. */
    uint64_t head = load_le64(at);
    ptrdiff_t size = at[1];
    if (likely((head & 0x80ff80ff) == (TAG_METADATA_ID << 16 | (uint32_t)stats->tag) && size >= 2 &&
               size + 2 <= stats->unread.end - at)) {
        stats->unread.at = at + 2 + size;
        *stat = (struct xstat){.metadata = xplane_stat(stats->plane, at[3]),
                               .type = stats->plane->small_stat_types[at[3]],
                               .message = {(const char *)at + 2, (size_t)size},
                               .value_at = at + 4};
        return true;
    }
    *stat = (struct xstat){0};
    bool found = next_message(&stats->unread, stats->tag, stats->malformed, &stat->message, &id,
                              &stat->value_at);
    stats->strayed |= !stat->value_at;
    stat->metadata = xplane_stat(stats->plane, id);
    stat->type = stat->metadata->type;
    return found;
}

/* A short cut for the usual form of an integer; if it fails, xstat_value() may still find one. */
HOT bool xstat_plain_integer(const struct xstat *stat, uint64_t *bits)
{
    const uint8_t *at = stat->value_at;
    const uint8_t *end = (const uint8_t *)stat->message.data + stat->message.size;
    return at && (*at == TAG_STAT_INT64 || *at == TAG_STAT_UINT64) &&
           wire_varint_padded(at + 1, bits, end + 1) == end;
}

HOT struct xvalue xstat_value(const struct xstats *stats, const struct xstat *stat)
{
    const uint8_t *at = stat->value_at;
    const uint8_t *end = (const uint8_t *)stat->message.data + stat->message.size;
    uint64_t number;
    if (likely(at && at < end)) {
        const uint8_t *after = wire_varint_padded(at + 1, &number, end + 1);
        if (after == end && (*at == TAG_STAT_INT64 || *at == TAG_STAT_UINT64))
            return (struct xvalue){.kind = *at == TAG_STAT_INT64 ? XVALUE_INT64 : XVALUE_UINT64,
                                   .bits = number,
                                   .text = {0}};
        if (after == end && *at == TAG_STAT_REFERENCE)
            return (struct xvalue){.kind = XVALUE_TEXT,
                                   .bits = 0,
                                   .text = xplane_stat(stats->plane, (int64_t)number)->name};
        if (*at == TAG_STAT_STRING && after <= end && number == (uint64_t)(end - after))
            return (struct xvalue){
                .kind = XVALUE_TEXT, .bits = 0, .text = {(const char *)after, number}};
    }
    /* Copied member by member, for the same reason as in xevent_settle(). */
    struct xvalue any = xstat_value_any(stats->plane, stat->message, stats->malformed);
    return (struct xvalue){
        .kind = any.kind, .bits = any.bits, .text = {any.text.data, any.text.size}};
}

/* The value of the first stat of a type; XVALUE_NONE if there is none. */
struct xvalue xstats_find(struct xstats stats, unsigned type);

HOT bool xvalue_is_integer(struct xvalue value)
{
    return value.kind == XVALUE_INT64 || value.kind == XVALUE_UINT64;
}

HOT int64_t xvalue_integer(struct xvalue value, int64_t otherwise)
{
    return xvalue_is_integer(value) ? (int64_t)value.bits : otherwise;
}

/* Any kind of number. */
double xvalue_real(struct xvalue value, double otherwise);

/* Appends the value as text, unescaped; opaque bytes are only counted. */
HOT void xvalue_print(struct buffer *out, struct xvalue value)
{
    if (xvalue_is_integer(value))
        buffer_integer(out, value.kind == XVALUE_INT64 ? (int128)(int64_t)value.bits : value.bits);
    else if (value.kind == XVALUE_DOUBLE)
        buffer_real(out, xvalue_real(value, 0));
    else if (value.kind == XVALUE_BYTES)
        buffer_printf(out, "<%zu bytes>", value.text.size);
    else
        buffer_add(out, value.text);
}
