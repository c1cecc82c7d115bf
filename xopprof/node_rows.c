#include "common/report/units.h"
#include "xopprof/outputs.h"

enum { SHOWN = COLUMN_DEFAULT };

/* clang-format off */
static const struct column columns[NODE_COLUMN_COUNT] = {
    [COLUMN_NODE_TIME] = {"time_ns", COLUMN_TIME, SHOWN | COLUMN_ESSENTIAL, 1, "TIME", "self_ns plus the time of its children"},
    [COLUMN_NODE_SELF] = {"self_ns", COLUMN_TIME, SHOWN, 0, "SELF", "time that is in none of the rows below it"},
    [COLUMN_NODE_SHARE] = {"share_pct", COLUMN_PERCENT, SHOWN | COLUMN_BAR, 1, "SHARE", "time_ns as a share of the elapsed time, or of the root's without idle"},
    [COLUMN_NODE_COUNT] = {"count", COLUMN_COUNT, SHOWN, 4, "COUNT", "calls"},
    [COLUMN_NODE_DEPTH] = {"depth", COLUMN_NUMBER, SHOWN, 0, "DEPTH", "0 for the root"},
    [COLUMN_NODE_CHILDREN] = {"children", COLUMN_COUNT, SHOWN, 0, "CHILDREN", "how many it has, before any cut"},
    [COLUMN_NODE_KIND] = {"kind", COLUMN_TEXT, SHOWN, 0, "KIND", "root, program, category, scope, duplicates, op, fused, idle or other"},
    [COLUMN_NODE_RUNS] = {"runs", COLUMN_REAL, SHOWN, 0, "RUNS", "the input's steps, else runs of its main program"},
    [COLUMN_NODE_NAME] = {"name", COLUMN_TEXT, SHOWN | COLUMN_MAIN, 1, "NAME", "the node's name"},
    [COLUMN_NODE_PROGRAM] = {"program", COLUMN_TEXT, SHOWN, 0, "PROGRAM", "the XLA program, as module(id)"},
    [COLUMN_NODE_CATEGORY] = {"category", COLUMN_TEXT, SHOWN, 0, "CATEGORY", "the HLO category, else the op's type"},
    [COLUMN_NODE_OP_NAME] = {"op_name", COLUMN_TEXT, SHOWN | COLUMN_TAIL, 5, "OP", "the framework op behind it"},
    [COLUMN_NODE_SOURCE] = {"source", COLUMN_TEXT, SHOWN | COLUMN_TAIL, 7, "SOURCE", "file:line of the model"},
    [COLUMN_NODE_FLOPS] = {"flops", COLUMN_FLOPS, SHOWN, 6, "FLOPS", "of all calls whose cost is known"},
    [COLUMN_NODE_BYTES] = {"bytes", COLUMN_BYTES, SHOWN, 8, "BYTES", "read and written by them"},
    [COLUMN_NODE_FLOPS_UTIL] = {"flops_util_pct", COLUMN_PERCENT, SHOWN, 2, "MATH", "flops over time_ns, against the peak"},
    [COLUMN_NODE_BANDWIDTH_UTIL] = {"bandwidth_util_pct", COLUMN_PERCENT, SHOWN, 3, "MEMORY", "main memory traffic over time_ns, against the peak"},
    [COLUMN_NODE_PATH] = {"path", COLUMN_TEXT, SHOWN | COLUMN_TAIL, 0, "PATH", "the names from the root down, joined by ;"},
    [COLUMN_NODE_COVERAGE] = COVERAGE_COLUMNS,
};
/* clang-format on */

const struct table node_table = {
    .name = "nodes", .summary = "the tree", .columns = columns, .column_count = NODE_COLUMN_COUNT};

void node_fill(const struct profile_view *view, const struct node *node, struct cell *cells)
{
    const struct op_costs *costs = node->costs ? node->costs : &OP_COSTS_UNKNOWN;
    const struct op_totals *totals = &view->input->profile.totals;
    cells[COLUMN_NODE_TIME] = cell_integer(node->time_ps);
    cells[COLUMN_NODE_SELF] = cell_integer(node->self_ps);
    cells[COLUMN_NODE_SHARE] = cell_percent(node->time_ps, MAX(view->tree.whole_ps, 1));
    cells[COLUMN_NODE_COUNT] = cell_integer_if(node->count != UNKNOWN, node->count);
    cells[COLUMN_NODE_DEPTH] = cell_integer(node->depth);
    cells[COLUMN_NODE_CHILDREN] = cell_integer(node->child_count);
    cells[COLUMN_NODE_KIND] = cell_text(str_from(node_kind_names[node->kind]));
    cells[COLUMN_NODE_RUNS] = cell_of_milli(totals->runs_milli);
    coverage_fill(op_totals_coverage(totals), cells + COLUMN_NODE_COVERAGE);
    cells[COLUMN_NODE_NAME] = cell_text(text_of(node->name));
    cells[COLUMN_NODE_PROGRAM] = cell_text(text_of(node->program));
    cells[COLUMN_NODE_CATEGORY] = cell_text(text_of(node->category));
    cells[COLUMN_NODE_OP_NAME] = cell_text(text_of(node->op_name));
    cells[COLUMN_NODE_SOURCE] = cell_text(text_of(node->source));
    cells[COLUMN_NODE_FLOPS] = cell_integer_if(costs->flops != UNKNOWN, costs->flops);
    cells[COLUMN_NODE_BYTES] = cell_integer_if(costs->bytes != UNKNOWN, costs->bytes);
    cells[COLUMN_NODE_FLOPS_UTIL] = cell_real(node_flops_utilization(node, view->peaks));
    cells[COLUMN_NODE_BANDWIDTH_UTIL] = cell_real(node_bandwidth_utilization(node, view->peaks));
}

