#include "xhlo/graph.h"

#include "common/bytes/escape.h"
#include "common/report/units.h"

enum { LABEL_LINE_BYTES = 60, TOOLTIP_LINE_BYTES = 1000 };

struct graph {
    struct sink *sink;
    struct subject *subject;
    const struct hlo_instruction *centre;
    bool *is_drawn; /* by instruction */
    int128 slowest_ps;
    struct buffer escaped;
};

static size_t index_of(const struct graph *graph, const struct hlo_instruction *instruction)
{
    return (size_t)(instruction - graph->subject->module->instructions);
}

/* Operands precede their users, so one pass in each direction finds the neighbours. An
 * instruction's `reach` is one more than the number of steps that may still be taken from it. */
static int mark_neighbours(struct graph *graph, uint64_t radius)
{
    const struct hlo_computation *computation = graph->centre->computation;
    const struct hlo_instruction *first = computation->instructions;
    size_t count = computation->instruction_count, centre = (size_t)(graph->centre - first);
    size_t *reach = memory_zeroed(count, sizeof *reach);
    if (!reach)
        return -1;
    reach[centre] = MIN(radius, count) + 1;
    for (size_t i = centre + 1; i < count; i++)
        for (size_t j = 0; j < first[i].operand_count; j++)
            if (reach[first[i].operands[j] - first] > reach[i])
                reach[i] = reach[first[i].operands[j] - first] - 1;
    for (size_t i = centre + 1; i--;)
        for (size_t j = 0; j < first[i].operand_count; j++)
            if (reach[i] > reach[first[i].operands[j] - first])
                reach[first[i].operands[j] - first] = reach[i] - 1;
    for (size_t i = 0; i < count; i++)
        graph->is_drawn[index_of(graph, first + i)] = reach[i];
    free(reach);
    return 0;
}

static void mark_computation(struct graph *graph, const struct hlo_computation *computation)
{
    if (!graph->is_drawn[index_of(graph, computation->root)])
        memset(&graph->is_drawn[index_of(graph, computation->instructions)], true,
               computation->instruction_count);
}

static bool shows_callees(const struct graph *graph, const struct hlo_instruction *caller)
{
    enum hlo_kind kind = caller->opcode->kind;
    return graph->centre ? caller == graph->centre : kind == HLO_CALL || kind == HLO_CONDITIONAL;
}

/* Callees precede their callers. */
static void mark_callees(struct graph *graph)
{
    const struct hlo_module *module = graph->subject->module;
    for (size_t i = module->instruction_count; i--;) {
        const struct hlo_instruction *instruction = &module->instructions[i];
        if (!graph->is_drawn[i])
            continue;
        int128 self_ps = subject_timing(graph->subject, instruction)->self_ps;
        graph->slowest_ps = MAX(graph->slowest_ps, self_ps);
        for (size_t j = 0; j < instruction->callee_count && shows_callees(graph, instruction); j++)
            mark_computation(graph, instruction->callees[j]);
    }
}

/* Text inside quotes, where Graphviz acts on backslashes and on entities. */
static void print_text(struct graph *graph, const char *before, struct str text, size_t limit_bytes)
{
    struct buffer *out = &graph->sink->pending;
    struct str shown = str_head(text, limit_bytes);
    while (shown.size && shown.size < text.size && (text.data[shown.size] & 0xc0) == 0x80)
        shown.size--;
    graph->escaped.size = 0;
    escape(&graph->escaped, shown, ESCAPE_TERMINAL);
    buffer_text(out, before);
    for (size_t i = 0; i < graph->escaped.size; i++) {
        char c = graph->escaped.data[i];
        buffer_add(out, c == '&'    ? STR("&amp;")
                        : c == '"'  ? STR("\\\"")
                        : c == '\\' ? STR("\\\\")
                                    : STR_OF(c));
    }
    buffer_text(out, shown.size < text.size ? "..." : "");
}

