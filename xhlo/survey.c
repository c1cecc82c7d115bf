#include "xhlo/survey.h"

#include "common/model/collector.h"
#include "common/report/read.h"
#include "xhlo/state.h"

/* Where an id was last seen with a module. */
struct placement {
    struct entry *entry;
    interned host, name; /* a damaged module has the name that it came under */
};

static int extract(struct survey *survey, struct entry *entry, struct str proto)
{
    entry->file =
        str_from(extract_module(&survey->extractor, entry->name, entry->program_id, proto));
    return entry->file.data ? 0 : -1;
}

static int pass_on(struct survey *survey, const struct xcapture *capture,
                   const struct xmodule *module, struct str proto)
{
    struct xmodule loaded = {module->program_id, module->name, extent_of(proto)};
    interned host = intern(&survey->names, capture->host);
    if (host != survey->streamed_host &&
        stream_writer.capture_begin(&survey->stream, &(struct xcapture){.host = capture->host}))
        return -1;
    survey->streamed_host = host;
    return stream_writer.module(&survey->stream, capture, &loaded);
}

static int take_module(void *context, const struct xcapture *capture, const struct xmodule *module)
{
    struct survey *survey = context;
    struct str proto;
    if (!survey->needs_times && !survey->stream.sink &&
        catalog_has_better(&survey->catalog, module))
        return 0;
    struct entry *entry = catalog_add(&survey->catalog, capture->host, module, &proto);
    if (!entry)
        return -1;
    struct placement *placement = dict_put(&survey->placements, STR_OF(module->program_id), NULL);
    if (!placement)
        return -1;
    *placement = (struct placement){entry, intern(&survey->names, capture->host),
                                    intern(&survey->names, module->name)};
    if (proto.data && entry == survey->catalog.chosen)
        dict_free(&survey->timings); /* they were a worse match's */
    if (proto.data && survey->stream.sink && pass_on(survey, capture, module, proto))
        return -1;
    bool extracts_all = survey->extractor.directory && !survey->catalog.wanted;
    return proto.data && extracts_all ? extract(survey, entry, proto) : 0;
}

static int64_t each(int128 total, int128 count)
{
    return total < 0 || total / count > INT64_MAX ? HLO_UNKNOWN : (int64_t)(total / count);
}

int survey_add_timing(struct survey *survey, struct str instruction, const struct timing *more)
{
    bool is_new;
    struct timing *timing = dict_put(&survey->timings, instruction, &is_new);
    if (!timing)
        return -1;
    timing->category = more->category;
    if (is_new || more->recorded.flops != HLO_UNKNOWN || more->recorded.bytes != HLO_UNKNOWN)
        timing->recorded = more->recorded;
    return add_all(&timing->self_ps, more->self_ps) || add_all(&timing->total_ps, more->total_ps) ||
                   add_all(&timing->count, more->count)
               ? -1
               : 0;
}

static int add_timings(struct survey *survey, const struct program *program)
{
    DICT_EACH (struct pending_op, pending, &program->pending) {
        const struct op *op = &pending->op;
        struct timing timing = {op->self_ps, op->total_ps, pending->executions, never_ran.recorded,
                                intern(&survey->names, text_of(op->fields[OP_CATEGORY]))};
        if (op->costs && !pending->device->is_gpu && op->count > 0)
            timing.recorded = (struct hlo_cost){each(op->costs->flops, op->count),
                                                each(op->costs->bytes, op->count)};
        if (pending->instruction &&
            survey_add_timing(survey, text_of(pending->instruction->name), &timing))
            return -1;
    }
    return 0;
}

/* The module that the program's own host has for it, or NULL. */
static struct entry *entry_of(const struct survey *survey, struct str host,
                              const struct program *program)
{
    const struct placement *placement = dict_find(&survey->placements, STR_OF(program->id));
    if (!program->has_id || !placement || !str_equal(text_of(placement->host), host))
        return NULL;
    return program->has_proto || str_equal(text_of(placement->name), text_of(program->name))
               ? placement->entry
               : NULL;
}

static int take_program(void *context, const struct xcapture *capture,
                        const struct program *program)
{
    struct survey *survey = context;
    struct entry *entry = entry_of(survey, capture->host, program);
    if (!program->pending.values.count)
        return 0;
    if (!entry)
        return dict_put(&survey->missing, text_of(program->label), NULL) ? 0 : -1;
    entry->runs += program->runs;
    entry->time_ps += program->self_ps;
    return entry == survey->catalog.chosen && survey->catalog.keeps_proto
               ? add_timings(survey, program)
               : 0;
}

