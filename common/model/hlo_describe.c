/* An instruction's attributes, category and origin. */
#include <stdio.h>

#include "common/bytes/message.h"
#include "common/model/hlo.h"

const Hlo__Instruction *hlo_unpack(struct hlo_module *module,
                                   const struct hlo_instruction *instruction)
{
    static Hlo__Metadata no_metadata = HLO__METADATA__INIT;
    arena_clear(&module->scratch);
    Hlo__Instruction *proto =
        message_unpack(&hlo__instruction__descriptor, instruction->proto, &module->scratch);
    if (!proto) {
        fail("instruction %.*s is malformed", STR_ARG(instruction->name));
        return NULL;
    }
    if (!proto->metadata)
        proto->metadata = &no_metadata;

    const Hlo__Payload *payload = proto->backend_config_payload;
    if (payload && payload->content_case == HLO__PAYLOAD__CONTENT_VALUE)
        proto->backend_config = payload->value;
    if (payload && payload->content_case == HLO__PAYLOAD__CONTENT_ID &&
        (uint64_t)payload->id < module->payloads.count)
        proto->backend_config = bytes_of_str(module->payloads.items[payload->id]);
    return proto;
}

unsigned hlo_input_bits(const struct hlo_instruction *instruction)
{
    /* What follows a library call's two matrices are scales and biases. */
    size_t count = instruction->opcode->kind == HLO_CUSTOM_CALL
                       ? LESSER(instruction->operand_count, 2)
                       : instruction->operand_count;
    unsigned bits = 0;
    for (size_t i = 0; i < count; i++)
        bits = GREATER(bits, instruction->operands[i]->shape->type->bits);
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

static struct str category_of(const struct hlo_instruction *instruction,
                              const Hlo__Instruction *proto)
{
    struct str opcode = instruction->opcode->name;
    switch (instruction->opcode->kind) {
    case HLO_FUSION:
        return fusion_category(str_of_bytes(proto->fusion_kind));
    case HLO_CONVOLUTION:
        return convolution_category(proto->window);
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

    enum { LINE_BYTES = sizeof ":2147483647" };
    char *text =
        file.size && line > 0 ? arena_alloc(&module->scratch, file.size + LINE_BYTES, 1) : NULL;
    if (!text)
        return file;
    memcpy(text, file.data, file.size);
    return (struct str){text, file.size + (size_t)sprintf(text + file.size, ":%d", line)};
}

int hlo_describe(struct hlo_module *module, const struct hlo_instruction *instruction,
                 struct hlo_description *description)
{
    const Hlo__Instruction *proto = hlo_unpack(module, instruction);
    if (!proto)
        return -1;
    *description = (struct hlo_description){
        .op_name = str_of_bytes(proto->metadata->op_name),
        .op_type = str_of_bytes(proto->metadata->op_type),
        .deduplicated_name = str_of_bytes(proto->metadata->deduplicated_name),
        .category = category_of(instruction, proto),
        .source = source_of(module, proto->metadata),
    };
    return 0;
}
