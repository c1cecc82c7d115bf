#include "common/bytes/backlog.h"

enum { MEMORY_BYTES = 1 << 20 };

int backlog_add(struct backlog *backlog, struct str item)
{
    if (backlog->latest.size >= MEMORY_BYTES) {
        if (spool_write(&backlog->earlier, buffer_view(&backlog->latest)))
            return -1;
        backlog->latest.size = 0;
    }
    buffer_add(&backlog->latest, item);
    return 0;
}

static int take_all(struct str items, size_t item_bytes, int (*take)(void *, const void *),
                    void *context)
{
    for (size_t offset = 0; offset < items.size; offset += item_bytes)
        if (take(context, items.data + offset))
            return -1;
    return 0;
}

int backlog_drain(struct backlog *backlog, size_t item_bytes,
                  int (*take)(void *context, const void *item), void *context)
{
    struct buffer block = {0};
    struct extent part = {.fd = backlog->earlier.fd};
    int result = memory_check();
    for (; part.offset < backlog->earlier.size && !result; part.offset += part.size) {
        part.size = MIN(backlog->earlier.size - part.offset, item_bytes << 12);
        struct extent loaded = part;
        result = extent_load(&loaded, &block)
                     ? -1
                     : take_all(extent_view(loaded), item_bytes, take, context);
    }
    result = result ? result : take_all(buffer_view(&backlog->latest), item_bytes, take, context);
    buffer_free(&block);
    backlog_free(backlog);
    return result;
}

void backlog_free(struct backlog *backlog)
{
    buffer_free(&backlog->latest);
    spool_close(&backlog->earlier);
}
