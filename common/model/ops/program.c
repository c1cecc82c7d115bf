#include "common/model/ops/program.h"

#include "common/model/event/event_class.h"
#include "common/model/event/steps.h"

static const struct op_table no_pending_ops = {.key = OP_IDENTITY | OP_BIT(OP_DEVICE),
                                               .row_bytes = sizeof(struct pending_op)};

void programs_init(struct programs *programs)
{
    programs->unplaced.pending = no_pending_ops;
    programs->by_id = programs->by_name = DICT(struct program *);
    programs->answers = DICT(struct dict);
}

struct device_info *programs_add_device(struct programs *programs, const struct xplane *plane)
{
    struct device_info *device = arena_alloc(&programs->arena, 1, sizeof *device);
    if (device)
        *device = (struct device_info){.name = intern(&programs->profile->names, plane->name),
                                       .is_gpu = plane->kind == XPLANE_GPU};
    return device;
}

static struct program *new_program(struct programs *programs, const uint64_t *id)
{
    struct program *program = arena_alloc(&programs->arena, 1, sizeof *program);
    if (!program || ARRAY_ADD(&programs->all, program))
        return NULL;
    program->pending = no_pending_ops;
    program->has_id = id;
    program->id = id ? *id : 0;
    program->runs_by_device = DICT(int128);
    return program;
}

/* Processes that share a capture count their programs separately, so an id may have two names. */
struct program *programs_get(struct programs *programs, const uint64_t *id, struct str name)
{
    if (!id && !name.size)
        return &programs->unplaced;
    struct program **link = id ? dict_put(&programs->by_id, STR_OF(*id), NULL)
                               : dict_put(&programs->by_name, name, NULL);
    if (!link)
        return NULL;
    while (*link && (*link)->name && name.size && !str_equal(*(*link)->name, name))
        link = &(*link)->next_of_id;
    if (!*link)
        *link = new_program(programs, id);
    if (*link && !(*link)->name)
        (*link)->name = intern(&programs->profile->names, name);
    return *link;
}

struct pending_op *program_put(struct program *program, const struct op *like,
                               const struct device_info *device)
{
    struct pending_op *pending = (struct pending_op *)op_table_put(&program->pending, like);
    if (pending && !pending->device)
        pending->device = device;
    return pending;
}

/* The ops of one program, in an order that puts each instruction's slowest kernel first. */
typedef ARRAY(struct pending_op *) op_list;

static interned instruction_of(const struct pending_op *pending)
{
    return pending->instruction ? pending->instruction->name : pending->op.fields[OP_HLO_OP];
}

static bool may_repeat(const struct pending_op *pending)
{
    return !pending->instruction || pending->instruction->may_repeat;
}

static bool same_instruction(const struct pending_op *a, const struct pending_op *b)
{
    return a->device == b->device && instruction_of(a) && instruction_of(a) == instruction_of(b);
}

static int compare_ops(const void *first, const void *second)
{
    const struct pending_op *a = *(struct pending_op *const *)first,
                            *b = *(struct pending_op *const *)second;
    int order = interned_compare(a->device->name, b->device->name);
    order = order ? order : interned_compare(instruction_of(a), instruction_of(b));
    order = order ? order : COMPARE(a->is_copy, b->is_copy);
    order = order ? order : COMPARE(b->op.total_ps, a->op.total_ps);
    return order ? order : op_compare_fields(&a->op, &b->op, ~0U);
}

/* The commonest count among the instructions that run once per run; the edges of a capture cut
 * some short. Without any known to do so, the lowest count. */
static int128 count_runs(struct pending_op *const *ops, size_t count)
{
    struct dict votes = DICT(size_t);
    int128 lowest = ops[0]->op.count, commonest = 0;
    size_t most_votes = 0;
    for (size_t i = 0; i < count; i++) {
        int128 executions = ops[i]->op.count;
        if (i && same_instruction(ops[i - 1], ops[i]))
            continue;
        lowest = MIN(lowest, executions);
        size_t *voted = may_repeat(ops[i]) ? NULL : dict_put(&votes, STR_OF(executions), NULL);
        if (voted && (++*voted > most_votes || (*voted == most_votes && executions < commonest))) {
            most_votes = *voted;
            commonest = executions;
        }
    }
    dict_free(&votes);
    return most_votes ? commonest : lowest;
}

