/* The tree for other tools: folded stacks, pprof's profile.proto and XProf's op_profile.proto. */
#include <math.h>

#include "common/bytes/escape.h"
#include "xopprof/outputs.h"

static uint64_t whole_ns(int128 ps)
{
    return (uint64_t)MIN(divide_rounded(ps, 1000), INT64_MAX);
}

static uint64_t known_or_zero(int128 value)
{
    return (uint64_t)MIN(MAX(value, 0), INT64_MAX);
}

int write_folded(struct profile_view *view)
{
    struct sink *out = &view->cli->out;
    struct buffer path = {0};
    int result = 0;
    for (size_t i = 0; i < view->tree.nodes.count && !result; i++) {
        const struct node *node = view->tree.nodes.items[i];
        if (!whole_ns(node->self_ps))
            continue;
        path.size = 0;
        node_print_path(&path, node);
        /* A name that ends in a space and a number would be read as a second column. */
        struct str word = str_last_part(buffer_view(&path), " ");
        int128 number;
        if (word.size < path.size && str_to_fixed(word, 9, &number))
            path.data[path.size - word.size - 1] = '_';
        escape(&out->pending, buffer_view(&path), ESCAPE_TERMINAL);
        buffer_char(&out->pending, ' ');
        buffer_integer(&out->pending, whole_ns(node->self_ps));
        buffer_char(&out->pending, '\n');
        result = sink_drain(out);
    }
    buffer_free(&path);
    return result;
}

enum {
    PPROF_SAMPLE_TYPE = BYTES_TAG(1),
    PPROF_SAMPLE = BYTES_TAG(2),
    PPROF_LOCATION = BYTES_TAG(4),
    PPROF_FUNCTION = BYTES_TAG(5),
    PPROF_STRING = BYTES_TAG(6),
    PPROF_DEFAULT_SAMPLE_TYPE = VARINT_TAG(14),
    PPROF_ID = VARINT_TAG(1), /* of a location or a function, and a line's function */
    PPROF_TYPE = VARINT_TAG(1),
    PPROF_UNIT = VARINT_TAG(2),
    PPROF_SAMPLE_LOCATIONS = BYTES_TAG(1),
    PPROF_SAMPLE_VALUES = BYTES_TAG(2),
    PPROF_LOCATION_LINE = BYTES_TAG(4),
    PPROF_LINE_NUMBER = VARINT_TAG(2),
    PPROF_FUNCTION_NAME = VARINT_TAG(2),
    PPROF_FUNCTION_FILE = VARINT_TAG(4),
};

/* Strings in both protos have to be UTF-8. */
static void put_text(struct buffer *out, uint32_t tag, struct str text)
{
    size_t start = wire_begin_message(out, tag);
    escape(out, text, ESCAPE_TERMINAL);
    wire_end_message(out, start);
}

/* Fields may come in any order, so the table grows as strings are needed. */
static uint64_t add_string(struct buffer *out, uint64_t *count, struct str text)
{
    put_text(out, PPROF_STRING, text);
    return (*count)++;
}

static struct str split_source(interned source, uint64_t *line)
{
    struct str file = text_of(source), digits = str_last_part(file, ":");
    *line = 0;
    if (digits.size < file.size && str_to_u64(digits, line))
        file.size -= digits.size + 1;
    return file;
}

static void put_frame(struct buffer *out, uint64_t *strings, const struct node *node, uint64_t id)
{
    uint64_t line, name = add_string(out, strings, text_of(node->name));
    uint64_t file =
        node->source ? add_string(out, strings, split_source(node->source, &line)) : (line = 0);
    size_t function = wire_begin_message(out, PPROF_FUNCTION);
    wire_put_head(out, PPROF_ID, id);
    wire_put_head(out, PPROF_FUNCTION_NAME, name);
    wire_put_head(out, PPROF_FUNCTION_FILE, file);
    wire_end_message(out, function);
    size_t location = wire_begin_message(out, PPROF_LOCATION);
    wire_put_head(out, PPROF_ID, id);
    size_t place = wire_begin_message(out, PPROF_LOCATION_LINE);
    wire_put_head(out, PPROF_ID, id);
    wire_put_head(out, PPROF_LINE_NUMBER, line);
    wire_end_message(out, place);
    wire_end_message(out, location);
}

