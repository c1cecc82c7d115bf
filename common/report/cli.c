#include "common/report/cli.h"

#include <getopt.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "common/bytes/escape.h"
#include "common/bytes/pipeline.h"
#include "common/report/units.h"

/* With more threads, the work that has to be done in order limits the speed. */
enum { DEFAULT_MAX_THREADS = 8, MAX_OPTIONS = 64 };
enum { KEY_TEE = 256, KEY_NO_HEADER, KEY_SORT, KEY_TOPK, KEY_BASELINE, KEY_FAIL_ABOVE };

const struct cli_option cli_common_options[] = {
    {"format", 'O', "FORMAT", "write one of the formats below"},
    {"output", 'o', "FILE",
     "write FILE whole or not at all; its extension picks the format, and .zst or .gz compresses"},
    {"tee", KEY_TEE, "FILE", "write the report to FILE, and pass the input on"},
    {"columns", 'c', "LIST", "show these columns; +LIST adds to the default ones"},
    {"no-header", KEY_NO_HEADER, NULL, "leave out the header"},
    {"sort", KEY_SORT, "COLUMN", "sort by COLUMN, COLUMN:asc or COLUMN:desc"},
    {"topk", KEY_TOPK, "N", "keep the first N rows"},
    {"threads", 'j', "N", "use N threads (default: one per core, up to 8)"},
    {"quiet", 'q', NULL, "print no remarks, warnings or progress"},
    {"help", 'h', NULL, "print this help"},
    {"version", 'V', NULL, "print the version"},
    {0},
};

const struct cli_option cli_compare_options[] = {
    {"baseline", KEY_BASELINE, "FILE",
     "compare with this capture or saved report; repeat it to tell noise"},
    {"fail-above", KEY_FAIL_ABOVE, "PERCENT", "exit 3 if the total has grown by more than PERCENT"},
    {0},
};

const struct cli_format *cli_format_at(const struct program_info *program, unsigned format)
{
    static const struct cli_format common[FORMAT_CUSTOM] = {
        [FORMAT_TSV] = {"tsv", ".tsv", false, "tab-separated values"},
        [FORMAT_CSV] = {"csv", ".csv", false, "comma-separated values, safe in a spreadsheet"},
        [FORMAT_JSONL] = {"jsonl", ".jsonl", false, "a JSON object per line"},
        [FORMAT_TABLE] = {"table", NULL, false,
                          "aligned, in readable units (default on a terminal)"},
        [FORMAT_PB] = {"pb", ".pb", true, "the record stream"},
    };
    if (format < FORMAT_CUSTOM)
        return &common[format];
    return program->formats && program->formats[format - FORMAT_CUSTOM].name
               ? &program->formats[format - FORMAT_CUSTOM]
               : NULL;
}

static int choose_format(struct cli *cli, const char *name)
{
    const struct cli_format *format;
    for (cli->chosen_format = 0;
         (format = cli_format_at(cli->program, (unsigned)cli->chosen_format)); cli->chosen_format++)
        if (str_is_nocase(str_from(name), format->name))
            return 0;
    return fail_usage("there is no format '%s'", name);
}

/* Refuses the extension of a format that this program does not write. */
static int choose_format_by_extension(struct cli *cli, const char *path)
{
    static const char *const foreign[] = {".xplane.pb", ".json",  ".svg",
                                          ".folded",    ".pprof", ".xlsx"};
    const struct cli_format *format;
    struct str name = name_without_compression(str_from(path));
    size_t longest = 0;
    for (unsigned i = 0; (format = cli_format_at(cli->program, i)); i++) {
        size_t size = str_from(format->extension).size;
        if (size > longest && size <= name.size &&
            str_is_nocase(str_after(name, name.size - size), format->extension)) {
            longest = size;
            cli->chosen_format = (int)i;
        }
    }
    for (size_t i = 0; i < COUNT_OF(foreign); i++)
        if (str_ends(name, foreign[i]) && strlen(foreign[i]) > longest)
            return fail_usage("%s writes no %s files; choose a format with -O", cli->program->name,
                              foreign[i]);
    return 0;
}

static int print_and_stop(struct cli *cli, int key)
{
    if (sink_open(&cli->out, NULL))
        return -1;
    if (key == 'V')
        buffer_printf(&cli->out.pending, "%s (%s) %s\n", cli->program->name, PACKAGE_NAME,
                      PACKAGE_VERSION);
    else if (cli_print_help(cli->program, &cli->out))
        return -1;
    return sink_commit(&cli->out) ? -1 : fail_with(STATUS_OK, "done");
}

