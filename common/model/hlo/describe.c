/* An instruction's attributes, category and origin. */

#include "common/bytes/message.h"
#include "common/model/hlo/hlo.h"

enum {
    METADATA_OP_TYPE = BYTES_TAG(1),
    METADATA_OP_NAME = BYTES_TAG(2),
    METADATA_SOURCE_FILE = BYTES_TAG(3),
    METADATA_SOURCE_LINE = VARINT_TAG(4),
    METADATA_DEDUPLICATED_NAME = BYTES_TAG(12),
    METADATA_FRAME_ID = VARINT_TAG(15),
};

static int malformed(const struct hlo_instruction *instruction)
{
    return fail("instruction %.*s is malformed", STR_ARG(instruction->name));
}

struct undecoded_fields {
    struct str attributes, metadata;
};

static void append(struct str *to, struct str bytes)
{
    memcpy((char *)to->data + to->size, bytes.data, bytes.size);
    to->size += bytes.size;
}

/* Leaves out the fields that struct hlo_instruction already has, because protobuf-c is slow. */
static struct undecoded_fields split_fields(const struct hlo_instruction *instruction,
                                            struct arena *scratch)
{
    char *room = arena_alloc(scratch, instruction->proto.size, 2);
    if (!room)
        return (struct undecoded_fields){0};
    struct undecoded_fields undecoded = {.attributes = {room, 0},
                                         .metadata = {room + instruction->proto.size, 0}};
    struct wire wire = wire_over(instruction->proto);
    struct wire_field field;
    for (const uint8_t *at = wire.at; wire_next(&wire, &field); at = wire.at) {
        switch (field.tag) {
        case HLO_INSTRUCTION_NAME:
        case HLO_INSTRUCTION_OPCODE:
        case HLO_INSTRUCTION_SHAPE:
        case HLO_INSTRUCTION_PARAMETER_NUMBER:
        case HLO_INSTRUCTION_TUPLE_INDEX:
        case HLO_INSTRUCTION_ID:
        case HLO_INSTRUCTION_OPERAND_ID:
        case HLO_INSTRUCTION_OPERAND_IDS:
        case HLO_INSTRUCTION_CALLEE_ID:
        case HLO_INSTRUCTION_CALLEE_IDS:
            break;
        case HLO_INSTRUCTION_METADATA:
            append(&undecoded.metadata, field.bytes);
            break;
        default:
            append(&undecoded.attributes, wire_rest((struct wire){at, wire.at}));
        }
    }
    return undecoded;
}

const Hlo__Instruction *hlo_unpack(const struct hlo_module *module,
                                   const struct hlo_instruction *instruction, struct arena *scratch)
{
    arena_clear(scratch);
    struct undecoded_fields undecoded = split_fields(instruction, scratch);
    Hlo__Instruction *proto =
        message_unpack(&hlo__instruction__descriptor, undecoded.attributes, scratch);
    if (!proto || !(proto->metadata =
                        message_unpack(&hlo__metadata__descriptor, undecoded.metadata, scratch))) {
        malformed(instruction);
        return NULL;
    }

    const Hlo__Payload *payload = proto->backend_config_payload;
    if (payload && payload->content_case == HLO__PAYLOAD__CONTENT_VALUE)
        proto->backend_config = payload->value;
    if (payload && payload->content_case == HLO__PAYLOAD__CONTENT_ID &&
        (uint64_t)payload->id < module->payloads.count)
        proto->backend_config = bytes_of_str(module->payloads.items[payload->id]);
    return proto;
}

void *hlo_unpack_part(const struct hlo_module *module, const ProtobufCMessageDescriptor *type,
                      enum hlo_tag tag, struct arena *arena)
{
    void *part = message_unpack(type, hlo_field(buffer_view(&module->fields), tag).bytes, arena);
    if (!part)
        fail("the module's attributes are malformed");
    return part;
}

unsigned hlo_input_bits(const struct hlo_instruction *instruction)
{
    /* A library call's operands after its two matrices are scales and biases. */
    size_t count = instruction->opcode->kind == HLO_CUSTOM_CALL ? MIN(instruction->operand_count, 2)
                                                                : instruction->operand_count;
    unsigned bits = 0;
    for (size_t i = 0; i < count; i++)
        bits = MAX(bits, instruction->operands[i]->shape->type->bits);
    return bits;
}

static struct str fusion_category(struct str kind)
{
    return str_is(kind, "kLoop")     ? STR("loop fusion")
           : str_is(kind, "kInput")  ? STR("input fusion")
           : str_is(kind, "kOutput") ? STR("output fusion")
           : str_is(kind, "kCustom") ? STR("custom fusion")
                                     : STR("fusion");
}