int node_compare_as_sorted(void *view, const struct node *a, const struct node *b)
{
    const struct view *chosen = &((const struct profile_view *)view)->cli->view;
    struct cell cells[2][NODE_COLUMN_COUNT];
    /* Among siblings, paths differ as names do. */
    int column = chosen->sort_column == COLUMN_NODE_PATH ? COLUMN_NODE_NAME : chosen->sort_column;
    node_fill(view, a, cells[0]);
    node_fill(view, b, cells[1]);
    return view_compare(chosen, &cells[0][column], &cells[1][column]);
}

static const struct node *node_at(const void *view, size_t row)
{
    return ((const struct profile_view *)view)->tree.nodes.items[row];
}

/* The scopes that start the names of all of a node's ops, which would hide where they differ. */
static size_t shared_scope_bytes(const struct node *parent)
{
    struct str shared = text_of(parent->first_child->name);
    for (const struct node *op = parent->first_child; op; op = op->next) {
        struct str scope = str_head(text_of(op->name), text_of(op->op_name).size);
        size_t size = 0;
        while (size < MIN(shared.size, scope.size) && shared.data[size] == scope.data[size])
            size++;
        shared.size = op->kind == NODE_OTHER ? shared.size : size;
    }
    return shared.size - str_last_part(shared, "/").size;
}

static void fill(void *context, size_t row, struct cell *cells, struct arena *scratch)
{
    const struct profile_view *view = context;
    const struct node *node = node_at(view, row);
    node_fill(view, node, cells);
    if (view_uses(&view->cli->view, COLUMN_NODE_PATH)) {
        struct buffer path = {0};
        node_print_path(&path, node);
        cells[COLUMN_NODE_PATH] = cell_text(arena_copy(scratch, buffer_view(&path)));
        buffer_free(&path);
    }
    if (view->cli->format != FORMAT_TABLE || view->cli->columns)
        return;
    /* A person is spared the zeros that say nothing, and a name that is shown already. */
    if (node->kind == NODE_FUSED || (node->kind == NODE_OTHER && node->parent->kind == NODE_OP))
        cells[COLUMN_NODE_TIME].kind = cells[COLUMN_NODE_SHARE].kind = CELL_EMPTY;
    if (node->kind == NODE_IDLE)
        cells[COLUMN_NODE_COUNT].kind = CELL_EMPTY;
    size_t shared = node->kind == NODE_OP && node->parent->kind == NODE_CATEGORY && !node->program
                        ? shared_scope_bytes(node->parent)
                        : 0;
    if (shared > 2) {
        struct str name = arena_copy(scratch, str_after(*node->name, shared - 3));
        memset((char *)name.data, '.', MIN(name.size, 2));
        cells[COLUMN_NODE_NAME] = cell_text(name);
    }
    if (node->op_name == node->name && shared <= 2)
        cells[COLUMN_NODE_OP_NAME].kind = CELL_EMPTY;
}

static size_t depth(void *view, size_t row)
{
    return node_at(view, row)->depth;
}

static const char *style(void *view, size_t row)
{
    enum node_kind kind = node_at(view, row)->kind;
    return kind <= NODE_PROGRAM ? "1" : kind >= NODE_FUSED ? "2" : NULL;
}

static void print_peak(struct buffer *out, const char *label, const char *unit, double given,
                       double lowest, double highest)
{
    if (!given && !highest)
        return;
    buffer_printf(out, "%s%s of ", out->size ? ", and " : "", label);
    if (!given && lowest != highest) {
        units_print_decimal(out, lowest);
        buffer_text(out, " to ");
    }
    units_print_decimal(out, given ? given : highest);
    buffer_printf(out, "%s%s", (given ? given : highest) < 999.5 ? " " : "", unit);
}

int write_node_rows(struct profile_view *view)
{
    const struct op_totals *totals = &view->input->profile.totals;
    struct buffer peaks = {0};
    print_peak(&peaks, "MATH is a share of a peak", "FLOP/s", view->peaks.flops_per_s,
               totals->lowest_peaks.flops_per_s, totals->highest_peaks.flops_per_s);
    print_peak(&peaks, peaks.size ? "MEMORY" : "MEMORY is a share of a peak", "B/s",
               view->peaks.bytes_per_s, totals->lowest_peaks.bytes_per_s,
               totals->highest_peaks.bytes_per_s);
    bool has_utilization = false;
    ARRAY_EACH (node, &view->tree.nodes)
        has_utilization |= node_flops_utilization(*node, view->peaks) >= 0 ||
                           node_bandwidth_utilization(*node, view->peaks) >= 0;
    struct report report = {.row_count = view->tree.nodes.count,
                            .context = view,
                            .fill = fill,
                            .depth = depth,
                            .style = style,
                            .note_below = has_utilization ? buffer_view(&peaks) : STR("")};
    int result =
        op_input_write_state(view->input, view->cli) ? -1 : report_write(view->cli, &report);
    buffer_free(&peaks);
    return result;
}
