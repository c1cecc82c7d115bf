#include "xhlo/text.h"

#include "xhlo/notation.h"

enum { MAX_CONSTANT_ELEMENTS = 10, INSTRUCTION_SHARDING = BYTES_TAG(40) };

struct printer {
    struct sink *sink;
    struct buffer *out;
    struct hlo_module *module;
    struct dict schedule; /* Hlo__Numbers * by computation id */
    struct arena arena, scratch;
};

/* An asynchronous call of a single instruction is written as that instruction, with -start,
 * -update or -done. Returns it, or NULL. */
static const struct hlo_instruction *wrapped_by(const struct hlo_instruction *async)
{
    for (int steps = 0; steps < HLO_MAX_DEPTH && str_starts(async->opcode->name, "async-");
         steps++) {
        if (async->callee_count) {
            const struct hlo_computation *callee = async->callees[0];
            return callee->instruction_count == callee->parameter_count + 1 ? callee->root : NULL;
        }
        if (!async->operand_count)
            break;
        async = async->operands[0];
    }
    return NULL;
}

static int print_reference(struct printer *printer, const char *before, struct str name)
{
    buffer_text(printer->out, before);
    print_name(printer->out, "%", name);
    return sink_drain(printer->sink); /* a line can repeat a long name without limit */
}

static int print_callees(struct printer *printer, const struct hlo_instruction *caller)
{
    struct str opcode = caller->opcode->name;
    enum hlo_kind kind = caller->opcode->kind;
    bool is_pair = caller->callee_count == 2, is_loop = is_pair && str_is(opcode, "while");
    const char *first = ", to_apply=", *later = ", ", *closing = "";
    if (is_loop) {
        first = ", condition=", later = ", body=";
    } else if (kind == HLO_SELECT_AND_SCATTER) {
        first = ", select=", later = ", scatter=";
    } else if (kind == HLO_CONDITIONAL && is_pair && caller->operand_count &&
               caller->operands[0]->shape->type->class == HLO_TYPE_PRED) {
        first = ", true_computation=", later = ", false_computation=";
    } else if (kind == HLO_CONDITIONAL) {
        first = ", branch_computations={", closing = "}";
    } else if (kind == HLO_CUSTOM_CALL) {
        first = ", called_computations={", closing = "}";
    } else if (kind == HLO_FUSION || str_is(opcode, "async-start")) {
        first = ", calls=";
    } else if (str_starts(opcode, "async-")) {
        return 0;
    }
    /* A loop stores its body first. */
    for (size_t i = 0; i < caller->callee_count; i++)
        if (print_reference(printer, i ? later : first, caller->callees[is_loop ? !i : i]->name))
            return -1;
    buffer_text(printer->out, closing);
    return 0;
}

static void print_accuracy(struct buffer *out, const Hlo__Accuracy *accuracy)
{
    const Hlo__Accuracy__Tolerance *tolerance = accuracy->tolerance;
    if (tolerance) {
        buffer_printf(out, ", result_accuracy={tolerance={atol=%g,rtol=%g", tolerance->absolute,
                      tolerance->relative);
        print_numbers(out, ",ulps=", &tolerance->ulps, 1, "}}");
    } else if (accuracy->mode) {
        buffer_text(out, ", result_accuracy={mode=highest}");
    }
}

static int print_shared_attributes(struct printer *printer,
                                   const struct hlo_instruction *instruction,
                                   const Hlo__Instruction *proto)
{
    struct buffer *out = printer->out;
    if (proto->is_composite)
        buffer_text(out, ", is_composite=true");
    /* A replicated sharding is an empty message, which the unpacked form cannot tell from none. */
    if (hlo_field(instruction->proto, INSTRUCTION_SHARDING).tag) {
        buffer_text(out, ", sharding=");
        if (print_sharding(out, str_of_bytes(proto->sharding), &printer->scratch))
            return -1;
    }
    print_frontend_attributes(out, proto->frontend_attributes);
    for (size_t i = 0; i < proto->n_control_predecessor_ids; i++) {
        const struct hlo_instruction *predecessor =
            hlo_find_id(instruction->computation, proto->control_predecessor_ids[i]);
        if (!predecessor)
            return fail("one of its control predecessors is missing");
        if (print_reference(printer, i ? ", " : ", control-predecessors={", predecessor->name))
            return -1;
    }
    buffer_text(out, proto->n_control_predecessor_ids ? "}" : "");
    if (proto->accuracy)
        print_accuracy(out, proto->accuracy);
    return 0;
}

/* The attributes that an asynchronous start takes from the instruction that it wraps. */
static int print_wrapped(struct printer *printer, const struct hlo_instruction *wrapped)
{
    const Hlo__Instruction *proto =
        message_unpack(&hlo__instruction__descriptor, wrapped->proto, &printer->scratch);
    if (!proto)
        return fail("what it wraps is malformed");
    if (print_attributes(printer->out, printer->module, wrapped, proto, &printer->scratch) ||
        (wrapped->callee_count && print_callees(printer, wrapped)))
        return -1;
    return print_shared_attributes(printer, wrapped, proto);
}