/* What times the modules of a survey. */
struct timer {
    struct collector collector; /* first, as the visitor's context */
    struct op_profile profile;
    struct survey part; /* of a branch */
};

static void begin_survey(struct survey *survey)
{
    catalog_init(&survey->catalog);
    survey->timings = DICT(struct timing);
    survey->placements = DICT(struct placement);
}

static void begin_timer(struct timer *timer, struct survey *survey)
{
    timer->profile = (struct op_profile){.ops = op_table(0)};
    collector_init(&timer->collector, &timer->profile,
                   &(struct collector_options){.choice = OPS_EVERYTHING,
                                               .skips_uncompiled = true,
                                               .context = survey,
                                               .module = take_module,
                                               .program = take_program});
}

static void end_timer(struct timer *timer)
{
    collector_free(&timer->collector);
    op_profile_free(&timer->profile);
    survey_free(&timer->part);
}

/* Only the list is made from branches, as they keep no protos. */
static void begin_part(struct timer *branch)
{
    branch->part = (struct survey){.needs_times = true, .catalog.outlines = true};
    begin_survey(&branch->part);
}

static void *make_branch(void *context)
{
    struct timer *branch = memory_zeroed(1, sizeof *branch);
    (void)context;
    if (branch) {
        begin_part(branch);
        begin_timer(branch, &branch->part);
    }
    return branch;
}

static int graft(void *context, void *branch_context, struct str host)
{
    struct survey *survey = ((struct timer *)context)->collector.options.context;
    struct timer *branch = branch_context;
    ARRAY_EACH (label, &branch->part.missing.values)
        if (!dict_put(&survey->missing, *dict_key(*label), NULL))
            return -1;
    int result = catalog_merge(&survey->catalog, &branch->part.catalog, host);
    survey_free(&branch->part);
    begin_part(branch);
    return result;
}

static void prune(void *branch)
{
    end_timer(branch);
    free(branch);
}

static int read_with_times(struct survey *survey, struct cli *cli, const struct row_reader *rows)
{
    static const struct xbranching branching = {make_branch, graft, prune};
    bool needs_protos =
        survey->catalog.keeps_proto || survey->stream.sink || survey->extractor.directory;
    struct timer timer = {0};
    begin_timer(&timer, survey);
    int result =
        cli_read(cli, &(struct reading){.outlet = {&collector_visitor, &timer.collector, NULL},
                                        .rows = rows,
                                        .branching = needs_protos ? NULL : &branching});
    end_timer(&timer);
    return result;
}

static bool wants_no_plane(void *context, const struct xplane *plane)
{
    (void)context;
    (void)plane;
    return false;
}

int survey_read(struct survey *survey, struct cli *cli)
{
    static const struct xvisitor modules_only = {.wants_plane = wants_no_plane,
                                                 .module = take_module};
    struct row_reader rows = state_reader(survey);
    survey->stream.sink = cli_keeps_state(cli) ? &cli->out : NULL;
    begin_survey(survey);
    return survey->needs_times
               ? read_with_times(survey, cli, &rows)
               : cli_read(cli, &(struct reading){.outlet = {&modules_only, survey, NULL}, &rows});
}

int survey_extract_chosen(struct survey *survey)
{
    struct catalog *catalog = &survey->catalog;
    return survey->extractor.directory && catalog->wanted
               ? extract(survey, catalog->chosen, buffer_view(&catalog->proto))
               : 0;
}

void survey_name_missing(const struct survey *survey, struct cli *cli)
{
    struct buffer list = {0};
    ARRAY_EACH (label, &survey->missing.values)
        label_list_add(&list, *dict_key(*label));
    if (list.size)
        cli_remark(cli, "these programs ran, but their host saved no HLO module: %s",
                   buffer_string(&list));
    buffer_free(&list);
}

void survey_free(struct survey *survey)
{
    catalog_free(&survey->catalog);
    extractor_free(&survey->extractor);
    dict_free(&survey->timings);
    dict_free(&survey->placements);
    dict_free(&survey->names);
    dict_free(&survey->missing);
}
