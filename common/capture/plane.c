#include "common/capture/plane.h"

#include <inttypes.h>

#include "common/capture/event.h"

int xcapture_narrow(struct xcapture *capture, const struct window *windows, size_t count,
                    struct arena *arena)
{
    const struct window *old = capture->window_count ? capture->windows : &WINDOW_ALWAYS;
    size_t old_count = MAX(capture->window_count, 1), kept = 0;
    struct window *both = arena_alloc(arena, old_count + count, sizeof *both);
    if (!both)
        return -1;
    for (size_t i = 0, j = 0; i < old_count && j < count;) {
        struct window shared = window_shared(old[i], windows[j]);
        if (shared.start_ps < shared.end_ps)
            both[kept++] = shared;
        if (old[i].end_ps < windows[j].end_ps)
            i++;
        else
            j++;
    }
    capture->windows = both;
    capture->window_count = MAX(kept, 1); /* one empty window, as none would mean all time */
    return 0;
}

uint32_t id_index_find_large(const struct id_index *index, int64_t id)
{
    const uint32_t *found = dict_find(&index->large, STR_OF(id));
    return found ? *found : 0;
}

static int id_index_init(struct id_index *index, size_t count)
{
    index->large = DICT(uint32_t);
    index->small_count = 2 * count + 256;
    index->small = memory_zeroed(index->small_count, sizeof *index->small);
    return index->small ? 0 : -1;
}

/* As in any protobuf map, the last entry of a key wins. */
static int id_index_set(struct id_index *index, int64_t id, size_t position)
{
    uint32_t *slot = (uint64_t)id < index->small_count ? &index->small[id]
                                                       : dict_put(&index->large, STR_OF(id), NULL);
    if (slot)
        *slot = (uint32_t)position;
    return slot ? 0 : -1;
}

/* Both kinds of metadata have the same outline. */
static bool parse_entry(struct str bytes, int64_t *id, struct xevent_metadata *entry)
{
    struct wire wire = wire_over(bytes);
    struct wire_field field;
    *entry = (struct xevent_metadata){.name = STR("")};
    *id = 0;
    while (wire_next(&wire, &field))
        if (field.tag == TAG_MAP_KEY)
            *id = (int64_t)field.value;
        else if (field.tag == TAG_MAP_VALUE)
            entry->message = field.bytes;
    if (!wire_done(&wire))
        return false;

    wire = wire_over(entry->message);
    for (const uint8_t *at = wire.at; wire_next(&wire, &field); at = wire.at)
        if (field.tag == TAG_NAME)
            entry->name = field.bytes;
        else if (field.tag == TAG_METADATA_DISPLAY_NAME)
            entry->display_name_at =
                field.bytes.size ? (uint32_t)((const char *)at - entry->message.data) + 1 : 0;
        else if (field.tag == TAG_METADATA_STAT && !xstat_is_sound(field.bytes))
            return false;
    return wire_done(&wire);
}

static int malformed(const struct xplane *plane)
{
    return fail("the metadata of plane '%.*s' is malformed; the file is damaged, so copy it again",
                STR_ARG(plane->name));
}

/* Some of the plane's fields, and the positions of their first entries. */
struct slice {
    struct wire fields;
    size_t event, stat;
};

struct parsing {
    struct xplane *plane;

    ARRAY(struct slice) slices;
    int64_t *event_ids; /* by position */
};

static int cut_slices(struct parsing *parsing)
{
    struct xplane *plane = parsing->plane;
    struct wire wire = wire_over(plane->message), before = wire;
    struct slice slice = {.fields = wire, .event = 1, .stat = 1};
    struct wire_field field;
    size_t events = 1, stats = 1;
    for (size_t count = 1; wire_next(&wire, &field); before = wire, count++) {
        events += field.tag == TAG_PLANE_EVENT_METADATA;
        stats += field.tag == TAG_PLANE_STAT_METADATA;
        if (field.tag == TAG_ID)
            plane->id = (int64_t)field.value;
        if (field.tag == TAG_PLANE_STAT && !xstat_is_sound(field.bytes))
            return malformed(plane);
        if (field.tag == TAG_PLANE_STAT && !plane->own_stats.size)
            plane->own_stats = wire_rest(before);
        if (count % METADATA_PER_JOB && !wire_done(&wire))
            continue;
        slice.fields.end = wire.at;
        if (ARRAY_ADD(&parsing->slices, slice))
            return -1;
        slice = (struct slice){.fields = wire, .event = events, .stat = stats};
    }
    plane->events.count = events;
    plane->stats.count = stats;
    return wire_done(&wire) ? 0 : malformed(plane);
}

