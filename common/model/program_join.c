/* Joins the ops that ran to the instructions of their module. */
#include "common/model/hlo.h"
#include "common/model/op_name.h"
#include "common/model/program.h"

struct kernel_match {
    const struct hlo_instruction *instruction; /* NULL if two have this kernel name */
    bool is_shared; /* XLA runs this one kernel for several identical instructions */
};

struct join {
    struct programs *programs;
    struct hlo_module *module;
    bool *repeats, *ran; /* for each computation; `ran` also covers those that it calls */
    struct dict kernels; /* of struct kernel_match; made when first needed */
    struct buffer text;
};

static size_t index_of(const struct join *join, const struct hlo_computation *computation)
{
    return (size_t)(computation - join->module->computations);
}

static bool is_control_flow(const struct hlo_instruction *instruction)
{
    return instruction->opcode->kind == HLO_CALL || instruction->opcode->kind == HLO_CONDITIONAL;
}

/* Callers follow their callees, so one pass from the end reaches every computation. */
static void find_repeats(struct join *join)
{
    for (size_t i = join->module->instruction_count; i--;) {
        const struct hlo_instruction *caller = &join->module->instructions[i];
        for (size_t j = 0; j < caller->callee_count; j++)
            join->repeats[index_of(join, caller->callees[j])] |=
                join->repeats[index_of(join, caller->computation)] ||
                str_is(caller->opcode->name, "while") || caller->opcode->kind == HLO_CONDITIONAL;
    }
}

static bool callee_ran(const struct join *join, const struct hlo_instruction *instruction)
{
    for (size_t i = 0; i < instruction->callee_count; i++)
        if (join->ran[index_of(join, instruction->callees[i])])
            return true;
    return false;
}

/* XLA names a kernel after its instruction, with underscores for all but letters and digits. */
static struct kernel_match *kernel_of(struct join *join, struct str instruction_name, bool *is_new)
{
    join->text.size = 0;
    for (size_t i = 0; i < instruction_name.size; i++) {
        char c = instruction_name.data[i];
        buffer_char(&join->text, (char)(c == '.' || c == '-' ? '_' : c));
    }
    return dict_put(&join->kernels, buffer_view(&join->text), is_new);
}

static int name_kernels(struct join *join)
{
    for (size_t i = 0; i < join->module->instruction_count; i++) {
        const struct hlo_instruction *instruction = &join->module->instructions[i];
        struct hlo_description description;
        bool is_new;
        if (instruction->computation->is_fused || instruction->opcode->kind == HLO_PARAMETER)
            continue;
        struct kernel_match *match = kernel_of(join, instruction->name, &is_new);
        if (!match || hlo_describe(join->module, instruction, &description))
            return -1;
        match->instruction =
            is_new || (match->is_shared && !match->instruction) ? instruction : NULL;
        if (!description.deduplicated_name.size ||
            str_equal(description.deduplicated_name, instruction->name))
            continue;
        match = kernel_of(join, description.deduplicated_name, NULL);
        if (!match)
            return -1;
        match->is_shared = true;
    }
    return 0;
}

/* Command buffers hide which instruction launched a kernel. */
static bool lacks_instruction(const struct pending_op *pending)
{
    struct str hlo_op = text_of(pending->op.fields[OP_HLO_OP]);
    return pending->device->is_gpu && (!hlo_op.size || str_starts(hlo_op, "command_buffer"));
}

static int find_instruction(struct join *join, const struct pending_op *pending,
                            struct kernel_match *found)
{
    struct str name = text_of(pending->op.fields[OP_NAME]);
    if (!lacks_instruction(pending)) {
        *found = (struct kernel_match){
            hlo_find(join->module, text_of(pending->op.fields[OP_HLO_OP])), false};
        return 0;
    }
    if (!join->kernels.values.count && name_kernels(join))
        return -1;
    name.size -= str_ends(name, ".kd") ? strlen(".kd") : 0;
    const struct kernel_match *match = dict_find(&join->kernels, name);
    *found = match ? *match : (struct kernel_match){0};
    return 0;
}

static int list_fused(struct join *join, const struct hlo_instruction *fusion,
                      struct pending_op *pending)
{
    const struct hlo_computation *body = fusion->callees[0];
    struct dict *names = &join->programs->profile->names;
    struct fused_instruction *parts =
        arena_alloc(&join->programs->arena, body->instruction_count, sizeof *parts);
    pending->fused = parts;
    pending->fused_count = 0;
    for (size_t i = 0; parts && i < body->instruction_count; i++) {
        const struct hlo_instruction *instruction = &body->instructions[i];
        struct hlo_description about;
        if (instruction->opcode->kind == HLO_PARAMETER || instruction->opcode->kind == HLO_TUPLE)
            continue;
        struct hlo_cost cost = hlo_cost(join->module, instruction);
        if (hlo_describe(join->module, instruction, &about))
            return -1;
        parts[pending->fused_count++] = (struct fused_instruction){intern(names, instruction->name),
                                                                   intern(names, about.category),
                                                                   intern(names, about.op_name),
                                                                   intern(names, about.source),
                                                                   cost.flops,
                                                                   cost.bytes};
    }
    return memory_check();
}

