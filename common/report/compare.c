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
    BEFORE_MIN = FIRST_KEY + COMPARE_KEY_COUNT,
    BEFORE_MAX,
    BEFORE_RUNS,
    AFTER_RUNS,
    COLUMN_TOTAL,
};

/* clang-format off */
#define COLUMNS(unit, type) { \
    [CHANGE] = {"change_" unit, type, COLUMN_DEFAULT | COLUMN_CHANGE, 1, "CHANGE", "after_" unit " less before_" unit}, \
    [BEFORE] = {"before_" unit, type, COLUMN_DEFAULT, 1, "BEFORE", "the baseline's per step or run; of several, the median"}, \
    [AFTER] = {"after_" unit, type, COLUMN_DEFAULT, 1, "AFTER", "the input's per step or run"}, \
    [CHANGE_PCT] = {"change_pct", COLUMN_PERCENT, COLUMN_DEFAULT | COLUMN_CHANGE, 1, "BY", "change_" unit " as a share of before_" unit}, \
    [BEFORE_COUNT] = {"before_count", COLUMN_REAL, 0, 0, "CALLS BEFORE", "the baseline's calls per step or run"}, \
    [AFTER_COUNT] = {"after_count", COLUMN_REAL, 0, 0, "CALLS AFTER", "the input's calls per step or run"}, \
    [STATUS] = {"status", COLUMN_TEXT, COLUMN_DEFAULT, 2, "STATUS", "changed, noise, same, added, removed or unknown"}, \
    [PER] = {"per", COLUMN_TEXT, COLUMN_DEFAULT, 0, "PER", "step or run: what the amounts are divided by"}, \
    [FIRST_KEY + COMPARE_HOST] = {"host", COLUMN_TEXT, 0, 1, "HOST", "these name the row, as far as the report has them"}, \
    [FIRST_KEY + COMPARE_DEVICE] = {"device", COLUMN_TEXT, 0, 1, "DEVICE", "likewise"}, \
    [FIRST_KEY + COMPARE_KIND] = {"kind", COLUMN_TEXT, 0, 3, "KIND", "likewise"}, \
    [FIRST_KEY + COMPARE_NAME] = {"name", COLUMN_TEXT, COLUMN_MAIN, 1, "NAME", "likewise"}, \
    [FIRST_KEY + COMPARE_OP_NAME] = {"op_name", COLUMN_TEXT, COLUMN_TAIL, 4, "OP", "likewise"}, \
    [FIRST_KEY + COMPARE_HLO_OP] = {"hlo_op", COLUMN_TEXT, 0, 8, "HLO OP", "likewise"}, \
    [FIRST_KEY + COMPARE_CATEGORY] = {"category", COLUMN_TEXT, 0, 5, "CATEGORY", "likewise"}, \
    [FIRST_KEY + COMPARE_PROGRAM] = {"program", COLUMN_TEXT, 0, 6, "PROGRAM", "likewise"}, \
    [FIRST_KEY + COMPARE_SOURCE] = {"source", COLUMN_TEXT, COLUMN_TAIL, 7, "SOURCE", "likewise"}, \
    [FIRST_KEY + COMPARE_PATH] = {"path", COLUMN_TEXT, COLUMN_TAIL, 9, "PATH", "likewise"}, \
    [BEFORE_MIN] = {"before_min_" unit, type, 0, 6, "LEAST", "the least of the baselines (added by several)"}, \
    [BEFORE_MAX] = {"before_max_" unit, type, 0, 6, "MOST", "the most of them (added by several)"}, \
    [BEFORE_RUNS] = {"before_runs", COLUMN_REAL, 0, 0, "RUNS BEFORE", "the steps or runs of all baselines (added by several)"}, \
    [AFTER_RUNS] = {"after_runs", COLUMN_REAL, 0, 0, "RUNS AFTER", "those of the input (added by several)"}, \
}

static const struct column columns[][COLUMN_TOTAL] = {
    [COMPARED_TIME] = COLUMNS("ns", COLUMN_TIME),
    [COMPARED_FLOPS] = COLUMNS("flops", COLUMN_FLOPS),
    [COMPARED_BYTES] = COLUMNS("bytes", COLUMN_BYTES),
};

const struct table comparison_tables[] = {
    {"comparison", "--baseline", columns[COMPARED_TIME], COLUMN_TOTAL, false},
    {"flops_comparison", "--baseline", columns[COMPARED_FLOPS], COLUMN_TOTAL, false},
    {"bytes_comparison", "--baseline", columns[COMPARED_BYTES], COLUMN_TOTAL, false},
};
/* clang-format on */

static const char *const metric_names[] = {"time", "flops", "bytes"};

