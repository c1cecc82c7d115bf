#include "common/model/ops/op_identify.h"

#include <math.h>

#include "common/model/event/op_name.h"

struct parsed_launch {
    interned launch;
    float occupancy_pct;
};

struct op_builder {
    const struct op_context *context;
    const struct xevent *event;
    const struct event_stats *own, *shared; /* the event's, and its metadata's */
    struct op op;
    struct op_identity *identity;
    bool may_be_compiled; /* a kernel that names no program, but could be in one */
    bool is_in_no_program;
};

static struct xvalue value_of(const struct op_builder *builder, enum xstat_type type)
{
    return stat_value(stat_has(builder->own, type) ? builder->own : builder->shared, type);
}

static struct str text_in(const struct op_builder *builder, enum xstat_type type)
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
    builder->op.fields[field] = intern(&builder->context->profile->names, text);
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

static bool is_chosen(enum op_choice choice, bool is_copy)
{
    return choice == OPS_EVERYTHING || (choice == OPS_COPIES) == is_copy;
}

static void set_launch(struct op_builder *builder, struct str details)
{
    struct dict *names = &builder->context->profile->names;
    double occupancy_pct;
    bool is_new;
    builder->context->launches->value_bytes = sizeof(struct parsed_launch);
    struct parsed_launch *known = dict_put(builder->context->launches, details, &is_new);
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
    return hlo_op_instruction(text_in(builder, XSTAT_HLO_OP)).size ||
           text_in(builder, XSTAT_HLO_MODULE).size || value_of(builder, XSTAT_PROGRAM_ID).kind;
}

static struct str framework_op(const struct op_builder *builder)
{
    return framework_op_of(text_in(builder, XSTAT_TF_OP));
}

static void find_kernel_origin(struct op_builder *builder, enum copy_kind copy)
{
    struct str jax_name = text_in(builder, XSTAT_NAME);
    set_field(builder, OP_HLO_OP, hlo_op_instruction(text_in(builder, XSTAT_HLO_OP)));
    struct str type = set_op_name(
        builder, is_compiled(builder) && jax_name.size ? jax_name : framework_op(builder));
    if (copy || !is_compiled(builder))
        set_field(builder, OP_CATEGORY, copy ? str_from(copy_kind_name(copy)) : type);
    builder->identity->costs.flops = cost_in(value_of(builder, XSTAT_FLOPS));
    builder->identity->costs.bytes = builder->identity->costs.memory_bytes =
        cost_in(value_of(builder, XSTAT_BYTES_ACCESSED));
    if (builder->op.tensor_core == ANSWER_YES ||
        tensor_core_suits_equation(text_in(builder, XSTAT_EQUATION)))
        builder->op.tensor_core_eligible = ANSWER_YES;
}

static bool identify_on_gpu(struct op_builder *builder)
{
    const struct op_context *context = builder->context;
    struct str name = builder->event->metadata->name,
               details = text_in(builder, XSTAT_KERNEL_DETAILS);
    enum copy_kind copy = details.size ? COPY_NONE : gpu_copy_kind(name, builder->own);
    builder->may_be_compiled = details.size && !is_compiled(builder) &&
                               !framework_op(builder).size && !str_contains(name, "(");
    if (!is_chosen(context->options->choice, copy) ||
        (context->options->skips_uncompiled && !is_compiled(builder) && !builder->may_be_compiled))
        return false;
    builder->identity->is_copy = copy != COPY_NONE;
    builder->op.tensor_core = copy ? ANSWER_NO : tensor_core_use(name);
    if (details.size)
        set_launch(builder, details);
    if (!context->options->skips_origins)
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
    int64_t shared = cost_in(stat_value(builder->shared, type)),
            own = cost_in(stat_value(builder->own, type)), sum;
    if (shared == UNKNOWN || own == UNKNOWN || !adds_own)
        return shared == UNKNOWN ? own : shared;
    return __builtin_add_overflow(shared, own, &sum) ? UNKNOWN : sum;
}

