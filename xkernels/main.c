/* xkernels: adds up events by name. --on picks the analysis that does so. */
#include "xkernels/analyses.h"

enum { OPTION_BY = CLI_FIRST_KEY, OPTION_ON, OPTION_METRIC };

struct xkernels {
    struct request request;
    const struct analysis *analysis;
};

static int choose_analysis(struct xkernels *self, const char *name)
{
    struct buffer names = {0};
    self->request.on = name;
    for (self->analysis = analyses; self->analysis->name; self->analysis++)
        if (!strcmp(self->analysis->name, name))
            return 0;
    for (const struct analysis *each = analyses; each->name; each++)
        buffer_printf(&names, "%s%s",
                      each == analyses ? ""
                      : each[1].name   ? ", "
                                       : " and ",
                      each->name);
    int result = fail_usage("--on: '%s' is none of %s", name, buffer_string(&names));
    buffer_free(&names);
    return result;
}

static int take_option(void *context, int key, const char *argument)
{
    struct xkernels *self = context;
    if (key == OPTION_METRIC)
        return metric_parse(argument, &self->request.metric);
    if (key == OPTION_ON)
        return choose_analysis(self, argument);
    buffer_printf(&self->request.by, ",%s", argument);
    return 0;
}

/* Those of the analyses, and that of a comparison. */
static const struct table *tables[16];

static void list_tables(void)
{
    size_t count = 0;
    for (const struct analysis *each = analyses; each->name && count + 2 < COUNT_OF(tables); each++)
        if (!count || tables[count - 1] != each->table)
            tables[count++] = each->table;
    tables[count] = comparison_tables;
}

static const struct program_info program = {
    .name = "xkernels",
    .summary = "Add up the GPU kernels, TPU ops or host ops of XSpace profiles, slowest first.",
    .options =
        (const struct cli_option[]){
            {"by", OPTION_BY, "LIST",
             "group by name, op, hlo_op, category, program, source, device or host"},
            {"on", OPTION_ON, "WHAT",
             "device, host or copies (default: the devices, or the host of a capture without any)"},
            {"metric", OPTION_METRIC, "WHAT", METRIC_HELP},
            {0},
        },
    .take_option = take_option,
    .tables = tables,
    .lookalikes =
        (const struct lookalike_table[]){
            {.column = "depth", .summary = "xopprof's tree"},
            {.column = "opcode", .summary = "xhlo's instructions"},
            {0},
        },
    .compares = true,
};

static int run(struct xkernels *self)
{
    struct request *request = &self->request;
    if (request->metric && !request->cli.baseline_path)
        return fail_usage("--metric needs --baseline");
    return cli_open(&request->cli, FORMAT_TSV) ? -1 : self->analysis->run(request);
}

int main(int argc, char **argv)
{
    struct xkernels self = {.analysis = analyses};
    list_tables();
    int result = cli_parse(&self.request.cli, &program, &self, argc, argv) || run(&self);
    buffer_free(&self.request.by);
    return cli_finish(&self.request.cli, result);
}
