#include "common/bytes/escape.h"

#include <ctype.h>

typedef signed char block __attribute__((vector_size(16)));
typedef uint64_t words __attribute__((vector_size(16)));

/* Bytes of 128 and more are negative here, so one comparison finds them and the controls. */
#define MAY_NEED_ESCAPE(c, style)                                                                  \
    (((c) < ' ') | ((c) == 127) | ((c) == '\\') |                                                  \
     ((c) == (signed char)((style) == ESCAPE_JSON ? '"' : '\\')))

static bool any(block found)
{
    return ((words)found)[0] | ((words)found)[1];
}

/* How many leading bytes need no escape. */
static size_t plain_bytes(struct str text, enum escape_style style)
{
    size_t size = 0;
    for (block c; style != ESCAPE_XML && text.size - size >= sizeof c; size += sizeof c) {
        memcpy(&c, text.data + size, sizeof c);
        if (any(MAY_NEED_ESCAPE(c, style)))
            break;
    }
    while (size < text.size && !MAY_NEED_ESCAPE((signed char)text.data[size], style) &&
           !(style == ESCAPE_XML && strchr("<>&\"'", text.data[size])))
        size++;
    return size;
}

/* The length of the first character if it is valid UTF-8 beyond ASCII, else 0. */
static size_t decode_utf8(struct str text, uint32_t *code)
{
    static const uint32_t lowest[] = {0, 0, 0x80, 0x800, 0x10000};
    uint8_t lead = (uint8_t)text.data[0];
    size_t size = lead >= 0xf8 ? 0 : lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : lead >= 0xc0 ? 2 : 0;
    if (!size || size > text.size)
        return 0;
    *code = lead & (0x7fU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((text.data[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (text.data[i] & 0x3f);
    }
    return *code >= lowest[size] && *code <= 0x10ffff && *code >> 11 != 0x1b ? size : 0;
}

/* C1 controls, line separators, changes of writing direction, and what XML forbids. */
static bool is_unsafe(uint32_t code)
{
    return code < 0xa0 || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069) || code == 0xfffe || code == 0xffff;
}

static bool starts_with_hex_escape(struct str text)
{
    return text.size >= 4 && str_starts(text, "\\x") && isxdigit((uint8_t)text.data[2]) &&
           isxdigit((uint8_t)text.data[3]);
}

static const char controls[] = "\t\n\r\\", letters[] = "tnr\\";

/* Writes the first character and returns its length. */
static size_t escape_one(struct buffer *out, struct str text, enum escape_style style)
{
    char c = text.data[0];
    const char *control = c ? strchr(controls, c) : NULL;
    uint32_t code = (uint8_t)c;
    size_t size = code < 128 ? 1 : decode_utf8(text, &code);
    bool stays = style == ESCAPE_CSV ? control && !starts_with_hex_escape(text)
                                     : c == '\\' && style >= ESCAPE_XML;

    if (stays || (size > 1 && !is_unsafe(code))) {
        buffer_add(out, str_head(text, size));
    } else if (control && style != ESCAPE_CSV) {
        buffer_add(out, (struct str){(char[]){'\\', letters[control - controls]}, 2});
    } else if (style == ESCAPE_JSON && size) {
        buffer_printf(out, c == '"' ? "\\\"" : "\\u%04x", code);
    } else if (style == ESCAPE_XML && c >= ' ' && c < 127) {
        buffer_printf(out, "&#%d;", c);
    } else {
        buffer_printf(out, style == ESCAPE_JSON ? "\\\\x%02x" : "\\x%02x", (uint8_t)c);
        return 1;
    }
    return size;
}

/* Copies the text and returns true if it needs no escape. The last block overlaps the
 * one before. */
static inline bool copy_if_plain(char *to, struct str text, enum escape_style style)
{
    block found = {0}, c;
    if (text.size >= sizeof c) {
        for (size_t at = 0; at + sizeof c < text.size; at += sizeof c) {
            memcpy(&c, text.data + at, sizeof c);
            memcpy(to + at, &c, sizeof c);
            found |= MAY_NEED_ESCAPE(c, style);
        }
        memcpy(&c, text.data + text.size - sizeof c, sizeof c);
        memcpy(to + text.size - sizeof c, &c, sizeof c);
        return !any(found | MAY_NEED_ESCAPE(c, style));
    }
    if (text.size >= sizeof(uint64_t)) {
        words halves = {0};
        for (size_t i = 0; i < 2; i++) {
            uint64_t half;
            memcpy(&half, text.data + i * (text.size - sizeof half), sizeof half);
            memcpy(to + i * (text.size - sizeof half), &half, sizeof half);
            halves[i] = half;
        }
        return !any(MAY_NEED_ESCAPE((block)halves, style));
    }
    bool is_plain = true;
    for (size_t at = 0; at < text.size; at++) {
        to[at] = text.data[at];
        is_plain &= !MAY_NEED_ESCAPE((signed char)text.data[at], style);
    }
    return is_plain;
}

__attribute__((noinline)) static void escape_each(struct buffer *out, struct str text,
                                                  enum escape_style style)
{
    while (text.size) {
        size_t size = plain_bytes(text, style);
        buffer_add(out, str_head(text, size));
        text = str_after(text, size ? size : escape_one(out, text, style));
    }
}

void escape(struct buffer *out, struct str text, enum escape_style style)
{
    char *at = buffer_reserve(out, text.size);
    if (at && style != ESCAPE_XML && copy_if_plain(at, text, style))
        out->size += text.size;
    else
        escape_each(out, text, style);
}

void unescape(struct buffer *out, struct str text, enum escape_style style)
{
    for (const char *slash; text.size && (slash = memchr(text.data, '\\', text.size));) {
        buffer_add(out, str_head(text, (size_t)(slash - text.data)));
        text = str_after(text, (size_t)(slash - text.data));
        const char *letter = text.size > 1 && text.data[1] ? strchr(letters, text.data[1]) : NULL;
        if (starts_with_hex_escape(text)) {
            buffer_char(out, (char)strtol((char[]){text.data[2], text.data[3], 0}, NULL, 16));
            text = str_after(text, 4);
        } else if (letter && style == ESCAPE_TSV) {
            buffer_char(out, controls[letter - letters]);
            text = str_after(text, 2);
        } else {
            buffer_char(out, '\\');
            text = str_after(text, 1);
        }
    }
    buffer_add(out, text);
}
