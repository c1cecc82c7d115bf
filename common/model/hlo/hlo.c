#include "common/model/hlo/hlo.h"

#include <inttypes.h>

#include "common/bytes/message.h"

typedef ARRAY(int64_t) id_list;

struct decoder {
    struct hlo_module *module;
    struct hash_index computations; /* the computations decoded so far, by id */
    id_list operand_ids;            /* of the current computation */
    id_list callee_ids;             /* of the current instruction */
};

struct wire_field hlo_field(struct str message, uint32_t tag)
{
    struct wire_field field, found = {0};
    for (struct wire wire = wire_over(message); wire_next(&wire, &field);)
        if (field.tag == tag)
            found = field;
    return found;
}

/* One field of a repeated number, packed or not. */
static int add_ids(id_list *ids, const struct wire_field *field)
{
    if ((field->tag & 7) == WIRE_VARINT)
        return ARRAY_ADD(ids, (int64_t)field->value);
    struct wire wire = wire_over(field->bytes);
    for (uint64_t id; wire_varint(&wire, &id);)
        if (ARRAY_ADD(ids, (int64_t)id))
            return -1;
    return wire_done(&wire) ? 0 : fail("a list of ids is malformed");
}

struct id_search {
    const struct hlo_computation *all;
    int64_t id;
};

HOT bool has_id(const void *sought, uint32_t number)
{
    const struct id_search *search = sought;
    return search->all[number - 1].id == search->id;
}

static struct hash_slot *slot_of_computation(const struct decoder *decoder, int64_t id)
{
    uint32_t hash = (uint32_t)hash_bytes(STR_OF(id));
    struct hash_slot *slot =
        hash_index_probe(&decoder->computations, hash, has_id,
                         &(struct id_search){.all = decoder->module->computations, .id = id});
    slot->hash = hash;
    return slot;
}

static int link_callees(struct decoder *decoder, struct hlo_instruction *instruction)
{
    struct hlo_computation *caller = instruction->computation;
    if (!decoder->callee_ids.count)
        return instruction->opcode->kind == HLO_FUSION ? fail("it fuses nothing") : 0;
    instruction->callees =
        arena_alloc(&decoder->module->arena, decoder->callee_ids.count, sizeof(void *));
    if (!instruction->callees)
        return -1;
    ARRAY_EACH (id, &decoder->callee_ids) {
        uint32_t number = slot_of_computation(decoder, *id)->number;
        if (!number)
            return fail("it calls computation %" PRId64 ", which does not precede it", *id);
        struct hlo_computation *callee = &decoder->module->computations[number - 1];
        instruction->callees[instruction->callee_count++] = callee;
        callee->is_fused |= instruction->opcode->kind == HLO_FUSION;
        caller->call_depth = MAX(caller->call_depth, callee->call_depth + 1);
    }
    if (caller->call_depth > HLO_MAX_DEPTH)
        return fail("calls are nested more than %d deep", HLO_MAX_DEPTH);
    return 0;
}

static int decode_instruction(struct decoder *decoder, struct hlo_instruction *instruction)
{
    struct str opcode = STR(""), shape = STR("");
    size_t earlier_operands = decoder->operand_ids.count;
    struct wire wire = wire_over(instruction->proto);
    decoder->callee_ids.count = 0;
    for (struct wire_field field; wire_next(&wire, &field);) {
        switch (field.tag) {
        case HLO_INSTRUCTION_NAME:
            instruction->name = field.bytes;
            break;
        case HLO_INSTRUCTION_OPCODE:
            opcode = field.bytes;
            break;
        case HLO_INSTRUCTION_SHAPE:
            shape = field.bytes;
            break;
        case HLO_INSTRUCTION_PARAMETER_NUMBER:
        case HLO_INSTRUCTION_TUPLE_INDEX:
            instruction->number = (int64_t)field.value;
            break;
        case HLO_INSTRUCTION_ID:
            instruction->id = (int64_t)field.value;
            break;
        case HLO_INSTRUCTION_OPERAND_ID:
        case HLO_INSTRUCTION_OPERAND_IDS:
            if (add_ids(&decoder->operand_ids, &field))
                return -1;
            break;
        case HLO_INSTRUCTION_CALLEE_ID:
        case HLO_INSTRUCTION_CALLEE_IDS:
            if (add_ids(&decoder->callee_ids, &field))
                return -1;
            break;
        }
    }
    if (!wire_done(&wire) || !opcode.size || instruction->proto.size > INT32_MAX)
        return fail("it is malformed");
    instruction->operand_count = (uint32_t)(decoder->operand_ids.count - earlier_operands);
    instruction->opcode = hlo_opcode_intern(&decoder->module->opcodes, opcode);
    instruction->shape = hlo_shape_decode(&decoder->module->shapes, shape);
    if (!instruction->opcode || !instruction->shape)
        return -1;
    instruction->computation->parameter_count += instruction->opcode->kind == HLO_PARAMETER;
    return link_callees(decoder, instruction);
}

