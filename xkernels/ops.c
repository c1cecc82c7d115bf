/* --on device, host and copies: totals of the kernels and ops that ran. */
#include "common/report/op_rows.h"
#include "common/report/units.h"
#include "xkernels/analyses.h"

struct op_report {
    struct cli *cli;
    enum op_choice choice;
    unsigned by; /* OP_BIT()s, or 0 for a row per kernel */
    struct op_input input;
    struct op_table groups;
    const struct op_table *rows;
    bool counts_executions; /* the rows are instructions, of any number of kernels */
    struct comparison comparison;
    struct buffer note;
};

static const char *const by_names[OP_FIELD_COUNT] = {
    [OP_NAME] = "name",         [OP_OP_NAME] = "op",      [OP_HLO_OP] = "hlo_op",
    [OP_CATEGORY] = "category", [OP_PROGRAM] = "program", [OP_HOST] = "host",
    [OP_DEVICE] = "device",     [OP_SOURCE] = "source",
};

static int take_by(struct op_report *self, struct str list)
{
    list = list.size ? str_after(list, 1) : (struct str){0};
    for (struct str name; str_split(&list, ',', &name);) {
        size_t field = 0;
        name = str_is(name, "op_name") ? STR("op") : name;
        while (field < OP_FIELD_COUNT && !(by_names[field] && str_is(name, by_names[field])))
            field++;
        if (field == OP_FIELD_COUNT)
            return fail_usage("--by: '%.*s' is none of name, op, hlo_op, category, program, "
                              "source, device and host",
                              STR_ARG(name));
        self->by |= OP_BIT(field);
    }
    return 0;
}

static int choose_columns(struct op_report *self, unsigned by)
{
    column_set keys = op_field_columns(by), added = 0, removed = 0;
    if (by) {
        added = keys | COLUMN_BIT(KERNEL_TENSOR_CORE_TIME);
        removed = op_field_columns(OP_IDENTITY) & ~keys;
        if (!(by & OP_BIT(OP_NAME)))
            removed |= COLUMN_BIT(KERNEL_TENSOR_CORE);
        if (!(by & (OP_BIT(OP_NAME) | OP_BIT(OP_OP_NAME))))
            removed |= COLUMN_BIT(KERNEL_ELIGIBLE);
    }
    if (self->choice == OPS_COPIES)
        added |= COLUMN_BIT(KERNEL_BANDWIDTH);
    if (cli_choose(self->cli, &kernel_table, added, removed))
        return -1;
    if (self->cli->format == FORMAT_TABLE)
        self->cli->view.requested |=
            keys | (self->choice == OPS_COPIES ? COLUMN_BIT(KERNEL_BYTES) : 0);
    return 0;
}

/* Leaves out the work whose result no column, grouping or order would show. */
static void spare_work(const struct op_report *self, struct collector_options *options)
{
    const struct view *view = &self->cli->view;
    const column_set of_self = COLUMN_BIT(KERNEL_SELF) | COLUMN_BIT(KERNEL_SHARE) |
                               COLUMN_BIT(KERNEL_CAPTURE) | COLUMN_BIT(KERNEL_RUNS);
    const column_set of_runs = COLUMN_BIT(KERNEL_RUNS) | COLUMN_BIT(KERNEL_COVERAGE + COVERAGE_PER);
    const unsigned recorded =
        OP_BIT(OP_NAME) | OP_BIT(OP_LAUNCH) | OP_BIT(OP_HOST) | OP_BIT(OP_DEVICE);
    const column_set of_hlo = op_field_columns(~recorded) | COLUMN_BIT(KERNEL_ELIGIBLE) |
                              COLUMN_BIT(KERNEL_FLOPS) | COLUMN_BIT(KERNEL_BYTES) |
                              COLUMN_BIT(KERNEL_BANDWIDTH) | COLUMN_BIT(KERNEL_EXECUTIONS) |
                              of_runs;
    column_set used = view->format == FORMAT_TABLE ? of_self : 0; /* for its last line */
    for (size_t column = 0; column < KERNEL_COLUMN_COUNT; column++)
        used |= view_uses(view, column) ? COLUMN_BIT(column) : 0;
    options->wants_runs = used & of_runs;
    options->wants_percentiles = used & (COLUMN_BIT(KERNEL_P99 + 1) - COLUMN_BIT(KERNEL_P50));
    options->skips_nesting = view->sort_column >= 0 && !(used & of_self);
    options->skips_origins = self->by && !(self->by & ~recorded) && !(used & of_hlo);
}

