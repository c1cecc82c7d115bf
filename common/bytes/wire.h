/* The protobuf wire format: a zero-copy, bounds-checked cursor, and the few writers we need. */
#pragma once

#include <endian.h>

#include "common/bytes/buffer.h"

enum wire_type { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_BYTES = 2, WIRE_FIXED32 = 5 };
enum { WIRE_VARINT_MAX_BYTES = 10, WIRE_HEAD_MAX_BYTES = 2 * WIRE_VARINT_MAX_BYTES };

/* Switching on whole tags treats a field of the wrong type as unknown, as protobuf does. */
#define VARINT_TAG(number) ((number) << 3 | WIRE_VARINT)
#define FIXED64_TAG(number) ((number) << 3 | WIRE_FIXED64)
#define BYTES_TAG(number) ((number) << 3 | WIRE_BYTES)

struct wire {
    const uint8_t *at, *end;
};

struct wire_field {
    uint32_t tag;
    uint64_t value;   /* the number, its raw bits, or the length of `bytes` */
    struct str bytes; /* empty unless the type is WIRE_BYTES */
};

static inline struct wire wire_over(struct str bytes)
{
    static const uint8_t nothing[BUFFER_SLACK_BYTES];
    const uint8_t *at = bytes.size ? (const uint8_t *)bytes.data : nothing;
    return (struct wire){at, at + bytes.size};
}

static inline struct str wire_rest(struct wire wire)
{
    return (struct str){(const char *)wire.at, (size_t)(wire.end - wire.at)};
}

static inline uint64_t load_le64(const void *at)
{
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return le64toh(word);
}

/* False, without moving, if the number is cut short or too long. */
HOT bool wire_varint(struct wire *wire, uint64_t *value)
{
    const uint8_t *at = wire->at;
    uint64_t sum = 0;
    if (likely(at < wire->end && *at < 128)) {
        *value = *wire->at++;
        return true;
    }
    for (unsigned shift = 0; at < wire->end && shift < 64; shift += 7) {
        sum |= (uint64_t)(*at & 127) << shift;
        if (*at++ < 128) {
            wire->at = at;
            *value = sum;
            return true;
        }
    }
    return false;
}

/* Reads a field's tag and its number or length, but not the bytes that a length announces. */
HOT bool wire_head(struct wire *wire, struct wire_field *field)
{
    uint64_t tag;
    if (!wire_varint(wire, &tag) || tag < 8 || tag > UINT32_MAX)
        return false;
    *field = (struct wire_field){.tag = (uint32_t)tag};
    if (likely((tag & 7) == WIRE_VARINT || (tag & 7) == WIRE_BYTES))
        return wire_varint(wire, &field->value);
    ptrdiff_t size = (tag & 7) == WIRE_FIXED64 ? 8 : 4;
    if (((tag & 7) != WIRE_FIXED64 && (tag & 7) != WIRE_FIXED32) || wire->end - wire->at < size)
        return false;
    for (ptrdiff_t i = 0; i < size; i++)
        field->value |= (uint64_t)*wire->at++ << 8 * i;
    return true;
}

/* The next field. False at the end, and at a malformed field, where the cursor stays: so after a
 * loop, wire_done() tells whether the message was sound. */
HOT bool wire_next(struct wire *wire, struct wire_field *field)
{
    struct wire rest = *wire;
    if (!wire_head(&rest, field))
        return false;
    if ((field->tag & 7) == WIRE_BYTES) {
        if (field->value > (uint64_t)(rest.end - rest.at))
            return false;
        field->bytes = (struct str){(const char *)rest.at, field->value};
        rest.at += field->value;
    }
    *wire = rest;
    return true;
}

static inline bool wire_done(const struct wire *wire)
{
    return wire->at == wire->end;
}

/* A varint with no bounds check, for the per-event path. WIRE_VARINT_MAX_BYTES must be readable
 * (see BUFFER_SLACK_BYTES), and the caller compares the returned position with its end. A number
 * that is too long returns `past_end`. */
HOT const uint8_t *wire_varint_padded(const uint8_t *at, uint64_t *value, const uint8_t *past_end)
{
    if (*at < 128) {
        *value = *at;
        return at + 1;
    }
    uint64_t word = load_le64(at), stops = ~word & 0x8080808080808080;
    word &= (stops ^ (stops - 1)) & 0x7f7f7f7f7f7f7f7f;
    word -= (word & 0x7f007f007f007f00) >> 1; /* closes the gaps between the groups of 7 bits */
    word -= 3 * ((word & 0x3fff00003fff0000) >> 2);
    *value = (uint32_t)word | word >> 32 << 28;
    if (likely(stops))
        return at + (unsigned)__builtin_ctzll(stops) / 8 + 1;
    *value |= (uint64_t)(at[8] & 127) << 56;
    if (at[8] < 128)
        return at + 9;
    *value |= (uint64_t)at[9] << 63;
    return at[9] < 128 ? at + 10 : past_end;
}

static inline size_t wire_varint_size(uint64_t value)
{
    return (size_t)(70 - __builtin_clzll(value | 1)) / 7;
}

static inline void wire_put_varint(struct buffer *out, uint64_t value)
{
    char *at = buffer_reserve(out, WIRE_VARINT_MAX_BYTES);
    if (!at)
        return;
    for (; value > 127; value >>= 7)
        *at++ = (char)(value | 128);
    *at++ = (char)value;
    out->size = (size_t)(at - out->data);
}

/* A tag with its number or length. */
static inline void wire_put_head(struct buffer *out, uint32_t tag, uint64_t value)
{
    wire_put_varint(out, tag);
    wire_put_varint(out, value);
}

static inline void wire_put_bytes(struct buffer *out, uint32_t tag, struct str bytes)
{
    wire_put_head(out, tag, bytes.size);
    buffer_add(out, bytes);
}

static inline void wire_put_double(struct buffer *out, uint32_t tag, double value)
{
    uint64_t bits = load_le64(&value); /* swapped if need be */
    wire_put_varint(out, tag);
    buffer_add(out, STR_OF(bits));
}

/* Writes a message whose length is not known yet: pass the result to wire_end_message(). */
static inline size_t wire_begin_message(struct buffer *out, uint32_t tag)
{
    wire_put_head(out, tag, 0);
    return out->size;
}

static inline void wire_end_message(struct buffer *out, size_t start)
{
    size_t size = out->size - start, more = wire_varint_size(size) - 1;
    if (!start || !buffer_reserve(out, more + WIRE_VARINT_MAX_BYTES))
        return;
    if (more)
        memmove(out->data + start + more, out->data + start, size);
    out->size = start - 1;
    wire_put_varint(out, size);
    out->size += size;
}
