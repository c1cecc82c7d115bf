/* --baseline: both sides become whole trees, unless the baseline is a saved one, and their nodes
 * are matched by what they are, not by where they hang. */
#include <math.h>

#include "xopprof/outputs.h"

struct tree_comparison {
    struct profile_view *view;
    struct comparison comparison;
    struct op_input baseline;
    struct buffer path;

    /* Of a saved tree. */
    unsigned saved_kinds; /* a bit for each */
    int128 saved_ps, saved_idle_ps, saved_runs;
    int128 saved_main_ps; /* of the program with the most */
    bool saved_only_kernels, saved_by_source;
};

/* Groups of duplicates are named after whichever member was slowest, and so do not match. */
static bool is_compared(enum node_kind kind)
{
    return kind != NODE_ROOT && kind != NODE_DUPLICATES && kind != NODE_FUSED && kind != NODE_OTHER;
}

/* `cells` has the node's columns. */
static struct compared_item *add_node(struct tree_comparison *self, enum side side,
                                      enum node_kind kind, const struct cell *cells)
{
    struct str path = cell_to_text(&cells[COLUMN_NODE_PATH]), root;
    str_split(&path, ';', &root);
    struct str labels[COMPARE_KEY_COUNT] = {
        [COMPARE_KIND] = str_from(node_kind_names[kind]),
        [COMPARE_NAME] = cell_to_text(&cells[COLUMN_NODE_NAME]),
        [COMPARE_OP_NAME] = cell_to_text(&cells[COLUMN_NODE_OP_NAME]),
        [COMPARE_CATEGORY] = cell_to_text(&cells[COLUMN_NODE_CATEGORY]),
        [COMPARE_PROGRAM] = cell_to_text(&cells[COLUMN_NODE_PROGRAM]),
        [COMPARE_PATH] = kind == NODE_SCOPE ? path : STR(""),
    };
    int128 count = cell_to_integer(&cells[COLUMN_NODE_COUNT], UNKNOWN);
    struct compared_item *item =
        comparison_add(&self->comparison, side, labels, cells[COLUMN_NODE_TIME].integer, count,
                       comparison_trait(count, cell_to_integer(&cells[COLUMN_NODE_FLOPS], UNKNOWN),
                                        cell_to_integer(&cells[COLUMN_NODE_BYTES], UNKNOWN)));
    if (item)
        item->is_subtotal = kind < NODE_DUPLICATES;
    return item;
}

static int take_saved_node(void *context, const struct table *table, const struct cell *cells,
                           column_set present)
{
    static const enum node_column needed[] = {COLUMN_NODE_KIND,    COLUMN_NODE_NAME,
                                              COLUMN_NODE_PROGRAM, COLUMN_NODE_CATEGORY,
                                              COLUMN_NODE_OP_NAME, COLUMN_NODE_PATH};
    struct tree_comparison *self = context;
    enum node_kind kind = 0;
    for (size_t i = 0; i < COUNT_OF(needed); i++)
        if (!(present & COLUMN_BIT(needed[i])))
            return fail("a saved tree needs column %s to be compared",
                        table->columns[needed[i]].name);
    while (kind < NODE_KIND_COUNT &&
           !str_is_nocase(cell_to_text(&cells[COLUMN_NODE_KIND]), node_kind_names[kind]))
        kind++;
    int128 time_ps = cells[COLUMN_NODE_TIME].integer;
    if (kind == NODE_KIND_COUNT || time_ps < 0)
        return fail("the node's kind is unknown, or its time negative");
    self->saved_kinds |= 1U << kind;
    if (kind == NODE_ROOT) {
        self->saved_only_kernels |= str_is(cell_to_text(&cells[COLUMN_NODE_NAME]), "kernels");
        return add_all(&self->saved_ps, time_ps)
                   ? -1
                   : add_all(&self->saved_runs,
                             MAX(cell_to_integer(&cells[COLUMN_NODE_RUNS], UNKNOWN), UNKNOWN));
    }
    if (kind == NODE_IDLE)
        return add_all(&self->saved_idle_ps, time_ps);
    struct str name = cell_to_text(&cells[COLUMN_NODE_NAME]);
    self->saved_by_source |=
        kind == NODE_SCOPE &&
        (str_is(name, "(no source)") || str_equal(name, cell_to_text(&cells[COLUMN_NODE_SOURCE])));
    if (kind == NODE_PROGRAM && cells[COLUMN_NODE_PROGRAM].kind && time_ps > self->saved_main_ps) {
        self->saved_main_ps = time_ps;
        self->comparison.sides[SIDE_BEFORE].main_program = program_identity(name);
    }
    /* A node whose children were cut away holds their time itself. */
    self->comparison.sides[SIDE_BEFORE].is_cut |=
        time_ps &&
        (kind == NODE_OTHER || (kind < NODE_OP && cell_to_integer(&cells[COLUMN_NODE_SELF], 0)));
    return is_compared(kind) && !add_node(self, SIDE_BEFORE, kind, cells) ? -1 : 0;
}

