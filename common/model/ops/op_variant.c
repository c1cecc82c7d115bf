/* Works out which op an event is, from its stats and those of its metadata. */
#include <math.h>

#include "common/model/event/op_name.h"
#include "common/model/ops/collector.h"

/* The first value of each stat, unless that is an empty text. */
struct stat_values {
    uint64_t seen;
    struct xvalue values[XSTAT_CUSTOM];
};

struct op_builder {
    struct collector *collector;
    const struct xevent *event;
    const struct stat_values *own, *shared; /* the event's, and its metadata's */
    struct op op;
    struct variant_costs costs;
    bool is_stray, is_in_no_program;
};

static struct xvalue value_in(const struct stat_values *stats, enum xstat_type type)
{
    return stats->seen & XSTAT_BIT(type) ? stats->values[type] : (struct xvalue){0};
}

HOT void gather(struct xstats stats, struct stat_values *found)
{
    uint64_t settled = XSTAT_BIT(XSTAT_UNKNOWN);
    found->seen = 0;
    for (struct xstat stat; xstats_next(&stats, &stat);) {
        struct xvalue value = xstat_value(&stats, &stat);
        if (stat.type >= XSTAT_CUSTOM || settled & XSTAT_BIT(stat.type))
            continue;
        found->values[stat.type] =
            (struct xvalue){value.kind, value.bits, {value.text.data, value.text.size}};
        found->seen |= XSTAT_BIT(stat.type);
        if (value.kind && (value.kind != XVALUE_TEXT || value.text.size))
            settled |= XSTAT_BIT(stat.type);
    }
}

static struct xvalue value_of(const struct op_builder *builder, enum xstat_type type)
{
    return value_in(value_in(builder->own, type).kind ? builder->own : builder->shared, type);
}

static struct str stat_text(const struct op_builder *builder, enum xstat_type type)
{
    return value_of(builder, type).text;
}

static int64_t cost_in(struct xvalue value)
{
    double real = xvalue_real(value, UNKNOWN);
    return real < 0 || !(real < 9e18) ? UNKNOWN : xvalue_integer(value, (int64_t)real);
}

static void set_field(struct op_builder *builder, enum op_field field, struct str text)
{
    builder->op.fields[field] = intern(&builder->collector->profile->names, text);
}

/* Returns the op's type. */
static struct str set_op_name(struct op_builder *builder, struct str text)
{
    struct op_name parsed = op_name_parse(text);
    set_field(builder, OP_OP_NAME, parsed.name);
    if (tensor_core_suits_type(parsed.type.size ? parsed.type : op_name_implied_type(parsed.name)))
        builder->op.tensor_core_eligible = ANSWER_YES;
    return parsed.type;
}

static bool is_chosen(enum op_choice choice, bool is_kernel, bool is_copy)
{
    return choice == OPS_EVERYTHING || (choice == OPS_COPIES ? is_copy : is_kernel);
}

static void set_launch(struct op_builder *builder, struct str details)
{
    struct dict *names = &builder->collector->profile->names;
    double occupancy_pct;
    bool is_new;
    struct known_launch *known = dict_put(&builder->collector->launches, details, &is_new);
    if (!known)
        return;
    if (is_new) {
        known->launch = launch_intern(names, launch_parse(names, details, &occupancy_pct));
        known->occupancy_pct = (float)(round(occupancy_pct * 100) / 100);
    }
    builder->op.fields[OP_LAUNCH] = known->launch;
    builder->op.occupancy_pct = known->occupancy_pct;
}

static bool is_compiled(const struct op_builder *builder)
{
    return str_last_part(stat_text(builder, XSTAT_HLO_OP), "::").size ||
           stat_text(builder, XSTAT_HLO_MODULE).size || value_of(builder, XSTAT_PROGRAM_ID).kind;
}

/* For XLA's kernels tf_op is only a placeholder, or the op that launched the whole program. */
static struct str framework_op(const struct op_builder *builder)
{
    struct str tf_op = stat_text(builder, XSTAT_TF_OP);
    return str_starts(tf_op, "XlaModule:") || str_is(tf_op, "XlaModule") ? STR("") : tf_op;
}

