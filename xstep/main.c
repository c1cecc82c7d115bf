/* xstep: where each step's time went. */
#include <math.h>

#include "common/report/compare.h"
#include "common/report/units.h"
#include "xstep/analysis.h"
#include "xstep/report/summary.h"
#include "xstep/report/views.h"

enum {
    OPTION_SUMMARY = CLI_FIRST_KEY,
    OPTION_BY,
    OPTION_EVENTS,
    OPTION_GAPS,
    OPTION_SELECT,
    OPTION_ALL_HOST_STEPS,
};

struct xstep {
    struct cli cli;
    enum row_kind view;
    bool summarizes, by_host, keeps_host_steps;
    step_ranges selection;
    struct step_analysis input, baseline;
    struct comparison comparison;
    int128 mean_periods_ps[2]; /* of each side; 0 if unknown */
};

static int choose_view(struct xstep *self, enum row_kind view)
{
    if (view == ROWS_STEPS ? self->view : self->summarizes || (self->view && self->view != view))
        return fail_usage("--summary, --by device, --gaps and --events are separate reports; "
                          "choose one");
    self->view = view;
    self->summarizes = view == ROWS_STEPS;
    return 0;
}

static int take_option(void *context, int key, const char *argument)
{
    struct xstep *self = context;
    switch (key) {
    case OPTION_BY:
        if (!strcmp(argument, "device"))
            return choose_view(self, ROWS_DEVICES);
        if (strcmp(argument, "host") != 0)
            return fail_usage("--by: '%s' is neither device nor host", argument);
        self->by_host = true;
        return choose_view(self, ROWS_STEPS);
    case OPTION_SELECT:
        return step_ranges_parse(&self->selection, argument);
    case OPTION_ALL_HOST_STEPS:
        self->keeps_host_steps = true;
        return 0;
    default:
        return choose_view(self, key == OPTION_GAPS     ? ROWS_GAPS
                                 : key == OPTION_EVENTS ? ROWS_EVENTS
                                                        : ROWS_STEPS);
    }
}

static const struct program_info program = {
    .name = "xstep",
    .summary = "Find the steps of XSpace profiles, and say where each step's time went.",
    .options =
        (const struct cli_option[]){
            {"summary", OPTION_SUMMARY, NULL, "sum up the whole steps, and give a verdict"},
            {"by", OPTION_BY, "WHAT",
             "device: a row for each device; host: a summary of each host"},
            {"gaps", OPTION_GAPS, NULL, "list the longest times in which a device was idle"},
            {"events", OPTION_EVENTS, NULL, "list the markers and events of the steps"},
            {"select", OPTION_SELECT, "LIST",
             "take only these steps, as in 5-20; into a pipe, pass their events on"},
            {"all-host-steps", OPTION_ALL_HOST_STEPS, NULL, "keep the steps without device work"},
            {0},
        },
    .take_option = take_option,
    .tables = (const struct table *const[]){&row_tables[ROWS_STEPS], &summary_table,
                                            &row_tables[ROWS_DEVICES], &row_tables[ROWS_GAPS],
                                            &row_tables[ROWS_EVENTS], &comparison_table, NULL},
    .compares = true,
};

static int read_side(struct xstep *self, struct step_analysis *side)
{
    side->cli = &self->cli;
    side->keeps_host_steps = self->keeps_host_steps;
    side->results.view = self->view;
    side->results.selection = &self->selection;
    side->results.takes_summaries = self->cli.baseline_path;
    return analysis_read(side, side == &self->baseline);
}

static int pass_on_selection(struct xstep *self)
{
    struct xfilter filter = selection_filter(&self->input.selection);
    struct stream_output output = {.sink = &self->cli.out};
    self->input.trace.options.keeps_owners = true;
    if (read_side(self, &self->input))
        return -1;
    if (self->input.results.has_saved_rows)
        return fail("saved rows have no events to pass on; -O tsv writes the selected rows");
    if (!results_count(&self->input.results, ROWS_STEPS))
        return analysis_fail_empty(&self->input);
    self->cli.out.outlasts_reader = false;
    return cli_read(&self->cli, &(struct reading){.visits = {{&stream_writer, &output, &filter}},
                                                  .is_again = true});
}

