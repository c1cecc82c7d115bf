/* --baseline: both sides become whole trees, unless the baseline is a saved one, and their nodes
 * are matched by what they are, not by where they hang. */
#include <math.h>

#include "xopprof/outputs.h"

struct tree_baseline {
    struct tree_comparison *owner;
    size_t side;
    struct op_input input;

    /* Of a saved tree. */
    unsigned saved_kinds; /* a bit for each */
    int128 saved_total, saved_idle_ps;
    int128 saved_main_ps; /* of the program with the most */
    bool saved_only_kernels, saved_by_source;
};

struct tree_comparison {
    struct profile_view *view;
    struct comparison comparison;
    ARRAY(struct tree_baseline) baselines;
    struct buffer path;
};

/* Groups of duplicates are named after whichever member was slowest, and so do not match. */
static bool is_compared(enum node_kind kind)
{
    return kind != NODE_ROOT && kind != NODE_DUPLICATES && kind != NODE_FUSED && kind != NODE_OTHER;
}

/* `cells` has a node's columns. */
static int128 amount_of(const struct tree_comparison *self, const struct cell *cells)
{
    static const enum node_column columns[] = {[COMPARED_TIME] = COLUMN_NODE_TIME,
                                               [COMPARED_FLOPS] = COLUMN_NODE_FLOPS,
                                               [COMPARED_BYTES] = COLUMN_NODE_BYTES};
    return MAX(cell_to_integer(&cells[columns[self->comparison.metric]], UNKNOWN), UNKNOWN);
}

static struct compared_item *add_node(struct tree_comparison *self, size_t side,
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
        comparison_add(&self->comparison, side, labels, amount_of(self, cells), count,
                       comparison_trait(count, cell_to_integer(&cells[COLUMN_NODE_FLOPS], UNKNOWN),
                                        cell_to_integer(&cells[COLUMN_NODE_BYTES], UNKNOWN)));
    if (item)
        item->is_subtotal = kind < NODE_DUPLICATES;
    return item;
}

static int take_saved_root(struct tree_baseline *self, const struct cell *cells)
{
    struct compared_side *side = &self->owner->comparison.sides[self->side];
    struct coverage coverage;
    int128 runs_milli;
    if (coverage_read(cells + COLUMN_NODE_COVERAGE, &coverage) ||
        cell_to_milli(&cells[COLUMN_NODE_RUNS], &runs_milli))
        return -1;
    coverage_add(&side->coverage, coverage, !(self->saved_kinds & 1U << NODE_ROOT));
    self->saved_kinds |= 1U << NODE_ROOT;
    self->saved_only_kernels |= str_is(cell_to_text(&cells[COLUMN_NODE_NAME]), "kernels");
    return add_all(&self->saved_total, amount_of(self->owner, cells))
               ? -1
               : add_all(&side->runs_milli, runs_milli);
}

static int take_saved_node(void *context, const struct table *table, const struct cell *cells,
                           column_set present)
{
    static const enum node_column needed[] = {COLUMN_NODE_KIND,    COLUMN_NODE_NAME,
                                              COLUMN_NODE_PROGRAM, COLUMN_NODE_CATEGORY,
                                              COLUMN_NODE_OP_NAME, COLUMN_NODE_PATH};
    struct tree_baseline *self = context;
    struct compared_side *side = &self->owner->comparison.sides[self->side];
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
    if (kind == NODE_ROOT)
        return take_saved_root(self, cells);
    self->saved_kinds |= 1U << kind;
    if (kind == NODE_IDLE)
        return add_all(&self->saved_idle_ps, time_ps);
    struct str name = cell_to_text(&cells[COLUMN_NODE_NAME]);
    self->saved_by_source |=
        kind == NODE_SCOPE &&
        (str_is(name, "(no source)") || str_equal(name, cell_to_text(&cells[COLUMN_NODE_SOURCE])));
    if (kind == NODE_PROGRAM && cells[COLUMN_NODE_PROGRAM].kind && time_ps > self->saved_main_ps) {
        self->saved_main_ps = time_ps;
        side->main_program = program_identity(name);
    }
    /* A node whose children were cut away holds their time itself. */
    side->is_cut |= time_ps && (kind == NODE_OTHER ||
                                (kind < NODE_OP && cell_to_integer(&cells[COLUMN_NODE_SELF], 0)));
    return is_compared(kind) && !add_node(self->owner, self->side, kind, cells) ? -1 : 0;
}

static int finish_saved_side(struct tree_baseline *self, const struct tree_options *options)
{
    struct compared_side *side = &self->owner->comparison.sides[self->side];
    enum node_kind top = options->by == BY_PROGRAM    ? NODE_PROGRAM
                         : options->by == BY_CATEGORY ? NODE_CATEGORY
                                                      : NODE_SCOPE;
    unsigned groups =
        self->saved_kinds & (1U << NODE_PROGRAM | 1U << NODE_CATEGORY | 1U << NODE_SCOPE);
    if (groups &&
        (__builtin_ctz(groups) != (int)top || self->saved_by_source != (options->by == BY_SOURCE)))
        return fail_usage("the baseline was saved with another --by; use the same on both sides");
    bool leaves_idle_out = options->without_idle && self->owner->comparison.metric == COMPARED_TIME;
    side->total = self->saved_total - (leaves_idle_out ? self->saved_idle_ps : 0);
    side->steps_milli = side->coverage.per == PER_STEP ? side->runs_milli : UNKNOWN;
    side->program_runs_milli = side->coverage.per == PER_RUN ? side->runs_milli : UNKNOWN;
    coverage_remark(self->owner->view->cli, side->coverage.losses, true);
    side->is_of_copies =
        self->owner->view->input->options.choice == OPS_COPIES; /* a tree does not tell */
    struct cell idle[NODE_COLUMN_COUNT] = {[COLUMN_NODE_TIME] = cell_integer(self->saved_idle_ps),
                                           [COLUMN_NODE_NAME] = cell_text(STR("IDLE"))};
    return options->without_idle || add_node(self->owner, self->side, NODE_IDLE, idle) ? 0 : -1;
}

