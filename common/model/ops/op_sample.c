/* The per-event path of the collector. Threads reduce each event to a sample and the bytes that
 * describe it. Samples are then added up in order, and only a description that is new gets looked
 * into. */
#include "common/model/ops/collector.h"

_Static_assert(XSTAT_CUSTOM <= 64, "stat types are kept in a word");

static const uint64_t descriptive_stats =
    XSTAT_BIT(XSTAT_KERNEL_DETAILS) | XSTAT_BIT(XSTAT_TF_OP) | XSTAT_BIT(XSTAT_HLO_OP) |
    XSTAT_BIT(XSTAT_HLO_MODULE) | XSTAT_BIT(XSTAT_PROGRAM_ID) | XSTAT_BIT(XSTAT_NAME) |
    XSTAT_BIT(XSTAT_EQUATION) | XSTAT_BIT(XSTAT_FLOPS) | XSTAT_BIT(XSTAT_BYTES_ACCESSED) |
    XSTAT_BIT(XSTAT_DEVICE_ORDINAL) | XSTAT_BIT(XSTAT_HLO_CATEGORY);

static const uint64_t device_time_stats =
    XSTAT_BIT(XSTAT_DEVICE_OFFSET_PS) | XSTAT_BIT(XSTAT_DEVICE_DURATION_PS);
static const uint64_t copy_stats =
    XSTAT_BIT(XSTAT_MEMCPY_DETAILS) | XSTAT_BIT(XSTAT_MEMSET_DETAILS);

enum sample_kind { SAMPLE_NESTED, SAMPLE_ASYNC, SAMPLE_AGGREGATED, SAMPLE_MARKER };

/* In a chunk's output, each is followed by its key, padded with zeros to whole words. The key is
 * the metadata's position and the descriptive stats. */
struct op_sample {
    struct window time; /* set only where it is needed */
    int64_t duration_ps;
    int64_t copied_bytes; /* set only on a GPU */
    uint32_t offset;      /* of the event in its chunk */
    uint32_t key_words : 30, kind : 2;
};

/* Copies in whole blocks, which the slack after both buffers allows. */
HOT size_t copy_stat(char *at, struct str message)
{
    *at++ = (char)message.size;
    memcpy(at, message.data, 16);
    if (message.size > 16)
        memcpy(at, message.data, message.size);
    return 1 + message.size;
}

/* What a thread needs of the collector is copied, as `commit` keeps writing beside it. */
struct sampling {
    enum xplane_kind kind;
    bool needs_time, takes_thunks;
};

/* Returns the bytes that it has written at `sample`, or 0 if the event does not matter. */
HOT size_t sample_event(struct op_sample *sample, struct xevent *event, bool is_op,
                        struct sampling how)
{
    char *key = (char *)(sample + 1);
    size_t key_bytes = sizeof event->position;
    int64_t device_start_ps = 0, device_duration_ps = 0, copied_bytes = UNKNOWN;
    uint64_t seen = 0;
    bool is_root = false, is_async = false;

    xevent_open(event);
    struct xstats stats = xevent_stats(event);
    for (struct xstat stat; xstats_next(&stats, &stat);) {
        if (!stat.type)
            continue;
        uint64_t bit = XSTAT_BIT(stat.type);
        if (descriptive_stats & bit) {
            key_bytes += copy_stat(key + key_bytes, stat.message);
        } else if (how.kind == XPLANE_HOST && stat.type == XSTAT_ROOT) {
            is_root = xvalue_integer(xstat_value(&stats, &stat), 0);
        } else if (how.kind == XPLANE_HOST && stat.type == XSTAT_ASYNC) {
            is_async = xvalue_integer(xstat_value(&stats, &stat), 0);
        } else if (how.kind == XPLANE_TPU && device_time_stats & bit) {
            struct xvalue value = xstat_value(&stats, &stat);
            if (!xvalue_is_integer(value))
                continue;
            if (stat.type == XSTAT_DEVICE_OFFSET_PS)
                device_start_ps = (int64_t)value.bits;
            else
                device_duration_ps = (int64_t)value.bits;
        } else if (how.kind == XPLANE_GPU && copy_stats & bit) {
            struct str details = xstat_value(&stats, &stat).text;
            copied_bytes = copy_bytes(details);
            key[key_bytes++] = (char)(stat.type == XSTAT_MEMSET_DETAILS
                                          ? COPY_MEMSET
                                          : copy_kind_of(event->metadata->name, details));
        }
        seen |= bit;
    }
    xevent_settle(event, stats.strayed);