static int compare_side(struct xstep *self, enum side side, const struct results *results)
{
    struct saved_summary sums = results->summary;
    struct compared_side *totals = &self->comparison.sides[side];
    bool lacks_part[PART_COUNT];
    for (enum part part = 0; part < PART_COUNT; part++)
        lacks_part[part] = sums.steps && !sums.has_part[part];
    for (size_t i = 0; i < results_count(results, ROWS_STEPS); i++) {
        const union value *step = results_row(results, ROWS_STEPS, i);
        if (!step_is_whole(step))
            continue;
        sums.steps++;
        sums.step_ps += step[STEP_TIME].number;
        sums.periods += step[STEP_PERIOD].number != NO_NUMBER;
        sums.period_ps += MAX(step[STEP_PERIOD].number, 0);
        for (enum part part = 0; part < PART_COUNT; part++) {
            lacks_part[part] |= step[STEP_PARTS + part].number == NO_NUMBER;
            sums.parts_ps[part] += MAX(step[STEP_PARTS + part].number, 0);
        }
    }
    /* Means are rounded as in a summary, so that a run equals its own. */
    self->mean_periods_ps[side] = divide_rounded(sums.period_ps, MAX(sums.periods, 1));
    *totals = (struct compared_side){.total_ps = divide_rounded(sums.step_ps, MAX(sums.steps, 1)) *
                                                 sums.steps,
                                     .steps = sums.steps,
                                     .program_runs = -1,
                                     .runs = sums.steps};
    for (enum part part = 0; part < PART_COUNT; part++) {
        struct str labels[COMPARE_KEY_COUNT] = {[COMPARE_NAME] = str_from(part_names[part])};
        totals->is_cut |= lacks_part[part];
        if (!lacks_part[part] &&
            !comparison_add(&self->comparison, side, labels, sums.parts_ps[part], -1, 0))
            return -1;
    }
    return 0;
}

/* A starved device idles between steps, so a job can slow down while its steps stay the same. */
static int judge_periods(struct xstep *self)
{
    enum { NOTABLE_PCT = 5 };
    struct cli *cli = &self->cli;
    int128 before_ps = self->mean_periods_ps[SIDE_BEFORE],
           after_ps = self->mean_periods_ps[SIDE_AFTER];
    if (!before_ps || !after_ps)
        return 0;
    double change_pct = 100 * (double)(after_ps - before_ps) / (double)before_ps;
    struct buffer text = {0};
    int result = 0;
    buffer_text(&text, "the time from one step's start to the next went from ");
    units_print_time(&text, before_ps);
    buffer_text(&text, " to ");
    units_print_time(&text, after_ps);
    buffer_printf(&text, " (%+.2f%%)", change_pct);
    if (cli->has_gate && change_pct > cli->gate_percent)
        result = fail_with(STATUS_GATE, "%s, which is above %g%%; --summary tells why",
                           buffer_string(&text), cli->gate_percent);
    else if (fabs(change_pct - comparison_change_pct(&self->comparison, NULL)) > NOTABLE_PCT)
        cli_remark(cli, "%s", buffer_string(&text));
    buffer_free(&text);
    return result;
}

static int compare(struct xstep *self)
{
    self->comparison.keys = COMPARE_BIT(COMPARE_NAME);
    if (comparison_choose(&self->comparison, &self->cli) || read_side(self, &self->baseline) ||
        read_side(self, &self->input) || compare_side(self, SIDE_BEFORE, &self->baseline.results) ||
        compare_side(self, SIDE_AFTER, &self->input.results))
        return -1;
    return comparison_write(&self->comparison, &self->cli) ? -1 : judge_periods(self);
}

static int fail_empty(const struct xstep *self)
{
    if (!results_count(&self->input.results, ROWS_STEPS))
        return analysis_fail_empty(&self->input);
    return fail_with(STATUS_NOTHING,
                     self->view == ROWS_GAPS
                         ? "no GPU or TPU was idle between two of its ops, or the input has none"
                         : "the input has no GPU or TPU that worked, or no whole step; --summary "
                           "shows where the steps' time went");
}

static int report(struct xstep *self)
{
    struct cli *cli = &self->cli;
    struct results *results = &self->input.results;
    self->input.trace.options.keeps_names =
        self->view == ROWS_GAPS || self->view == ROWS_EVENTS || cli_keeps_state(cli);
    if (cli_choose(cli, self->summarizes ? &summary_table : &row_tables[self->view],
                   self->by_host ? COLUMN_BIT(SUMMARY_HOST) : 0, 0) ||
        read_side(self, &self->input) || results_write_state(results, cli))
        return -1;
    if (!results_count(results, self->view))
        return fail_empty(self) ? report_write_nothing(cli) : 0;
    return self->summarizes ? summary_write(cli, results, self->by_host)
                            : views_write(cli, results);
}

static int run(struct xstep *self)
{
    struct cli *cli = &self->cli;
    bool asks_for_rows = self->view || self->summarizes || cli->baseline_path || cli->tee_path ||
                         cli->columns || cli->sort || cli->topk || cli->no_header;
    bool passes_on = self->selection.count && !asks_for_rows;
    if (cli->baseline_path && (self->view || self->by_host))
        return fail_usage("--baseline compares the parts of a step; it does not go with --by, "
                          "--gaps or --events");
    if (cli_open(cli, passes_on ? FORMAT_PB : FORMAT_TSV))
        return -1;
    if (passes_on && cli->format == FORMAT_PB)
        return pass_on_selection(self);
    return cli->baseline_path ? compare(self) : report(self);
}

int main(int argc, char **argv)
{
    struct xstep self = {0};
    int result = cli_parse(&self.cli, &program, &self, argc, argv) || run(&self);
    analysis_free(&self.input);
    analysis_free(&self.baseline);
    comparison_free(&self.comparison);
    ARRAY_FREE(&self.selection);
    return cli_finish(&self.cli, result);
}