static int read_side(struct op_report *self, struct op_input *input)
{
    const struct cli *cli = self->cli;
    unsigned key = self->by ? self->by : OP_IDENTITY;
    bool keeps_state = cli_keeps_state(cli) && !cli->baseline_path;
    input->profile.ops = op_table(keeps_state ? key | OP_IDENTITY | OP_BIT(OP_DEVICE) : key);
    input->keeps_groups = !self->by;
    input->options.choice = self->choice;
    input->options.wants_runs = true;
    if (!cli->baseline_path)
        spare_work(self, &input->options);
    if (op_input_read(input, self->cli, input != &self->input))
        return -1;
    for (size_t field = 0; field < OP_FIELD_COUNT && input->saved_columns; field++)
        if (self->by & OP_BIT(field) && !(input->saved_columns & op_field_columns(OP_BIT(field))))
            return fail("the saved rows do not tell the %s; save them with --by %s, or with -O pb",
                        by_names[field], by_names[field]);
    return 0;
}

/* Saved rows that were grouped stay so. */
static unsigned grouping_of(const struct op_report *self, const struct op_input *input)
{
    unsigned by = 0;
    if (self->by || input->has_whole_rows || input->saved_columns & COLUMN_BIT(KERNEL_GRID))
        return self->by;
    for (size_t field = 0; field < OP_FIELD_COUNT; field++)
        if (by_names[field] && input->saved_columns & op_field_columns(OP_BIT(field)))
            by |= OP_BIT(field);
    return by;
}

static bool groups_instructions(unsigned by)
{
    return (by & (OP_BIT(OP_HLO_OP) | OP_BIT(OP_NAME))) == OP_BIT(OP_HLO_OP);
}

static struct str without_namespaces(struct str function)
{
    struct str head = {function.data, strcspn(function.data, "<(")};
    return str_after(function, head.size - str_last_part(head, "::").size);
}

static void fill_row(void *context, size_t row, struct cell *cells, struct arena *scratch)
{
    const struct op_report *self = context;
    const struct op *op = op_table_at(self->rows, row);
    struct op shown = self->counts_executions ? op_as_instruction(op) : *op;
    op_fill(&shown, &self->input.profile.totals, cells, scratch);
    if (self->cli->format != FORMAT_TABLE || self->cli->columns)
        return;
    /* A person is spared what nearly all rows say. */
    if (op->tensor_core != ANSWER_YES)
        cells[KERNEL_TENSOR_CORE].kind = CELL_EMPTY;
    if (op->fields[OP_OP_NAME] == op->fields[OP_NAME] && !self->by)
        cells[KERNEL_OP_NAME].kind = CELL_EMPTY;
    if (str_starts(cell_to_text(&cells[KERNEL_NAME]), "void "))
        cells[KERNEL_NAME].text =
            without_namespaces(str_after(cells[KERNEL_NAME].text, strlen("void ")));
}

static int128 weigh_row(void *context, size_t row)
{
    return op_table_at(((const struct op_report *)context)->rows, row)->self_ps;
}

static int compare_rows(void *context, size_t a, size_t b)
{
    const struct op_report *self = context;
    return op_compare_fields(op_table_at(self->rows, a), op_table_at(self->rows, b),
                             OP_BIT(OP_NAME) | self->rows->key);
}

static int write_rows(struct op_report *self)
{
    const struct op_profile *profile = &self->input.profile;
    unsigned by = grouping_of(self, &self->input);
    self->rows = &profile->ops;
    self->counts_executions = groups_instructions(by);
    if (cli_keeps_state(self->cli)) {
        self->groups = op_table(by ? by : OP_IDENTITY);
        self->rows = &self->groups;
        DICT_EACH (struct op, op, &profile->ops)
            if (op_table_merge(&self->groups, op))
                return -1;
    }
    size_t count = self->rows->values.count;
    if (self->cli->topk && self->cli->topk < count)
        buffer_printf(&self->note, "%zu of ", (size_t)self->cli->topk);
    buffer_printf(&self->note, "%zu %s; in all ", count, count == 1 ? "row" : "rows");
    units_print_time(&self->note, profile->totals.capture_ps);
    int128 runs_milli = profile->totals.runs_milli;
    if (runs_milli > MILLI) {
        buffer_text(&self->note, ", or ");
        units_print_time(&self->note, profile->totals.capture_ps * MILLI / runs_milli);
        buffer_printf(&self->note, " in each of %.12g %s", (double)runs_milli / MILLI,
                      runs_milli == profile->totals.steps_milli ? "steps" : "runs");
    }
    struct report report = {.row_count = count,
                            .context = self,
                            .fill = fill_row,
                            .weight = weigh_row,
                            .compare = compare_rows,
                            .note_below = count ? buffer_view(&self->note) : STR("")};
    if (choose_columns(self, by) || op_input_write_state(&self->input, self->cli) ||
        report_write(self->cli, &report))
        return -1;
    return count ? 0 : collector_fail_empty(profile, self->choice);
}

