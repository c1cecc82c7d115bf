#include "xhlo/text.h"

#include "common/bytes/pipeline.h"
#include "xhlo/notation.h"

enum { MAX_CONSTANT_ELEMENTS = 10 };

enum { BATCH_LINES = 512, BATCH_LIMIT_BYTES = 1 << 20 };

/* Prints one batch of lines. Several printers run at once. */
struct printer {
    const struct hlo_module *module;
    struct sink *sink; /* NULL while it prints to `text` */
    struct buffer *out, text;
    struct hlo_shapes shapes; /* decoded from attributes */
    struct arena scratch;
    size_t first_line;
    bool is_printed;
};

struct listing {
    const struct hlo_module *module;
    struct sink *sink;
    ARRAY(const struct hlo_instruction *) lines;
    size_t next_line;
    struct dict schedule; /* Hlo__Numbers * by computation id */
    struct arena arena;
    struct printer printers[PIPELINE_MAX_SLOTS];
};

/* A line can be of any length, so a printer fails when its buffer grows too large. write_batch()
 * then prints the batch again, straight to the sink. */
static int limit_output(struct printer *printer)
{
    return printer->sink ? sink_drain(printer->sink) : -(printer->text.size > BATCH_LIMIT_BYTES);
}

/* An asynchronous call of a single instruction is written as that instruction, with -start,
 * -update or -done. Returns that instruction, or NULL. */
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
    return limit_output(printer);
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
    if (proto->n_sharding) {
        buffer_text(out, ", sharding=");
        if (print_sharding(out, str_of_bytes(proto->sharding[proto->n_sharding - 1]),
                           &printer->scratch))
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

/* Prints the attributes that an asynchronous start takes from the instruction that it wraps. This
 * avoids hlo_unpack(), which would clear the attributes of the start from the scratch arena. */
static int print_wrapped(struct printer *printer, const struct hlo_instruction *wrapped)
{
    const Hlo__Instruction *proto =
        message_unpack(&hlo__instruction__descriptor, wrapped->proto, &printer->scratch);
    if (!proto)
        return fail("what it wraps is malformed");
    if (print_attributes(printer->out, &printer->shapes, wrapped, proto, &printer->scratch) ||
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
        print_attributes(out, &printer->shapes, instruction, proto, &printer->scratch) ||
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
    return limit_output(printer);
}

static int print_instruction(struct printer *printer, const struct hlo_instruction *instruction)
{
    const Hlo__Instruction *proto = hlo_unpack(printer->module, instruction, &printer->scratch);
    if (!proto)
        return -1;
    return print_line(printer, instruction, proto)
               ? fail_in("instruction %.*s", STR_ARG(instruction->name))
               : 0;
}

static void print_opening(struct buffer *out, const struct hlo_computation *computation)
{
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
}

static void print_closing(struct buffer *out, const struct hlo_computation *computation)
{
    buffer_char(out, '}');
    if (computation->thread.size && !str_is(computation->thread, "main"))
        print_quoted(out, ", execution_thread=", computation->thread);
    buffer_text(out, "\n\n");
}

static int print_batch(const struct listing *listing, struct printer *printer, struct sink *sink)
{
    const struct hlo_instruction *const *lines = listing->lines.items;
    size_t count = listing->lines.count;
    printer->sink = sink;
    printer->out = sink ? &sink->pending : &printer->text;
    printer->text.size = 0;
    for (size_t i = printer->first_line; i < MIN(printer->first_line + BATCH_LINES, count); i++) {
        const struct hlo_computation *computation = lines[i]->computation;
        if (!i || lines[i - 1]->computation != computation)
            print_opening(printer->out, computation);
        if (print_instruction(printer, lines[i]))
            return -1;
        if (i + 1 == count || lines[i + 1]->computation != computation)
            print_closing(printer->out, computation);
    }
    return 0;
}

static int start_batch(void *context, size_t slot)
{
    struct listing *listing = context;
    struct printer *printer = &listing->printers[slot];

    printer->first_line = listing->next_line;
    listing->next_line += BATCH_LINES;
    return printer->first_line < listing->lines.count;
}

static int try_batch(void *context, size_t slot)
{
    struct listing *listing = context;
    listing->printers[slot].is_printed = !print_batch(listing, &listing->printers[slot], NULL);
    return 0;
}

static int write_batch(void *context, size_t slot)
{
    struct listing *listing = context;
    struct printer *printer = &listing->printers[slot];
    return printer->is_printed ? sink_write(listing->sink, buffer_view(&printer->text))
                               : print_batch(listing, printer, listing->sink);
}

/* The computation's schedule, if it has one that places each instruction once. */
static const Hlo__Numbers *schedule_of(struct listing *listing,
                                       const struct hlo_computation *computation)
{
    const Hlo__Numbers **found = dict_find(&listing->schedule, STR_OF(computation->id));
    if (!found || !*found || (*found)->n_values != computation->instruction_count)
        return NULL;
    bool *is_placed = arena_alloc(&listing->arena, computation->instruction_count, sizeof(bool));
    for (size_t i = 0; i < computation->instruction_count; i++) {
        const struct hlo_instruction *next = hlo_find_id(computation, (*found)->values[i]);
        if (!is_placed || !next || is_placed[next - computation->instructions])
            return NULL;
        is_placed[next - computation->instructions] = true;
    }
    return *found;
}

static int order_lines(struct listing *listing)
{
    const struct hlo_module *module = listing->module;
    const Hlo__Schedule *schedule =
        hlo_unpack_part(module, &hlo__schedule__descriptor, HLO_MODULE_SCHEDULE, &listing->arena);
    bool *is_inlined = arena_alloc(&listing->arena, module->computation_count, sizeof(bool));
    if (!schedule || !is_inlined)
        return -1;
    for (size_t i = 0; i < schedule->n_entries; i++) {
        const Hlo__Numbers **slot =
            dict_put(&listing->schedule, STR_OF(schedule->entries[i]->computation_id), NULL);
        if (!slot)
            return -1;
        *slot = schedule->entries[i]->instruction_ids;
    }
    for (size_t i = 0; i < module->instruction_count; i++) {
        const struct hlo_instruction *wrapped = wrapped_by(&module->instructions[i]);
        if (wrapped)
            is_inlined[wrapped->computation - module->computations] = true;
    }
    for (size_t i = 0; i < module->computation_count; i++) {
        const struct hlo_computation *computation = &module->computations[i];
        const Hlo__Numbers *ids = schedule_of(listing, computation);
        for (size_t j = 0; j < computation->instruction_count && !is_inlined[i]; j++)
            if (ARRAY_ADD(&listing->lines, ids ? hlo_find_id(computation, ids->values[j])
                                               : &computation->instructions[j]))
                return -1;
    }
    return 0;
}

int text_write(struct sink *sink, const struct hlo_module *module, unsigned threads)
{
    static const struct pipeline pipeline = {
        .start = start_batch, .work = try_batch, .finish = write_batch};
    struct listing listing = {
        .module = module, .sink = sink, .schedule = DICT(const Hlo__Numbers *)};
    for (size_t i = 0; i < PIPELINE_MAX_SLOTS; i++)
        listing.printers[i].module = module;
    bool broken =
        order_lines(&listing) ||
        print_preamble(&sink->pending, module, listing.schedule.values.count, &listing.arena) ||
        pipeline_run(&pipeline, &listing, threads);
    for (size_t i = 0; i < PIPELINE_MAX_SLOTS; i++) {
        buffer_free(&listing.printers[i].text);
        hlo_shapes_free(&listing.printers[i].shapes);
        arena_free(&listing.printers[i].scratch);
    }
    ARRAY_FREE(&listing.lines);
    dict_free(&listing.schedule);
    arena_free(&listing.arena);
    return broken ? -1 : 0;
}