static int take_gate(struct cli *cli, const char *text)
{
    static const struct column percent = {.type = COLUMN_PERCENT};
    struct cell cell;
    if (!cell_parse_number(str_from(text), &percent, &cell))
        return fail_usage("--fail-above: '%s' is not a percentage such as 5 or 2.5", text);
    cli->has_gate = true;
    cli->gate_percent = cell.real;
    return 0;
}

static int take_option(struct cli *cli, void *context, int key, const char *argument)
{
    uint64_t threads;
    switch (key) {
    case 'O':
        return choose_format(cli, argument);
    case 'o':
        cli->output_path = argument;
        return 0;
    case KEY_TEE:
        cli->tee_path = argument;
        return 0;
    case 'c':
        cli->columns = argument;
        return 0;
    case KEY_NO_HEADER:
        cli->no_header = true;
        return 0;
    case KEY_SORT:
        cli->sort = argument;
        return 0;
    case KEY_TOPK:
        return units_parse_count("--topk", argument, 1, &cli->topk);
    case KEY_BASELINE:
        cli->baseline_path = argument;
        if (ARRAY_ADD(&cli->baseline_paths, argument))
            return -1;
        return 0;
    case KEY_FAIL_ABOVE:
        return take_gate(cli, argument);
    case 'j':
        if (units_parse_count("--threads", argument, 1, &threads))
            return -1;
        cli->threads = (unsigned)MIN(threads, PIPELINE_MAX_THREADS);
        return 0;
    case 'q':
        cli->is_quiet = true;
        return 0;
    case 'h':
    case 'V':
        return print_and_stop(cli, key);
    default:
        return cli->program->take_option(context, key, argument);
    }
}

struct option_lists {
    struct option longs[MAX_OPTIONS];
    char shorts[2 * MAX_OPTIONS];
    size_t long_count, short_size;
};

static void add_options(struct option_lists *lists, const struct cli_option *option)
{
    for (; option->name; option++) {
        lists->longs[lists->long_count++] = (struct option){
            .name = option->name, .has_arg = option->argument != NULL, .val = option->key};
        if (option->key < KEY_TEE)
            lists->shorts[lists->short_size++] = (char)option->key;
        if (option->key < KEY_TEE && option->argument)
            lists->shorts[lists->short_size++] = ':';
    }
}

static int take_options(struct cli *cli, void *context, int argc, char **argv)
{
    struct option_lists lists = {.shorts = ":", .short_size = 1};
    add_options(&lists, cli->program->options);
    add_options(&lists, cli_common_options);
    if (cli->program->compares)
        add_options(&lists, cli_compare_options);
    optind = 0; /* from the start, also when a test calls a main again */
    for (int key; (key = getopt_long(argc, argv, lists.shorts, lists.longs, NULL)) != -1;) {
        if (key == ':')
            return fail_usage("option '%s' needs a value", argv[optind - 1]);
        if (key == '?' && optopt && optopt < KEY_TEE &&
            !str_starts(str_from(argv[optind - 1]), "--"))
            return fail_usage("unknown option '-%c'", optopt);
        if (key == '?')
            return fail_usage(optopt ? "option '%s' takes no value"
                                     : "unknown or ambiguous option '%s'",
                              argv[optind - 1]);
        if (take_option(cli, context, key, optarg))
            return -1;
    }
    return 0;
}

static int check_outputs(struct cli *cli)
{
    const char *report_path = cli->tee_path ? cli->tee_path : cli->output_path;
    if (cli->has_gate && !cli->baseline_path)
        return fail_usage("--fail-above needs --baseline");
    if (cli->tee_path && !strcmp(cli->tee_path, cli->output_path ? cli->output_path : "-"))
        return fail_usage("--tee needs a file of its own");
    if (report_path && !*report_path)
        return fail_usage("the name of the output file is empty");
    if (cli->chosen_format >= 0 &&
        !str_is(str_from(cli_format_at(cli->program, (unsigned)cli->chosen_format)->extension),
                ".xplane.pb") &&
        str_ends(name_without_compression(str_from(report_path)), ".xplane.pb"))
        return fail_usage("%s is the name of a capture, which this format is not", report_path);
    return report_path && cli->chosen_format < 0 ? choose_format_by_extension(cli, report_path) : 0;
}

int cli_parse(struct cli *cli, const struct program_info *program, void *context, int argc,
              char **argv)
{
    cpu_set_t cores;
    *cli = (struct cli){.program = program, .chosen_format = -1, .threads = DEFAULT_MAX_THREADS};
    if (!sched_getaffinity(0, sizeof cores, &cores))
        cli->threads = MIN((unsigned)CPU_COUNT(&cores), DEFAULT_MAX_THREADS);
    memory_tune();
    sink_handle_signals();
    if (file_reserve_standard_streams() || take_options(cli, context, argc, argv) ||
        check_outputs(cli))
        return -1;
    if (optind == argc && isatty(STDIN_FILENO))
        return fail_usage("name a capture, a log directory or a saved report, or pipe one in");
    for (int i = optind; i < argc; i++)
        if (input_add(&cli->input, argv[i]))
            return -1;
    return optind == argc ? input_add(&cli->input, "-") : 0;
}