static int link_instructions(struct decoder *decoder, struct hlo_computation *computation)
{
    struct hlo_module *module = decoder->module;
    const struct hlo_instruction **operands =
        arena_alloc(&module->arena, decoder->operand_ids.count, sizeof *operands);
    computation->parameters =
        arena_alloc(&module->arena, computation->parameter_count, sizeof *operands);
    if (!operands || !computation->parameters || hlo_index_ids(module, computation))
        return -1;

    for (size_t i = 0, linked = 0; i < computation->instruction_count; i++) {
        struct hlo_instruction *user = &computation->instructions[i];
        user->operands = operands + linked;
        size_t end = MIN(linked + user->operand_count, decoder->operand_ids.count);
        for (; linked < end; linked++) {
            operands[linked] = hlo_find_id(computation, decoder->operand_ids.items[linked]);
            if (!operands[linked] || operands[linked] >= user)
                return fail("%.*s has an operand that does not precede it", STR_ARG(user->name));
        }
        if (user->opcode->kind != HLO_PARAMETER)
            continue;
        if ((uint64_t)user->number >= computation->parameter_count ||
            computation->parameters[user->number])
            return fail("parameter %.*s has a wrong number", STR_ARG(user->name));
        computation->parameters[user->number] = user;
    }
    return 0;
}

static int decode_computation(struct decoder *decoder, struct hlo_computation *computation,
                              struct str bytes)
{
    struct hlo_module *module = decoder->module;
    int64_t root_id = 0;
    computation->instructions = module->instructions + module->instruction_count;
    decoder->operand_ids.count = 0;
    struct wire_field field;
    for (struct wire wire = wire_over(bytes); wire_next(&wire, &field);) {
        if (field.tag == HLO_COMPUTATION_NAME) {
            computation->name = field.bytes;
        } else if (field.tag == HLO_COMPUTATION_THREAD) {
            computation->thread = field.bytes;
        } else if (field.tag == HLO_COMPUTATION_ID) {
            computation->id = (int64_t)field.value;
        } else if (field.tag == HLO_COMPUTATION_ROOT_ID) {
            root_id = (int64_t)field.value;
        } else if (field.tag == HLO_COMPUTATION_INSTRUCTION) {
            struct hlo_instruction *next = &module->instructions[module->instruction_count++];
            *next = (struct hlo_instruction){.proto = field.bytes, .computation = computation};
            computation->instruction_count++;
            if (decode_instruction(decoder, next))
                return fail_in("instruction %.*s", STR_ARG(next->name));
        }
    }
    if (link_instructions(decoder, computation))
        return -1;
    computation->root = hlo_find_id(computation, root_id);
    if (!computation->root)
        return fail("it has no root");

    struct hash_slot *slot = slot_of_computation(decoder, computation->id);
    if (slot->number)
        return fail("an earlier computation has the same id");
    slot->number = (uint32_t)module->computation_count;
    return 0;
}

/* Adds the number of fields with the tag to `count`; false if the message is malformed. */
static bool count_fields(struct str message, uint32_t tag, size_t *count)
{
    struct wire wire = wire_over(message);
    for (struct wire_field field; wire_next(&wire, &field);)
        *count += field.tag == tag;
    return wire_done(&wire);
}

/* As count_fields(), for the fields inside each `outer` field. */
static bool count_nested(struct str message, uint32_t outer, uint32_t inner, size_t *count)
{
    struct wire wire = wire_over(message);
    for (struct wire_field field; wire_next(&wire, &field);)
        if (field.tag == outer && !count_fields(field.bytes, inner, count))
            return false;
    return wire_done(&wire);
}