/* An op that is no loop's runs equally often in each whole run, which gives the time of one. */
static int128 covered_runs_milli(struct pending_op *const *ops, size_t count, int128 runs)
{
    double all_ps = 0, run_ps = 0;
    for (size_t i = 0; i < count; i++) {
        double calls = (double)ops[i]->op.count, time_ps = (double)ops[i]->op.self_ps;
        double per_run = calls / (double)runs, whole = (double)(int128)(per_run + 0.5);
        bool is_regular =
            whole >= 1 &&
            (per_run > whole ? per_run - whole : whole - per_run) * (double)runs <= 2 * whole;
        all_ps += time_ps;
        run_ps += time_ps / calls * (is_regular ? whole : per_run);
    }
    return run_ps > 0 ? (int128)(MILLI * all_ps / run_ps + 0.5) : runs * MILLI;
}

static int add_fused(struct op_profile *profile, const struct pending_op *pending,
                     int128 executions)
{
    const interned *fields = pending->op.fields;
    struct fusion *fusion = fusion_put(&profile->fusions, fields[OP_PROGRAM], fields[OP_HLO_OP]);
    return fusion ? fusion_add_body(fusion, &profile->names, pending->instruction->body, executions)
                  : -1;
}

/* An instruction's costs go to its slowest kernel, once per execution; its others get 0. What a
 * TPU recorded stands, and what a GPU recorded stands where the instruction has no cost. */
static int finish_op(struct programs *programs, const struct pending_op *pending, int128 executions)
{
    const struct joined_instruction *joined = pending->instruction;
    struct op op = pending->op;
    struct peaks peaks = pending->device->peaks;
    bool is_costed = joined && !pending->is_costed_below && (pending->device->is_gpu || !op.costs);
    int64_t flops = is_costed ? joined->traits.flops : UNKNOWN;
    int64_t bytes = is_costed ? joined->traits.bytes : UNKNOWN;
    if (joined && (joined->input_bits == 8 || joined->input_bits == 4))
        peaks.flops_per_s *= 16.0 / joined->input_bits;
    struct op_costs costs = op_costs_of(executions, flops, bytes, bytes, peaks);
    if (op.costs && op.costs->flops != UNKNOWN && flops <= 0) {
        costs.flops = op.costs->flops;
        costs.flops_peak_fs = op.costs->flops_peak_fs;
    }
    if (op.costs && op.costs->bytes != UNKNOWN && bytes <= 0) {
        costs.bytes = op.costs->bytes;
        costs.memory_bytes = op.costs->memory_bytes;
        costs.bytes_peak_fs = op.costs->bytes_peak_fs;
    }
    if (!(pending->is_copy && programs->keeps_copy_sizes) &&
        (costs.flops != UNKNOWN || costs.bytes != UNKNOWN))
        op.costs = &costs;
    if (executions && joined && joined->body && add_fused(programs->profile, pending, executions))
        return -1;
    return op_table_merge(&programs->profile->ops, &op);
}

static int finish_device(struct programs *programs, struct program *program,
                         struct pending_op *const *ops, size_t count)
{
    const struct device_info *device = ops[0]->device;
    const int128 *listed_runs = dict_find(&program->runs_by_device, STR_OF(device));
    int128 runs = listed_runs ? *listed_runs : count_runs(ops, count);
    int cpu_devices = MAX(__builtin_popcountll(program->cpu_devices), 1);
    program->runs = MAX(program->runs, (runs + cpu_devices - 1) / cpu_devices);
    program->runs_milli =
        MAX(program->runs_milli, covered_runs_milli(ops, count, runs) / cpu_devices);
    for (size_t i = 0; i < count; i++) {
        int128 executions = ops[i]->op.count;
        if (device->is_gpu && i && same_instruction(ops[i - 1], ops[i]))
            executions = 0;
        else if (device->is_gpu && !may_repeat(ops[i]) && executions >= 2 * runs)
            executions = runs; /* it launches one kernel several times */
        ops[i]->op.surplus_count = ops[i]->op.count - executions;
        ops[i]->op.fields[OP_PROGRAM] = program->label;
        program->self_ps += ops[i]->op.self_ps;
        if (finish_op(programs, ops[i], executions))
            return -1;
    }
    return 0;
}

/* What a GPU recorded is mostly a placeholder, and gives way to the instruction. */
static void describe_op(const struct programs *programs, struct pending_op *pending)
{
    const struct joined_instruction *joined = pending->instruction;
    interned *fields = pending->op.fields;
    bool is_gpu = pending->device->is_gpu;
    if ((!fields[OP_CATEGORY] || is_gpu) && !(pending->is_copy && programs->keeps_copy_sizes))
        fields[OP_CATEGORY] = joined->traits.category;
    if (joined->suits_tensor_core)
        pending->op.tensor_core_eligible = ANSWER_YES;
    if (joined->is_shared) {
        fields[OP_HLO_OP] = NULL;
        fields[OP_DUPLICATE_OF] = joined->name;
        return;
    }
    fields[OP_HLO_OP] = joined->name;
    if (joined->traits.op_name && (!fields[OP_OP_NAME] || is_gpu))
        fields[OP_OP_NAME] = joined->traits.op_name;
    if (!fields[OP_SOURCE])
        fields[OP_SOURCE] = joined->traits.source;
    if (!fields[OP_DUPLICATE_OF])
        fields[OP_DUPLICATE_OF] = joined->duplicate_of;
}

