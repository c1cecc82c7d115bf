/* Walks the protobuf fields of a file, and reads only the bytes that it needs. */
#pragma once

#include "common/bytes/file.h"
#include "common/bytes/wire.h"

/* The part of a file that was read last. Cursors over the same file may share one. */
struct file_window {
    struct extent file;
    uint64_t offset;
    struct buffer bytes;
};

/* At least `size` bytes from `offset` on, fewer only at the file's end. */
MUST_CHECK int file_window_show(struct file_window *window, uint64_t offset, size_t size,
                                struct str *bytes);

struct scan {
    struct file_window *window;
    uint64_t at, end;
};

struct scan_field {
    uint32_t tag;
    uint64_t value;
    struct extent whole, body; /* with and without the tag and length */
};

static inline struct scan scan_over(struct file_window *window, struct extent message)
{
    return (struct scan){window, message.offset, message.offset + message.size};
}

/* 1, 0 at the end, or -1 with the place of the damage. */
MUST_CHECK int scan_next(struct scan *scan, struct scan_field *field);

/* Appends a part of the window's file, if the result stays within `limit_bytes`. */
MUST_CHECK int scan_copy(struct file_window *window, struct extent part, struct buffer *out,
                         size_t limit_bytes);
