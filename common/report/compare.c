#include "common/report/compare.h"

#include <math.h>

#include "common/report/units.h"

enum {
    CHANGE,
    BEFORE,
    AFTER,
    CHANGE_PCT,
    BEFORE_COUNT,
    AFTER_COUNT,
    STATUS,
    PER,
    FIRST_KEY,
    COLUMN_TOTAL = FIRST_KEY + COMPARE_KEY_COUNT
};
enum { BLAMED_ROWS = 3 };

/* clang-format off */
static const struct column columns[COLUMN_TOTAL] = {
    [CHANGE] = {"change_ns", COLUMN_TIME, COLUMN_DEFAULT | COLUMN_CHANGE, 1, "CHANGE", "after_ns less before_ns"},
    [BEFORE] = {"before_ns", COLUMN_TIME, COLUMN_DEFAULT, 1, "BEFORE", "the baseline's time per step or run"},
    [AFTER] = {"after_ns", COLUMN_TIME, COLUMN_DEFAULT, 1, "AFTER", "the input's time per step or run"},
    [CHANGE_PCT] = {"change_pct", COLUMN_PERCENT, COLUMN_DEFAULT | COLUMN_CHANGE, 1, "BY", "change_ns as a share of before_ns"},
    [BEFORE_COUNT] = {"before_count", COLUMN_REAL, 0, 0, "CALLS BEFORE", "the baseline's calls per step or run"},
    [AFTER_COUNT] = {"after_count", COLUMN_REAL, 0, 0, "CALLS AFTER", "the input's calls per step or run"},
    [STATUS] = {"status", COLUMN_TEXT, COLUMN_DEFAULT, 2, "STATUS", "changed, same, added, removed or unknown"},
    [PER] = {"per", COLUMN_TEXT, COLUMN_DEFAULT, 0, "PER", "step or run: what the times are divided by"},
    [FIRST_KEY + COMPARE_HOST] = {"host", COLUMN_TEXT, 0, 1, "HOST", "these name the row, as far as the report has them"},
    [FIRST_KEY + COMPARE_DEVICE] = {"device", COLUMN_TEXT, 0, 1, "DEVICE", "likewise"},
    [FIRST_KEY + COMPARE_KIND] = {"kind", COLUMN_TEXT, 0, 3, "KIND", "likewise"},
    [FIRST_KEY + COMPARE_NAME] = {"name", COLUMN_TEXT, COLUMN_MAIN, 1, "NAME", "likewise"},
    [FIRST_KEY + COMPARE_OP_NAME] = {"op_name", COLUMN_TEXT, COLUMN_TAIL, 4, "OP", "likewise"},
    [FIRST_KEY + COMPARE_HLO_OP] = {"hlo_op", COLUMN_TEXT, 0, 8, "HLO OP", "likewise"},
    [FIRST_KEY + COMPARE_CATEGORY] = {"category", COLUMN_TEXT, 0, 5, "CATEGORY", "likewise"},
    [FIRST_KEY + COMPARE_PROGRAM] = {"program", COLUMN_TEXT, 0, 6, "PROGRAM", "likewise"},
    [FIRST_KEY + COMPARE_SOURCE] = {"source", COLUMN_TEXT, COLUMN_TAIL, 7, "SOURCE", "likewise"},
    [FIRST_KEY + COMPARE_PATH] = {"path", COLUMN_TEXT, COLUMN_TAIL, 9, "PATH", "likewise"},
};
/* clang-format on */

const struct table comparison_table = {.name = "comparison",
                                       .summary = "--baseline",
                                       .columns = columns,
                                       .column_count = COLUMN_TOTAL};

int comparison_choose(const struct comparison *comparison, struct cli *cli)
{
    if (cli_choose(cli, &comparison_table, (column_set)comparison->keys << FIRST_KEY, 0))
        return -1;
    if (!(comparison->keys & COMPARE_BIT(COMPARE_NAME)))
        cli->view.requested |= (column_set)comparison->keys << FIRST_KEY;
    return 0;
}

static bool try_basis(struct comparison *comparison, const char *basis, int128 before, int128 after)
{
    comparison->basis = basis;
    comparison->divisors[SIDE_BEFORE] = before;
    comparison->divisors[SIDE_AFTER] = after;
    return before > 0 && after > 0;
}