static const enum compare_key compare_keys[OP_FIELD_COUNT] = {
    [OP_NAME] = COMPARE_NAME,         [OP_OP_NAME] = COMPARE_OP_NAME, [OP_HLO_OP] = COMPARE_HLO_OP,
    [OP_CATEGORY] = COMPARE_CATEGORY, [OP_PROGRAM] = COMPARE_PROGRAM, [OP_HOST] = COMPARE_HOST,
    [OP_DEVICE] = COMPARE_DEVICE,     [OP_SOURCE] = COMPARE_SOURCE,
};

/* Launches change with shapes and tuning, so they do not tell rows apart. */
static void choose_compared_keys(struct op_report *self, unsigned by)
{
    self->comparison.keys = 0;
    self->comparison.unmatched = by ? 0 : COMPARE_BIT(COMPARE_CATEGORY);
    for (size_t field = 0; field < OP_FIELD_COUNT; field++)
        if (by_names[field] && (by ? by : OP_IDENTITY) & OP_BIT(field))
            self->comparison.keys |= COMPARE_BIT(compare_keys[field]);
}

static int compare_side(struct op_report *self, size_t side, const struct op_input *input)
{
    enum metric metric = self->comparison.metric;
    int128 total = metric == COMPARED_TIME ? input->left_out_ps : 0;
    DICT_EACH (struct op, op, &input->profile.ops) {
        const struct op_costs *costs = op->costs ? op->costs : &OP_COSTS_UNKNOWN;
        int128 amount = metric == COMPARED_TIME    ? op->self_ps
                        : metric == COMPARED_FLOPS ? costs->flops
                                                   : costs->bytes;
        int128 count = groups_instructions(self->by) ? op_as_instruction(op).count : op->count;
        struct str labels[COMPARE_KEY_COUNT] = {0};
        for (size_t field = 0; field < OP_FIELD_COUNT; field++)
            if (by_names[field])
                labels[compare_keys[field]] = text_of(op->fields[field]);
        if (add_all(&total, MAX(amount, 0)) ||
            !comparison_add(&self->comparison, side, labels, amount, count,
                            comparison_trait(count, costs->flops, costs->bytes)))
            return -1;
    }
    self->comparison.sides[side] =
        op_input_side(input, metric != COMPARED_TIME && input->left_out_ps ? UNKNOWN : total);
    return 0;
}

/* Saved rows that were grouped, on any side, decide the grouping of the sides that follow. */
static int read_sides(struct op_report *self, struct op_input *baselines)
{
    struct comparison *comparison = &self->comparison;
    for (size_t side = SIDE_BASELINES; side < comparison->side_count; side++) {
        comparison_turn_to(self->cli, side);
        if (read_side(self, &baselines[side]))
            return -1;
        self->by = grouping_of(self, &baselines[side]);
    }
    if (read_side(self, &self->input))
        return -1;
    choose_compared_keys(self, grouping_of(self, &self->input));
    for (size_t side = SIDE_BASELINES; side < comparison->side_count; side++)
        if (compare_side(self, side, &baselines[side]))
            return -1;
    return compare_side(self, SIDE_INPUT, &self->input);
}

static int compare(struct op_report *self)
{
    struct comparison *comparison = &self->comparison;
    choose_compared_keys(self, self->by);
    if (comparison_begin(comparison, self->cli) || comparison_choose(comparison, self->cli))
        return -1;
    struct op_input *baselines = memory_zeroed(comparison->side_count, sizeof *baselines);
    int result = baselines ? read_sides(self, baselines) : -1;
    for (size_t side = 0; baselines && side < comparison->side_count; side++)
        op_input_free(&baselines[side]);
    free(baselines);
    return result ? -1 : comparison_write(comparison, self->cli);
}

static int run(struct op_report *self)
{
    if (self->cli->baseline_path)
        return compare(self);
    return choose_columns(self, self->by) || read_side(self, &self->input) ? -1 : write_rows(self);
}

int report_ops(struct request *request)
{
    struct op_report self = {.cli = &request->cli, .comparison.metric = request->metric};
    bool broken = (request->on && op_choice_parse(request->on, &self.choice)) ||
                  take_by(&self, buffer_view(&request->by)) || run(&self);
    op_input_free(&self.input);
    op_table_free(&self.groups);
    comparison_free(&self.comparison);
    buffer_free(&self.note);
    return broken ? -1 : 0;
}