static struct str convolution_category(const Hlo__Window *window)
{
    bool base = false, kernel = false;
    for (size_t i = 0; window && i < window->n_axes; i++) {
        base |= window->axes[i]->base_dilation > 1;
        kernel |= window->axes[i]->window_dilation > 1;
    }
    return base && kernel ? STR("convolution base-dilated window-dilated")
           : base         ? STR("convolution base-dilated")
           : kernel       ? STR("convolution window-dilated")
                          : STR("convolution");
}

static struct str category_of(const struct hlo_instruction *instruction, struct str fusion_kind,
                              const Hlo__Window *window)
{
    struct str opcode = instruction->opcode->name;
    switch (instruction->opcode->kind) {
    case HLO_FUSION:
        return fusion_category(fusion_kind);
    case HLO_CONVOLUTION:
        return convolution_category(window);
    case HLO_ARITHMETIC:
    case HLO_TRANSCENDENTAL:
    case HLO_CONSTANT:
    case HLO_MAP:
        if (str_is(opcode, "bitcast-convert") &&
            hlo_input_bits(instruction) != instruction->shape->type->bits)
            return opcode;
        return STR("non-fusion elementwise");
    default:
        return hlo_is_among(opcode, "copy dynamic-reshape reshape transpose")
                   ? STR("data formatting")
                   : opcode;
    }
}

static struct str source_of(struct hlo_module *module, const Hlo__Metadata *metadata)
{
    const Hlo__FrameIndex *index = module->frames;
    struct str file = str_of_bytes(metadata->source_file);
    int line = metadata->source_line;
    size_t frame = (size_t)metadata->stack_frame_id - 1;
    size_t place =
        frame < index->n_frames ? (size_t)index->frames[frame]->location_id - 1 : SIZE_MAX;
    if (place < index->n_locations &&
        (size_t)index->locations[place]->file_id - 1 < index->n_files) {
        file = str_of_bytes(index->files[index->locations[place]->file_id - 1]);
        line = index->locations[place]->line;
    }
    if (!file.size || line <= 0)
        return file;
    module->source.size = 0;
    buffer_add(&module->source, file);
    buffer_char(&module->source, ':');
    buffer_integer(&module->source, line);
    return buffer_view(&module->source);
}

/* Reads only the fields that a description needs, which is faster than protobuf-c. */
static bool read_metadata(struct str bytes, Hlo__Metadata *metadata)
{
    struct wire wire = wire_over(bytes);
    for (struct wire_field field; wire_next(&wire, &field);) {
        if (field.tag == METADATA_OP_TYPE)
            metadata->op_type = bytes_of_str(field.bytes);
        else if (field.tag == METADATA_OP_NAME)
            metadata->op_name = bytes_of_str(field.bytes);
        else if (field.tag == METADATA_SOURCE_FILE)
            metadata->source_file = bytes_of_str(field.bytes);
        else if (field.tag == METADATA_SOURCE_LINE)
            metadata->source_line = (int32_t)field.value;
        else if (field.tag == METADATA_DEDUPLICATED_NAME)
            metadata->deduplicated_name = bytes_of_str(field.bytes);
        else if (field.tag == METADATA_FRAME_ID)
            metadata->stack_frame_id = (int32_t)field.value;
    }
    return wire_done(&wire);
}

int hlo_describe(struct hlo_module *module, const struct hlo_instruction *instruction,
                 struct hlo_description *description)
{
    Hlo__Metadata metadata = HLO__METADATA__INIT;
    struct str fusion_kind = STR("");
    struct wire_field field;
    for (struct wire wire = wire_over(instruction->proto); wire_next(&wire, &field);) {
        if (field.tag == HLO_INSTRUCTION_FUSION_KIND)
            fusion_kind = field.bytes;
        if (field.tag == HLO_INSTRUCTION_METADATA && !read_metadata(field.bytes, &metadata))
            return malformed(instruction);
    }
    const Hlo__Instruction *convolution = NULL;
    if (instruction->opcode->kind == HLO_CONVOLUTION &&
        !(convolution = hlo_unpack(module, instruction, &module->scratch)))
        return -1;
    *description = (struct hlo_description){
        .op_name = str_of_bytes(metadata.op_name),
        .op_type = str_of_bytes(metadata.op_type),
        .deduplicated_name = str_of_bytes(metadata.deduplicated_name),
        .category = category_of(instruction, fusion_kind, convolution ? convolution->window : NULL),
        .source = source_of(module, &metadata),
    };
    return 0;
}