static int allocate_metadata(struct parsing *parsing)
{
    struct xplane *plane = parsing->plane;
    plane->events.items = memory_zeroed(plane->events.count, sizeof *plane->events.items);
    plane->stats.items = memory_zeroed(plane->stats.count, sizeof *plane->stats.items);
    parsing->event_ids = memory_zeroed(plane->events.count, sizeof *parsing->event_ids);
    if (!plane->events.items || !plane->stats.items || !parsing->event_ids)
        return -1;
    plane->events.items->name = plane->stats.items->name = STR("");
    return 0;
}

static int parse_slice(const struct parsing *parsing, struct slice slice)
{
    struct xplane *plane = parsing->plane;
    struct wire_field field;
    struct xevent_metadata entry;
    int64_t id;
    while (wire_next(&slice.fields, &field)) {
        if (field.tag != TAG_PLANE_EVENT_METADATA && field.tag != TAG_PLANE_STAT_METADATA)
            continue;
        if (!parse_entry(field.bytes, &id, &entry))
            return malformed(plane);
        if (field.tag == TAG_PLANE_EVENT_METADATA) {

            parsing->event_ids[slice.event] = id;
            plane->events.items[slice.event++] = entry;
        } else {
            plane->stats.items[slice.stat++] = (struct xstat_metadata){
                .id = id, .name = entry.name, .type = xstat_type_of(entry.name)};
        }
    }
    return 0;
}

static int parse_slices(void *context, size_t first, size_t end)
{
    const struct parsing *parsing = context;
    for (size_t i = first; i < end; i++)
        if (parse_slice(parsing, parsing->slices.items[i]))
            return -1;
    return 0;
}

static int index_ids(const struct parsing *parsing)
{
    struct xplane *plane = parsing->plane;
    if (id_index_init(&plane->event_ids, plane->events.count) ||
        id_index_init(&plane->stat_ids, plane->stats.count))
        return -1;
    for (size_t i = 1; i < plane->events.count; i++)
        if (id_index_set(&plane->event_ids, parsing->event_ids[i], i))
            return -1;
    for (size_t i = 1; i < plane->stats.count; i++)
        if (id_index_set(&plane->stat_ids, plane->stats.items[i].id, i))
            return -1;
    for (size_t i = 0; i < COUNT_OF(plane->small_stat_types); i++)
        plane->small_stat_types[i] = xplane_stat(plane, (int64_t)i)->type;
    return 0;
}

int xplane_parse(struct xplane *plane)
{
    struct parsing parsing = {.plane = plane};
    bool broken = cut_slices(&parsing) || allocate_metadata(&parsing) ||
                  pipeline_cover(parsing.slices.count, 1, parse_slices, &parsing, plane->threads) ||
                  index_ids(&parsing);

    ARRAY_FREE(&parsing.slices);
    free(parsing.event_ids);
    return broken ? -1 : 0;
}

void xplane_free(struct xplane *plane)
{
    ARRAY_FREE(&plane->events);
    ARRAY_FREE(&plane->stats);
    free(plane->event_ids.small);
    free(plane->stat_ids.small);
    dict_free(&plane->event_ids.large);
    dict_free(&plane->stat_ids.large);
}

const struct xstat_metadata *xplane_stat_of_type(const struct xplane *plane, unsigned type)
{
    ARRAY_EACH (metadata, &plane->stats)
        if (metadata->type == type)
            return metadata;
    return NULL;
}

struct str xevent_metadata_payload(const struct xevent_metadata *metadata)
{
    struct str payload = STR("");
    struct wire_field field;
    for (struct wire wire = wire_over(metadata->message); wire_next(&wire, &field);)
        if (field.tag == TAG_METADATA_PAYLOAD)
            payload = field.bytes;
    return payload;
}

const struct xevent_metadata *xchildren_next(const struct xplane *plane, struct xchildren *children)
{
    struct wire_field field = {0};
    while (!children->packed.at || !wire_varint(&children->packed, &field.value)) {
        if (!wire_next(&children->fields, &field))
            return NULL;
        if (field.tag == TAG_METADATA_CHILD)
            break;
        if (field.tag == TAG_METADATA_CHILDREN)
            children->packed = wire_over(field.bytes);
    }
    return xplane_event(plane, (int64_t)field.value);
}

bool program_name_split(struct str text, struct str *name, uint64_t *program_id)
{
    struct str digits = str_last_part(text, "(");
    *name = text;
    if (digits.size == text.size || !str_ends(digits, ")") ||
        !str_to_u64(str_head(digits, digits.size - 1), program_id))
        return false;
    name->size -= digits.size + 1;
    return true;
}

void program_name_print(struct buffer *out, struct str name, uint64_t program_id)
{
    buffer_add(out, name);
    buffer_printf(out, "(%" PRIu64 ")", program_id);
}

bool xnotice_tells_of_loss(const struct xnotice *notice)
{
    static const char *const words[] = {"dropped",  "Dropped",   "Too many", "too many",
                                        "overflow", "truncated", NULL};
    return str_contains_any(notice->text, words);
}