static int finish_program(struct programs *programs, struct program *program, op_list *ops)
{
    struct buffer label = {0};
    program->has_id &= program->namesakes < 2;
    if (program->has_id)
        program_name_print(&label, program->name ? text_of(program->name) : STR("unknown"),
                           program->id);
    else
        buffer_add(&label, text_of(program->name));
    program->label = intern(&programs->profile->names, buffer_view(&label));
    buffer_free(&label);

    ops->count = 0;
    DICT_EACH (struct pending_op, pending, &program->pending) {
        if (program->namesakes > 1 || !program->has_proto)
            pending->instruction = NULL;
        if (pending->instruction)
            describe_op(programs, pending);
        if (ARRAY_ADD(ops, pending))
            return -1;
    }
    ARRAY_SORT(ops, compare_ops);
    for (size_t first = 0, end = 0; first < ops->count; first = end) {
        while (end < ops->count && ops->items[end]->device == ops->items[first]->device)
            end++;
        if (finish_device(programs, program, ops->items + first, end - first))
            return -1;
    }
    return 0;
}

/* A name that one module has could as well be from a program whose module is missing. */
static int place_by_kernel_name(struct programs *programs)
{
    bool lacks_proto = false;
    ARRAY_EACH (program, &programs->all)
        lacks_proto |= !(*program)->has_proto;
    DICT_EACH (struct pending_op, unplaced, &programs->unplaced.pending) {
        if (unplaced->found_count != 1 || lacks_proto) {
            if (op_table_merge(&programs->profile->ops, &unplaced->op))
                return -1;
            continue;
        }
        /* The same kernel may have run with its program named, so this one gets its own row. */

        struct pending_op *placed =
            (struct pending_op *)op_table_add(&unplaced->found_in->pending, &unplaced->op);
        if (!placed)
            return -1;
        *placed = *unplaced;
        unplaced->op.histogram = NULL;
    }
    return 0;
}

static void free_answers(struct dict *answers)
{
    DICT_EACH (struct dict, of_module, answers)
        dict_free(of_module);
    dict_free(answers);
}

int programs_finish(struct programs *programs, int (*show)(void *, const struct program *),
                    void *context)
{
    op_list ops = {0};
    buffer_free(&programs->loaded);
    free_answers(&programs->earlier_answers);
    int result = place_by_kernel_name(programs);
    for (size_t i = 0; i < programs->all.count && !result; i++) {
        struct program *program = programs->all.items[i];
        result = finish_program(programs, program, &ops) || show(context, program) ? -1 : 0;
        op_table_free(&program->pending);
    }
    ARRAY_FREE(&ops);
    return result;
}

int programs_find_main(const struct programs *programs, struct main_program *main)
{
    struct dict families = DICT(struct main_program);
    *main = (struct main_program){0};
    ARRAY_EACH (each, &programs->all) {
        const struct program *program = *each;
        struct main_program *family = dict_put(
            &families, program->name ? program_family(*program->name) : text_of(program->label),
            NULL);
        if (!family)
            break;
        family->name = intern(&programs->profile->names, *dict_key(family));
        family->self_ps += program->self_ps;
        family->runs += program->runs;
        family->runs_milli += program->runs_milli;
    }
    DICT_EACH (const struct main_program, family, &families) {
        int order = COMPARE(family->runs >= LEAST_RUNS, main->runs >= LEAST_RUNS);
        if (family->self_ps && (order ? order > 0 : family->self_ps > main->self_ps))
            *main = *family;
    }
    dict_free(&families);
    return memory_check();
}

void programs_clear(struct programs *programs)
{
    ARRAY_EACH (program, &programs->all) {
        op_table_free(&(*program)->pending);
        dict_free(&(*program)->runs_by_device);
    }
    op_table_free(&programs->unplaced.pending);
    ARRAY_FREE(&programs->all);
    dict_free(&programs->by_id);
    dict_free(&programs->by_name);
    arena_free(&programs->arena);
    buffer_free(&programs->loaded);
    free_answers(&programs->earlier_answers);
    programs->earlier_answers = programs->answers;
    programs->answers = DICT(struct dict);
}

void programs_free(struct programs *programs)
{
    programs_clear(programs);
    free_answers(&programs->earlier_answers);
}