int metric_parse(const char *text, enum metric *metric)
{
    for (*metric = 0; *metric < COUNT_OF(metric_names); ++*metric)
        if (!strcmp(text, metric_names[*metric]))
            return 0;
    return fail_usage("--metric: '%s' is none of time, flops and bytes", text);
}

int comparison_begin(struct comparison *comparison, const struct cli *cli)
{
    comparison->side_count = SIDE_BASELINES + cli->baseline_paths.count;
    comparison->sides =
        arena_alloc(&comparison->arena, comparison->side_count, sizeof *comparison->sides);
    comparison->total = arena_alloc(&comparison->arena, 1,
                                    sizeof *comparison->total +
                                        comparison->side_count * sizeof(struct compared_measure));
    return memory_check();
}

static bool has_several(const struct comparison *comparison)
{
    return comparison->side_count > SIDE_BASELINES + 1;
}

int comparison_choose(const struct comparison *comparison, struct cli *cli)
{
    column_set keys = (column_set)comparison->keys << FIRST_KEY;
    column_set spread = COLUMN_BIT(BEFORE_MIN) | COLUMN_BIT(BEFORE_MAX);
    spread |= comparison->is_absolute ? 0 : COLUMN_BIT(BEFORE_RUNS) | COLUMN_BIT(AFTER_RUNS);
    if (cli_choose(cli, &comparison_tables[comparison->metric],
                   keys | (has_several(comparison) ? spread : 0),
                   comparison->is_absolute ? COLUMN_BIT(PER) : 0))
        return -1;
    if (!(comparison->keys & COMPARE_BIT(COMPARE_NAME)))
        cli->view.requested |= keys;
    return 0;
}

/* Rows that do not tell what they count are taken to count the same as the others. */
static bool try_basis(struct comparison *comparison, enum per per)
{
    bool is_told = false, has_all = true;
    for (size_t i = 0; i < comparison->side_count; i++) {
        struct compared_side *side = &comparison->sides[i];
        int128 told_milli = per == PER_STEP ? side->steps_milli : side->program_runs_milli;
        bool tells = side->steps_milli > 0 || side->program_runs_milli > 0;
        side->divisor_milli = comparison->is_absolute ? MILLI
                              : tells                 ? told_milli
                                                      : side->runs_milli;
        is_told |= told_milli > 0;
        has_all &= side->divisor_milli > 0;
    }
    comparison->per = per;
    return has_all && (is_told || per == PER_RUN);
}

static int check_side(const struct comparison *comparison, size_t index, bool has_basis)
{
    const struct compared_side *side = &comparison->sides[index], *input = comparison->sides;
    const char *name = index ? "baseline" : "input";
    if (side->total <= 0 && comparison->metric == COMPARED_TIME)
        return fail_with(STATUS_NOTHING,
                         "the %s has no time to compare; run the report on it alone to see why",
                         name);
    if (side->total <= 0)
        return fail_with(STATUS_NOTHING,
                         "the %s does not tell its %s; that takes its HLO, and all of its rows",
                         name, metric_names[comparison->metric]);
    if (side->is_of_copies != input->is_of_copies)
        return fail_with(STATUS_NOTHING,
                         "one side has copies and the other kernels; use the same --on for both");
    if (!has_basis && side->runs_milli <= 0)
        return fail_with(
            STATUS_NOTHING,
            "the %s has neither steps nor program runs to divide by; record it with step "
            "markers or, if it is a saved report, save it again with column runs",
            name);
    if (has_basis && comparison->per == PER_RUN && side->main_program && input->main_program &&
        side->main_program != input->main_program)
        return fail_with(STATUS_NOTHING,
                         "most time goes to another program on each side, so their runs are no "
                         "common basis; record both with step markers");
    return 0;
}

struct ranked {
    int128 amount;
    size_t side;
};

static int compare_ranked(const void *first, const void *second)
{
    const struct ranked *a = first, *b = second;
    return a->amount != b->amount ? COMPARE(a->amount, b->amount) : COMPARE(a->side, b->side);
}

static int128 amount_per_run(const struct comparison *comparison, const struct compared_row *row,
                             size_t side)
{
    const struct compared_measure *measure = &row->measures[side];
    if (measure->amount < 0 || (!measure->is_present && comparison->sides[side].is_cut))
        return -1;
    return divide_rounded(measure->amount * MILLI, comparison->sides[side].divisor_milli);
}