int comparison_settle(struct comparison *comparison)
{
    const struct compared_side *before = &comparison->sides[SIDE_BEFORE],
                               *after = &comparison->sides[SIDE_AFTER];
    bool are_told = (before->steps > 0 || before->program_runs > 0) &&
                    (after->steps > 0 || after->program_runs > 0);
    if (before->total_ps <= 0 || after->total_ps <= 0)
        return fail_with(STATUS_NOTHING,
                         "the %s has no time to compare; run the report on it alone to see why",
                         after->total_ps <= 0 ? "input" : "baseline");
    if (comparison_match(comparison))
        return -1;
    if (before->is_of_copies != after->is_of_copies)
        return fail_with(STATUS_NOTHING,
                         "one side has copies and the other kernels; use the same --on for both");
    if (try_basis(comparison, "step", before->steps, after->steps) ||
        (!are_told && (before->steps > 0 || after->steps > 0) &&
         try_basis(comparison, "step", before->runs, after->runs)))
        return 0;
    if (try_basis(comparison, "run", before->program_runs, after->program_runs) ||
        (!are_told && try_basis(comparison, "run", before->runs, after->runs)))
        return before->main_program && after->main_program &&
                       before->main_program != after->main_program
                   ? fail_with(
                         STATUS_NOTHING,
                         "most time goes to another program on each side, so their runs are no "
                         "common basis; record both with step markers")
                   : 0;
    if (before->runs > 0 && after->runs > 0)
        return fail_with(STATUS_NOTHING,
                         "one side has only steps and the other only program runs, so they have no "
                         "common basis; record both with step markers");
    return fail_with(STATUS_NOTHING,
                     "the %s has neither steps nor program runs to divide by; record it with step "
                     "markers, and keep column runs in a saved report",
                     after->runs > 0 ? "baseline" : "input");
}

static int128 per_run_ps(const struct comparison *comparison, enum side side, int128 time_ps)
{
    return divide_rounded(time_ps, comparison->divisors[side]);
}

static bool is_known(const struct comparison *comparison, const struct compared_row *row,
                     enum side side)
{
    return row->is_present[side] || !comparison->sides[side].is_cut;
}

/* 0 if it is not known. */
static int128 change_ps(const struct comparison *comparison, const struct compared_row *row)
{
    if (!is_known(comparison, row, SIDE_BEFORE) || !is_known(comparison, row, SIDE_AFTER))
        return 0;
    return per_run_ps(comparison, SIDE_AFTER, row->time_ps[SIDE_AFTER]) -
           per_run_ps(comparison, SIDE_BEFORE, row->time_ps[SIDE_BEFORE]);
}

static struct compared_row total_row(const struct comparison *comparison)
{
    return (struct compared_row){
        .time_ps = {comparison->sides[0].total_ps, comparison->sides[1].total_ps},
        .is_present = {true, true}};
}

double comparison_change_pct(const struct comparison *comparison, const struct compared_row *row)
{
    const struct compared_row total = total_row(comparison);
    row = row ? row : &total;
    if (!is_known(comparison, row, SIDE_BEFORE) || !is_known(comparison, row, SIDE_AFTER))
        return NAN;
    int128 change = change_ps(comparison, row);
    return change ? 100 * (double)change /
                        (double)per_run_ps(comparison, SIDE_BEFORE, row->time_ps[SIDE_BEFORE])
                  : 0;
}

static const struct compared_row *row_at(const void *comparison, size_t index)
{
    return ((const struct comparison *)comparison)->rows.items[index];
}

static void fill_row(void *context, size_t index, struct cell *cells, struct arena *scratch)
{
    const struct comparison *comparison = context;
    const struct compared_row *row = row_at(context, index);
    int128 change = change_ps(comparison, row);
    (void)scratch;
    for (enum side side = SIDE_BEFORE; side <= SIDE_AFTER; side++) {
        if (!is_known(comparison, row, side))
            continue;
        cells[BEFORE + side] = cell_integer(per_run_ps(comparison, side, row->time_ps[side]));
        if (row->count[side] >= 0)
            cells[BEFORE_COUNT + side] = cell_real(
                round(1000 * (double)row->count[side] / (double)comparison->divisors[side]) / 1000);
    }
    bool is_whole = cells[BEFORE].kind && cells[AFTER].kind;
    cells[CHANGE] = cell_integer_if(is_whole, change);
    cells[CHANGE_PCT] = cell_real(comparison_change_pct(comparison, row));
    cells[STATUS] = cell_text(str_from(!is_whole                       ? "unknown"
                                       : !row->is_present[SIDE_BEFORE] ? "added"
                                       : !row->is_present[SIDE_AFTER]  ? "removed"
                                       : change                        ? "changed"
                                                                       : "same"));
    cells[PER] = cell_text(str_from(comparison->basis));
    for (size_t key = 0; key < COMPARE_KEY_COUNT; key++)
        cells[FIRST_KEY + key] = cell_text(text_of(row->labels[key]));
}

static int128 weigh_row(void *context, size_t index)
{
    int128 change = change_ps(context, row_at(context, index));
    return change < 0 ? -change : change;
}

static int compare_labels(void *context, size_t a, size_t b)
{
    int order = interned_compare(row_at(context, a)->labels[COMPARE_NAME],
                                 row_at(context, b)->labels[COMPARE_NAME]);
    for (size_t key = 0; key < COMPARE_KEY_COUNT && !order; key++)
        order = interned_compare(row_at(context, a)->labels[key], row_at(context, b)->labels[key]);
    return order;
}