/* `items` gets each node's item, if it is not NULL. */
static int add_tree(struct tree_comparison *self, size_t side, const struct profile_view *view,
                    struct compared_item **items)
{
    self->comparison.sides[side] = op_input_side(view->input, 0);
    for (size_t i = 0; i < view->tree.nodes.count; i++) {
        const struct node *node = view->tree.nodes.items[i];
        struct cell cells[NODE_COLUMN_COUNT];
        node_fill(view, node, cells);
        if (node->kind == NODE_ROOT)
            self->comparison.sides[side].total = amount_of(self, cells);
        if (!is_compared(node->kind))
            continue;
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

static int add_baseline(struct tree_baseline *self, const struct tree_options *options)
{
    struct profile_view view = {.cli = self->owner->view->cli, .input = &self->input};
    if (self->saved_kinds)
        return finish_saved_side(self, options);
    bool broken = tree_build(&view.tree, &view.input->profile, view.input->left_out_ps, options) ||
                  add_tree(self->owner, self->side, &view, NULL);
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

static int read_baseline(struct tree_comparison *self, size_t side)
{
    static const struct table *const tables[] = {&node_table, NULL};
    struct tree_baseline *baseline = ARRAY_PUSH(&self->baselines);
    if (!baseline)
        return -1;
    *baseline = (struct tree_baseline){.owner = self, .side = side, .input = *self->view->input};
    baseline->input.other_rows =
        (struct row_reader){.tables = tables, .context = baseline, .row = take_saved_node};
    comparison_turn_to(self->view->cli, side);
    if (op_input_read(&baseline->input, self->view->cli, true))
        return -1;
    if (baseline->saved_kinds && baseline->input.profile.ops.values.count)
        return fail("--baseline: it has both a saved tree and other input; give one or the other");
    return 0;
}

/* What some side lacks, idle time or copies, is left out of all. */
static int choose_common_options(const struct tree_comparison *self, struct tree_options *options)
{
    const struct op_totals *after = &self->view->input->profile.totals;
    options->max_children = 0;
    options->compare = NULL;
    options->without_copies = after->is_from_rows;
    options->without_idle |= after->idle_ps == UNKNOWN || self->comparison.metric != COMPARED_TIME;
    ARRAY_EACH (baseline, &self->baselines) {
        const struct op_totals *before = &baseline->input.profile.totals;
        options->without_copies |= before->is_from_rows || baseline->saved_only_kernels;
        options->without_idle |= baseline->saved_kinds ? !(baseline->saved_kinds & 1U << NODE_IDLE)
                                                       : before->idle_ps == UNKNOWN;
    }
    options->without_idle |= options->without_copies;
    ARRAY_EACH (baseline, &self->baselines)
        if (baseline->saved_kinds && !baseline->saved_only_kernels && options->without_copies)
            return fail_usage(
                "the baseline is a tree of all device time, but another side has only "
                "kernel rows; give captures on both sides, or rows on both");
    return 0;
}

static int compare(struct tree_comparison *self, bool draws)
{
    struct profile_view *view = self->view;
    struct tree_options options = view->options;
    if (comparison_begin(&self->comparison, view->cli) ||
        (!draws && comparison_choose(&self->comparison, view->cli)))
        return -1;
    for (size_t side = SIDE_BASELINES; side < self->comparison.side_count; side++)
        if (read_baseline(self, side))
            return -1;
    if (op_input_read(view->input, view->cli, false) || choose_common_options(self, &options))
        return -1;
    ARRAY_EACH (baseline, &self->baselines)
        if (add_baseline(baseline, &options))
            return -1;
    if (tree_build(&view->tree, &view->input->profile, view->input->left_out_ps, &options))
        return -1;

    struct compared_item **items = memory_zeroed(view->tree.nodes.count, sizeof *items);
    bool broken = !items || add_tree(self, SIDE_INPUT, view, items) ||
                  (draws ? draw(self, items) : comparison_write(&self->comparison, view->cli));
    free(items);
    return broken ? -1 : 0;
}

int compare_trees(struct profile_view *view, bool draws)
{
    struct tree_comparison self = {.view = view, .comparison.metric = view->metric};
    self.comparison.keys = COMPARE_BIT(COMPARE_KIND) | COMPARE_BIT(COMPARE_NAME) |
                           COMPARE_BIT(COMPARE_OP_NAME) | COMPARE_BIT(COMPARE_CATEGORY) |
                           COMPARE_BIT(COMPARE_PROGRAM) | COMPARE_BIT(COMPARE_PATH);
    int result = compare(&self, draws);
    comparison_free(&self.comparison);
    ARRAY_EACH (baseline, &self.baselines)
        op_input_free(&baseline->input);
    ARRAY_FREE(&self.baselines);
    buffer_free(&self.path);
    return result;
}
