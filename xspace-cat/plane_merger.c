#include "xspace-cat/plane_merger.h"

void put_stat_name(struct buffer *out, uint64_t id, struct str name)
{
    size_t entry = wire_begin_message(out, TAG_PLANE_STAT_METADATA);
    wire_put_head(out, TAG_MAP_KEY, id);
    size_t value = wire_begin_message(out, TAG_MAP_VALUE);
    wire_put_head(out, TAG_ID, id);
    wire_put_bytes(out, TAG_NAME, name);
    wire_end_message(out, value);
    wire_end_message(out, entry);
}

static void put_stat(const struct plane_merger *merger, const struct xstats *stats,
                     const struct xstat *stat, struct buffer *out)
{
    const struct xplane *plane = stats->plane;
    size_t start = wire_begin_message(out, stats->tag);
    struct wire_field field;
    wire_put_head(out, TAG_METADATA_ID, merger->new_stat_ids[stat->metadata - plane->stats.items]);
    for (struct wire wire = wire_over(stat->message), before = wire; wire_next(&wire, &field);
         before = wire) {
        if (field.tag == TAG_STAT_REFERENCE)
            wire_put_head(
                out, field.tag,
                merger->new_stat_ids[id_index_find(&plane->stat_ids, (int64_t)field.value)]);
        else if (field.tag != TAG_METADATA_ID)
            buffer_add(out, wire_rest((struct wire){before.at, wire.at}));
    }
    wire_end_message(out, start);
}

static void put_stats(const struct plane_merger *merger, struct xstats stats, struct buffer *out)
{
    for (struct xstat stat; xstats_next(&stats, &stat);)
        put_stat(merger, &stats, &stat, out);
}

/* Ids count from 1, in the order in which the keys first appear. */
static uint64_t id_of(struct dict *ids, struct str key)
{
    ids->value_bytes = sizeof(uint64_t);
    uint64_t *id = dict_put(ids, key, NULL);
    if (id && !*id)
        *id = ids->values.count;
    return id ? *id : 0;
}

/* Two programs may have ops of one name, which only their stats tell apart. */
static void describe_event(const struct plane_merger *merger, const struct xplane *piece,
                           const struct xevent_metadata *metadata, struct buffer *out)
{
    wire_put_bytes(out, TAG_NAME, metadata->name);
    if (xevent_metadata_payload(metadata).size)
        wire_put_bytes(out, TAG_METADATA_PAYLOAD, xevent_metadata_payload(metadata));
    if (!str_equal(xevent_display_name(metadata), metadata->name))
        wire_put_bytes(out, TAG_METADATA_DISPLAY_NAME, xevent_display_name(metadata));
    put_stats(merger, xmetadata_stats(piece, metadata), out);
}

static void add_events(struct plane_merger *merger, const struct xplane *piece)
{
    struct buffer description = {0}, *out = &merger->message;
    uint64_t next_id = merger->event_ids.values.count + 1;
    for (size_t i = 0; i < piece->events.count; i++) {
        description.size = 0;
        describe_event(merger, piece, &piece->events.items[i], &description);
        merger->new_event_ids[i] = id_of(&merger->event_ids, buffer_view(&description));
    }
    buffer_free(&description);
    for (size_t i = 0; i < piece->events.count; i++) {
        struct xchildren children = {.fields = wire_over(piece->events.items[i].message)};
        if (merger->new_event_ids[i] != next_id)
            continue;
        size_t entry = wire_begin_message(out, TAG_PLANE_EVENT_METADATA);
        wire_put_head(out, TAG_MAP_KEY, next_id);
        size_t value = wire_begin_message(out, TAG_MAP_VALUE);
        wire_put_head(out, TAG_ID, next_id++);
        describe_event(merger, piece, &piece->events.items[i], out);
        for (const struct xevent_metadata *child; (child = xchildren_next(piece, &children));)
            wire_put_head(out, TAG_METADATA_CHILD,
                          merger->new_event_ids[child - piece->events.items]);
        wire_end_message(out, value);
        wire_end_message(out, entry);
    }
}

int plane_merger_add(struct plane_merger *merger, const struct xplane *piece)
{
    free(merger->new_event_ids);
    merger->new_event_ids =
        memory_zeroed(piece->events.count + piece->stats.count, sizeof(uint64_t));
    if (!merger->new_event_ids)
        return -1;
    merger->new_stat_ids = merger->new_event_ids + piece->events.count;
    if (!merger->message.size) {
        wire_put_head(&merger->message, TAG_ID, (uint64_t)piece->id);
        wire_put_bytes(&merger->message, TAG_NAME, piece->name);
    }
    for (size_t i = 0; i < piece->stats.count; i++) {
        size_t known = merger->stat_ids.values.count;
        merger->new_stat_ids[i] = id_of(&merger->stat_ids, piece->stats.items[i].name);
        if (merger->new_stat_ids[i] > known)
            put_stat_name(&merger->message, merger->new_stat_ids[i], piece->stats.items[i].name);
    }
    add_events(merger, piece);

    struct xstats stats = xplane_stats(piece);
    bool is_new;
    for (struct xstat stat; xstats_next(&stats, &stat);)
        if (dict_put(&merger->own_stats, stat.metadata->name, &is_new) && is_new)
            put_stat(merger, &stats, &stat, &merger->message);
    return memory_check();
}

void plane_merger_renumber(const struct plane_merger *merger, struct xchunk *chunk)
{
    struct buffer *out = &chunk->output;
    for (struct xevent event; xchunk_next(chunk, &event);) {
        size_t start = wire_begin_message(out, TAG_LINE_EVENT);
        wire_put_head(out, TAG_METADATA_ID, merger->new_event_ids[event.position]);
        wire_put_head(out, event.is_aggregated ? TAG_EVENT_OCCURRENCES : TAG_EVENT_OFFSET_PS,
                      (uint64_t)(event.is_aggregated ? event.occurrences : event.offset_ps));
        wire_put_head(out, TAG_EVENT_DURATION_PS, (uint64_t)event.duration_ps);
        put_stats(merger, xevent_stats(&event), out);
        wire_end_message(out, start);
    }
}

void plane_merger_clear(struct plane_merger *merger)
{
    buffer_free(&merger->message);
    dict_free(&merger->event_ids);
    dict_free(&merger->stat_ids);
    dict_free(&merger->own_stats);
    free(merger->new_event_ids);
    merger->new_event_ids = NULL;
}
