/* The per-event path of the collector. Threads reduce each event to a sample and the bytes that
 * describe it. Samples are then added up in order, and only a description that is new gets looked
 * into. */
#include "common/model/collector.h"

#define STAT_BIT(type) (1ULL << (type))
_Static_assert(XSTAT_CUSTOM <= 64, "stat types are kept in a word");

static const uint64_t descriptive_stats =
    STAT_BIT(XSTAT_KERNEL_DETAILS) | STAT_BIT(XSTAT_TF_OP) | STAT_BIT(XSTAT_HLO_OP) |
    STAT_BIT(XSTAT_HLO_MODULE) | STAT_BIT(XSTAT_PROGRAM_ID) | STAT_BIT(XSTAT_NAME) |
    STAT_BIT(XSTAT_EQUATION) | STAT_BIT(XSTAT_FLOPS) | STAT_BIT(XSTAT_BYTES_ACCESSED) |
    STAT_BIT(XSTAT_DEVICE_ORDINAL) | STAT_BIT(XSTAT_HLO_CATEGORY);

enum sample_kind { SAMPLE_NESTED, SAMPLE_ASYNC, SAMPLE_AGGREGATED, SAMPLE_MARKER };

/* In a chunk's output, each is followed by its key, padded with zeros to whole words. The key is
 * the metadata's position and the descriptive stats. */
struct sample {
    struct window time;
    int64_t duration_ps, copied_bytes;
    uint32_t message_offset, message_size;
    uint32_t key_words;
    enum sample_kind kind;
};

static size_t position_of(const struct xplane *plane, const struct xevent_metadata *metadata)
{
    return (size_t)(metadata - plane->events.items);
}

/* Copies in whole blocks, which the slack after both buffers allows. */
HOT char *append_stat(char *at, struct str message)
{
    *at++ = (char)message.size;
    memcpy(at, message.data, 16);
    if (message.size > 16)
        memcpy(at, message.data, message.size);
    return at + message.size;
}

HOT void sample_event(struct xevent *event, bool is_op, bool takes_thunks, enum xplane_kind kind)
{
    struct xchunk *chunk = event->chunk;
    struct sample *sample =
        (struct sample *)buffer_reserve(&chunk->output, 2 * sizeof *sample + event->message.size);
    if (!sample)
        return;
    uint32_t position = (uint32_t)position_of(chunk->line->plane, event->metadata);
    char *key = (char *)(sample + 1), *at = key + sizeof position;
    struct xvalue device_start = {0}, device_duration = {0};
    uint64_t seen = 0;
    int64_t copied_bytes = UNKNOWN;
    bool is_root = false, is_async = false;

    xevent_open(event);
    struct xstats stats = xevent_stats(event);
    for (struct xstat stat; xstats_next(&stats, &stat);) {
        if (!stat.type)
            continue;
        seen |= STAT_BIT(stat.type);
        if (descriptive_stats & STAT_BIT(stat.type)) {
            at = append_stat(at, stat.message);
        } else if (kind == XPLANE_HOST && (stat.type == XSTAT_ROOT || stat.type == XSTAT_ASYNC)) {
            *(stat.type == XSTAT_ROOT ? &is_root : &is_async) =
                xvalue_integer(xstat_value(&stats, &stat), 0);
        } else if (kind == XPLANE_TPU &&
                   (stat.type == XSTAT_DEVICE_OFFSET_PS || stat.type == XSTAT_DEVICE_DURATION_PS)) {
            *(stat.type == XSTAT_DEVICE_OFFSET_PS ? &device_start : &device_duration) =
                xstat_value(&stats, &stat);
        } else if (kind == XPLANE_GPU &&
                   (stat.type == XSTAT_MEMCPY_DETAILS || stat.type == XSTAT_MEMSET_DETAILS)) {
            struct str details = xstat_value(&stats, &stat).text;
            copied_bytes = copy_bytes(details);
            *at++ = (char)(stat.type == XSTAT_MEMSET_DETAILS
                               ? COPY_MEMSET
                               : copy_kind_of(event->metadata->name, details));
        }
    }

    xevent_settle(event, stats.strayed);
    sample->kind = event->is_aggregated ? SAMPLE_AGGREGATED
                   : is_async           ? SAMPLE_ASYNC
                                        : SAMPLE_NESTED;
    if (kind == XPLANE_HOST) {

        bool is_thunk = (seen & (STAT_BIT(XSTAT_HLO_OP) | STAT_BIT(XSTAT_CORRELATION_ID))) ==
                        STAT_BIT(XSTAT_HLO_OP);
        is_op |= is_thunk && takes_thunks;
        if (!is_op && !is_root && !(seen & STAT_BIT(XSTAT_STEP_NUM)))
            return;
        sample->kind = is_op ? sample->kind : SAMPLE_MARKER;
    }
    bool has_device_time = xvalue_is_integer(device_start) && xvalue_is_integer(device_duration);
    sample->duration_ps =
        GREATER(has_device_time ? (int64_t)device_duration.bits : event->duration_ps, 0);
    if (kind == XPLANE_GPU && !sample->duration_ps)
        return;
    sample->time = window_at(has_device_time ? (int64_t)device_start.bits : xevent_start_ps(event),
                             sample->duration_ps);
    sample->copied_bytes = copied_bytes;
    sample->message_offset = (uint32_t)(event->message.data - chunk->bytes.data);
    sample->message_size = (uint32_t)event->message.size;
    sample->key_words = (uint32_t)(at - key + 7) / 8;
    memcpy(key, &position, sizeof position);
    memset(at, 0, 8);
    chunk->output.size += sizeof *sample + 8 * sample->key_words;
}