    enum sample_kind kind = event->is_aggregated ? SAMPLE_AGGREGATED
                            : is_async           ? SAMPLE_ASYNC
                                                 : SAMPLE_NESTED;
    if (how.kind == XPLANE_HOST) {
        bool is_thunk = (seen & (XSTAT_BIT(XSTAT_HLO_OP) | XSTAT_BIT(XSTAT_CORRELATION_ID))) ==
                        XSTAT_BIT(XSTAT_HLO_OP);
        is_op |= is_thunk && how.takes_thunks;
        if (!is_op && !is_root && !(seen & XSTAT_BIT(XSTAT_STEP_NUM)))
            return 0;
        kind = is_op ? kind : SAMPLE_MARKER;
    }
    bool has_device_time =
        how.kind == XPLANE_TPU && (seen & device_time_stats) == device_time_stats;
    int64_t duration_ps = MAX(has_device_time ? device_duration_ps : event->duration_ps, 0);
    if (how.kind == XPLANE_GPU && !duration_ps)
        return 0;
    if (how.needs_time)
        sample->time =
            has_device_time ? window_at(device_start_ps, duration_ps) : xevent_window(event);
    size_t key_words = (key_bytes + 7) / 8;
    sample->kind = kind;
    sample->duration_ps = duration_ps;
    if (how.kind == XPLANE_GPU)
        sample->copied_bytes = copied_bytes;
    sample->key_words = (uint32_t)key_words;
    memcpy(key, &event->position, sizeof event->position);
    memset(key + key_bytes, 0, 8);
    return sizeof *sample + 8 * key_words;
}

/* `how` is constant at each call, so that each gets a loop of its own. */
HOT int sample_events(const struct collector *collector, struct xchunk *chunk, struct sampling how)
{
    const bool *is_host_op = collector->is_host_op;
    bool reads_all = how.takes_thunks || collector->looks_for_markers;
    uint32_t offset = 0;
    for (struct xevent event; xchunk_peek(chunk, &event); offset = xchunk_offset(chunk)) {
        bool is_op = how.kind != XPLANE_HOST || is_host_op[event.position];
        if (!is_op && (!reads_all || event.metadata->type == XEVENT_IMPLICIT_ROOT))
            continue;
        struct op_sample *sample = (struct op_sample *)buffer_reserve(
            &chunk->output, 2 * sizeof *sample + event.message.size);
        if (!sample)
            return -1;
        sample->offset = offset;
        chunk->output.size += sample_event(sample, &event, is_op, how);
    }
    return 0;
}

int samples_take(void *context, struct xchunk *chunk)
{
    const struct collector *collector = context;
    if (chunk->line->kind != XLINE_WORK)
        return 0;
    if (chunk->plane->kind == XPLANE_HOST)
        return sample_events(collector, chunk,
                             (struct sampling){XPLANE_HOST, true, collector->looks_for_thunks});
    if (chunk->plane->kind == XPLANE_GPU)
        return collector->times_ops
                   ? sample_events(collector, chunk, (struct sampling){XPLANE_GPU, true, false})
                   : sample_events(collector, chunk, (struct sampling){XPLANE_GPU, false, false});
    return collector->times_ops
               ? sample_events(collector, chunk, (struct sampling){XPLANE_TPU, true, false})
               : sample_events(collector, chunk, (struct sampling){XPLANE_TPU, false, false});
}

