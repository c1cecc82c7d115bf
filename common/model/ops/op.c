#include "common/model/ops/op.h"

#include <math.h>

int check_sum(int128 sum)
{
    return sum < SUM_LIMIT ? 0 : fail("a sum passes the limit of 2^110");
}

int add_known(int128 *sum, int128 part)
{
    if (part != UNKNOWN)
        *sum = *sum == UNKNOWN ? part : *sum + part;
    return check_sum(*sum);
}

int add_all(int128 *sum, int128 part)
{
    *sum = *sum == UNKNOWN || part == UNKNOWN ? UNKNOWN : *sum + part;
    return check_sum(*sum);
}

int op_costs_add(struct op_costs *sum, const struct op_costs *part)
{
    return add_known(&sum->flops, part->flops) || add_known(&sum->bytes, part->bytes) ||
                   add_known(&sum->memory_bytes, part->memory_bytes) ||
                   add_known(&sum->flops_peak_fs, part->flops_peak_fs) ||
                   add_known(&sum->bytes_peak_fs, part->bytes_peak_fs)
               ? -1
               : 0;
}

static int128 times(int128 count, int64_t each)
{
    int128 product;
    if (each < 0)
        return UNKNOWN;
    return __builtin_mul_overflow(count, each, &product) ? SUM_LIMIT : MIN(product, SUM_LIMIT);
}

static int128 time_at_peak_fs(int128 work, double per_s)
{
    return work == UNKNOWN || per_s < 1
               ? UNKNOWN
               : (int128)fmin(round((double)work * 1e15 / per_s), (double)SUM_LIMIT);
}

struct op_costs op_costs_of(int128 count, int64_t flops, int64_t bytes, int64_t memory_bytes,
                            struct peaks peaks)
{
    struct op_costs costs = {.flops = times(count, flops),
                             .bytes = times(count, bytes),
                             .memory_bytes = times(count, memory_bytes),
                             .flops_peak_fs = 0,
                             .bytes_peak_fs = 0};
    costs.flops_peak_fs = time_at_peak_fs(costs.flops, peaks.flops_per_s);
    costs.bytes_peak_fs = time_at_peak_fs(costs.memory_bytes, peaks.bytes_per_s);
    return costs;
}

struct op_search {
    const struct op_table *table;
    const struct op *like;
};

HOT bool has_same_key(const void *sought, uint32_t number)
{
    const struct op_search *search = sought;
    const struct op *op = op_table_at(search->table, number - 1);
    for (size_t field = 0; field < OP_FIELD_COUNT; field++)
        if (search->table->key & OP_BIT(field) && op->fields[field] != search->like->fields[field])
            return false;
    return true;
}

static uint32_t hash_key(const struct op_table *table, const struct op *op)
{
    uint64_t hash = 0;
    for (unsigned left = table->key; left; left &= left - 1)
        hash = (hash + (uintptr_t)op->fields[__builtin_ctz(left)]) * 0x9e3779b97f4a7c15ULL;
    return (uint32_t)hash_bytes(STR_OF(hash));
}

struct op *op_table_add(struct op_table *table, const struct op *like)
{
    struct op *op = arena_alloc(&table->arena, 1, table->row_bytes);
    if (!op || ARRAY_ADD(&table->values, op))
        return NULL;
    memcpy(op->fields, like->fields, sizeof op->fields);
    op->min_ps = INT64_MAX;
    op->tensor_core_ps = UNKNOWN;
    op->occupancy_pct = like->occupancy_pct;
    return op;
}

struct op *op_table_put(struct op_table *table, const struct op *like)
{
    uint32_t hash = hash_key(table, like);
    if (!hash_index_reserve(&table->index, table->values.count + 1))
        return NULL;
    struct hash_slot *slot = hash_index_probe(&table->index, hash, has_same_key,
                                              &(struct op_search){.table = table, .like = like});
    struct op *op = slot->number ? op_table_at(table, slot->number - 1) : op_table_add(table, like);
    if (!op)
        return NULL;
    if (!slot->number)
        *slot = (struct hash_slot){.hash = hash, .number = (uint32_t)table->values.count};
    for (size_t field = 0; field < OP_FIELD_COUNT; field++)
        if (op->fields[field] != like->fields[field])
            op->fields[field] = NULL;
    if (op->occupancy_pct != like->occupancy_pct)
        op->occupancy_pct = 0;
    op->tensor_core = MAX(op->tensor_core, like->tensor_core);
    op->tensor_core_eligible = MAX(op->tensor_core_eligible, like->tensor_core_eligible);
    return op;
}

int op_add_costs(struct op_table *table, struct op *op, struct op_costs costs)
{
    if (!op->costs) {
        op->costs = arena_alloc(&table->arena, 1, sizeof *op->costs);
        if (!op->costs)
            return -1;
        *op->costs = OP_COSTS_UNKNOWN;
    }
    return op_costs_add(op->costs, &costs);
}