static void settle_row(const struct comparison *comparison, struct compared_row *row,
                       struct ranked *ranks)
{
    size_t count = 0;
    for (size_t side = SIDE_BASELINES; side < comparison->side_count; side++) {
        ranks[count] =
            (struct ranked){.amount = amount_per_run(comparison, row, side), .side = side};
        count += ranks[count].amount >= 0;
    }
    row->after = amount_per_run(comparison, row, SIDE_INPUT);
    row->before = row->before_min = row->before_max = -1;
    row->median_side = SIDE_BASELINES;
    if (!count)
        return;
    qsort(ranks, count, sizeof *ranks, compare_ranked);
    row->before = divide_rounded(ranks[(count - 1) / 2].amount + ranks[count / 2].amount, 2);
    row->before_min = ranks[0].amount;
    row->before_max = ranks[count - 1].amount;
    row->median_side = ranks[count / 2].side;
}

/* Absolute amounts add up to their total, unless rows were left out. */
static void find_cut_sides(struct comparison *comparison)
{
    for (size_t side = 0; side < comparison->side_count; side++) {
        int128 sum = 0;
        ARRAY_EACH (row, &comparison->rows)
            sum += (*row)->measures[side].amount;
        comparison->sides[side].is_cut = sum < comparison->sides[side].total;
    }
}

/* Only the same capture gives the same calls and the same total to the picosecond. Its old rows
 * differ from the input only in how they counted the runs. */
static int128 calls_of(const struct comparison *comparison, size_t side)
{
    int128 sum = 0;
    ARRAY_EACH (row, &comparison->rows)
        sum += (*row)->is_subtotal ? 0 : MAX((*row)->measures[side].count, 0);
    return sum;
}

int comparison_settle(struct comparison *comparison)
{
    bool has_basis = try_basis(comparison, PER_STEP) || try_basis(comparison, PER_RUN);
    for (size_t i = 0; i < comparison->side_count; i++)
        if (check_side(comparison, i, has_basis))
            return -1;
    if (!has_basis)
        return fail_with(STATUS_NOTHING,
                         "one side has only steps and the other only program runs, so they have no "
                         "common basis; record both with step markers");
    struct ranked *ranks = arena_alloc(&comparison->arena, comparison->side_count, sizeof *ranks);
    if (!ranks || comparison_match(comparison))
        return -1;
    if (comparison->is_absolute)
        find_cut_sides(comparison);
    for (size_t i = 0; i < comparison->side_count; i++) {
        struct compared_side *side = &comparison->sides[i], *input = comparison->sides;
        side->is_input = i && (side->is_old || !side->coverage.hosts) &&
                         side->total == input->total &&
                         calls_of(comparison, i) == calls_of(comparison, SIDE_INPUT);
        side->divisor_milli = side->is_input ? input->divisor_milli : side->divisor_milli;
        comparison->total->measures[i] =
            (struct compared_measure){.amount = side->total, .is_present = true};
    }
    settle_row(comparison, comparison->total, ranks);
    ARRAY_EACH (row, &comparison->rows)
        settle_row(comparison, *row, ranks);
    return 0;
}

/* 0 if it is not known. */
static int128 change_of(const struct compared_row *row)
{
    return row->before < 0 || row->after < 0 ? 0 : row->after - row->before;
}

bool compared_row_is_noise(const struct compared_row *row)
{
    return change_of(row) && row->before_min <= row->after && row->after <= row->before_max;
}

double comparison_change_pct(const struct comparison *comparison, const struct compared_row *row)
{
    row = row ? row : comparison->total;
    if (row->before < 0 || row->after < 0)
        return NAN;
    return change_of(row) ? 100 * (double)change_of(row) / (double)row->before : 0;
}

static const struct compared_row *row_at(const void *comparison, size_t index)
{
    return ((const struct comparison *)comparison)->rows.items[index];
}

static const char *status_of(const struct comparison *comparison, const struct compared_row *row)
{
    bool was_present = false;
    for (size_t side = SIDE_BASELINES; side < comparison->side_count; side++)
        was_present |= row->measures[side].is_present;
    return row->before < 0 || row->after < 0       ? "unknown"
           : !was_present                          ? "added"
           : compared_row_is_noise(row)            ? "noise"
           : !row->measures[SIDE_INPUT].is_present ? "removed"
           : change_of(row)                        ? "changed"
                                                   : "same";
}

static struct cell calls_per_run(const struct comparison *comparison,
                                 const struct compared_row *row, size_t side)
{
    const struct compared_measure *measure = &row->measures[side];
    if (measure->count < 0 || (!measure->is_present && comparison->sides[side].is_cut))
        return (struct cell){0};
    return cell_real(
        round(1e6 * (double)measure->count / (double)comparison->sides[side].divisor_milli) /
        MILLI);
}