static void describe_op(struct join *join, struct pending_op *pending, struct kernel_match match,
                        const struct hlo_description *about)
{
    struct dict *names = &join->programs->profile->names;
    interned *fields = pending->op.fields;
    if (!fields[OP_CATEGORY] || pending->device->is_gpu)
        fields[OP_CATEGORY] = pending->is_copy && join->programs->keeps_copy_sizes
                                  ? fields[OP_CATEGORY]
                                  : intern(names, about->category);
    if (tensor_core_suits_type(about->op_type.size ? about->op_type
                                                   : op_name_implied_type(about->op_name)) ||
        tensor_core_suits_type(about->category))
        pending->op.tensor_core_eligible = ANSWER_YES;
    if (match.is_shared) {
        fields[OP_HLO_OP] = NULL;
        fields[OP_DUPLICATE_OF] = pending->instruction;
        return;
    }
    fields[OP_HLO_OP] = pending->instruction;
    if (about->op_name.size && (!fields[OP_OP_NAME] || pending->device->is_gpu))
        fields[OP_OP_NAME] = intern(names, about->op_name);
    if (!fields[OP_SOURCE])
        fields[OP_SOURCE] = intern(names, about->source);
    if (!fields[OP_DUPLICATE_OF])
        fields[OP_DUPLICATE_OF] = intern(names, about->deduplicated_name);
}

static int join_op(struct join *join, struct pending_op *pending, struct kernel_match match)
{
    const struct hlo_instruction *instruction = match.instruction;
    struct hlo_description about;
    memcpy(pending->recorded, pending->op.fields, sizeof pending->recorded);
    pending->instruction = intern(&join->programs->profile->names, instruction->name);
    pending->may_repeat =
        match.is_shared || join->repeats[index_of(join, instruction->computation)];
    pending->input_bits = hlo_input_bits(instruction);
    if (hlo_describe(join->module, instruction, &about))
        return -1;
    describe_op(join, pending, match, &about);

    /* A caller's cost is counted at the callees that ran, and nobody knows a loop's trips. */
    bool has_own_cost =
        !is_control_flow(instruction) ||
        (str_is(instruction->opcode->name, "call") && !callee_ran(join, instruction));
    if (has_own_cost && !(pending->op.costs && !pending->device->is_gpu)) {
        struct hlo_cost cost = hlo_cost(join->module, instruction);
        pending->flops = cost.flops;
        pending->bytes = cost.bytes;
    }
    bool has_parts =
        instruction->opcode->kind == HLO_FUSION && instruction->callee_count && !match.is_shared;
    return has_parts && join->programs->wants_fused && !pending->fused
               ? list_fused(join, instruction, pending)
               : 0;
}

static int join_program(struct join *join, struct program *program)
{
    struct kernel_match match;
    DICT_EACH (struct pending_op, pending, &program->pending.ops) {
        if (find_instruction(join, pending, &match))
            return -1;
        if (match.instruction)
            join->ran[index_of(join, match.instruction->computation)] = true;
    }
    for (size_t i = 0; i < join->module->instruction_count; i++)
        if (callee_ran(join, &join->module->instructions[i]))
            join->ran[index_of(join, join->module->instructions[i].computation)] = true;
    DICT_EACH (struct pending_op, pending, &program->pending.ops)
        if (find_instruction(join, pending, &match) ||
            (match.instruction && join_op(join, pending, match)))
            return -1;
    return 0;
}

static int join_strays(struct join *join, struct program *program)
{
    struct kernel_match match;
    DICT_EACH (struct pending_op, stray, &join->programs->strays.pending.ops) {
        struct pending_op unjoined = {.op.fields[OP_NAME] = stray->op.fields[OP_NAME],
                                      .device = stray->device};
        if (find_instruction(join, &unjoined, &match))
            return -1;
        if (match.instruction && !stray->found_count++) {
            stray->found_in = program;
            if (join_op(join, stray, match))
                return -1;
        }
    }
    return 0;
}

static int join_module(struct join *join, struct str proto, struct program *program)
{
    join->module = hlo_decode(proto);
    if (!join->module)
        return -1;
    join->repeats = memory_zeroed(join->module->computation_count, 2 * sizeof *join->repeats);
    if (!join->repeats)
        return -1;
    join->ran = join->repeats + join->module->computation_count;
    find_repeats(join);
    return join_program(join, program) ? -1 : join_strays(join, program);
}

/* Early writers name only the module of an op. Two modules of that name make it ambiguous, which
 * programs_finish() sees in `namesakes`. */
static struct program *program_of(struct programs *programs, const struct xmodule *module)
{
    struct program **named = dict_find(&programs->by_name, module->name);
    if (named && !(*named)->namesakes++) {
        (*named)->has_id = true;
        (*named)->id = module->program_id;
        return *named;
    }
    return programs_get(programs, &module->program_id, module->name);
}

int programs_join(struct programs *programs, const struct xmodule *module)
{
    struct join join = {.programs = programs, .kernels = DICT(struct kernel_match)};
    struct program *program = program_of(programs, module);
    struct extent proto = module->proto;
    struct buffer bytes = {0};
    if (!program)
        return -1;
    program->has_proto = true;
    if (!program->pending.ops.values.count && !programs->strays.pending.ops.values.count)
        return 0;

    int result = extent_load(&proto, &bytes);
    if (!result && join_module(&join, extent_view(proto), program)) {
        /* The times are sound without it. */
        fail_in("no op is joined to module %.*s", STR_ARG(module->name));
        program->has_proto = false;
        result = memory_check();
        if (!result && programs->remark)
            programs->remark(programs->context, failure()->message);
    }
    hlo_free(join.module);
    free(join.repeats);
    dict_free(&join.kernels);
    buffer_free(&join.text);
    buffer_free(&bytes);
    return result;
}