int hlo_outline(struct str bytes, struct hlo_outline *outline)
{
    struct str module = hlo_field(bytes, HLO_PROTO_MODULE).bytes;
    size_t modules = 0;
    *outline = (struct hlo_outline){0};
    if (!count_fields(bytes, HLO_PROTO_MODULE, &modules) || !modules ||
        !count_fields(module, HLO_MODULE_COMPUTATION, &outline->computations) ||
        !count_nested(module, HLO_MODULE_COMPUTATION, HLO_COMPUTATION_INSTRUCTION,
                      &outline->instructions) ||
        !count_nested(hlo_field(bytes, HLO_PROTO_BUFFERS).bytes, HLO_BUFFERS_TRACE, HLO_TRACE_EVENT,
                      &outline->heap_events))
        return fail("the HLO proto is malformed");
    return 0;
}

/* Very old modules give only the entry's name. */
static int find_entry(struct hlo_module *module)
{
    struct str name = hlo_field(buffer_view(&module->fields), HLO_MODULE_ENTRY_NAME).bytes;
    int64_t id = (int64_t)hlo_field(buffer_view(&module->fields), HLO_MODULE_ENTRY_ID).value;
    for (size_t i = 0; i < module->computation_count; i++) {
        struct hlo_computation *computation = &module->computations[i];
        if (computation->id == id || (!module->entry && str_equal(computation->name, name)))
            module->entry = computation;
    }
    if (!module->entry)
        return fail("the module has no entry computation");
    module->entry->is_entry = true;
    return 0;
}

static int decode_module(struct decoder *decoder, struct str bytes)
{
    struct hlo_module *module = decoder->module;
    struct hlo_outline outline;
    if (hlo_outline(bytes, &outline))
        return -1;
    if (MAX(outline.instructions, outline.computations) > HLO_MAX_INSTRUCTIONS)
        return fail("the module has more than %d instructions", HLO_MAX_INSTRUCTIONS);
    module->buffers = hlo_field(bytes, HLO_PROTO_BUFFERS).bytes;
    module->computations = memory_zeroed(outline.computations, sizeof *module->computations);
    module->instructions = memory_zeroed(outline.instructions, sizeof *module->instructions);
    if (!module->computations || !module->instructions ||
        !hash_index_reserve(&decoder->computations, outline.computations))
        return -1;

    struct str frames = STR("");
    struct wire_field field;
    struct wire wire = wire_over(hlo_field(bytes, HLO_PROTO_MODULE).bytes);
    for (const uint8_t *at = wire.at; wire_next(&wire, &field); at = wire.at) {
        if (field.tag == HLO_MODULE_NAME) {
            module->name = field.bytes;
        } else if (field.tag == HLO_MODULE_FRAME_INDEX) {
            frames = field.bytes;
        } else if (field.tag == HLO_MODULE_PAYLOAD) {
            if (ARRAY_ADD(&module->payloads, field.bytes))
                return -1;
        } else if (field.tag == HLO_MODULE_COMPUTATION) {
            struct hlo_computation *next = &module->computations[module->computation_count++];
            if (decode_computation(decoder, next, field.bytes))
                return fail_in("computation %.*s", STR_ARG(next->name));
        } else {
            buffer_add(&module->fields, wire_rest((struct wire){at, wire.at}));
        }
    }
    module->frames = message_unpack(&hlo__frame_index__descriptor, frames, &module->arena);
    return module->frames ? find_entry(module) : fail("the stack frame index is malformed");
}

struct hlo_module *hlo_decode(struct str bytes)
{
    struct hlo_module *module = memory_zeroed(1, sizeof *module);
    if (!module)
        return NULL;
    module->opcodes = DICT(struct hlo_opcode);
    struct decoder decoder = {.module = module};
    if (decode_module(&decoder, bytes)) {
        hlo_free(module);
        module = NULL;
    }
    hash_index_free(&decoder.computations);
    ARRAY_FREE(&decoder.operand_ids);
    ARRAY_FREE(&decoder.callee_ids);
    return module;
}

void hlo_free(struct hlo_module *module)
{
    if (!module)
        return;
    free(module->computations);
    free(module->instructions);
    ARRAY_FREE(&module->payloads);
    hlo_shapes_free(&module->shapes);
    dict_free(&module->opcodes);
    hash_index_free(&module->by_name);
    buffer_free(&module->source);
    buffer_free(&module->fields);
    arena_free(&module->arena);
    arena_free(&module->scratch);
    free(module);
}