static int print_operands(struct printer *printer, const struct hlo_instruction *instruction,
                          const Hlo__Instruction *proto)
{
    struct buffer *out = printer->out;
    buffer_char(out, '(');
    if (instruction->opcode->kind == HLO_PARAMETER)
        buffer_integer(out, instruction->number);
    if (instruction->opcode->kind == HLO_CONSTANT)
        print_literal(out, instruction->shape, str_of_bytes(proto->literal), MAX_CONSTANT_ELEMENTS,
                      &printer->scratch);
    for (size_t i = 0; i < instruction->operand_count; i++) {
        print_separator(out, i);
        if (print_reference(printer, "", instruction->operands[i]->name))
            return -1;
    }
    buffer_char(out, ')');
    return 0;
}

static int print_line(struct printer *printer, const struct hlo_instruction *instruction,
                      const Hlo__Instruction *proto)
{
    struct buffer *out = printer->out;
    const struct hlo_instruction *wrapped = wrapped_by(instruction);
    print_name(out, instruction == instruction->computation->root ? "  ROOT %" : "  %",
               instruction->name);
    buffer_text(out, " = ");
    print_shape(out, instruction->shape, true);
    print_name(out, " ", (wrapped ? wrapped : instruction)->opcode->name);
    if (wrapped)
        print_name(out, "", str_after(instruction->opcode->name, strlen("async")));

    if (print_operands(printer, instruction, proto) ||
        print_attributes(out, printer->module, instruction, proto, &printer->scratch) ||
        (wrapped && instruction->opcode->kind == HLO_CALL && print_wrapped(printer, wrapped)) ||
        (!wrapped && instruction->callee_count && print_callees(printer, instruction)) ||
        print_shared_attributes(printer, instruction, proto))
        return -1;

    const Hlo__Metadata *metadata = proto->metadata;
    if (metadata->op_type.len || metadata->op_name.len || metadata->source_file.len ||
        metadata->scheduling_name.len || metadata->stack_frame_id) {
        buffer_text(out, ", metadata=");
        print_metadata(out, metadata);
    }
    if (proto->backend_config.len)
        print_backend_config(out, str_of_bytes(proto->backend_config), &printer->scratch);
    buffer_char(out, '\n');
    return sink_drain(printer->sink);
}

static int print_instruction(struct printer *printer, const struct hlo_instruction *instruction)
{
    const Hlo__Instruction *proto = hlo_unpack(printer->module, instruction);
    if (!proto)
        return -1;
    arena_clear(&printer->scratch);
    return print_line(printer, instruction, proto)
               ? fail_in("instruction %.*s", STR_ARG(instruction->name))
               : 0;
}

/* The computation's schedule, if it has one that places each instruction once. */
static const Hlo__Numbers *schedule_of(struct printer *printer,
                                       const struct hlo_computation *computation)
{
    const Hlo__Numbers **found = dict_find(&printer->schedule, STR_OF(computation->id));
    if (!found || !*found || (*found)->n_values != computation->instruction_count)
        return NULL;
    bool *is_placed = arena_alloc(&printer->arena, computation->instruction_count, sizeof(bool));
    for (size_t i = 0; i < computation->instruction_count; i++) {
        const struct hlo_instruction *next = hlo_find_id(computation, (*found)->values[i]);
        if (!is_placed || !next || is_placed[next - computation->instructions])
            return NULL;
        is_placed[next - computation->instructions] = true;
    }
    return *found;
}

static int print_computation(struct printer *printer, const struct hlo_computation *computation)
{
    struct buffer *out = printer->out;
    print_name(out, computation->is_entry ? "ENTRY %" : "%", computation->name);
    buffer_text(out, " (");
    for (size_t i = 0; i < computation->parameter_count; i++) {
        print_name(out, i ? ", " : "", computation->parameters[i]->name);
        buffer_text(out, ": ");
        print_shape(out, computation->parameters[i]->shape, false);
    }
    buffer_text(out, ") -> ");
    print_shape(out, computation->root->shape, false);
    buffer_text(out, " {\n");

    const Hlo__Numbers *schedule = schedule_of(printer, computation);
    for (size_t i = 0; i < computation->instruction_count; i++)
        if (print_instruction(printer, schedule ? hlo_find_id(computation, schedule->values[i])
                                                : &computation->instructions[i]))
            return -1;
    buffer_char(out, '}');
    if (computation->thread.size && !str_is(computation->thread, "main"))
        print_quoted(out, ", execution_thread=", computation->thread);
    buffer_text(out, "\n\n");
    return 0;
}

