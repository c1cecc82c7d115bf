#include "common/capture/event.h"

static void check_done(const struct wire *wire, bool *malformed)
{
    if (!wire_done(wire) && malformed)
        *malformed = true;
}

struct found_message find_message(struct wire wire, uint32_t tag, bool *malformed)
{
    struct wire_field field;
    while (wire_next(&wire, &field)) {
        if (field.tag != tag)
            continue;
        struct found_message found = {wire, field.bytes, 0};
        for (wire = wire_over(field.bytes); wire_next(&wire, &field);)
            if (field.tag == TAG_METADATA_ID)
                found.metadata_id = (int64_t)field.value;
        check_done(&wire, malformed);
        return found;
    }
    check_done(&wire, malformed);
    return (struct found_message){.rest = {wire.end, wire.end}};
}

size_t hop_messages(struct str bytes, uint8_t tag, size_t stop)
{
    struct wire wire = wire_over(bytes);
    for (const uint8_t *limit = wire.at + MIN(stop, bytes.size); wire.at < limit;)
        if (!hop_message(&wire, tag))
            break;
    return bytes.size - wire_rest(wire).size;
}

void xchunk_peek_at(struct xchunk *chunk, uint32_t offset, struct xevent *event)
{
    struct xchunk rest = {chunk->plane,
                          .unread = wire_over(str_after(extent_view(chunk->bytes), offset))};
    *event = (struct xevent){.metadata = chunk->plane->events.items};
    xchunk_peek(&rest, event);
    event->chunk = chunk;
}

struct xevent xevent_decode_any(struct xchunk *chunk, uint32_t position, struct str message)
{
    struct wire wire = wire_over(message);
    struct xevent event = {
        chunk,        &chunk->plane->events.items[position], position, message, .occurrences = 1,
        .stats = wire};
    struct wire_field field;
    for (bool has_stats = false; wire_next(&wire, &field);) {
        has_stats |= field.tag == TAG_EVENT_STAT;
        event.stats = has_stats ? event.stats : wire;
        if (field.tag == TAG_EVENT_DURATION_PS)
            event.duration_ps = (int64_t)field.value;
        if (field.tag == TAG_EVENT_OFFSET_PS || field.tag == TAG_EVENT_OCCURRENCES) {
            event.is_aggregated = field.tag == TAG_EVENT_OCCURRENCES;
            event.offset_ps = event.is_aggregated ? 0 : (int64_t)field.value;
            event.occurrences = event.is_aggregated ? (int64_t)field.value : 1;
        }
    }
    check_done(&wire, &event.chunk->malformed);
    return event;
}

struct xvalue xstat_value_any(const struct xplane *plane, struct str message, bool *malformed)
{
    struct xvalue value = {0};
    struct wire wire = wire_over(message);
    struct wire_field field;
    while (wire_next(&wire, &field)) {
        switch (field.tag) {
        case TAG_STAT_DOUBLE:
            value = (struct xvalue){.kind = XVALUE_DOUBLE, .bits = field.value};
            break;
        case TAG_STAT_UINT64:
            value = (struct xvalue){.kind = XVALUE_UINT64, .bits = field.value};
            break;
        case TAG_STAT_INT64:
            value = (struct xvalue){.kind = XVALUE_INT64, .bits = field.value};
            break;
        case TAG_STAT_STRING:
            value = (struct xvalue){.kind = XVALUE_TEXT, .text = field.bytes};
            break;
        case TAG_STAT_BYTES:
            value = (struct xvalue){.kind = XVALUE_BYTES, .text = field.bytes};
            break;
        case TAG_STAT_REFERENCE:
            value = (struct xvalue){XVALUE_TEXT, 0, xplane_stat(plane, (int64_t)field.value)->name};
            break;
        }
    }
    check_done(&wire, malformed);
    return value;
}

bool xstat_is_sound(struct str message)
{
    struct wire wire = wire_over(message);
    for (struct wire_field field; wire_next(&wire, &field);)
        continue;
    return wire_done(&wire);
}

struct xvalue xstats_find(struct xstats stats, unsigned type)
{
    for (struct xstat stat; xstats_next(&stats, &stat);)
        if (stat.type == type)
            return xstat_value(&stats, &stat);
    return (struct xvalue){0};
}

double xvalue_real(struct xvalue value, double otherwise)
{
    double real;
    memcpy(&real, &value.bits, sizeof real);
    return value.kind == XVALUE_DOUBLE   ? real
           : value.kind == XVALUE_UINT64 ? (double)value.bits
           : value.kind == XVALUE_INT64  ? (double)(int64_t)value.bits
                                         : otherwise;
}