static struct op_variant *new_variant(struct collector *collector, struct xchunk *chunk,
                                      const struct op_sample *sample)
{
    size_t key_bytes = sizeof(uint64_t) * sample->key_words;
    struct op_variant *variant =
        arena_alloc(&collector->variant_arena, 1, sizeof *variant + key_bytes);
    struct xevent event;
    if (!variant)
        return NULL;
    xchunk_peek_at(chunk, sample->offset, &event);
    xevent_open(&event);
    *variant = (struct op_variant){
        .min_ps = INT64_MAX, .previous = collector->variants, .key_words = sample->key_words};
    memcpy(variant->key, sample + 1, key_bytes);
    collector->variants = variant;
    return variant_identify(collector, &event, variant) ? NULL : variant;
}

static struct op_variant **place_of(struct collector *collector, const void *key, size_t key_words)
{
    return dict_put(&collector->more_variants, (struct str){key, 8 * key_words}, NULL);
}

/* Most names have one variant, so the table is only for those that turn out to have more. */
static struct op_variant *find_variant(struct collector *collector, struct xchunk *chunk,
                                       const struct op_sample *sample, struct op_variant *last)
{
    if (!last)
        return new_variant(collector, chunk, sample);
    struct op_variant **place = place_of(collector, sample + 1, sample->key_words);
    if (!place || *place)
        return place ? *place : NULL;
    struct op_variant **last_place = place_of(collector, last->key, last->key_words);
    if (last_place)
        *last_place = last;
    return *place = last_place ? new_variant(collector, chunk, sample) : NULL;
}

HOT struct op_variant *variant_of(struct collector *collector, struct xchunk *chunk,
                                  const struct op_sample *sample)
{
    const uint64_t *key = (const uint64_t *)(sample + 1);
    uint32_t position;
    memcpy(&position, key, sizeof position);
    struct op_variant *last = collector->last_variants[position];
    if (last && last->key_words == sample->key_words) {
        uint64_t difference = 0;
        for (size_t i = 0; i < sample->key_words; i++)
            difference |= key[i] ^ last->key[i];
        if (!difference)
            return last;
    }
    return collector->last_variants[position] = find_variant(collector, chunk, sample, last);
}

static void add_to_op(struct op_variant *variant, int128 count, int128 total_ps, int128 self_ps,
                      int64_t min_ps, int64_t max_ps)
{
    struct op *op = variant->op;
    op->count += op->count == UNKNOWN ? 0 : count; /* as a saved row may have left them */
    op->total_ps += op->total_ps == UNKNOWN ? 0 : total_ps;
    op->self_ps += self_ps;
    op->min_ps = MIN(op->min_ps, min_ps);
    op->max_ps = op->max_ps == UNKNOWN || max_ps == UNKNOWN ? UNKNOWN : MAX(op->max_ps, max_ps);
    if (variant->uses_tensor_core)
        op->tensor_core_ps += total_ps;
    if (variant->costs)
        variant->costs->executions += count;
}

void variant_flush(struct op_variant *variant)
{
    add_to_op(variant, variant->count, variant->total_ps, variant->total_ps, variant->min_ps,
              variant->max_ps);
    variant->count = variant->total_ps = 0;
}

/* Such an event has totals but no place in time, so nothing nests in it. Returns its count. */
static int64_t add_aggregated(struct collector *collector, struct xchunk *chunk,
                              const struct op_sample *sample, struct op_variant *variant)
{
    struct xevent event;
    xchunk_peek_at(chunk, sample->offset, &event);
    xevent_decode(&event);
    struct xstats stats = xevent_stats(&event);
    int64_t total_ps = sample->duration_ps, count = MAX(event.occurrences, 1);
    int64_t one_ps = count > 1 ? UNKNOWN : total_ps;
    int64_t self_ps = xvalue_integer(xstats_find(stats, XSTAT_SELF_DURATION_PS), total_ps);
    int64_t min_ps = xvalue_integer(xstats_find(stats, XSTAT_MIN_DURATION_PS), one_ps);
    self_ps = MAX(MIN(self_ps, total_ps), 0);
    add_to_op(variant, count, total_ps, self_ps, MAX(min_ps, UNKNOWN), one_ps);
    collector->aggregated_ps += self_ps;
    return count;
}