static void identify_on_tpu(struct op_builder *builder)
{
    struct str category = text_in(builder, XSTAT_HLO_CATEGORY);
    struct xvalue breakdown = value_of(builder, XSTAT_MEMORY_ACCESS_BREAKDOWN);
    struct recorded_costs *costs = &builder->identity->costs;
    set_field(builder, OP_NAME, xevent_display_name(builder->event->metadata));
    builder->op.fields[OP_HLO_OP] = builder->op.fields[OP_NAME];
    set_field(builder, OP_CATEGORY, category);
    set_field(builder, OP_SOURCE, text_in(builder, XSTAT_SOURCE));
    set_field(builder, OP_DUPLICATE_OF, text_in(builder, XSTAT_DEDUPLICATED_NAME));
    set_op_name(builder, text_in(builder, XSTAT_TF_OP));
    if (tensor_core_suits_type(category))
        builder->op.tensor_core_eligible = ANSWER_YES;

    /* These have the costs of their bodies, which are events of their own. */
    if (event_classify_on_tpu(builder->event->metadata, category).kind == EVENT_CONTROL_FLOW)
        return;
    bool is_custom = str_is(category, "custom-call");
    costs->flops = tpu_cost(builder, XSTAT_FLOPS, is_custom);
    costs->bytes = tpu_cost(builder, XSTAT_BYTES_ACCESSED, is_custom);
    costs->memory_bytes = breakdown.kind && !(is_custom && !breakdown.text.size)
                              ? main_memory_bytes(breakdown.text)
                              : costs->bytes;
}

static void identify_on_host(struct op_builder *builder)
{
    struct str name = builder->event->metadata->name;
    struct event_class named = event_class_of(builder->context->plane, builder->event->metadata);
    if (event_classify_on_host(named, builder->own).kind == EVENT_THUNK) {
        set_field(builder, OP_NAME, name);
        set_field(builder, OP_HLO_OP, hlo_op_instruction(text_in(builder, XSTAT_HLO_OP)));
        return;
    }
    set_field(builder, OP_CATEGORY, set_op_name(builder, name));
    builder->op.fields[OP_NAME] = builder->op.fields[OP_OP_NAME];
    builder->is_in_no_program = true;
}

/* Ops of a program wait for its module; all others go straight to the profile. */
static int place(struct op_builder *builder)
{
    const struct op_context *context = builder->context;
    struct xvalue id = value_of(builder, XSTAT_PROGRAM_ID),
                  ordinal = stat_value(builder->own, XSTAT_DEVICE_ORDINAL);
    struct str module = text_in(builder, XSTAT_HLO_MODULE);
    bool has_id = xvalue_is_integer(id) || str_to_u64(id.text, &id.bits);
    if (context->options->skips_origins || builder->is_in_no_program ||
        (!has_id && !module.size && !builder->may_be_compiled)) {
        builder->identity->table = &context->profile->ops;
        builder->identity->op = op_table_put(builder->identity->table, &builder->op);
        return builder->identity->op ? 0 : -1;
    }
    struct program *program = programs_get(context->programs, has_id ? &id.bits : NULL, module);
    struct pending_op *pending =
        program ? program_put(program, &builder->op, context->device) : NULL;
    if (!pending)
        return -1;
    if (xvalue_is_integer(ordinal) && context->plane->kind == XPLANE_HOST)
        program->cpu_devices |= 1ULL << ordinal.bits % 64;
    pending->is_copy = builder->identity->is_copy;
    builder->identity->table = &program->pending;
    builder->identity->op = &pending->op;
    return 0;
}

int op_identify(const struct op_context *context, const struct xevent *event,
                struct op_identity *identity)
{
    const struct xplane *plane = context->plane;
    const uint64_t all_known = ~XSTAT_BIT(XSTAT_UNKNOWN);
    struct event_stats own, shared;
    struct op_builder builder = {
        .context = context,
        .event = event,
        .own = &own,
        .shared = &shared,
        .op = {.fields = {[OP_HOST] = context->host, [OP_DEVICE] = context->device->name},
               .tensor_core = ANSWER_UNKNOWN,
               .tensor_core_eligible = ANSWER_NO},
        .identity = identity,
    };
    *identity = (struct op_identity){
        .costs = {.flops = UNKNOWN, .bytes = UNKNOWN, .memory_bytes = UNKNOWN}};
    stats_gather(&own, xevent_stats(event), all_known);
    stats_gather(&shared, xmetadata_stats(plane, event->metadata), all_known);
    if (plane->kind == XPLANE_HOST)
        identify_on_host(&builder);
    else if (plane->kind != XPLANE_GPU)
        identify_on_tpu(&builder);
    else if (!identify_on_gpu(&builder))
        return 0;
    if (place(&builder) ||
        (context->options->wants_percentiles && op_add_histogram(identity->table, identity->op)))
        return -1;
    identity->uses_tensor_core = builder.op.tensor_core == ANSWER_YES;
    if (builder.op.tensor_core != ANSWER_UNKNOWN)
        identity->op->tensor_core_ps = MAX(identity->op->tensor_core_ps, 0);
    return 0;
}
