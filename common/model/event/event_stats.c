#include "common/model/event/event_stats.h"

bool stat_is_empty(const struct xplane *plane, struct str message)
{
    struct xvalue value = xstat_value_any(plane, message, NULL);
    return !value.kind || (value.kind == XVALUE_TEXT && !value.text.size);
}

void event_read_at(struct xchunk *chunk, uint32_t offset, struct xevent *event,
                   struct event_stats *stats, uint64_t wanted)
{
    xchunk_peek_at(chunk, offset, event);
    if (!event->message.data) /* the caller has seen this event before */
        __builtin_unreachable();
    xevent_decode(event);
    stats_gather(stats, xevent_stats(event), wanted);
}

uint64_t stat_number_any(const struct event_stats *stats, enum xstat_type type, uint64_t otherwise)
{
    struct xvalue value = stat_value(stats, type);
    return xvalue_is_integer(value) || str_to_u64(value.text, &value.bits) ? value.bits : otherwise;
}
