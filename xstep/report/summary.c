#include "xstep/report/summary.h"

#include <math.h>

#include "xstep/report/verdict.h"

struct summary_row {
    struct cell cells[SUMMARY_COLUMN_COUNT];
};

struct summary {
    struct cli *cli;
    ARRAY(const union value *) steps; /* of the host that is being summed up, or of all */
    ARRAY(int64_t) values;
    ARRAY(struct summary_row) rows;
    struct buffer note;
};

static int compare_numbers(const void *first, const void *second)
{
    return COMPARE(*(const int64_t *)first, *(const int64_t *)second);
}

static int128 sum_of(const struct summary *summary, enum step_column column)
{
    int128 sum = 0;
    ARRAY_EACH (step, &summary->steps)
        sum += MAX((*step)[column].number, 0);
    return sum;
}

static struct cell deviation(const int64_t *values, size_t count, int64_t mean)
{
    double squares = 0;
    for (size_t i = 0; i < count; i++)
        squares += (double)(values[i] - mean) * (double)(values[i] - mean);
    return cell_integer_if(count > 1,
                           count > 1 ? (int128)round(sqrt(squares / (double)(count - 1))) : 0);
}

static int add_row(struct summary *summary, enum step_column column, const char *part,
                   const char *verdict, struct str host)
{
    summary->values.count = 0;
    ARRAY_EACH (step, &summary->steps)
        if ((*step)[column].number != NO_NUMBER &&
            ARRAY_ADD(&summary->values, (*step)[column].number))
            return -1;
    size_t count = summary->values.count;
    const int64_t *values = summary->values.items;
    int128 sum_ps = sum_of(summary, column);
    if (!count || (!sum_ps && summary->cli->format == FORMAT_TABLE))
        return 0;
    ARRAY_SORT(&summary->values, compare_numbers);
    int128 mean_ps = divide_rounded(sum_ps, count);
    struct summary_row row = {
        .cells = {
            [SUMMARY_MEDIAN] = cell_integer(
                divide_rounded((int128)values[(count - 1) / 2] + values[count / 2], 2)),
            [SUMMARY_MEAN] = cell_integer(mean_ps),
            [SUMMARY_P90] = cell_integer(values[(count * 9 + 9) / 10 - 1]),
            [SUMMARY_MIN] = cell_integer(values[0]),
            [SUMMARY_MAX] = cell_integer(values[count - 1]),
            [SUMMARY_STEPS] = cell_integer(count),
            [SUMMARY_DEVIATION] = deviation(values, count, (int64_t)mean_ps),
            [SUMMARY_SHARE] =
                cell_percent(sum_ps, column == STEP_PERIOD ? 0 : sum_of(summary, STEP_TIME)),
            [SUMMARY_PART] = cell_text(str_from(part)),
            [SUMMARY_VERDICT] = cell_text(str_from(verdict)),
            [SUMMARY_HOST] = cell_text(host),
        }};
    coverage_fill(steps_coverage(summary->steps.items, summary->steps.count),
                  row.cells + SUMMARY_COVERAGE);
    return ARRAY_ADD(&summary->rows, row);
}

/* A terminal has the verdict below the rows, or beside the first row of each host. */
static int add_rows(struct summary *summary, bool by_host)
{
    struct buffer unused = {0};
    bool is_screen = summary->cli->format == FORMAT_TABLE && !summary->cli->columns;
    struct str host = by_host ? text_of(summary->steps.items[0][STEP_HOST].text) : STR("");
    const char *verdict = verdict_judge(summary->cli, summary->steps.items, summary->steps.count,
                                        by_host ? &unused : &summary->note);
    buffer_free(&unused);
    if (add_row(summary, STEP_TIME, "step", is_screen && !by_host ? NULL : verdict, host))
        return -1;
    verdict = is_screen ? NULL : verdict;
    for (enum part part = 0; part < PART_COUNT; part++)
        if (add_row(summary, STEP_PARTS + part, part_names[part], verdict, host))
            return -1;
    return add_row(summary, STEP_PERIOD, "period", verdict, host);
}

static int add_rows_by_host(struct summary *summary)
{
    __typeof__(summary->steps) all = summary->steps;
    int result = 0;

    for (size_t first = 0, end = 0; first < all.count && !result; first = end) {
        while (end < all.count &&
               all.items[first][STEP_HOST].text == all.items[end][STEP_HOST].text)
            end++;
        summary->steps.items = all.items + first;
        summary->steps.count = end - first;
        result = add_rows(summary, true);
    }
    summary->steps = all;
    return result;
}

static void fill_row(void *context, size_t row, struct cell *cells, struct arena *scratch)
{
    const struct summary_row *filled = &((const struct summary *)context)->rows.items[row];
    (void)scratch;
    memcpy(cells, filled->cells, sizeof filled->cells);
}

static int write_rows(struct summary *summary, struct cli *cli, const struct results *results,
                      bool by_host)
{
    size_t count = results_count(results, ROWS_STEPS);
    for (size_t i = 0; i < count; i++) {
        const union value *step = results_row(results, ROWS_STEPS, i);
        if (step_is_whole(step) && ARRAY_ADD(&summary->steps, step))
            return -1;
    }
    size_t whole = summary->steps.count;
    if (!whole) {
        failure_set(STATUS_NOTHING, "the capture's edges cut every step; record for longer");
        return report_write_nothing(cli);
    }
    buffer_printf(&summary->note, "over %zu whole %s", whole, whole == 1 ? "step" : "steps");
    if (whole < count)
        buffer_printf(&summary->note, ", without %zu partial", count - whole);
    ARRAY_SORT(&summary->steps, step_compare_hosts);
    if (by_host ? add_rows_by_host(summary) : add_rows(summary, false))
        return -1;
    if (by_host)
        cli->view.requested |= COLUMN_BIT(SUMMARY_VERDICT);
    return report_write(cli, &(struct report){.row_count = summary->rows.count,
                                              .context = summary,
                                              .fill = fill_row,
                                              .note_below = buffer_view(&summary->note)});
}

int summary_write(struct cli *cli, const struct results *results, bool by_host)
{
    struct summary summary = {.cli = cli};
    int result = write_rows(&summary, cli, results, by_host);
    ARRAY_FREE(&summary.steps);
    ARRAY_FREE(&summary.values);
    ARRAY_FREE(&summary.rows);
    buffer_free(&summary.note);
    return result;
}
