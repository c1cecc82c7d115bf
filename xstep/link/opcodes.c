#include "xstep/link/opcodes.h"

typedef ARRAY(uint32_t) origin_list;

int opcodes_ask(struct opcode_queries *queries, uint64_t program, uint32_t origin)
{
    queries->by_program.value_bytes = sizeof(origin_list);
    origin_list *origins = dict_put(&queries->by_program, STR_OF(program), NULL);
    return origins ? ARRAY_ADD(origins, origin) : -1;
}

static void correct(struct origin *origin, const struct hlo_instruction *instruction)
{
    bool is_named_collective = origin->named_activity == ACTIVITY_COLLECTIVE;
    enum event_kind kind =
        instruction_kind(instruction, is_named_collective ? EVENT_COLLECTIVE : EVENT_KERNEL);
    if (kind == EVENT_COLLECTIVE)
        origin->activity = ACTIVITY_COLLECTIVE;
    else if (kind == EVENT_CONTROL_FLOW) /* on a GPU its events are the kernels in it */
        origin->activity = origin->device ? ACTIVITY_NONE : ACTIVITY_CONTROL;
    else if (is_named_collective || !origin->device)
        origin->activity = ACTIVITY_COMPUTE;
}

static int correct_all(struct trace *trace, const origin_list *origins, struct str proto)
{
    bool matters = module_may_communicate(proto);
    ARRAY_EACH (number, origins)
        matters |= trace->origins.items[*number].named_activity == ACTIVITY_COLLECTIVE;
    struct hlo_module *module = matters ? hlo_decode(proto) : NULL;
    struct dict kernel_names = {0};
    struct instruction_match match;
    /* Where a module cannot be decoded, the names stand. */
    for (size_t i = 0; module && i < origins->count; i++) {
        struct origin *origin = &trace->origins.items[origins->items[i]];
        if (instruction_find(module, &kernel_names, origin->instruction, &match))
            break;
        if (match.instruction)
            correct(origin, match.instruction);
    }
    dict_free(&kernel_names);
    hlo_free(module);
    return memory_check();
}

int opcodes_answer(struct opcode_queries *queries, struct trace *trace,
                   const struct xmodule *module)
{
    const uint64_t keys[] = {module->program_id, hash_bytes(module->name)};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        origin_list *origins = dict_find(&queries->by_program, STR_OF(keys[i]));
        struct extent proto = module->proto;
        if (origins && (extent_load(&proto, &queries->proto) ||
                        correct_all(trace, origins, extent_view(proto))))
            return -1;
    }
    return 0;
}

void opcodes_free(struct opcode_queries *queries)
{
    DICT_EACH (origin_list, origins, &queries->by_program)
        ARRAY_FREE(origins);
    dict_free(&queries->by_program);
    buffer_free(&queries->proto);
}