/* What it needs of the collector is copied, as `commit` keeps writing beside it. */
int samples_take(void *context, struct xchunk *chunk)
{
    const struct collector *collector = context;
    const struct xplane *plane = chunk->line->plane;
    const bool *is_host_op = collector->is_host_op;
    bool takes_thunks = collector->looks_for_thunks,
         reads_all = takes_thunks || collector->looks_for_markers;
    struct xevent event;
    if (chunk->line->kind != XLINE_WORK)
        return 0;
    if (plane->kind == XPLANE_HOST) {
        while (xchunk_peek(chunk, &event)) {
            bool is_op = is_host_op[position_of(plane, event.metadata)];
            bool is_implicit_root =
                event.metadata->type && event.metadata->type != XEVENT_TRACE_CONTEXT;
            if (is_op || (reads_all && !is_implicit_root))
                sample_event(&event, is_op, takes_thunks, XPLANE_HOST);
        }
    } else if (plane->kind == XPLANE_GPU) {
        while (xchunk_peek(chunk, &event))
            sample_event(&event, true, false, XPLANE_GPU);
    } else {
        while (xchunk_peek(chunk, &event))
            sample_event(&event, true, false, XPLANE_TPU);
    }
    return memory_check();
}

static struct xevent event_of(const struct collector *collector, struct xchunk *chunk,
                              const struct sample *sample)
{
    uint32_t position;
    memcpy(&position, sample + 1, sizeof position);
    return xevent_decode_any((struct xevent){
        .chunk = chunk,
        .metadata = &collector->plane->events.items[position],
        .message = {chunk->bytes.data + sample->message_offset, sample->message_size}});
}

static struct site *new_site(struct collector *collector, struct xchunk *chunk,
                             const struct sample *sample)
{
    size_t key_bytes = 8 * sample->key_words;
    struct site *site = arena_alloc(&collector->site_arena, 1, sizeof *site + key_bytes);
    struct xevent event = event_of(collector, chunk, sample);
    if (!site)
        return NULL;
    *site = (struct site){memcpy(site + 1, sample + 1, key_bytes), sample->key_words,
                          .min_ps = INT64_MAX, .previous = collector->sites};
    collector->sites = site;
    return site_identify(collector, &event, site) ? NULL : site;
}

static struct site **place_of(struct collector *collector, const void *key, size_t key_words)
{
    return dict_put(&collector->more_sites, (struct str){key, 8 * key_words}, NULL);
}

/* Most names have one site, so the table is only for those that turn out to have more. */
static struct site *find_site(struct collector *collector, struct xchunk *chunk,
                              const struct sample *sample, struct site *last)
{
    if (!last)
        return new_site(collector, chunk, sample);
    struct site **place = place_of(collector, sample + 1, sample->key_words);
    if (!place || *place)
        return place ? *place : NULL;
    struct site **last_place = place_of(collector, last->key, last->key_words);
    if (last_place)
        *last_place = last;
    return *place = last_place ? new_site(collector, chunk, sample) : NULL;
}

