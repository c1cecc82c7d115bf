/* Joins the ops that ran to the instructions of their module. */
#include "common/model/event/instruction.h"
#include "common/model/event/op_name.h"

#include "common/model/ops/program.h"

struct join {
    struct programs *programs;
    struct str proto;
    struct dict *answers;

    /* Made when first needed: for what the last host has not asked, and for calls. */
    struct hlo_module *module;
    bool *repeats, *ran; /* for each computation; `ran` also covers those that it calls */
    struct dict kernel_names;
    struct buffer text;
};

static size_t index_of(const struct join *join, const struct hlo_computation *computation)
{
    return (size_t)(computation - join->module->computations);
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

static int decode_module(struct join *join)
{
    if (join->module)
        return 0;
    join->module = hlo_decode(join->proto);
    if (!join->module)
        return -1;
    join->repeats = memory_zeroed(join->module->computation_count, 2 * sizeof *join->repeats);
    if (!join->repeats)
        return -1;
    join->ran = join->repeats + join->module->computation_count;
    find_repeats(join);
    return 0;
}

struct join_answer {
    struct instruction_query query;
    struct joined_instruction joined; /* without a name if the module has none such */
};

static int summarize(struct join *join, const struct hlo_instruction *instruction,
                     struct instruction_traits *traits, struct hlo_description *about)
{
    struct dict *names = &join->programs->profile->names;
    struct hlo_cost cost = hlo_cost(join->module, instruction);
    if (hlo_describe(join->module, instruction, about))
        return -1;
    *traits = (struct instruction_traits){.category = intern(names, about->category),
                                          .op_name = intern(names, about->op_name),
                                          .source = intern(names, about->source),
                                          .flops = cost.flops,
                                          .bytes = cost.bytes};
    return 0;
}

static int list_fused(struct join *join, const struct hlo_computation *body,
                      struct joined_instruction *joined)
{
    struct instruction_traits traits;
    struct hlo_description about;
    join->text.size = 0;
    for (size_t i = 0; i < body->instruction_count; i++) {
        const struct hlo_instruction *part = &body->instructions[i];
        if (part->opcode->kind == HLO_PARAMETER || part->opcode->kind == HLO_TUPLE)
            continue;
        if (summarize(join, part, &traits, &about))
            return -1;
        fusion_body_add(&join->text, part->name, &traits);
    }
    joined->body = intern(&join->programs->profile->names, buffer_view(&join->text));
    return memory_check();
}

static int look_into(struct join *join, struct instruction_query query,
                     struct instruction_match match, struct joined_instruction *joined)
{
    const struct hlo_instruction *instruction = match.instruction;
    enum hlo_kind kind = instruction->opcode->kind;
    struct hlo_description about;
    if (summarize(join, instruction, &joined->traits, &about))
        return -1;
    joined->name =
        query.hlo_op ? query.hlo_op : intern(&join->programs->profile->names, instruction->name);
    joined->duplicate_of = intern(&join->programs->profile->names, about.deduplicated_name);
    joined->index = (uint32_t)(instruction - join->module->instructions);
    joined->input_bits = (uint8_t)hlo_input_bits(instruction);
    joined->is_shared = match.is_shared;
    joined->is_call = str_is(instruction->opcode->name, "call");
    joined->may_repeat = match.is_shared || join->repeats[index_of(join, instruction->computation)];
    joined->suits_tensor_core =
        tensor_core_suits_type(about.op_type.size ? about.op_type
                                                  : op_name_implied_type(about.op_name)) ||
        tensor_core_suits_type(about.category);
    if ((kind == HLO_CALL || kind == HLO_CONDITIONAL) && !joined->is_call)
        joined->traits.flops = joined->traits.bytes = UNKNOWN; /* nobody knows a loop's trips */
    return kind == HLO_FUSION && !match.is_shared && join->programs->wants_fused
               ? list_fused(join, instruction->callees[0], joined)
               : 0;
}

/* `found` becomes NULL if the module has no such instruction. An op that names no program is looked
 * for in all modules, so it would take much memory to remember where they are not. */
static int look_up(struct join *join, const struct pending_op *pending, bool is_unplaced,
                   const struct joined_instruction **found)
{
    struct instruction_query query = instruction_query(
        pending->device->is_gpu, pending->op.fields[OP_HLO_OP], pending->op.fields[OP_NAME]);
    struct join_answer *known = dict_find(join->answers, STR_OF(query));
    struct joined_instruction joined = {0};
    struct instruction_match match;
    *found = NULL;
    if (!known) {
        if (decode_module(join) ||
            instruction_find(join->module, &join->kernel_names, query, &match) ||
            (match.instruction && look_into(join, query, match, &joined)))
            return -1;
        if (is_unplaced && !match.instruction)
            return 0;
        if (!(known = dict_put(join->answers, STR_OF(query), NULL)))
            return -1;
        known->joined = joined;
    }
    *found = known->joined.name ? &known->joined : NULL;
    return 0;
}

static bool callee_ran(const struct join *join, const struct hlo_instruction *instruction)
{
    for (size_t i = 0; i < instruction->callee_count; i++)
        if (join->ran[index_of(join, instruction->callees[i])])
            return true;
    return false;
}

/* An op that names no program may have been found in another module. */
static bool is_joined_to(const struct pending_op *pending, const struct program *program)
{
    return pending->instruction && (!pending->found_in || pending->found_in == program);
}

/* A call's cost is counted at its callees, if those have events of their own. */
static int settle_calls(struct join *join, struct program *program)
{
    const struct op_table *tables[] = {&program->pending, &join->programs->unplaced.pending};
    if (decode_module(join))
        return -1;
    const struct hlo_instruction *all = join->module->instructions;
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        DICT_EACH (struct pending_op, pending, tables[i])
            if (is_joined_to(pending, program))
                join->ran[index_of(join, all[pending->instruction->index].computation)] = true;
    for (size_t i = 0; i < join->module->instruction_count; i++)
        join->ran[index_of(join, all[i].computation)] |= callee_ran(join, &all[i]);
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        DICT_EACH (struct pending_op, pending, tables[i])
            if (is_joined_to(pending, program) && pending->instruction->is_call)
                pending->is_costed_below = callee_ran(join, &all[pending->instruction->index]);
    return 0;
}

static int join_ops(struct join *join, struct program *program)
{
    const struct joined_instruction *found;
    bool has_calls = false;
    DICT_EACH (struct pending_op, pending, &program->pending) {
        if (look_up(join, pending, false, &pending->instruction))
            return -1;
        has_calls |= pending->instruction && pending->instruction->is_call;
    }
    DICT_EACH (struct pending_op, unplaced, &join->programs->unplaced.pending) {
        if (look_up(join, unplaced, true, &found))
            return -1;
        if (found && !unplaced->found_count++) {
            unplaced->found_in = program;
            unplaced->instruction = found;
            has_calls |= found->is_call;
        }
    }
    return has_calls ? settle_calls(join, program) : 0;
}

/* The hosts of a job run the same modules, so each takes over what the one before it looked up. */
static struct dict *answers_of(struct programs *programs, struct str proto)
{
    const uint64_t key[] = {proto.size, hash_bytes(proto)};
    struct dict *earlier = dict_find(&programs->earlier_answers, STR_OF(key));
    bool is_new;

    struct dict *answers = dict_put(&programs->answers, STR_OF(key), &is_new);
    if (answers && is_new) {
        *answers = earlier ? *earlier : DICT_OF_KEYED(struct join_answer);
        if (earlier)
            *earlier = (struct dict){0};
    }
    return answers;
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
    struct join join = {.programs = programs};
    struct program *program = program_of(programs, module);
    struct extent proto = module->proto;
    if (!program)
        return -1;
    if (program->has_proto) /* the first module counts */
        return 0;
    program->has_proto = true;
    if (!program->pending.values.count && !programs->unplaced.pending.values.count)
        return 0;
    if (extent_load(&proto, &programs->loaded))
        return -1;

    join.proto = extent_view(proto);
    join.answers = answers_of(programs, join.proto);
    int result = join.answers ? join_ops(&join, program) : -1;
    if (result && !programs->needs_sound_modules && !memory_check()) {
        /* The times are sound without it. */
        fail_in("no op is joined to module %.*s", STR_ARG(module->name));
        program->has_proto = false;
        if (programs->remark)
            programs->remark(programs->context, failure()->message);
        result = 0;
    }
    hlo_free(join.module);
    free(join.repeats);
    dict_free(&join.kernel_names);
    buffer_free(&join.text);
    return result ? -1 : memory_check();
}