HOT int add_sample(struct collector *collector, struct xchunk *chunk,
                   const struct op_sample *sample)
{
    struct op_variant *variant = variant_of(collector, chunk, sample);
    int64_t count = 1, duration_ps = sample->duration_ps;
    if (!variant || !variant->op)
        return variant ? 0 : -1;
    if (sample->kind == SAMPLE_AGGREGATED) {
        count = add_aggregated(collector, chunk, sample, variant);
    } else {
        variant->count++;
        variant->total_ps += (uint64_t)duration_ps;
        variant->min_ps = MIN(variant->min_ps, duration_ps);
        variant->max_ps = MAX(variant->max_ps, duration_ps);
        if (variant->total_ps > INT64_MAX)
            variant_flush(variant);
    }
    if (variant->is_copy && !variant->costs &&
        op_add_costs(variant->table, variant->op,
                     op_costs_of(1, UNKNOWN, sample->copied_bytes, UNKNOWN, (struct peaks){0})))
        return -1;
    if (variant->has_histogram && count == 1 && histogram_add(variant->op->histogram, duration_ps))
        return -1;
    return sample->kind == SAMPLE_NESTED && collector->times_ops
               ? timeline_add(collector->timeline, sample->time, variant->item)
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

/* The sample at the offset in the chunk's output, which is moved past it; NULL at the end. */
HOT const struct op_sample *next_sample(const struct xchunk *chunk, size_t *offset)
{
    if (*offset >= chunk->output.size)
        return NULL;
    const struct op_sample *sample = (const struct op_sample *)(chunk->output.data + *offset);
    *offset += sizeof *sample + sizeof(uint64_t) * sample->key_words;
    return sample;
}

int samples_add(struct collector *collector, struct xchunk *chunk)
{
    struct past_chunk past = {chunk->line,
                              {NULL, chunk->bytes.fd, chunk->bytes.offset, chunk->bytes.size}};
    if (timeline_can_replay(collector->timeline) && ARRAY_ADD(&collector->past_chunks, past))
        return -1;
    size_t offset = 0;
    for (const struct op_sample *sample; (sample = next_sample(chunk, &offset));) {
        if (sample->kind == SAMPLE_MARKER)
            add_marker(collector, sample->time);
        else if (add_sample(collector, chunk, sample))
            return -1;
    }
    return timeline_catch_up(collector->timeline);
}

static int replay_chunk(struct collector *collector, struct xchunk *chunk, uint64_t *left)
{
    chunk->unread = wire_over(extent_view(chunk->bytes));
    if (samples_take(collector, chunk))
        return -1;
    size_t offset = 0;
    for (const struct op_sample *sample; (sample = next_sample(chunk, &offset));) {
        if (sample->kind != SAMPLE_NESTED || !*left)
            continue;
        const struct op_variant *variant = variant_of(collector, chunk, sample);
        if (!variant ||
            (variant->op && timeline_add(collector->timeline, sample->time, variant->item)))
            return -1;
        *left -= variant->op != NULL;
    }
    return 0;
}

int samples_replay(void *context, uint64_t count)
{
    struct collector *collector = context;
    struct buffer storage = {0}, output = {0};
    int result = 0;
    for (size_t i = 0; i < collector->past_chunks.count && !result; i++) {
        const struct past_chunk *past = &collector->past_chunks.items[i];
        struct xchunk chunk = {collector->plane, past->line, .bytes = past->bytes,
                               .output = output};
        chunk.output.size = 0;
        result = extent_load(&chunk.bytes, &storage) ? -1 : replay_chunk(collector, &chunk, &count);
        output = chunk.output;
    }
    buffer_free(&storage);
    buffer_free(&output);
    return !result && count ? fail("the file changed while it was read") : result;
}