static const char *style_row(void *context, size_t index)
{
    int128 change = change_ps(context, row_at(context, index));
    return change > 0 ? "31" : change < 0 ? "32" : NULL;
}

static void describe_total(const struct comparison *comparison, struct buffer *out)
{
    struct compared_row total = total_row(comparison);
    for (enum side side = SIDE_BEFORE; side <= SIDE_AFTER; side++) {
        buffer_text(out, side == SIDE_AFTER ? " to " : "");
        units_print_time(out, per_run_ps(comparison, side, total.time_ps[side]));
    }
    buffer_printf(out, " per %s (%+.2f%%)", comparison->basis,
                  comparison_change_pct(comparison, NULL));
}

static void blame(const struct comparison *comparison, const struct compared_row *row,
                  struct buffer *out)
{
    static const enum compare_key telling[] = {COMPARE_NAME,     COMPARE_OP_NAME, COMPARE_HLO_OP,
                                               COMPARE_CATEGORY, COMPARE_PROGRAM, COMPARE_SOURCE,
                                               COMPARE_DEVICE,   COMPARE_HOST};
    enum { LABEL_BYTES = 80 };
    size_t key = 0;
    while (key + 1 < COUNT_OF(telling) && !row->labels[telling[key]])
        key++;
    struct str label = row->labels[telling[key]] ? *row->labels[telling[key]] : STR("(unnamed)");
    buffer_add(out, str_head(label, LABEL_BYTES));
    buffer_text(out, label.size > LABEL_BYTES ? "... +" : " +");
    units_print_time(out, change_ps(comparison, row));
}

static int refuse_missing_data(const struct comparison *comparison, const struct cli *cli)
{
    const struct compared_side *before = &comparison->sides[SIDE_BEFORE],
                               *after = &comparison->sides[SIDE_AFTER];
    const char *cause =
        cli->input_lost_events ? "the profiler dropped some of the input's events"
        : after->is_filtered && before->is_unfiltered
            ? "events were selected from the input but not from the baseline"
        : after->devices_per_host && after->devices_per_host < before->devices_per_host
            ? "fewer devices of each host worked in the input than in the baseline"
            : NULL;
    return cause ? fail_with(STATUS_NOTHING,
                             "the gate cannot pass, as %s; see `xspace-cat --check`", cause)
                 : 0;
}

int comparison_gate(struct comparison *comparison, const struct cli *cli)
{
    const struct compared_row *worst[BLAMED_ROWS + 1] = {0};
    struct buffer *text = &comparison->text;
    if (!cli->has_gate)
        return 0;
    if (comparison_change_pct(comparison, NULL) <= cli->gate_percent)
        return refuse_missing_data(comparison, cli);
    for (size_t i = 0; i < comparison->rows.count; i++) {
        const struct compared_row *row = comparison->rows.items[i];
        if (row->is_subtotal || change_ps(comparison, row) <= 0)
            continue;
        size_t rank = BLAMED_ROWS;
        for (; rank && (!worst[rank - 1] ||
                        change_ps(comparison, row) > change_ps(comparison, worst[rank - 1]));
             rank--)
            worst[rank] = worst[rank - 1];
        worst[rank] = row;
    }
    text->size = 0;
    describe_total(comparison, text);
    buffer_printf(text, ", which is above %g%%", cli->gate_percent);
    for (size_t rank = 0; rank < BLAMED_ROWS && worst[rank]; rank++) {
        buffer_text(text, rank ? ", " : "; most to blame: ");
        blame(comparison, worst[rank], text);
    }
    return fail_with(STATUS_GATE, "the total went from %s", buffer_string(text));
}

int comparison_write(struct comparison *comparison, struct cli *cli)
{
    struct report report = {.row_count = 0,
                            .context = comparison,
                            .fill = fill_row,
                            .weight = weigh_row,
                            .compare = compare_labels,
                            .style = style_row};
    if (comparison_choose(comparison, cli))
        return -1;
    if (comparison_settle(comparison))
        return report_write_nothing(cli);
    if (comparison->sides[SIDE_BEFORE].is_cut)
        cli_remark(cli, "rows were cut from the baseline, so some changes are unknown; one saved "
                        "with -O pb is whole");
    comparison->text.size = 0;
    buffer_text(&comparison->text, "in all ");
    describe_total(comparison, &comparison->text);
    buffer_printf(&comparison->text, ", over %.0f and %.0f %ss",
                  (double)comparison->divisors[SIDE_BEFORE],
                  (double)comparison->divisors[SIDE_AFTER], comparison->basis);
    report.row_count = comparison->rows.count;
    report.note_below = buffer_view(&comparison->text);
    return report_write(cli, &report) ? -1 : comparison_gate(comparison, cli);
}

void comparison_free(struct comparison *comparison)
{
    ARRAY_FREE(&comparison->rows);
    dict_free(&comparison->families);
    arena_free(&comparison->arena);
    dict_free(&comparison->names);
    buffer_free(&comparison->text);
}