static void find_kernel_origin(struct op_builder *builder, enum copy_kind copy)
{
    struct str jax_name = stat_text(builder, XSTAT_NAME);
    set_field(builder, OP_HLO_OP, str_last_part(stat_text(builder, XSTAT_HLO_OP), "::"));
    struct str type = set_op_name(
        builder, is_compiled(builder) && jax_name.size ? jax_name : framework_op(builder));
    if (copy || !is_compiled(builder))
        set_field(builder, OP_CATEGORY, copy ? str_from(copy_kind_name(copy)) : type);
    builder->costs.flops = cost_in(value_of(builder, XSTAT_FLOPS));
    builder->costs.bytes = builder->costs.memory_bytes =
        cost_in(value_of(builder, XSTAT_BYTES_ACCESSED));
    if (builder->op.tensor_core == ANSWER_YES ||
        tensor_core_suits_equation(stat_text(builder, XSTAT_EQUATION)))
        builder->op.tensor_core_eligible = ANSWER_YES;
}

static bool identify_on_gpu(struct op_builder *builder, struct op_variant *variant)
{
    struct collector *collector = builder->collector;
    struct str name = builder->event->metadata->name,
               details = stat_text(builder, XSTAT_KERNEL_DETAILS);
    enum copy_kind copy = details.size ? COPY_NONE
                          : value_of(builder, XSTAT_MEMSET_DETAILS).kind
                              ? COPY_MEMSET
                              : copy_kind_of(name, stat_text(builder, XSTAT_MEMCPY_DETAILS));
    builder->is_stray = details.size && !is_compiled(builder) && !framework_op(builder).size &&
                        !str_contains(name, "(");
    if (!is_chosen(collector->options.choice, details.size, copy) ||
        (collector->options.skips_uncompiled && !is_compiled(builder) && !builder->is_stray))
        return false;
    variant->is_copy = copy != COPY_NONE;
    builder->op.tensor_core = details.size ? tensor_core_use(name) : ANSWER_NO;
    if (details.size)
        set_launch(builder, details);
    if (!collector->options.skips_origins)
        find_kernel_origin(builder, copy);
    set_field(builder, OP_NAME, name);
    return true;
}

/* The breakdown lists {kind, memory space, bytes}; space 1 is the main memory. */
static int64_t main_memory_bytes(struct str breakdown)
{
    struct wire_field access, field;
    int64_t sum = 0;
    for (struct wire wire = wire_over(breakdown); wire_next(&wire, &access);) {
        uint64_t space = 0, bytes = 0;
        for (struct wire inner = wire_over(access.bytes); wire_next(&inner, &field);) {
            space = field.tag == VARINT_TAG(2) ? field.value : space;
            bytes = field.tag == VARINT_TAG(3) ? field.value : bytes;
        }
        if (space == 1 && __builtin_add_overflow(sum, bytes, &sum))
            return UNKNOWN;
    }
    return sum;
}

static int64_t tpu_cost(const struct op_builder *builder, enum xstat_type type, bool adds_own)
{
    int64_t shared = cost_in(value_in(builder->shared, type)),
            own = cost_in(value_in(builder->own, type)), sum;
    if (shared == UNKNOWN || own == UNKNOWN || !adds_own)
        return shared == UNKNOWN ? own : shared;
    return __builtin_add_overflow(shared, own, &sum) ? UNKNOWN : sum;
}

static void identify_on_tpu(struct op_builder *builder)
{
    struct str category = stat_text(builder, XSTAT_HLO_CATEGORY);
    struct xvalue breakdown = value_of(builder, XSTAT_MEMORY_ACCESS_BREAKDOWN);
    struct variant_costs *costs = &builder->costs;
    set_field(builder, OP_NAME, xevent_display_name(builder->event->metadata));
    builder->op.fields[OP_HLO_OP] = builder->op.fields[OP_NAME];
    set_field(builder, OP_CATEGORY, category);
    set_field(builder, OP_SOURCE, stat_text(builder, XSTAT_SOURCE));
    set_field(builder, OP_DUPLICATE_OF, stat_text(builder, XSTAT_DEDUPLICATED_NAME));
    set_op_name(builder, stat_text(builder, XSTAT_TF_OP));
    if (tensor_core_suits_type(category))
        builder->op.tensor_core_eligible = ANSWER_YES;

    /* These have the costs of their bodies, which are events of their own. */
    if (str_is(category, "while") || str_is(category, "conditional") || str_is(category, "call"))
        return;
    bool is_custom = str_is(category, "custom-call");
    costs->flops = tpu_cost(builder, XSTAT_FLOPS, is_custom);
    costs->bytes = tpu_cost(builder, XSTAT_BYTES_ACCESSED, is_custom);
    costs->memory_bytes = breakdown.kind && !(is_custom && !breakdown.text.size)
                              ? main_memory_bytes(breakdown.text)
                              : costs->bytes;
}

