#include "common/capture/spool_check.h"

#include <inttypes.h>

#include "common/capture/event.h"

enum {
    SMALL_MESSAGE_BYTES = 1 << 20,
    BEFORE_PLANES_LIMIT_BYTES = 16 << 20, /* profilers write the planes first */
};

static enum message_type type_of_field(enum message_type parent, uint32_t tag)
{
    static const struct {
        enum message_type parent, type;
        uint32_t tag;
    } fields[] = {
        {.parent = MESSAGE_SPACE, .tag = TAG_SPACE_PLANE, .type = MESSAGE_PLANE},
        {.parent = MESSAGE_PLANE, .tag = TAG_PLANE_LINE, .type = MESSAGE_LINE},
        {.parent = MESSAGE_PLANE, .tag = TAG_PLANE_EVENT_METADATA, .type = MESSAGE_METADATA_ENTRY},
        {.parent = MESSAGE_PLANE, .tag = TAG_PLANE_STAT_METADATA, .type = MESSAGE_METADATA_ENTRY},
        {.parent = MESSAGE_PLANE, .tag = TAG_PLANE_STAT, .type = MESSAGE_FLAT},
        {.parent = MESSAGE_LINE, .tag = TAG_LINE_EVENT, .type = MESSAGE_FLAT},
        {.parent = MESSAGE_METADATA_ENTRY, .tag = TAG_MAP_VALUE, .type = MESSAGE_FLAT},
        {.parent = MESSAGE_HLO_PROTO, .tag = BYTES_TAG(1), .type = MESSAGE_HLO_MODULE},
        {.parent = MESSAGE_HLO_PROTO, .tag = BYTES_TAG(3), .type = MESSAGE_FLAT},
        {.parent = MESSAGE_HLO_MODULE, .tag = BYTES_TAG(3), .type = MESSAGE_HLO_COMPUTATION},
        {.parent = MESSAGE_HLO_COMPUTATION, .tag = BYTES_TAG(2), .type = MESSAGE_FLAT},
    };
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (fields[i].parent == parent && fields[i].tag == tag)
            return fields[i].type;
    return MESSAGE_OPAQUE;
}

static int malformed(const struct spool_check *check)
{
    return fail("byte %" PRIu64 ": malformed field; the file is damaged, so copy it again",
                check->next_field);
}

static int check_limits(struct spool_check *check, enum message_type type, uint64_t size)
{
    enum message_type parent = check->open[check->depth].type;
    check->has_plane |= type == MESSAGE_PLANE;
    if (parent == MESSAGE_SPACE && !check->has_plane &&
        check->next_field + size > BEFORE_PLANES_LIMIT_BYTES)
        return fail("this is not a capture; look for a file named *.xplane.pb");
    if (type != MESSAGE_PLANE && type != MESSAGE_LINE && size > RECORD_LIMIT_BYTES)
        return fail("byte %" PRIu64 ": a field passes the limit of 2 GiB", check->next_field);
    if (parent == MESSAGE_SPACE)
        return count_plane(&check->counts);
    return type == MESSAGE_LINE ? count_line(&check->counts) : 0;
}

/* Enters or skips the field that starts with `bytes`: 1, 0 if more bytes are needed, or -1. */
static int take_field(struct spool_check *check, struct str bytes)
{
    uint64_t left = check->open[check->depth].end - check->next_field;
    struct wire wire = wire_over(bytes = str_head(bytes, left));
    struct wire_field field;
    if (!wire_head(&wire, &field))
        return bytes.size < MIN(left, WIRE_HEAD_MAX_BYTES) ? 0 : malformed(check);
    uint64_t head_size = bytes.size - wire_rest(wire).size;
    uint64_t size = (field.tag & 7) == WIRE_BYTES ? field.value : 0;
    enum message_type type = type_of_field(check->open[check->depth].type, field.tag);
    if (size > left - head_size)
        return malformed(check);
    if (check_limits(check, type, size))
        return -1;
    check->next_field += head_size;
    if (type == MESSAGE_PLANE || (type != MESSAGE_OPAQUE && size > SMALL_MESSAGE_BYTES)) {
        check->open[++check->depth].type = type;
        check->open[check->depth].end = check->next_field + size;
    } else {
        check->next_field += size;
    }
    return 1;
}

/* Events and metadata come in millions, so runs of them are skipped by a faster loop. That loop
 * reads a few bytes ahead, so it stops before the end of `bytes`. */
static size_t skip_small_messages(const struct spool_check *check, struct str bytes)
{
    enum message_type parent = check->open[check->depth].type;
    uint8_t tag = (uint8_t)*str_data(bytes);
    bool is_repeated = parent == MESSAGE_LINE
                           ? tag == TAG_LINE_EVENT
                           : type_of_field(parent, tag) == MESSAGE_METADATA_ENTRY;
    if (!is_repeated || bytes.size <= WIRE_HEAD_MAX_BYTES)
        return 0;
    return hop_messages(str_head(bytes, check->open[check->depth].end - check->next_field), tag,
                        bytes.size - WIRE_HEAD_MAX_BYTES);
}

static int check_block(void *context, struct str block)
{
    struct spool_check *check = context;
    uint64_t block_start = check->seen_bytes;
    check->seen_bytes += block.size;
    while (block.size && check->next_field < check->seen_bytes) {
        while (check->next_field == check->open[check->depth].end)
            check->depth--;
        struct str bytes;
        if (check->head.size) {
            buffer_add(&check->head, str_head(block, WIRE_HEAD_MAX_BYTES));
            bytes = buffer_view(&check->head);
        } else {
            bytes = str_after(block, check->next_field - block_start);
            size_t skipped = skip_small_messages(check, bytes);
            check->next_field += skipped;
            if (skipped)
                continue;
        }
        int found = take_field(check, bytes);
        if (!found && !check->head.size)
            buffer_add(&check->head, bytes);
        if (found <= 0)
            return found ? -1 : memory_check();
        check->head.size = 0;
    }
    return 0;
}

void spool_check_begin(struct spool_check *check, struct spool *spool, enum message_type type)
{
    *check = (struct spool_check){.open = {{.type = type, .end = UINT64_MAX}}};
    spool->check = check_block;
    spool->check_context = check;
}

void spool_check_end(struct spool_check *check, struct spool *spool)
{
    spool->check = NULL;
    buffer_free(&check->head);
}
