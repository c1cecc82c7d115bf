/* xhlo: the compiled programs in a capture. */
#include "common/report/report.h"
#include "common/report/units.h"
#include "xhlo/baseline.h"
#include "xhlo/buffers.h"
#include "xhlo/graph.h"
#include "xhlo/instructions.h"
#include "xhlo/list.h"
#include "xhlo/state.h"
#include "xhlo/text.h"

enum { DEFAULT_RADIUS = 3 };

/* The keys from KEY_TEXT to KEY_EXTRACT also name what to do, and 0 is the list. */
enum {
    KEY_TEXT = CLI_FIRST_KEY,
    KEY_INSTRUCTIONS,
    KEY_MEMORY,
    KEY_DOT,
    KEY_EXTRACT,
    KEY_MODULE,
    KEY_AROUND,
    KEY_RADIUS
};

static const struct cli_option options[] = {
    {"module", KEY_MODULE, "NAME_OR_ID",
     "choose a module: by id, by name, or by a part of its name"},
    {"text", KEY_TEXT, NULL, "print it in XLA's text form"},
    {"instructions", KEY_INSTRUCTIONS, NULL, "list its instructions with their time and cost"},
    {"memory", KEY_MEMORY, NULL, "list the buffers that are live at its peak memory use"},
    {"dot", KEY_DOT, NULL, "draw it for Graphviz, coloured by time"},
    {"around", KEY_AROUND, "INSTRUCTION", "draw only this, its neighbours and what it fuses"},
    {"radius", KEY_RADIUS, "N", "how many steps away neighbours may be (3)"},
    {"extract", KEY_EXTRACT, "DIRECTORY", "save modules as *.hlo_proto.pb"},
    {0},
};

struct xhlo {
    struct cli cli;
    int action;
    const char *around;
    uint64_t radius;
    struct module_scan scan;
};

static int choose_action(struct xhlo *xhlo, int action)
{
    if (xhlo->action && xhlo->action != action)
        return fail_usage(
            "choose only one of --text, --instructions, --memory, --dot and --extract");
    xhlo->action = action;
    return 0;
}

static int take_option(void *context, int key, const char *argument)
{
    struct xhlo *xhlo = context;
    if (argument && !*argument)
        return fail_usage("--module, --around, --radius and --extract need a value");
    switch (key) {
    case KEY_MODULE:
        xhlo->scan.catalog.wanted = argument;
        return 0;
    case KEY_AROUND:
        xhlo->around = argument;
        return choose_action(xhlo, KEY_DOT);
    case KEY_RADIUS:
        return units_parse_count("--radius", argument, 1, &xhlo->radius);
    case KEY_EXTRACT:
        xhlo->scan.extractor.directory = argument;
        return choose_action(xhlo, key);
    default:
        return choose_action(xhlo, key);
    }
}

static const struct program_info program = {
    .name = "xhlo",
    .summary = "List, print, cost and draw the XLA programs in a profile.",
    .options = options,
    .take_option = take_option,
    .tables = (const struct table *const[]){&module_table, &instruction_table, &buffer_table,
                                            &comparison_tables[COMPARED_BYTES], NULL},
    .compares = true,
};

static bool lists_modules(const struct xhlo *xhlo)
{
    return !xhlo->action || xhlo->action == KEY_EXTRACT;
}

static bool writes_rows(const struct xhlo *xhlo)
{
    return xhlo->action != KEY_TEXT && xhlo->action != KEY_DOT;
}

static int open_outputs(struct xhlo *xhlo)
{
    struct cli *cli = &xhlo->cli;
    bool has_row_options = cli->columns || cli->sort || cli->topk ||
                           (cli->chosen_format >= 0 && cli->chosen_format != FORMAT_TABLE);
    if (xhlo->radius && !xhlo->around)
        return fail_usage("--radius needs --around");
    if (has_row_options && !writes_rows(xhlo))
        return fail_usage(
            "--text and --dot write no table, so formats, columns and sorting do not apply");
    if (cli->baseline_path && xhlo->action != KEY_MEMORY)
        return fail_usage("--baseline needs --memory; xkernels compares times");
    if (cli_open(cli, FORMAT_TSV))
        return -1;
    if (cli->baseline_path)
        return 0;
    if (lists_modules(xhlo))
        return list_choose(cli, xhlo->action == KEY_EXTRACT);
    return cli_choose(cli, xhlo->action == KEY_MEMORY ? &buffer_table : &instruction_table, 0, 0);
}