static bool identify_on_host(struct op_builder *builder)
{
    struct str name = builder->event->metadata->name,
               hlo_op = value_in(builder->own, XSTAT_HLO_OP).text;
    /* A GPU launch carries its kernel's hlo_op, and the end of a thunk may repeat its start's. */
    if (hlo_op.size && !value_in(builder->own, XSTAT_CORRELATION_ID).kind &&
        !str_starts(name, "end: ")) {
        set_field(builder, OP_NAME, name);
        set_field(builder, OP_HLO_OP, str_last_part(hlo_op, "::"));
        return true;
    }
    if (!op_name_parse(name).kind)
        return false;
    set_field(builder, OP_CATEGORY, set_op_name(builder, name));
    builder->op.fields[OP_NAME] = builder->op.fields[OP_OP_NAME];
    builder->is_in_no_program = true;
    return true;
}

/* Ops of a program wait for its module; all others go straight to the profile. */
static int place(struct op_builder *builder, struct op_variant *variant)
{
    struct collector *collector = builder->collector;
    struct xvalue id = value_of(builder, XSTAT_PROGRAM_ID),
                  ordinal = value_in(builder->own, XSTAT_DEVICE_ORDINAL);
    struct str module = stat_text(builder, XSTAT_HLO_MODULE);
    bool has_id = xvalue_is_integer(id) || str_to_u64(id.text, &id.bits);
    if (collector->options.skips_origins || builder->is_in_no_program ||
        (!has_id && !module.size && !builder->is_stray)) {
        variant->table = &collector->profile->ops;
        variant->op = op_table_put(variant->table, &builder->op);
        return variant->op ? 0 : -1;
    }
    struct program *program = programs_get(&collector->programs, has_id ? &id.bits : NULL, module);
    struct pending_op *pending =
        program ? program_put(program, &builder->op, collector->device) : NULL;
    if (!pending)
        return -1;
    if (xvalue_is_integer(ordinal) && collector->plane->kind == XPLANE_HOST)
        program->cpu_devices |= 1ULL << ordinal.bits % 64;
    pending->is_copy = variant->is_copy;
    variant->table = &program->pending;
    variant->op = &pending->op;
    return 0;
}

int variant_identify(struct collector *collector, const struct xevent *event,
                     struct op_variant *variant)
{
    const struct xplane *plane = collector->plane;
    struct stat_values own, shared;
    struct op_builder builder = {
        .collector = collector,
        .event = event,
        .own = &own,
        .shared = &shared,
        .op = {.fields = {[OP_HOST] = collector->host, [OP_DEVICE] = collector->device->name},
               .tensor_core = ANSWER_UNKNOWN,
               .tensor_core_eligible = ANSWER_NO},
        .costs = {0, UNKNOWN, UNKNOWN, UNKNOWN},
    };
    if (plane->kind == XPLANE_GPU)
        dict_expect(&collector->profile->names, event->metadata->name);
    gather(xevent_stats(event), &own);
    gather(xmetadata_stats(plane, event->metadata), &shared);
    if (plane->kind == XPLANE_GPU ? !identify_on_gpu(&builder, variant)
                                  : plane->kind == XPLANE_HOST && !identify_on_host(&builder))
        return 0;
    if (plane->kind != XPLANE_GPU && plane->kind != XPLANE_HOST)
        identify_on_tpu(&builder);
    if (place(&builder, variant) ||
        (collector->options.wants_percentiles && op_add_histogram(variant->table, variant->op)))
        return -1;

    variant->has_histogram = variant->op->histogram != NULL;
    variant->uses_tensor_core = builder.op.tensor_core == ANSWER_YES;
    if (builder.op.tensor_core != ANSWER_UNKNOWN)
        variant->op->tensor_core_ps = MAX(variant->op->tensor_core_ps, 0);
    if (builder.costs.flops != UNKNOWN || builder.costs.bytes != UNKNOWN) {
        variant->costs = arena_alloc(&collector->variant_arena, 1, sizeof *variant->costs);
        if (!variant->costs)
            return -1;
        *variant->costs = builder.costs;
    }
    variant->item = (uint32_t)collector->time.ops.count;
    return ARRAY_ADD(&collector->time.ops, variant->op);
}
