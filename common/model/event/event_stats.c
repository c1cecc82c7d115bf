#include "common/model/event/event_stats.h"

bool stat_is_empty(const struct xplane *plane, struct str message)
{
    struct xvalue value = xstat_value_any(plane, message, NULL);
    return !value.kind || (value.kind == XVALUE_TEXT && !value.text.size);
}

uint64_t stat_number_any(const struct event_stats *stats, enum xstat_type type, uint64_t otherwise)
{
    struct xvalue value = stat_value(stats, type);
    return xvalue_is_integer(value) || str_to_u64(value.text, &value.bits) ? value.bits : otherwise;
}
