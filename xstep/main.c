/* xstep: where each step's time went. */

#include "xstep/analysis.h"
#include "xstep/report/baseline.h"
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
    struct step_analysis input;
    struct step_comparison comparison;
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
                                            &row_tables[ROWS_EVENTS], comparison_tables, NULL},
    .compares = true,
};

static int read_side(struct xstep *self, struct step_analysis *side)
{
    side->cli = &self->cli;
    side->keeps_host_steps = self->keeps_host_steps;
    side->results.view = self->view;
    side->results.selection = &self->selection;
    side->results.takes_summaries = self->cli.baseline_path;
    return analysis_read(side, side != &self->input);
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

static int compare(struct xstep *self)
{
    struct step_comparison *comparison = &self->comparison;
    int result = step_comparison_begin(comparison, &self->cli);
    for (size_t side = SIDE_BASELINES; side < comparison->parts.side_count && !result; side++) {
        struct step_analysis baseline = {0};
        comparison_turn_to(&self->cli, side);
        result = read_side(self, &baseline) ||
                 step_comparison_add(comparison, side, &baseline.results, baseline.losses);
        analysis_free(&baseline);
    }
    if (result || read_side(self, &self->input) ||
        step_comparison_add(comparison, SIDE_INPUT, &self->input.results, self->input.losses))
        return -1;
    return step_comparison_write(comparison, &self->cli);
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
    step_comparison_free(&self.comparison);
    ARRAY_FREE(&self.selection);
    return cli_finish(&self.cli, result);
}
