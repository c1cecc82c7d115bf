/* A growing run of bytes; zeroed means empty. Appending needs no check: see memory.h. */
#pragma once

#include "common/bytes/memory.h"

/* Readable bytes that always follow a buffer's content, so that decoders may load whole words. */
enum { BUFFER_SLACK_BYTES = 64 };

struct buffer {
    char *data;
    size_t size, room;
};

char *buffer_grow(struct buffer *buffer, size_t more_bytes);
void buffer_free(struct buffer *buffer);

/* Where `more_bytes` may be written, or NULL. The caller then adds what it wrote to `size`. */
static inline char *buffer_reserve(struct buffer *buffer, size_t more_bytes)
{
    return buffer->room - buffer->size > more_bytes ? buffer->data + buffer->size
                                                    : buffer_grow(buffer, more_bytes);
}

static inline struct str buffer_view(const struct buffer *buffer)
{
    return buffer->size ? (struct str){buffer->data, buffer->size} : STR("");
}

static inline void buffer_add(struct buffer *buffer, struct str text)
{
    char *at = text.size ? buffer_reserve(buffer, text.size) : NULL;
    if (at) {
        memcpy(at, str_data(text), text.size);
        buffer->size += text.size;
    }
}

static inline void buffer_text(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, str_from(text));
}

static inline void buffer_char(struct buffer *buffer, char c)
{
    buffer_add(buffer, STR_OF(c));
}

/* The content, NUL-terminated, until the buffer next changes. */
const char *buffer_string(struct buffer *buffer);

void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);
void buffer_integer(struct buffer *buffer, int128 value);

/* value / 1000 with no trailing zeros: picoseconds as nanoseconds. */
void buffer_thousandths(struct buffer *buffer, int128 value);
void buffer_millionths(struct buffer *buffer, int128 value);

/* Both write `decimals` decimals, at most 6. buffer_fixed() writes value / 10^decimals, and
 * buffer_rounded() writes what "%.*f" would. */
void buffer_fixed(struct buffer *buffer, int128 value, unsigned decimals);
void buffer_rounded(struct buffer *buffer, double value, unsigned decimals);

/* Uses 15, 16 or 17 digits: the fewest that read back as the same number. */
void buffer_real(struct buffer *buffer, double value);