static void put_sample(struct buffer *out, const struct node *node, const uint64_t *stack)
{
    size_t sample = wire_begin_message(out, PPROF_SAMPLE);
    size_t list = wire_begin_message(out, PPROF_SAMPLE_LOCATIONS);
    for (unsigned depth = node->depth + 1; depth--;)
        wire_put_varint(out, stack[depth]);
    wire_end_message(out, list);
    list = wire_begin_message(out, PPROF_SAMPLE_VALUES);
    wire_put_varint(out, whole_ns(node->self_ps));
    wire_put_varint(out, known_or_zero(node->count));
    wire_put_varint(out, node->costs ? known_or_zero(node->costs->flops) : 0);
    wire_put_varint(out, node->costs ? known_or_zero(node->costs->bytes) : 0);
    wire_end_message(out, list);
    wire_end_message(out, sample);
}

/* A pprof file is a gzip-compressed Profile message. */
struct pprof_writer {
    struct sink *sink;
    struct compressor *gzip; /* NULL if the sink itself writes gzip */
    struct buffer message;   /* the fields that have not been written yet */
};

static int flush_pprof(struct pprof_writer *writer, bool is_last)
{
    struct str fields = buffer_view(&writer->message);
    writer->message.size = 0;
    if (!writer->gzip)
        return sink_write(writer->sink, fields);
    return compressor_write(writer->gzip, fields, is_last, &writer->sink->pending)
               ? -1
               : sink_drain(writer->sink);
}

static int write_profile(struct pprof_writer *writer, const struct profile_view *view)
{
    static const char *const types[][2] = {
        {"time", "nanoseconds"}, {"calls", "count"}, {"flops", "count"}, {"bytes", "bytes"}};
    struct buffer *out = &writer->message;
    uint64_t strings = 0, stack[SCOPE_MAX_DEPTH + NODE_KIND_COUNT] = {0};
    add_string(out, &strings, STR(""));
    wire_put_head(out, PPROF_DEFAULT_SAMPLE_TYPE, strings);
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        uint64_t type = add_string(out, &strings, str_from(types[i][0]));
        uint64_t unit = add_string(out, &strings, str_from(types[i][1]));
        size_t start = wire_begin_message(out, PPROF_SAMPLE_TYPE);
        wire_put_head(out, PPROF_TYPE, type);
        wire_put_head(out, PPROF_UNIT, unit);
        wire_end_message(out, start);
    }
    for (size_t i = 0; i < view->tree.nodes.count; i++) {
        const struct node *node = view->tree.nodes.items[i];
        if (node->parent && node->parent->kind == NODE_OP)
            continue;
        put_frame(out, &strings, node, stack[node->depth] = i + 1);
        if (node->self_ps || node->kind == NODE_OP)
            put_sample(out, node, stack);
        if (flush_pprof(writer, false))
            return -1;
    }
    return flush_pprof(writer, true);
}

int write_pprof(struct profile_view *view)
{
    struct pprof_writer writer = {.sink = &view->cli->out};
    if (writer.sink->compression != COMPRESSION_GZIP &&
        !(writer.gzip = compressor_new(COMPRESSION_GZIP)))
        return -1;
    int result = write_profile(&writer, view);
    compressor_free(writer.gzip);
    buffer_free(&writer.message);
    return result;
}

enum {
    PROFILE_DEVICE_TYPE = BYTES_TAG(5),
    PROFILE_NODE_NAME = BYTES_TAG(1),
    PROFILE_NODE_METRICS = BYTES_TAG(2),
    PROFILE_NODE_CHILD = BYTES_TAG(3),
    PROFILE_NODE_CATEGORY = BYTES_TAG(4),
    PROFILE_NODE_INSTRUCTION = BYTES_TAG(5),
    PROFILE_NODE_CHILD_COUNT = VARINT_TAG(6),
    INSTRUCTION_PROVENANCE = BYTES_TAG(3),
    INSTRUCTION_CATEGORY = BYTES_TAG(4),
    INSTRUCTION_PROGRAM_ID = VARINT_TAG(8),
    INSTRUCTION_SOURCE = BYTES_TAG(9),
    SOURCE_FILE = BYTES_TAG(1),
    SOURCE_LINE = VARINT_TAG(2),
    METRIC_FLOPS = FIXED64_TAG(2),
    METRIC_BANDWIDTH_UTILS = FIXED64_TAG(5),
    METRIC_RAW_TIME = FIXED64_TAG(11),
    METRIC_RAW_FLOPS = FIXED64_TAG(12),
    METRIC_RAW_BYTES = FIXED64_TAG(15),
    METRIC_OCCURRENCES = VARINT_TAG(16),
    METRIC_MEAN_TIME = FIXED64_TAG(17),
    METRIC_BF16_FLOPS = FIXED64_TAG(18),
    METRIC_UNCAPPED_FLOPS = FIXED64_TAG(19),
};