static int write_graph(struct xhlo *xhlo, struct subject *subject)
{
    const struct hlo_instruction *centre = NULL;
    if (xhlo->around) {
        const char *name = xhlo->around + (xhlo->around[0] == '%');
        centre = hlo_find(subject->module, str_from(name));
        if (!centre)
            return fail_usage("%.*s has no instruction '%.300s'; --instructions lists them",
                              STR_ARG(subject->name), name);
    }
    return graph_write(&xhlo->cli.out, subject, centre,
                       xhlo->radius ? xhlo->radius : DEFAULT_RADIUS);
}

static int write_subject(struct xhlo *xhlo, struct subject *subject)
{
    switch (xhlo->action) {
    case KEY_TEXT:
        return text_write(&xhlo->cli.out, subject->module, xhlo->cli.threads);
    case KEY_INSTRUCTIONS:
        return instructions_write(&xhlo->cli, subject);
    case KEY_MEMORY:
        return buffers_write(&xhlo->cli, subject);
    default:
        return write_graph(xhlo, subject);
    }
}

static int write_chosen(struct xhlo *xhlo)
{
    const struct catalog *catalog = &xhlo->scan.catalog;
    struct subject subject = {.name = catalog->chosen->label,
                              .module = hlo_decode(buffer_view(&catalog->proto)),
                              .timings = &xhlo->scan.timings,
                              .time_ps = catalog->chosen->time_ps};
    int result = subject.module
                     ? write_subject(xhlo, &subject)
                     : fail_in("%.*s: %.*s", STR_ARG(catalog->chosen->host), STR_ARG(subject.name));
    subject_free(&subject);
    return result;
}

static int write_nothing(struct xhlo *xhlo)
{
    fail_with(STATUS_NOTHING,
              "the input has no HLO module; only programs that XLA compiles have one. If there "
              "are *.hlo_proto.pb files beside the capture, name their directory");
    return writes_rows(xhlo) ? report_write_nothing(&xhlo->cli) : -1;
}

static int run(struct xhlo *xhlo)
{
    struct module_scan *scan = &xhlo->scan;
    if (xhlo->cli.baseline_path)
        return compare_peaks(&xhlo->cli, scan->catalog.wanted);
    bool needs_one = !lists_modules(xhlo) || (xhlo->action == KEY_EXTRACT && scan->catalog.wanted);
    scan->catalog.keeps_proto = needs_one;
    scan->catalog.outlines = lists_modules(xhlo);
    scan->needs_times = lists_modules(xhlo)
                            ? list_shows_times(&xhlo->cli)
                            : cli_keeps_state(&xhlo->cli) ||
                                  (xhlo->action != KEY_TEXT && xhlo->action != KEY_MEMORY);
    struct row_reader saved = state_reader(scan);
    if (module_scan_read(scan, &xhlo->cli, &saved) || state_write(scan, &xhlo->cli))
        return -1;
    if (!scan->catalog.wanted || !scan->catalog.chosen)
        module_scan_name_missing(scan, &xhlo->cli);

    entry_list selected = {0};
    int result = catalog_select(&scan->catalog, needs_one, &selected);
    if (!result && !selected.count)
        result = write_nothing(xhlo);
    else if (!result && lists_modules(xhlo))
        result =
            module_scan_extract_chosen(scan) || list_write(&xhlo->cli, &scan->catalog, &selected);
    else if (!result)
        result = write_chosen(xhlo);
    ARRAY_FREE(&selected);
    return result;
}

int main(int argc, char **argv)
{
    struct xhlo xhlo = {0};
    int result =
        cli_parse(&xhlo.cli, &program, &xhlo, argc, argv) || open_outputs(&xhlo) || run(&xhlo);
    module_scan_free(&xhlo.scan);
    return cli_finish(&xhlo.cli, result);
}