static int finish_saved_side(struct tree_comparison *self, const struct tree_options *options)
{
    struct compared_side *side = &self->comparison.sides[SIDE_BEFORE];
    enum node_kind top = options->by == BY_PROGRAM    ? NODE_PROGRAM
                         : options->by == BY_CATEGORY ? NODE_CATEGORY
                                                      : NODE_SCOPE;
    unsigned groups =
        self->saved_kinds & (1U << NODE_PROGRAM | 1U << NODE_CATEGORY | 1U << NODE_SCOPE);
    if (groups &&
        (__builtin_ctz(groups) != (int)top || self->saved_by_source != (options->by == BY_SOURCE)))
        return fail_usage("the baseline was saved with another --by; use the same on both sides");
    side->total_ps = self->saved_ps - (options->without_idle ? self->saved_idle_ps : 0);
    side->steps = side->program_runs = UNKNOWN;
    side->runs = self->saved_runs;
    side->is_of_copies = self->view->input->options.choice == OPS_COPIES; /* a tree does not tell */
    struct cell idle[NODE_COLUMN_COUNT] = {[COLUMN_NODE_TIME] = cell_integer(self->saved_idle_ps),
                                           [COLUMN_NODE_NAME] = cell_text(STR("IDLE"))};
    return options->without_idle || add_node(self, SIDE_BEFORE, NODE_IDLE, idle) ? 0 : -1;
}

/* `items` gets each node's item, if it is not NULL. */
static int add_tree(struct tree_comparison *self, enum side side, const struct profile_view *view,
                    struct compared_item **items)
{
    self->comparison.sides[side] = op_input_side(view->input, view->tree.root->time_ps);
    for (size_t i = 0; i < view->tree.nodes.count; i++) {
        const struct node *node = view->tree.nodes.items[i];
        struct cell cells[NODE_COLUMN_COUNT];
        if (!is_compared(node->kind))
            continue;
        node_fill(view, node, cells);
        self->path.size = 0;
        if (node->kind == NODE_SCOPE)
            node_print_path(&self->path, node);
        cells[COLUMN_NODE_PATH] = cell_text(buffer_view(&self->path));
        struct compared_item *item = add_node(self, side, node->kind, cells);
        if (!item)
            return -1;
        if (items)
            items[i] = item;
    }
    return 0;
}

static int add_baseline(struct tree_comparison *self, const struct tree_options *options)
{
    struct profile_view view = {.cli = self->view->cli, .input = &self->baseline};
    if (self->saved_kinds)
        return finish_saved_side(self, options);
    bool broken = tree_build(&view.tree, &view.input->profile, view.input->left_out_ps, options) ||
                  add_tree(self, SIDE_BEFORE, &view, NULL);
    tree_free(&view.tree);
    return broken ? -1 : 0;
}

static int draw(struct tree_comparison *self, struct compared_item *const *items)
{
    struct profile_view *view = self->view;
    if (comparison_settle(&self->comparison)) {
        struct failure reason = *failure();
        if (!write_flame_graph(view, NULL))
            *failure() = reason;
        return -1;
    }
    double *changes = memory_zeroed(view->tree.nodes.count, sizeof *changes);
    for (size_t i = 0; changes && i < view->tree.nodes.count; i++)
        changes[i] = items[i] || !i
                         ? comparison_change_pct(&self->comparison, i ? items[i]->row : NULL)
                         : NAN;
    bool broken = !changes || write_flame_graph(view, changes) ||
                  comparison_gate(&self->comparison, view->cli);
    free(changes);
    return broken ? -1 : 0;
}

/* What only one side has, idle time or copies, is left out of both. */
static int compare(struct tree_comparison *self, bool draws)
{
    struct profile_view *view = self->view;
    const struct op_totals *before = &self->baseline.profile.totals,
                           *after = &view->input->profile.totals;
    struct tree_options options = view->options;
    if ((!draws && comparison_choose(&self->comparison, view->cli)) ||
        op_input_read(&self->baseline, view->cli, true) ||
        op_input_read(view->input, view->cli, false))
        return -1;
    if (self->saved_kinds && self->baseline.profile.ops.values.count)
        return fail("--baseline: it has both a saved tree and other input; give one or the other");
    options.max_children = 0;
    options.compare = NULL;
    options.without_copies =
        before->is_from_rows || after->is_from_rows || self->saved_only_kernels;
    options.without_idle |=
        options.without_copies || after->idle_ps == UNKNOWN ||
        (self->saved_kinds ? !(self->saved_kinds & 1U << NODE_IDLE) : before->idle_ps == UNKNOWN);
    if (self->saved_kinds && !self->saved_only_kernels && after->is_from_rows)
        return fail_usage("the baseline is a tree of all device time, but the input has only "
                          "kernel rows; give captures on both sides, or rows on both");
    if (add_baseline(self, &options) ||
        tree_build(&view->tree, &view->input->profile, view->input->left_out_ps, &options))
        return -1;

    struct compared_item **items = memory_zeroed(view->tree.nodes.count, sizeof *items);
    bool broken = !items || add_tree(self, SIDE_AFTER, view, items) ||
                  (draws ? draw(self, items) : comparison_write(&self->comparison, view->cli));
    free(items);
    return broken ? -1 : 0;
}

int compare_trees(struct profile_view *view, bool draws)
{
    struct tree_comparison self = {.view = view, .baseline = *view->input};
    self.baseline.other_rows =
        (struct row_reader){.tables = (const struct table *const[]){&node_table, NULL},
                            .context = &self,
                            .row = take_saved_node};
    self.comparison.keys = COMPARE_BIT(COMPARE_KIND) | COMPARE_BIT(COMPARE_NAME) |
                           COMPARE_BIT(COMPARE_OP_NAME) | COMPARE_BIT(COMPARE_CATEGORY) |
                           COMPARE_BIT(COMPARE_PROGRAM) | COMPARE_BIT(COMPARE_PATH);
    int result = compare(&self, draws);
    comparison_free(&self.comparison);
    op_input_free(&self.baseline);
    buffer_free(&self.path);
    return result;
}