static int print_node(struct graph *graph, const struct hlo_instruction *instruction)
{
    struct buffer *out = &graph->sink->pending;
    int128 self_ps = subject_timing(graph->subject, instruction)->self_ps;
    struct labels labels;
    if (subject_label(graph->subject, instruction, instruction->shape, &labels))
        return -1;
    buffer_printf(out, "    n%zu", index_of(graph, instruction));
    print_text(graph, " [label=\"", instruction->name, LABEL_LINE_BYTES);
    print_text(graph, "\\n", instruction->opcode->name, LABEL_LINE_BYTES);
    print_text(graph, " ", text_of(labels.shape), LABEL_LINE_BYTES);
    if (self_ps > 0 && graph->subject->time_ps > 0) {
        /* From pale yellow to the red of the slowest node, as hue, saturation and value. */
        double heat = (double)self_ps / (double)graph->slowest_ps;
        buffer_text(out, "\\n");
        units_print_time(out, self_ps);
        buffer_printf(out, ", %.1f%%\", fillcolor=\"%.3f %.3f 1",
                      100 * (double)self_ps / (double)graph->subject->time_ps, 0.14 * (1 - heat),
                      0.15 + 0.55 * heat);
    }
    print_text(graph, "\", tooltip=\"", instruction->name, TOOLTIP_LINE_BYTES);
    if (labels.op_name)
        print_text(graph, "\\n", *labels.op_name, TOOLTIP_LINE_BYTES);
    if (labels.source)
        print_text(graph, "\\n", *labels.source, TOOLTIP_LINE_BYTES);
    buffer_text(out, instruction == graph->centre ? "\", penwidth=3];\n" : "\"];\n");
    return sink_drain(graph->sink);
}

static int print_cluster(struct graph *graph, const struct hlo_computation *computation)
{
    struct buffer *out = &graph->sink->pending;
    size_t first = index_of(graph, computation->instructions);
    if (!memchr(&graph->is_drawn[first], true, computation->instruction_count))
        return 0;
    buffer_printf(out, "  subgraph cluster_%zu {\n", first);
    print_text(graph, "    label=\"", computation->name, LABEL_LINE_BYTES);
    buffer_text(out, "\";\n");
    for (size_t i = 0; i < computation->instruction_count; i++)
        if (graph->is_drawn[first + i] && print_node(graph, &computation->instructions[i]))
            return -1;
    buffer_text(out, "  }\n");
    return 0;
}

static int print_edges(struct graph *graph, const struct hlo_instruction *user)
{
    struct buffer *out = &graph->sink->pending;
    size_t to = index_of(graph, user);
    for (size_t i = 0; i < user->operand_count; i++)
        if (graph->is_drawn[index_of(graph, user->operands[i])])
            buffer_printf(out, "  n%zu -> n%zu;\n", index_of(graph, user->operands[i]), to);
    for (size_t i = 0; i < user->callee_count && shows_callees(graph, user); i++)
        buffer_printf(out, "  n%zu -> n%zu [style=dashed];\n",
                      index_of(graph, user->callees[i]->root), to);
    return sink_drain(graph->sink);
}

static int print_graph(struct graph *graph, uint64_t radius)
{
    const struct hlo_module *module = graph->subject->module;
    struct buffer *out = &graph->sink->pending;
    if (!graph->centre)
        mark_computation(graph, module->entry);
    else if (mark_neighbours(graph, radius))
        return -1;
    mark_callees(graph);

    print_text(graph, "digraph hlo {\n  label=\"", graph->subject->name, TOOLTIP_LINE_BYTES);
    buffer_text(out, "\";\n  graph [labelloc=t, fontname=Helvetica, color=gray60, style=rounded];\n"
                     "  node [shape=box, style=\"filled,rounded\", fillcolor=white, "
                     "fontname=Helvetica, fontsize=10];\n"
                     "  edge [color=gray40, arrowsize=0.7];\n");
    for (size_t i = 0; i < module->computation_count; i++)
        if (print_cluster(graph, &module->computations[i]))
            return -1;
    for (size_t i = 0; i < module->instruction_count; i++)
        if (graph->is_drawn[i] && print_edges(graph, &module->instructions[i]))
            return -1;
    buffer_text(out, "}\n");
    return 0;
}

int graph_write(struct sink *sink, struct subject *subject, const struct hlo_instruction *centre,
                uint64_t radius)
{
    struct graph graph = {.sink = sink, .subject = subject, .centre = centre};
    graph.is_drawn = memory_zeroed(subject->module->instruction_count, sizeof *graph.is_drawn);
    int result = graph.is_drawn ? print_graph(&graph, radius) : -1;
    free(graph.is_drawn);
    buffer_free(&graph.escaped);
    return result;
}
