#include "common/bytes/scan.h"

#include <inttypes.h>

enum { WINDOW_MIN_BYTES = 1024, WINDOW_MAX_BYTES = 128 << 10 };

int file_window_show(struct file_window *window, uint64_t offset, size_t size, struct str *bytes)
{
    uint64_t left = window->file.offset + window->file.size - offset;
    uint64_t window_end = window->offset + window->bytes.size;
    if (offset < window->offset || offset + MIN(size, left) > window_end) {
        /* Reads grow while fields are near each other, and shrink after a long skip. */
        bool is_near = offset >= window->offset && offset < window_end + WINDOW_MIN_BYTES;
        size_t usual = is_near ? MIN(2 * window->bytes.size, WINDOW_MAX_BYTES) : 0;
        usual = MAX(usual, WINDOW_MIN_BYTES);
        struct extent part = {.data = NULL,
                              .fd = window->file.fd,
                              .offset = offset,
                              .size = MIN(MAX(size, usual), left)};
        window->offset = offset;
        if (extent_load(&part, &window->bytes))
            return -1;
    }
    *bytes = str_after(buffer_view(&window->bytes), offset - window->offset);
    return 0;
}

int scan_next(struct scan *scan, struct scan_field *field)
{
    const struct extent *file = &scan->window->file;
    uint64_t left = scan->end - scan->at, place = scan->at - file->offset;
    struct wire_field head;
    struct str bytes;
    if (!left)
        return 0;
    if (file_window_show(scan->window, scan->at, WIRE_HEAD_MAX_BYTES, &bytes))
        return -1;
    bytes = str_head(bytes, left);
    struct wire wire = wire_over(bytes);
    bool is_sound = wire_head(&wire, &head);
    uint64_t head_size = bytes.size - wire_rest(wire).size;
    uint64_t size = is_sound && (head.tag & 7) == WIRE_BYTES ? head.value : 0;
    if (!is_sound || size > left - head_size) {
        if (scan->end == file->offset + file->size && (is_sound || left < WIRE_HEAD_MAX_BYTES))
            return fail("byte %" PRIu64 ": truncated: a field that starts here runs past the end "
                        "at byte %" PRIu64 "; copy or record the file again",
                        place, file->size);
        return fail("byte %" PRIu64 ": malformed field; the file is damaged, so copy it again",
                    place);
    }
    *field = (struct scan_field){
        .tag = head.tag,
        .value = head.value,
        .whole = {.data = NULL, .fd = file->fd, .offset = scan->at, .size = head_size + size},
        .body = {.data = NULL, .fd = file->fd, .offset = scan->at + head_size, .size = size}};
    scan->at += head_size + size;
    return 1;
}

int scan_copy(struct file_window *window, struct extent part, struct buffer *out,
              size_t limit_bytes)
{
    struct str bytes;
    if (out->size + part.size > limit_bytes)
        return fail("byte %" PRIu64 ": a message of %" PRIu64 " bytes passes the limit of %zu",
                    part.offset - window->file.offset, out->size + part.size, limit_bytes);
    if (part.size > WINDOW_MAX_BYTES) {
        char *at = buffer_reserve(out, part.size);
        if (!at || file_read_at(part.fd, at, part.size, part.offset))
            return -1;
        out->size += part.size;
        return 0;
    }
    if (file_window_show(window, part.offset, part.size, &bytes))
        return -1;
    buffer_add(out, str_head(bytes, part.size));
    return memory_check();
}