static int128 baseline_runs_milli(const struct comparison *comparison)
{
    int128 sum_milli = 0;
    for (size_t side = SIDE_BASELINES; side < comparison->side_count; side++)
        sum_milli += comparison->sides[side].divisor_milli;
    return sum_milli;
}

static const char *per_name(const struct comparison *comparison)
{
    return comparison->per == PER_STEP ? "step" : "run";
}

static void fill_row(void *context, size_t index, struct cell *cells, struct arena *scratch)
{
    const struct comparison *comparison = context;
    const struct compared_row *row = row_at(context, index);
    (void)scratch;
    cells[CHANGE] = cell_integer_if(row->before >= 0 && row->after >= 0, change_of(row));
    cells[BEFORE] = cell_integer_if(row->before >= 0, row->before);
    cells[AFTER] = cell_integer_if(row->after >= 0, row->after);
    cells[BEFORE_MIN] = cell_integer_if(row->before >= 0, row->before_min);
    cells[BEFORE_MAX] = cell_integer_if(row->before >= 0, row->before_max);
    cells[CHANGE_PCT] = cell_real(comparison_change_pct(comparison, row));
    cells[STATUS] = cell_text(str_from(status_of(comparison, row)));
    for (size_t key = 0; key < COMPARE_KEY_COUNT; key++)
        cells[FIRST_KEY + key] = cell_text(text_of(row->labels[key]));
    if (comparison->is_absolute)
        return;
    cells[BEFORE_COUNT] = calls_per_run(comparison, row, row->median_side);
    cells[AFTER_COUNT] = calls_per_run(comparison, row, SIDE_INPUT);
    cells[BEFORE_RUNS] = cell_of_milli(baseline_runs_milli(comparison));
    cells[AFTER_RUNS] = cell_of_milli(comparison->sides[SIDE_INPUT].divisor_milli);
    cells[PER] = cell_text(str_from(per_name(comparison)));
}

static int128 weigh_row(void *context, size_t index)
{
    int128 change = change_of(row_at(context, index));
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
    const struct compared_row *row = row_at(context, index);
    return compared_row_is_noise(row) ? "2"
           : change_of(row) > 0       ? "31"
           : change_of(row) < 0       ? "32"
                                      : NULL;
}

void comparison_print_amount(const struct comparison *comparison, struct buffer *out, int128 amount)
{
    if (comparison->metric == COMPARED_TIME) {
        units_print_time(out, amount);
    } else if (comparison->metric == COMPARED_BYTES) {
        units_print_bytes(out, (double)amount);
    } else {
        units_print_decimal(out, (double)amount);
        buffer_text(out, amount < 1000 ? " FLOP" : "FLOP");
    }
}

void comparison_describe_total(const struct comparison *comparison, struct buffer *out)
{
    const struct compared_row *total = comparison->total;
    comparison_print_amount(comparison, out, total->before);
    buffer_text(out, " to ");
    comparison_print_amount(comparison, out, total->after);
    if (!comparison->is_absolute)
        buffer_printf(out, " per %s", per_name(comparison));
    buffer_printf(out, " (%+.2f%%%s)", comparison_change_pct(comparison, NULL),
                  compared_row_is_noise(total) ? ", noise" : "");
}

void comparison_describe_evidence(const struct comparison *comparison, struct buffer *out)
{
    if (!comparison->is_absolute)
        buffer_printf(
            out, ", over %.6g and %.6g %ss", (double)baseline_runs_milli(comparison) / MILLI,
            (double)comparison->sides[SIDE_INPUT].divisor_milli / MILLI, per_name(comparison));
    if (!has_several(comparison))
        return;
    buffer_printf(out, "; the %zu baselines range from ", comparison->side_count - SIDE_BASELINES);
    comparison_print_amount(comparison, out, comparison->total->before_min);
    buffer_text(out, " to ");
    comparison_print_amount(comparison, out, comparison->total->before_max);
}

int comparison_write(struct comparison *comparison, struct cli *cli)
{
    struct report report = {.context = comparison,
                            .fill = fill_row,
                            .weight = weigh_row,
                            .compare = compare_labels,
                            .style = style_row};
    bool is_any_cut = false;
    if (comparison_choose(comparison, cli))
        return -1;
    if (comparison_settle(comparison))
        return report_write_nothing(cli);
    for (size_t side = SIDE_BASELINES; side < comparison->side_count; side++)
        is_any_cut |= comparison->sides[side].is_cut;
    if (is_any_cut)
        cli_remark(cli, "rows were cut from the baseline, so some changes are unknown; one saved "
                        "with -O pb is whole");
    comparison->text.size = 0;
    buffer_text(&comparison->text, "in all ");
    comparison_describe_total(comparison, &comparison->text);
    comparison_describe_evidence(comparison, &comparison->text);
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