int op_add_histogram(struct op_table *table, struct op *op)
{
    if (!op->histogram)
        op->histogram = arena_alloc(&table->arena, 1, sizeof *op->histogram);
    return op->histogram ? 0 : -1;
}

int op_table_merge(struct op_table *table, const struct op *op)
{
    struct op *sum = op_table_put(table, op);
    if (!sum || add_all(&sum->self_ps, op->self_ps) || add_all(&sum->count, op->count) ||
        add_all(&sum->surplus_count, op->surplus_count) || add_all(&sum->total_ps, op->total_ps) ||
        add_known(&sum->tensor_core_ps, op->tensor_core_ps) ||
        (op->costs && op_add_costs(table, sum, *op->costs)) ||
        (op->histogram &&
         (op_add_histogram(table, sum) || histogram_merge(sum->histogram, op->histogram))))
        return -1;
    sum->min_ps = MIN(sum->min_ps, op->min_ps);
    sum->max_ps =
        sum->max_ps == UNKNOWN || op->max_ps == UNKNOWN ? UNKNOWN : MAX(sum->max_ps, op->max_ps);
    return 0;
}

void op_table_free(struct op_table *table)
{
    DICT_EACH (struct op, op, table)
        if (op->histogram)
            ARRAY_FREE(&op->histogram->buckets);
    ARRAY_FREE(&table->values);
    hash_index_free(&table->index);
    arena_free(&table->arena);
}

static int compare_launches(const struct launch *a, const struct launch *b)
{
    if (!a || !b)
        return !b - !a;
    int order = interned_compare(a->grid, b->grid);
    order = order ? order : interned_compare(a->block, b->block);
    order = order ? order : COMPARE(a->registers, b->registers);
    order = order ? order : COMPARE(a->static_shared_bytes, b->static_shared_bytes);
    return order ? order : COMPARE(a->dynamic_shared_bytes, b->dynamic_shared_bytes);
}

int op_compare_fields(const struct op *a, const struct op *b, unsigned fields)
{
    int order = 0;
    for (size_t field = 0; field < OP_FIELD_COUNT && !order; field++)
        if (fields & OP_BIT(field))
            order = field == OP_LAUNCH ? compare_launches(op_launch(a), op_launch(b))
                                       : interned_compare(a->fields[field], b->fields[field]);
    return order;
}

uint64_t program_identity(struct str label)
{
    while (label.size && strchr("0123456789().", label.data[label.size - 1]))
        label.size--;
    return label.size ? hash_bytes(label) : 0;
}

static void widen(double *lowest, double *highest, double low, double high)
{
    if (low && (!*lowest || low < *lowest))
        *lowest = low;
    *highest = fmax(*highest, high);
}

int op_totals_add(struct op_totals *sum, const struct op_totals *part)
{
    widen(&sum->lowest_peaks.flops_per_s, &sum->highest_peaks.flops_per_s,
          part->lowest_peaks.flops_per_s, part->highest_peaks.flops_per_s);
    widen(&sum->lowest_peaks.bytes_per_s, &sum->highest_peaks.bytes_per_s,
          part->lowest_peaks.bytes_per_s, part->highest_peaks.bytes_per_s);
    sum->is_from_rows |= part->is_from_rows;
    sum->places |= part->places;
    sum->is_filtered |= part->is_filtered;
    sum->losses |= part->losses;
    sum->main_program = MAX(sum->main_program, part->main_program);
    sum->hardware = MAX(sum->hardware, part->hardware);
    return add_all(&sum->capture_ps, part->capture_ps) ||
                   add_all(&sum->runs_milli, part->runs_milli) ||
                   add_all(&sum->steps_milli, part->steps_milli) ||
                   add_all(&sum->program_runs_milli, part->program_runs_milli) ||
                   add_all(&sum->elapsed_ps, part->elapsed_ps) ||
                   add_all(&sum->idle_ps, part->idle_ps) || add_all(&sum->hosts, part->hosts) ||
                   add_all(&sum->devices, part->devices)
               ? -1
               : 0;
}

void op_profile_clear(struct op_profile *profile)
{
    op_table_free(&profile->ops);
    fusions_free(&profile->fusions);
    profile->totals = (struct op_totals){0};
    profile->has_capture = profile->has_device = profile->left_out_host_ops = false;
}

bool op_profile_admit(struct op_profile *profile, unsigned places)
{
    bool yields = places == PLACE_HOST && profile->totals.places & PLACE_DEVICE;
    bool displaces = places & PLACE_DEVICE && profile->totals.places == PLACE_HOST;
    if (displaces)
        op_profile_clear(profile);
    profile->left_out_host_ops |= yields || displaces;
    return !yields;
}

void op_profile_free(struct op_profile *profile)
{
    op_profile_clear(profile);
    dict_free(&profile->names);
}
