/* xopprof: the op profile, as a tree. */
#include "common/report/units.h"
#include "xopprof/outputs.h"

enum { FORMAT_FOLDED = FORMAT_CUSTOM, FORMAT_SVG, FORMAT_PPROF, FORMAT_OP_PROFILE };
enum {
    OPTION_BY = CLI_FIRST_KEY,
    OPTION_DEPTH,
    OPTION_NO_IDLE,
    OPTION_ON,
    OPTION_METRIC,
    OPTION_PEAK_FLOPS,
    OPTION_PEAK_BANDWIDTH
};
enum { DEFAULT_MAX_CHILDREN = 100 };

static int take_by(const char *name, enum grouping *by)
{
    static const char *const names[] = {[BY_PROGRAM] = "program",
                                        [BY_CATEGORY] = "category",
                                        [BY_SCOPE] = "scope",
                                        [BY_SOURCE] = "source"};
    for (*by = 0; *by < COUNT_OF(names); ++*by)
        if (!strcmp(name, names[*by]))
            return 0;
    return fail_usage("--by: '%s' is none of program, category, scope and source", name);
}

static int take_option(void *context, int key, const char *argument)
{
    struct profile_view *view = context;

    switch (key) {
    case OPTION_BY:
        return take_by(argument, &view->options.by);
    case OPTION_DEPTH:
        return units_parse_count("--depth", argument, 0, &view->options.max_depth);
    case OPTION_NO_IDLE:
        view->options.without_idle = true;
        return 0;
    case OPTION_ON:
        return op_choice_parse(argument, &view->input->options.choice);
    case OPTION_METRIC:
        return metric_parse(argument, &view->metric);
    case OPTION_PEAK_FLOPS:
        return units_parse_rate("--peak-flops", argument, "FLOP", &view->peaks.flops_per_s);
    default:
        return units_parse_rate("--peak-bandwidth", argument, "B", &view->peaks.bytes_per_s);
    }
}

static const struct program_info program = {
    .name = "xopprof",
    .summary = "Show where the time of XSpace profiles, or of xkernels' rows, went, as a tree.",
    .options =
        (const struct cli_option[]){
            {"by", OPTION_BY, "WHAT", "program (the default), category, scope or source"},
            {"depth", OPTION_DEPTH, "N", "stop N levels below the root"},
            {"no-idle", OPTION_NO_IDLE, NULL, "leave idle time out"},
            {"on", OPTION_ON, "WHAT",
             "device, host or copies, as in xkernels (default: all that the devices did)"},
            {"metric", OPTION_METRIC, "WHAT", METRIC_HELP},
            {"peak-flops", OPTION_PEAK_FLOPS, "RATE",
             "one device's peak, such as 989T, in place of the capture's"},
            {"peak-bandwidth", OPTION_PEAK_BANDWIDTH, "RATE",
             "its memory's peak in bytes, such as 3.35TB/s"},
            {0},
        },
    .take_option = take_option,
    .formats =
        (const struct cli_format[]){
            {"folded", ".folded", false, "folded stacks, for other flame graph tools"},
            {"svg", ".svg", false, "a flame graph with zoom and search"},
            {"pprof", ".pprof", true, "a profile for pprof"},
            {"op-profile", ".op_profile.pb", true, "XProf's Profile message"},
            {0},
        },
    .tables = (const struct table *const[]){&node_table, comparison_tables, NULL},
    .lookalikes =
        (const struct lookalike_table[]){
            {.column = "depth", .summary = "xopprof's tree"},
            {.column = "opcode", .summary = "xhlo's instructions"},
            {0},
        },
    .compares = true,
};

static void prepare_input(struct profile_view *view)
{
    const struct cli *cli = view->cli;
    struct op_input *input = view->input;
    bool shows_fused =
        !cli->baseline_path && (cli->format < FORMAT_CUSTOM || cli->format == FORMAT_OP_PROFILE);
    input->profile.ops = op_table((OP_IDENTITY & ~OP_BIT(OP_LAUNCH)) | OP_BIT(OP_SOURCE));

    input->is_tree = input->options.wants_idle = true;
    input->options.wants_fused =
        shows_fused && (view->options.max_depth > 1 || cli_keeps_state(cli));
    input->options.wants_runs = cli->baseline_path || view_uses(&cli->view, COLUMN_NODE_RUNS) ||
                                view_uses(&cli->view, COLUMN_NODE_COVERAGE + COVERAGE_PER);
}

static int write_tree(struct profile_view *view)
{
    switch (view->cli->format) {
    case FORMAT_FOLDED:
        return write_folded(view);
    case FORMAT_SVG:
        return write_flame_graph(view, NULL);
    case FORMAT_PPROF:
        return write_pprof(view);
    case FORMAT_OP_PROFILE:
        return view->tree.root ? write_op_profile(view) : 0;
    default:
        return write_node_rows(view);
    }
}

static int run(struct profile_view *view)
{
    struct cli *cli = view->cli;
    struct op_input *input = view->input;
    cli->view.sort_column = -1;
    if (view->metric && !cli->baseline_path)
        return fail_usage("--metric needs --baseline");
    if (cli_open(cli, FORMAT_TSV))
        return -1;
    if (cli->format >= FORMAT_CUSTOM && (cli->columns || cli->sort))
        return fail_usage("--columns and --sort need a format of rows, such as -O tsv");
    if (cli->baseline_path && cli->format >= FORMAT_CUSTOM && cli->format != FORMAT_SVG)
        return fail_usage("a comparison is written as rows or with -O svg");
    if (!cli->baseline_path && cli->format < FORMAT_CUSTOM && cli_choose(cli, &node_table, 0, 0))
        return -1;
    prepare_input(view);
    if (cli->baseline_path)
        return compare_trees(view, cli->format == FORMAT_SVG);

    bool is_for_tools = cli->format == FORMAT_FOLDED || cli->format == FORMAT_PPROF;
    view->options.max_children = cli->topk ? cli->topk : is_for_tools ? 0 : DEFAULT_MAX_CHILDREN;
    view->options.puts_other_last = cli->format == FORMAT_TABLE || cli->format == FORMAT_SVG;
    view->options.compare = cli->sort ? node_compare_as_sorted : NULL;
    view->options.context = view;
    if (op_input_read(input, cli, false))
        return -1;
    if (view->options.by == BY_SOURCE && input->saved_columns &&
        !(input->saved_columns & COLUMN_BIT(KERNEL_SOURCE)))
        return fail(
            "the kernel rows do not tell the source; write them with -c +source, or with -O pb");
    bool is_empty = !input->profile.ops.values.count;
    if ((!is_empty &&
         tree_build(&view->tree, &input->profile, input->left_out_ps, &view->options)) ||
        write_tree(view))
        return -1;
    return is_empty ? collector_fail_empty(&input->profile, input->options.choice) : 0;
}

int main(int argc, char **argv)
{
    struct cli cli;
    struct op_input input = {.options.choice = OPS_EVERYTHING};
    struct profile_view view = {.cli = &cli, .input = &input, .options.max_depth = SIZE_MAX};
    int result = cli_parse(&cli, &program, &view, argc, argv) || run(&view);
    tree_free(&view.tree);
    op_input_free(&input);
    return cli_finish(&cli, result);
}