/* XProf weighs a node's flops utilization by its share of the root's time, and caps both kinds. */
static void put_metrics(struct buffer *out, const struct profile_view *view,
                        const struct node *node)
{
    const struct op_costs *costs = node->costs ? node->costs : &OP_COSTS_UNKNOWN;
    double time_ps = (double)node->time_ps,
           share = time_ps / (double)MAX(view->tree.root->time_ps, 1);
    double flops = fmax(node_flops_utilization(node, view->peaks) / 100, 0);
    size_t metrics = wire_begin_message(out, PROFILE_NODE_METRICS);
    wire_put_double(out, METRIC_FLOPS, fmin(flops, 1) * share);
    wire_put_double(out, METRIC_UNCAPPED_FLOPS, flops * share);
    wire_put_double(out, METRIC_BANDWIDTH_UTILS,
                    fmin(fmax(node_bandwidth_utilization(node, view->peaks) / 100, 0), 1));
    wire_put_double(out, METRIC_RAW_TIME, time_ps);
    wire_put_double(out, METRIC_RAW_FLOPS, (double)MAX(costs->flops, 0));
    wire_put_double(out, METRIC_BF16_FLOPS, (double)MAX(costs->flops, 0));
    wire_put_double(out, METRIC_RAW_BYTES, (double)MAX(costs->memory_bytes, 0));
    wire_put_head(out, METRIC_OCCURRENCES, MIN(known_or_zero(node->count), UINT32_MAX));
    wire_put_double(out, METRIC_MEAN_TIME, node->count > 0 ? time_ps / (double)node->count : 0);
    wire_end_message(out, metrics);
}

static void put_instruction(struct buffer *out, const struct node *node)
{
    struct str name;
    uint64_t number;
    size_t instruction = wire_begin_message(out, PROFILE_NODE_INSTRUCTION);
    put_text(out, INSTRUCTION_PROVENANCE, text_of(node->op_name));
    put_text(out, INSTRUCTION_CATEGORY, text_of(node->category));
    if (program_name_split(text_of(node->program), &name, &number))
        wire_put_head(out, INSTRUCTION_PROGRAM_ID, number);
    if (node->source) {
        size_t source = wire_begin_message(out, INSTRUCTION_SOURCE);
        put_text(out, SOURCE_FILE, split_source(node->source, &number));
        wire_put_head(out, SOURCE_LINE, number);
        wire_end_message(out, source);
    }
    wire_end_message(out, instruction);
}

static void put_node(struct buffer *out, const struct profile_view *view, const struct node *node,
                     uint32_t tag, struct str name)
{
    size_t start = wire_begin_message(out, tag);
    put_text(out, PROFILE_NODE_NAME, name);
    put_metrics(out, view, node);
    for (const struct node *child = node->first_child; child; child = child->next)
        put_node(out, view, child, PROFILE_NODE_CHILD, text_of(child->name));
    if (node->kind == NODE_CATEGORY)
        wire_put_bytes(out, PROFILE_NODE_CATEGORY, STR(""));
    if (node->kind >= NODE_DUPLICATES && node->kind <= NODE_FUSED)
        put_instruction(out, node);
    wire_put_head(out, PROFILE_NODE_CHILD_COUNT, MIN(node->child_count, INT32_MAX));
    wire_end_message(out, start);
}

int write_op_profile(struct profile_view *view)
{
    static const struct {
        uint32_t tag;
        enum grouping by;
        bool without_idle;
    } trees[] = {{BYTES_TAG(1), BY_CATEGORY, false},
                 {BYTES_TAG(4), BY_PROGRAM, false},
                 {BYTES_TAG(6), BY_CATEGORY, true},
                 {BYTES_TAG(7), BY_PROGRAM, true}};
    static const char *const hardware[] = {"UNKNOWN_HARDWARE", [HARDWARE_CPU] = "CPU_ONLY",
                                           [HARDWARE_GPU] = "GPU", [HARDWARE_TPU] = "TPU"};
    struct sink *out = &view->cli->out;
    for (size_t i = 0; i < COUNT_OF(trees); i++) {
        struct tree_options options = view->options;
        options.by = trees[i].by;
        options.without_idle |= trees[i].without_idle;
        tree_free(&view->tree);
        if (tree_build(&view->tree, &view->input->profile, view->input->left_out_ps, &options))
            return -1;
        put_node(&out->pending, view, view->tree.root, trees[i].tag,
                 options.by == BY_PROGRAM ? STR("by_program") : STR("by_category"));
        if (sink_drain(out))
            return -1;
    }
    put_text(&out->pending, PROFILE_DEVICE_TYPE,
             str_from(hardware[view->input->profile.totals.hardware]));
    return 0;
}
