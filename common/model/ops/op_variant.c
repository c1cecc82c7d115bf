#include "common/model/ops/op_variant.h"

struct variant_costs {
    struct recorded_costs each;
    int128 executions;
};

struct op_variant {
    uint64_t count, total_ps;
    int64_t min_ps, max_ps;
    struct op *op; /* NULL if such events are not collected */
    struct op_table *table;
    struct variant_costs *costs; /* may be NULL */
    struct op_variant *previous;
    uint32_t op_number; /* on the timelines */
    uint32_t key_words : 29, uses_tensor_core : 1, is_copy : 1, has_histogram : 1;
    uint64_t key[];
};

struct op_variants {
    struct op_context context;
    struct timelines *timelines;
    struct op_variant *latest;
    struct dict by_key; /* of struct op_variant *, only for names that have several variants */
    struct dict launches;
    struct arena arena;
    ARRAY(struct op_span) spans; /* of the current chunk */
    int128 aggregated_ps;
    struct op_variant *last_of_name[]; /* for each event metadata */
};

struct op_variants *op_variants_new(const struct op_context *context, struct timelines *timelines)
{
    struct op_variants *variants = memory_zeroed(
        1, sizeof *variants + context->plane->events.count * sizeof *variants->last_of_name);
    if (!variants)
        return NULL;
    variants->context = *context;
    variants->context.launches = &variants->launches;
    variants->timelines = timelines;
    variants->by_key = DICT(struct op_variant *);
    return variants;
}

void op_variants_free(struct op_variants *variants)
{
    if (!variants)
        return;
    dict_free(&variants->by_key);
    dict_free(&variants->launches);
    arena_free(&variants->arena);
    ARRAY_FREE(&variants->spans);
    free(variants);
}

static struct op_variant *new_variant(struct op_variants *variants, struct xchunk *chunk,
                                      const struct op_sample *sample)
{
    size_t key_bytes = sizeof *sample->key * sample->key_words;
    struct op_variant *variant = arena_alloc(&variants->arena, 1, sizeof *variant + key_bytes);
    struct op_identity identity;
    struct xevent event;
    xchunk_peek_at(chunk, sample->offset, &event);
    xevent_open(&event);
    if (!variant || op_identify(&variants->context, &event, &identity))
        return NULL;
    *variant = (struct op_variant){
        .min_ps = INT64_MAX,
        .op = identity.op,
        .table = identity.table,
        .previous = variants->latest,
        .key_words = sample->key_words,
        .uses_tensor_core = identity.uses_tensor_core,
        .is_copy = identity.is_copy,
        .has_histogram = identity.op && identity.op->histogram,
    };
    memcpy(variant->key, sample->key, key_bytes);
    variants->latest = variant;
    if (identity.costs.flops != UNKNOWN || identity.costs.bytes != UNKNOWN) {
        variant->costs = arena_alloc(&variants->arena, 1, sizeof *variant->costs);
        if (!variant->costs)
            return NULL;
        variant->costs->each = identity.costs;
    }
    return timelines_number_op(variants->timelines, variant->op, &variant->op_number) ? NULL
                                                                                      : variant;
}

static struct op_variant **place_of(struct op_variants *variants, const uint64_t *key,
                                    size_t key_words)
{
    return dict_put(&variants->by_key, (struct str){(const char *)key, sizeof *key * key_words},
                    NULL);
}

/* `last` is the variant that the sample's name had last time, or NULL. */
static struct op_variant *find_variant(struct op_variants *variants, struct xchunk *chunk,
                                       const struct op_sample *sample, struct op_variant *last)
{
    if (!last)
        return new_variant(variants, chunk, sample);
    struct op_variant **place = place_of(variants, sample->key, sample->key_words);
    if (!place || *place)
        return place ? *place : NULL;
    struct op_variant **last_place = place_of(variants, last->key, last->key_words);
    if (last_place)
        *last_place = last;
    return *place = last_place ? new_variant(variants, chunk, sample) : NULL;
}

HOT struct op_variant *variant_of(struct op_variants *variants, struct xchunk *chunk,
                                  const struct op_sample *sample)
{
    struct op_variant **last = &variants->last_of_name[op_sample_position(sample)];
    if (*last && (*last)->key_words == sample->key_words) {
        uint64_t difference = 0;
        for (size_t i = 0; i < sample->key_words; i++)
            difference |= sample->key[i] ^ (*last)->key[i];
        if (!difference)
            return *last;
    }
    return *last = find_variant(variants, chunk, sample, *last);
}

