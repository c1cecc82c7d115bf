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
        struct found_message found = {.rest = wire, .message = field.bytes, .metadata_id = 0};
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

/* Returns where the duration's field would be, or NULL if the offset is not in its usual place. */
HOT const uint8_t *read_offset(const uint8_t *event, int64_t *offset_ps)
{
    uint64_t number;
    if (likely(*event == TAG_METADATA_ID))
        event = likely(!(event[1] & event[2] & 128))
                    ? event + 2 + (event[1] >> 7)
                    : wire_varint_padded(event + 1, &number, event);
    if (unlikely(*event != TAG_EVENT_OFFSET_PS))
        return NULL;
    event = wire_varint_padded(event + 1, &number, NULL);
    *offset_ps = (int64_t)number;
    return event;
}

void event_order_add(struct event_order *order, const uint8_t *event)
{
    struct event_place place = {0};
    uint64_t duration_ps = 0;
    const uint8_t *rest = read_offset(event, &place.offset_ps);
    if (rest && *rest == TAG_EVENT_DURATION_PS)
        wire_varint_padded(rest + 1, &duration_ps, NULL);
    place.duration_ps = (int64_t)duration_ps;
    order->is_ordered &= rest && !(order->has_events && event_place_precedes(place, order->last));
    order->first = order->has_events ? order->first : place;
    order->last = place;
    order->has_events = true;
}

/* The bytes of an event's offset as one number, which sorts as the offsets do and is quicker to
 * get. 0 if the offset is in any unusual form. */
HOT uint64_t offset_bytes(const uint8_t *event)
{
    const uint8_t *tag = event + 2 + (event[1] >> 7);
    uint64_t word = load_le64(tag + 1), stops = ~word & 0x8080808080808080,
             mask = stops ^ (stops - 1);
    bool is_usual = (*event == TAG_METADATA_ID) & !(event[1] & event[2] & 128) &
                    (*tag == TAG_EVENT_OFFSET_PS) & (stops != 0) & ((word & mask) > mask >> 8);
    return is_usual ? word & mask : 0;
}

size_t hop_events(struct str bytes, size_t stop, struct event_order *order)
{
    if (!order->is_ordered)
        return hop_messages(bytes, TAG_LINE_EVENT, stop);
    struct wire wire = wire_over(bytes);
    const uint8_t *limit = wire.at + MIN(stop, bytes.size), *previous = NULL;
    uint64_t previous_bytes = 0;
    /* An event that starts after the one before it needs no closer look. */
    for (const uint8_t *event; wire.at < limit && (event = hop_message(&wire, TAG_LINE_EVENT));
         previous = event) {
        uint64_t bytes_now = offset_bytes(event);
        if (unlikely(bytes_now <= previous_bytes || !previous_bytes)) {
            if (previous)
                event_order_add(order, previous);
            event_order_add(order, event);
        }
        previous_bytes = bytes_now;
    }
    if (previous)
        event_order_add(order, previous);
    return bytes.size - wire_rest(wire).size;
}

void xchunk_peek_at(struct xchunk *chunk, uint32_t offset, struct xevent *event)
{
    struct xchunk rest = {.plane = chunk->plane,
                          .unread = wire_over(str_after(extent_view(chunk->bytes), offset))};
    *event = (struct xevent){.metadata = chunk->plane->events.items};
    xchunk_peek(&rest, event);
    event->chunk = chunk;
}

struct xevent xevent_decode_any(struct xchunk *chunk, uint32_t position, struct str message)
{
    struct wire wire = wire_over(message);
    struct xevent event = {.chunk = chunk,
                           .metadata = &chunk->plane->events.items[position],
                           .position = position,
                           .message = message,
                           .occurrences = 1,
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
            value = (struct xvalue){.kind = XVALUE_TEXT,
                                    .bits = 0,
                                    .text = xplane_stat(plane, (int64_t)field.value)->name};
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