HOT struct site *site_of(struct collector *collector, struct xchunk *chunk,
                         const struct sample *sample)
{
    const uint64_t *key = (const uint64_t *)(sample + 1);
    uint32_t position;
    memcpy(&position, key, sizeof position);
    struct site *last = collector->last_sites[position];
    if (last && last->key_words == sample->key_words) {
        uint64_t difference = 0;
        for (size_t i = 0; i < sample->key_words; i++)
            difference |= key[i] ^ last->key[i];
        if (!difference)
            return last;
    }
    return collector->last_sites[position] = find_site(collector, chunk, sample, last);
}

static void add_to_op(struct site *site, int128 count, int128 total_ps, int128 self_ps,
                      int64_t min_ps, int64_t max_ps)
{
    struct op *op = site->op;
    op->count += count;
    op->total_ps += total_ps;
    op->self_ps += self_ps;
    op->min_ps = LESSER(op->min_ps, min_ps);
    op->max_ps = op->max_ps == UNKNOWN || max_ps == UNKNOWN ? UNKNOWN : GREATER(op->max_ps, max_ps);
    if (site->uses_tensor_core)
        op->tensor_core_ps += total_ps;
    if (site->costs)
        site->costs->executions += count;
}

void site_flush(struct site *site)
{
    add_to_op(site, site->count, site->total_ps, site->total_ps, site->min_ps, site->max_ps);
    site->count = site->total_ps = 0;
}

/* Such an event has totals but no place in time, so nothing nests in it. Returns its count. */
static int64_t add_aggregated(struct collector *collector, const struct xevent *event,
                              int64_t total_ps, struct site *site)
{
    struct xstats stats = xevent_stats(event);
    int64_t count = GREATER(event->occurrences, 1), one_ps = count > 1 ? UNKNOWN : total_ps;
    int64_t self_ps = xvalue_integer(xstats_find(stats, XSTAT_SELF_DURATION_PS), total_ps);
    int64_t min_ps = xvalue_integer(xstats_find(stats, XSTAT_MIN_DURATION_PS), one_ps);
    self_ps = GREATER(LESSER(self_ps, total_ps), 0);
    add_to_op(site, count, total_ps, self_ps, GREATER(min_ps, UNKNOWN), one_ps);
    collector->aggregated_ps += self_ps;
    return count;
}

HOT int add_sample(struct collector *collector, struct xchunk *chunk, const struct sample *sample)
{
    struct site *site = site_of(collector, chunk, sample);
    int64_t count = 1, duration_ps = sample->duration_ps;
    if (!site || !site->op)
        return site ? 0 : -1;
    if (sample->kind == SAMPLE_AGGREGATED) {
        struct xevent event = event_of(collector, chunk, sample);
        count = add_aggregated(collector, &event, duration_ps, site);
    } else {
        site->count++;
        site->total_ps += (uint64_t)duration_ps;
        site->min_ps = LESSER(site->min_ps, duration_ps);
        site->max_ps = GREATER(site->max_ps, duration_ps);
        if (site->total_ps > INT64_MAX)
            site_flush(site);
    }
    if (site->is_copy && !site->costs &&
        op_add_costs(site->table, site->op,
                     op_costs_of(1, UNKNOWN, sample->copied_bytes, UNKNOWN, (struct peaks){0})))
        return -1;
    if (site->has_histogram && count == 1 && histogram_add(site->op->histogram, duration_ps))
        return -1;
    return sample->kind == SAMPLE_NESTED && collector->times_ops
               ? timeline_add(collector->timeline, sample->time, site->item)
               : 0;
}

/* Markers that nest are one step. */
static void add_marker(struct collector *collector, struct window time)
{
    if (window_contains(collector->last_marker, time))
        return;
    collector->markers += !window_contains(time, collector->last_marker);
    collector->last_marker = time;
}

int samples_add(struct collector *collector, struct xchunk *chunk)
{
    for (size_t offset = 0; offset < chunk->output.size;) {
        const struct sample *sample = (const struct sample *)(chunk->output.data + offset);
        offset += sizeof *sample + 8 * sample->key_words;
        if (sample->kind == SAMPLE_MARKER)
            add_marker(collector, sample->time);
        else if (add_sample(collector, chunk, sample))
            return -1;
    }
    return 0;
}