static void print_frame_index(struct buffer *out, const Hlo__FrameIndex *index)
{
    if (!index->n_frames)
        return;
    buffer_text(out, "FileNames");
    for (size_t i = 0; i < index->n_files; i++) {
        buffer_printf(out, "\n%zu", i + 1);
        print_quoted(out, " ", str_of_bytes(index->files[i]));
    }
    buffer_text(out, "\n\nFunctionNames");
    for (size_t i = 0; i < index->n_functions; i++) {
        buffer_printf(out, "\n%zu", i + 1);
        print_quoted(out, " ", str_of_bytes(index->functions[i]));
    }
    buffer_text(out, "\n\nFileLocations\n");
    for (size_t i = 0; i < index->n_locations; i++) {
        const Hlo__FrameIndex__Location *at = index->locations[i];
        buffer_printf(out,
                      "%zu {file_name_id=%d function_name_id=%d line=%d end_line=%d column=%d "
                      "end_column=%d}\n",
                      i + 1, at->file_id, at->function_id, at->line, at->end_line, at->column,
                      at->end_column);
    }
    /* XLA writes a parent's id plus one. */
    buffer_text(out, "\nStackFrames\n");
    for (size_t i = 0; i < index->n_frames; i++)
        buffer_printf(out, "%zu {file_location_id=%d parent_frame_id=%lld}\n", i + 1,
                      index->frames[i]->location_id, index->frames[i]->parent_id + 1LL);
    buffer_text(out, "\n\n");
}

static void print_donations(struct buffer *out, const Hlo__Aliases *aliases,
                            const Hlo__Donors *donors)
{
    for (size_t i = 0; i < aliases->n_entries; i++) {
        const Hlo__Alias *alias = aliases->entries[i];
        print_numbers(out, i ? ", {" : ", input_output_alias={ {", NUMBERS(alias, output_index),
                      "}");
        print_number(out, ": (", alias->operand);
        print_numbers(out, ", {", NUMBERS(alias, operand_index), "}");
        print_choice(out, ", ", "may-alias) may-alias) must-alias)", alias->kind);
    }
    buffer_text(out, aliases->n_entries ? " }" : "");
    for (size_t i = 0; i < donors->n_entries; i++) {
        print_number(out, i ? ", (" : ", buffer_donor={ (", donors->entries[i]->parameter);
        print_numbers(out, ", {", NUMBERS(donors->entries[i], index), "})");
    }
    buffer_text(out, donors->n_entries ? " }" : "");
}

static void *unpack_part(struct printer *printer, const ProtobufCMessageDescriptor *type,
                         uint32_t tag)
{
    return message_unpack(type, hlo_field(printer->module->proto, tag).bytes, &printer->arena);
}

static int print_header(struct printer *printer)
{
    struct buffer *out = printer->out;
    const Hlo__Schedule *schedule =
        unpack_part(printer, &hlo__schedule__descriptor, HLO_MODULE_SCHEDULE);
    const Hlo__Aliases *aliases =
        unpack_part(printer, &hlo__aliases__descriptor, HLO_MODULE_ALIASES);
    const Hlo__Donors *donors = unpack_part(printer, &hlo__donors__descriptor, HLO_MODULE_DONORS);
    const Hlo__Attributes *attributes =
        unpack_part(printer, &hlo__attributes__descriptor, HLO_MODULE_ATTRIBUTES);
    if (!schedule || !aliases || !donors || !attributes)
        return fail("the module's attributes are malformed");
    for (size_t i = 0; i < schedule->n_entries; i++) {
        const Hlo__Numbers **slot =
            dict_put(&printer->schedule, STR_OF(schedule->entries[i]->computation_id), NULL);
        if (!slot)
            return -1;
        *slot = schedule->entries[i]->instruction_ids;
    }

    const struct hlo_computation *entry = printer->module->entry;
    print_name(out, "HloModule ", printer->module->name);
    buffer_text(out, schedule->n_entries ? ", is_scheduled=true" : "");
    print_donations(out, aliases, donors);
    buffer_text(out, ", entry_computation_layout={(");
    for (size_t i = 0; i < entry->parameter_count; i++) {
        print_separator(out, i);
        print_shape(out, entry->parameters[i]->shape, true);
    }
    buffer_text(out, ")->");
    print_shape(out, entry->root->shape, true);
    buffer_char(out, '}');
    print_frontend_attributes(out, attributes);
    buffer_text(out, "\n\n");
    print_frame_index(out, printer->module->frames);
    return 0;
}

static int print_module(struct printer *printer)
{
    struct hlo_module *module = printer->module;
    bool *is_inlined = arena_alloc(&printer->arena, module->computation_count, sizeof(bool));
    if (!is_inlined || print_header(printer))
        return -1;
    for (size_t i = 0; i < module->instruction_count; i++) {
        const struct hlo_instruction *wrapped = wrapped_by(&module->instructions[i]);
        if (!hlo_unpack(module, &module->instructions[i]))
            return -1; /* before any text is written */
        if (wrapped)
            is_inlined[wrapped->computation - module->computations] = true;
    }
    for (size_t i = 0; i < module->computation_count; i++)
        if (!is_inlined[i] && print_computation(printer, &module->computations[i]))
            return -1;
    return 0;
}

int text_write(struct sink *sink, struct hlo_module *module)
{
    struct printer printer = {.sink = sink,
                              .out = &sink->pending,
                              .module = module,
                              .schedule = DICT(const Hlo__Numbers *)};
    int result = print_module(&printer);
    dict_free(&printer.schedule);
    arena_free(&printer.arena);
    arena_free(&printer.scratch);
    return result;
}