static void add_to_op(struct op_variant *variant, int128 count, int128 total_ps, int128 self_ps,
                      int64_t min_ps, int64_t max_ps)
{
    struct op *op = variant->op;
    op->count += op->count == UNKNOWN ? 0 : count; /* a saved row may have left these unknown */
    op->total_ps += op->total_ps == UNKNOWN ? 0 : total_ps;
    op->self_ps += self_ps;
    op->min_ps = MIN(op->min_ps, min_ps);
    op->max_ps = op->max_ps == UNKNOWN || max_ps == UNKNOWN ? UNKNOWN : MAX(op->max_ps, max_ps);
    if (variant->uses_tensor_core)
        op->tensor_core_ps += total_ps;
    if (variant->costs)
        variant->costs->executions += count;
}

static void flush(struct op_variant *variant)
{
    add_to_op(variant, variant->count, variant->total_ps, variant->total_ps, variant->min_ps,
              variant->max_ps);
    variant->count = variant->total_ps = 0;
}

/* Returns the number of calls that the event stands for. */
static int64_t add_aggregated(struct op_variants *variants, struct xchunk *chunk,
                              const struct op_sample *sample, struct op_variant *variant)
{
    struct xevent event;
    struct event_stats stats;
    event_read_at(chunk, sample->offset, &event, &stats,
                  XSTAT_BIT(XSTAT_SELF_DURATION_PS) | XSTAT_BIT(XSTAT_MIN_DURATION_PS));
    int64_t total_ps = sample->duration_ps, count = MAX(event.occurrences, 1);
    int64_t one_ps = count > 1 ? UNKNOWN : total_ps;
    int64_t self_ps = xvalue_integer(stat_value(&stats, XSTAT_SELF_DURATION_PS), total_ps);
    int64_t min_ps = xvalue_integer(stat_value(&stats, XSTAT_MIN_DURATION_PS), one_ps);
    self_ps = MAX(MIN(self_ps, total_ps), 0);
    add_to_op(variant, count, total_ps, self_ps, MAX(min_ps, UNKNOWN), one_ps);
    variants->aggregated_ps += self_ps;
    return count;
}

HOT int add_sample(struct op_variants *variants, struct xchunk *chunk,
                   const struct op_sample *sample, struct op_variant *variant)
{
    int64_t count = 1, duration_ps = sample->duration_ps;
    if (sample->form == SAMPLE_AGGREGATED) {
        count = add_aggregated(variants, chunk, sample, variant);
    } else {
        variant->count++;
        variant->total_ps += (uint64_t)duration_ps;
        variant->min_ps = MIN(variant->min_ps, duration_ps);
        variant->max_ps = MAX(variant->max_ps, duration_ps);
        if (variant->total_ps > INT64_MAX)
            flush(variant);
    }
    if (variant->is_copy && !variant->costs &&
        op_add_costs(variant->table, variant->op,
                     op_costs_of(1, UNKNOWN, sample->copied_bytes, UNKNOWN, (struct peaks){0})))
        return -1;
    return variant->has_histogram && count == 1 ? histogram_add(variant->op->histogram, duration_ps)
                                                : 0;
}

int op_variants_add(struct op_variants *variants, struct xchunk *chunk, bool times_ops)
{
    size_t offset = 0;
    variants->spans.count = 0;
    for (const struct op_sample *sample; (sample = op_samples_next(chunk, &offset));) {
        if (!op_sample_is_op(sample))
            continue;
        struct op_variant *variant = variant_of(variants, chunk, sample);
        if (!variant || (variant->op && add_sample(variants, chunk, sample, variant)))
            return -1;
        if (times_ops && variant->op && sample->form == SAMPLE_NESTED &&
            ARRAY_ADD(&variants->spans,
                      (struct op_span){.time = sample->time, .op_number = variant->op_number}))
            return -1;
    }
    return variants->spans.count
               ? timelines_add(variants->timelines, variants->spans.items, variants->spans.count)
               : 0;
}

int op_variants_finish(struct op_variants *variants, struct plane_sums *sums)
{
    *sums = (struct plane_sums){.aggregated_ps = variants->aggregated_ps};
    for (struct op_variant *variant = variants->latest; variant; variant = variant->previous) {
        const struct variant_costs *costs = variant->costs;
        if (!variant->op)
            continue;
        sums->has_ops = true;
        flush(variant);
        if (costs &&
            op_add_costs(variant->table, variant->op,
                         op_costs_of(costs->executions, costs->each.flops, costs->each.bytes,
                                     costs->each.memory_bytes, variants->context.device->peaks)))
            return -1;
    }
    return 0;
}
