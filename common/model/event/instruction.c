#include "common/model/event/instruction.h"

struct kernel_name {
    const struct hlo_instruction *instruction; /* NULL if several have this name */
    bool is_taken;
    struct kernel_name *group; /* stands for all instructions that XLA found identical */
    size_t member_count;       /* of the group that this name stands for */
};

/* XLA names a kernel after its instruction, with underscores for dots and dashes. */
static struct kernel_name *kernel_of(struct dict *kernel_names, struct str instruction_name,
                                     struct buffer *text)
{
    text->size = 0;
    for (size_t i = 0; i < instruction_name.size; i++) {
        char c = instruction_name.data[i];
        buffer_char(text, (char)(c == '.' || c == '-' ? '_' : c));
    }
    return dict_put(kernel_names, buffer_view(text), NULL);
}

static int name_kernels(struct hlo_module *module, struct dict *kernel_names, struct buffer *text)
{
    *kernel_names = DICT(struct kernel_name);
    for (size_t i = 0; i < module->instruction_count; i++) {
        const struct hlo_instruction *instruction = &module->instructions[i];
        struct hlo_description about;
        if (instruction->computation->is_fused || instruction->opcode->kind == HLO_PARAMETER)
            continue;
        struct kernel_name *own = kernel_of(kernel_names, instruction->name, text);
        if (!own || hlo_describe(module, instruction, &about))
            return -1;
        own->instruction = own->is_taken ? NULL : instruction;
        own->is_taken = true;
        own->group = about.deduplicated_name.size
                         ? kernel_of(kernel_names, about.deduplicated_name, text)
                         : own;
        if (!own->group)
            return -1;
        own->group->member_count++;
    }
    return 0;
}

int instruction_find(struct hlo_module *module, struct dict *kernel_names,
                     struct instruction_query query, struct instruction_match *match)
{
    struct str name = text_of(query.kernel);
    struct buffer text = {0};
    *match = (struct instruction_match){0};
    if (!query.kernel) {
        match->instruction = hlo_find(module, text_of(query.hlo_op));
        return 0;
    }
    int result = kernel_names->value_bytes ? 0 : name_kernels(module, kernel_names, &text);
    buffer_free(&text);
    name.size -= str_ends(name, ".kd") ? strlen(".kd") : 0; /* as AMD's kernels end */
    const struct kernel_name *found = result ? NULL : dict_find(kernel_names, name);
    if (found && found->instruction)
        *match = (struct instruction_match){.instruction = found->instruction,
                                            .is_shared = found->group->member_count > 1};
    return result;
}

static bool wraps_collective(const struct hlo_instruction *instruction)
{
    /* Only the start of an asynchronous op is sure to name what it wraps. */
    while (!instruction->callee_count && instruction->operand_count &&
           str_starts(instruction->opcode->name, "async-"))
        instruction = instruction->operands[0];
    if (is_collective_hlo_name(instruction->opcode->name))
        return true;
    if (!instruction->callee_count || (instruction->opcode->kind != HLO_FUSION &&
                                       !str_starts(instruction->opcode->name, "async-")))
        return false;
    const struct hlo_computation *body = instruction->callees[0];
    if (instruction->opcode->kind != HLO_FUSION)
        return wraps_collective(body->root);
    for (size_t i = 0; i < body->instruction_count; i++)
        if (is_collective_hlo_name(body->instructions[i].opcode->name))
            return true;
    return false;
}

enum event_kind instruction_kind(const struct hlo_instruction *instruction, enum event_kind by_name)
{
    if (wraps_collective(instruction))
        return EVENT_COLLECTIVE;
    /* A custom call, or a call that runs on a stream of its own, may launch any kernel. */
    if (instruction->opcode->kind == HLO_CUSTOM_CALL ||
        str_starts(instruction->opcode->name, "async-"))
        return by_name;
    return kind_of_hlo_name(instruction->opcode->name);
}

bool module_may_communicate(struct str proto)
{
    /* The last two have their field's length in front, as they are common in other words. */
    static const char *const opcodes[] = {"all-", "collective-", "reduce-scatter", "\4send",
                                          "\4recv"};
    for (size_t i = 0; i < COUNT_OF(opcodes); i++)
        if (str_contains(proto, opcodes[i]))
            return true;
    return false;
}