int cli_open(struct cli *cli, enum format piped_format)
{
    if (sink_open(&cli->out, cli->tee_path ? cli->tee_path : cli->output_path) ||
        (cli->tee_path && sink_open(&cli->tee, cli->output_path)))
        return -1;
    if (cli->tee_path && sink_is_same_file(&cli->out, &cli->tee))
        return fail_usage("--tee needs a file of its own");
    cli->out.outlasts_reader = cli->tee.outlasts_reader = true;
    cli->format = cli->chosen_format >= 0 ? (unsigned)cli->chosen_format
                  : cli->out.is_terminal  ? FORMAT_TABLE
                                          : piped_format;
    if (cli->tee.is_terminal ||
        (cli->out.is_terminal && cli_format_at(cli->program, cli->format)->is_binary))
        return fail_usage(
            "this output is binary, so it is not sent to a terminal; pipe it on, or use -o");
    cli->is_open = true;
    if (cli->tee_path && stream_write_header(&cli->tee))
        return -1;
    return cli->format == FORMAT_PB ? stream_write_header(&cli->out) : 0;
}

int cli_choose(struct cli *cli, const struct table *table, column_set added, column_set removed)
{
    column_set defaults = (table_columns_with(table, COLUMN_DEFAULT) | added) & ~removed;
    return view_choose(&cli->view, table, cli->format, defaults, cli->columns, cli->sort);
}

static void print_message(struct cli *cli, const char *text, bool suggests_help)
{
    struct buffer line = {0};
    buffer_printf(&line, "%s%s: ", cli->shows_progress ? "\r\033[K" : "", cli->program->name);
    escape(&line, str_from(text), ESCAPE_TERMINAL);
    buffer_printf(&line, suggests_help ? "\nTry '%s --help' for more information.\n" : "\n",
                  cli->program->name);
    cli->shows_progress = false;
    if (file_write(STDERR_FILENO, line.size ? buffer_view(&line) : STR("out of memory\n")))
        line.size = 0; /* there is nobody left to tell */
    buffer_free(&line);
}

void cli_remark(struct cli *cli, const char *format, ...)
{
    char text[sizeof failure()->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (!cli->is_quiet)
        print_message(cli, text, false);
}

static int refuse_output_as_input(const struct cli *cli, const struct input_file *file)
{
    if (sink_writes_to(&cli->out, file->path) || sink_writes_to(&cli->tee, file->path))
        return fail_usage("%s is both read and written; write to another file",
                          file->path ? file->path : "the file on standard input");
    return 0;
}

int cli_accept_input(struct cli *cli, const struct input *input)
{
    ARRAY_EACH (file, &input->files)
        if (refuse_output_as_input(cli, file))
            return -1;
    ARRAY_EACH (file, &input->modules)
        if (refuse_output_as_input(cli, file))
            return -1;
    ARRAY_EACH (remark, &input->remarks)
        cli_remark(cli, "%s", *remark);
    return 0;
}

static int commit_outputs(struct cli *cli)
{
    if ((cli->format == FORMAT_PB && stream_write_end(&cli->out)) || sink_commit(&cli->out))
        return -1;
    return cli->tee_path && (stream_write_end(&cli->tee) || sink_commit(&cli->tee)) ? -1 : 0;
}

int cli_finish(struct cli *cli, int result)
{
    const struct input *input = &cli->input;
    if (result && failure()->status == STATUS_NOTHING && !cli->baseline_path &&
        input->files.count == 1 && input->files.items->path)
        fail_in("%s", input->files.items->path);
    struct failure outcome = result ? *failure() : (struct failure){.status = STATUS_OK};
    bool has_report = !result || outcome.status == STATUS_GATE || outcome.status == STATUS_NOTHING;
    if (has_report && cli->is_open && commit_outputs(cli) && failure()->status != STATUS_OK)
        outcome = *failure();
    if (outcome.status != STATUS_OK)
        print_message(cli, outcome.message, outcome.status == STATUS_USAGE);
    sink_close(&cli->out);
    sink_close(&cli->tee);
    input_free(&cli->input);
    input_free(&cli->baseline);
    ARRAY_FREE(&cli->baseline_paths);
    dict_free(&cli->shown_notices);
    return (int)outcome.status;
}
