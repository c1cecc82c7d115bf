/* The stats of one event, by type. A caller names the types that it wants in a mask, and a value
 * is decoded only when it is asked for. */
#pragma once

#include "common/capture/event.h"

#define NO_ID UINT64_MAX

struct event_stats {
    uint64_t seen; /* XSTAT_BIT()s */
    struct xstats cursor;
    struct xstat found[XSTAT_TYPE_COUNT]; /* set only where `seen` has the bit */
};

/* A stat may repeat. The first value counts, unless that is empty. */
bool stat_is_empty(const struct xplane *plane, struct str message);

/* Copies whole blocks, which the slack after both buffers allows. */
HOT char *stat_copy(char *to, struct str message)
{
    *to++ = (char)message.size;
    memcpy(to, message.data, 16);
    if (message.size > 16)
        memcpy(to, message.data, message.size);
    return to + message.size;
}

/* The stats of these types are appended as they are, and then only stat_has() knows of them. */
struct stat_copies {
    uint64_t types;
    char *end; /* with room for the whole event */
};

/* The cursor is not passed by value, as that copy would stall each event. */
HOT void stats_gather_from(struct event_stats *stats, struct xstats *cursor, uint64_t wanted,
                           struct stat_copies *copies)
{
    uint64_t seen = 0;
    for (struct xstat stat; xstats_next(cursor, &stat);) {
        uint64_t bit = XSTAT_BIT(stat.type);
        struct xstat *found = &stats->found[stat.type];
        if (!((wanted | copies->types) & bit))
            continue;
        if (copies->types & bit)
            copies->end = stat_copy(copies->end, stat.message);
        if (wanted & bit &&
            (likely(!(seen & bit)) || stat_is_empty(cursor->plane, found->message))) {
            found->message = stat.message;
            found->value_at = stat.value_at;
        }
        seen |= bit;
    }
    stats->seen = seen;
    stats->cursor.plane = cursor->plane;
    stats->cursor.malformed = cursor->malformed;
    stats->cursor.strayed = cursor->strayed;
}

static inline void stats_gather(struct event_stats *stats, struct xstats cursor, uint64_t wanted)
{
    stats_gather_from(stats, &cursor, wanted, &(struct stat_copies){0});
}

/* Decodes an event that xchunk_peek() gave, and gathers its stats in the same pass. */
HOT void event_read_copying(struct xevent *event, struct event_stats *stats, uint64_t wanted,
                            struct stat_copies *copies)
{
    xevent_open(event);
    struct xstats cursor = xevent_stats(event);
    stats_gather_from(stats, &cursor, wanted, copies);
    xevent_settle(event, stats->cursor.strayed);
}

HOT void event_read(struct xevent *event, struct event_stats *stats, uint64_t wanted)
{
    event_read_copying(event, stats, wanted, &(struct stat_copies){0});
}

/* The same for an earlier event of the chunk; see xchunk_peek_at(). */
void event_read_at(struct xchunk *chunk, uint32_t offset, struct xevent *event,
                   struct event_stats *stats, uint64_t wanted);

HOT bool stat_has(const struct event_stats *stats, enum xstat_type type)
{
    return stats->seen & XSTAT_BIT(type);
}

HOT struct xvalue stat_value(const struct event_stats *stats, enum xstat_type type)
{
    return stat_has(stats, type) ? xstat_value(&stats->cursor, &stats->found[type])
                                 : (struct xvalue){0};
}

HOT struct str stat_text(const struct event_stats *stats, enum xstat_type type)
{
    return stat_value(stats, type).text;
}

/* For stat_number(). Some writers put a number in a text. */
uint64_t stat_number_any(const struct event_stats *stats, enum xstat_type type, uint64_t otherwise);

HOT uint64_t stat_number(const struct event_stats *stats, enum xstat_type type, uint64_t otherwise)
{
    uint64_t number;
    if (!stat_has(stats, type))
        return otherwise;
    return likely(xstat_plain_integer(&stats->found[type], &number))
               ? number
               : stat_number_any(stats, type, otherwise);
}

/* A group or correlation id, or NO_ID. Writers use negative ones for none. */
HOT uint64_t stat_id(const struct event_stats *stats, enum xstat_type type)
{
    uint64_t id = stat_number(stats, type, NO_ID);
    return (int64_t)id < 0 ? NO_ID : id;
}

#define STATS_OF_DEVICE_TIME                                                                       \
    (XSTAT_BIT(XSTAT_DEVICE_OFFSET_PS) | XSTAT_BIT(XSTAT_DEVICE_DURATION_PS))

/* A TPU's event may also have a time by the device's own clock. */
HOT bool stats_device_time(const struct event_stats *stats, struct window *time)
{
    if ((stats->seen & STATS_OF_DEVICE_TIME) != STATS_OF_DEVICE_TIME)
        return false;
    *time = window_at((int64_t)stat_number(stats, XSTAT_DEVICE_OFFSET_PS, 0),
                      (int64_t)stat_number(stats, XSTAT_DEVICE_DURATION_PS, 0));
    return true;
}
