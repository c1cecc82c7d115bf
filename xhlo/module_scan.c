#include "xhlo/module_scan.h"

#include "common/model/ops/collector.h"
#include "common/report/coverage.h"
#include "common/report/read.h"

/* Where an id was last seen with a module. */
struct placement {
    struct entry *entry;
    interned host, name; /* a damaged module has the name that it came under */
};

static int extract(struct module_scan *scan, struct entry *entry, struct str proto)
{
    entry->file = str_from(extract_module(&scan->extractor, entry->name, entry->program_id, proto));
    return entry->file.data ? 0 : -1;
}

/* A host without a new module is passed on too, so that a merge numbers hosts as one run does. */
static int pass_on_hosts(struct module_scan *scan)
{
    while (scan->stream.sink && scan->streamed_host_count < scan->hosts->values.count) {
        struct xcapture capture = {
            .host = *dict_key(scan->hosts->values.items[scan->streamed_host_count++])};
        if (stream_writer.capture_begin(&scan->stream, &capture))
            return -1;
    }
    return 0;
}

static int pass_on(struct module_scan *scan, const struct xcapture *capture,
                   const struct xmodule *module, struct str proto)
{
    struct xmodule loaded = {
        .program_id = module->program_id, .name = module->name, .proto = extent_of(proto)};
    return pass_on_hosts(scan) ? -1 : stream_writer.module(&scan->stream, capture, &loaded);
}

static int take_module(void *context, const struct xcapture *capture, const struct xmodule *module)
{
    struct module_scan *scan = context;
    struct str proto;
    if (!scan->needs_times && !scan->stream.sink && catalog_has_better(&scan->catalog, module))
        return 0;
    struct entry *entry = catalog_add(&scan->catalog, capture->host, module, &proto);
    if (!entry)
        return -1;
    struct placement *placement = dict_put(&scan->placements, STR_OF(module->program_id), NULL);
    if (!placement)
        return -1;
    *placement = (struct placement){.entry = entry,
                                    .host = intern(&scan->names, capture->host),
                                    .name = intern(&scan->names, module->name)};
    if (proto.data && entry == scan->catalog.chosen)
        dict_free(&scan->timings); /* they were a worse match's */
    if (proto.data && scan->stream.sink && pass_on(scan, capture, module, proto))
        return -1;
    bool extracts_all = scan->extractor.directory && !scan->catalog.wanted;
    return proto.data && extracts_all ? extract(scan, entry, proto) : 0;
}

static int64_t each(int128 total, int128 count)
{
    return total < 0 || total / count > INT64_MAX ? HLO_UNKNOWN : (int64_t)(total / count);
}

int module_scan_add_timing(struct module_scan *scan, struct str instruction,
                           const struct timing *more)
{
    bool is_new;
    struct timing *timing = dict_put(&scan->timings, instruction, &is_new);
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

static int add_timings(struct module_scan *scan, const struct program *program)
{
    DICT_EACH (struct pending_op, pending, &program->pending) {
        const struct op *op = &pending->op;
        struct timing timing = {.self_ps = op->self_ps,
                                .total_ps = op->total_ps,
                                .count = op_executions(op),
                                .recorded = never_ran.recorded,
                                .category = intern(&scan->names, text_of(op->fields[OP_CATEGORY]))};
        if (op->costs && !pending->device->is_gpu && op->count > 0)
            timing.recorded = (struct hlo_cost){.flops = each(op->costs->flops, op->count),
                                                .bytes = each(op->costs->bytes, op->count)};
        if (pending->instruction && !pending->instruction->is_shared &&
            module_scan_add_timing(scan, text_of(pending->instruction->name), &timing))
            return -1;
    }
    return 0;
}

/* The module that the program's own host has for it, or NULL. */
static struct entry *entry_of(const struct module_scan *scan, struct str host,
                              const struct program *program)
{
    const struct placement *placement = dict_find(&scan->placements, STR_OF(program->id));
    if (!program->has_id || !placement || !str_equal(text_of(placement->host), host))
        return NULL;
    return program->has_proto || str_equal(text_of(placement->name), text_of(program->name))
               ? placement->entry
               : NULL;
}

static int take_program(void *context, const struct xcapture *capture,
                        const struct program *program)
{
    struct module_scan *scan = context;
    struct entry *entry = entry_of(scan, capture->host, program);
    if (!program->pending.values.count)
        return 0;
    if (!entry)
        return dict_put(&scan->missing, text_of(program->label), NULL) ? 0 : -1;
    entry->runs += program->runs;
    entry->time_ps += program->self_ps;
    return entry == scan->catalog.chosen && scan->catalog.keeps_proto ? add_timings(scan, program)
                                                                      : 0;
}

static void begin_scan(struct module_scan *scan)
{
    catalog_init(&scan->catalog);
    scan->timings = DICT(struct timing);
    scan->placements = DICT(struct placement);
}

/* Only the programs matter, so all ops go to one row. */
static struct collector *new_collector(struct module_scan *scan)
{
    scan->profile.ops = op_table(0);
    return collector_new(&scan->profile, &(struct collector_options){.choice = OPS_EVERYTHING,
                                                                     .skips_uncompiled = true,
                                                                     .context = scan,
                                                                     .module = take_module,
                                                                     .program = take_program});
}

/* Workers keep no protos, so they serve only the list of modules. */
static void *new_worker(void *context)
{
    struct module_scan *scan = memory_zeroed(1, sizeof *scan);
    (void)context;
    if (!scan)
        return NULL;
    *scan = (struct module_scan){.needs_times = true, .catalog.outlines = true};
    begin_scan(scan);
    struct collector *worker = new_collector(scan);
    if (!worker)
        free(scan);
    return worker;
}

static void forget_modules(struct module_scan *scan)
{
    catalog_free(&scan->catalog);
    dict_free(&scan->timings);
    dict_free(&scan->placements);
    dict_free(&scan->names);
    dict_free(&scan->missing);
}

static int merge_worker(void *context, void *worker, struct str host)
{
    struct module_scan *scan = collector_context(context), *part = collector_context(worker);
    scan->profile.totals.losses |= part->profile.totals.losses;
    part->profile.totals.losses = 0;
    ARRAY_EACH (label, &part->missing.values)
        if (!dict_put(&scan->missing, *dict_key(*label), NULL))
            return -1;
    DICT_EACH (struct entry, entry, &part->catalog.entries) {
        entry->host = host;
        if (!catalog_merge(&scan->catalog, entry))
            return -1;
    }
    forget_modules(part);
    part->catalog = (struct catalog){.outlines = true};
    begin_scan(part);
    return 0;
}

static void free_worker(void *worker)
{
    struct module_scan *scan = collector_context(worker);
    collector_free(worker);
    module_scan_free(scan);
    free(scan);
}

static int read_with_times(struct module_scan *scan, struct cli *cli, const struct row_reader *rows)
{
    static const struct xworkers workers = {
        .worker_new = new_worker, .merge = merge_worker, .worker_free = free_worker};
    bool needs_protos = scan->catalog.keeps_proto || scan->stream.sink || scan->extractor.directory;
    struct collector *collector = new_collector(scan);
    struct reading reading = {.visits = {{.visitor = &collector_visitor, .context = collector}},
                              .rows = rows,
                              .workers = needs_protos ? NULL : &workers};
    int result = collector ? cli_read(cli, &reading) : -1;
    collector_free(collector);
    if (!result)
        coverage_remark_on_reading(cli, scan->profile.totals.losses, false);
    return result;
}

int module_scan_read(struct module_scan *scan, struct cli *cli, const struct row_reader *rows)
{
    static const struct xvisitor modules_only = {.wants_plane = xvisit_no_plane,
                                                 .module = take_module};

    scan->stream.sink = cli_keeps_state(cli) && !cli->baseline_path ? &cli->out : NULL;
    scan->hosts = &cli->input.hosts;
    begin_scan(scan);
    int result = scan->needs_times
                     ? read_with_times(scan, cli, rows)
                     : (scan->is_baseline ? cli_read_baseline : cli_read)(
                           cli, &(struct reading){.visits = {{&modules_only, scan}}, .rows = rows});
    return result ? -1 : pass_on_hosts(scan);
}

int module_scan_extract_chosen(struct module_scan *scan)
{
    struct catalog *catalog = &scan->catalog;
    return scan->extractor.directory && catalog->wanted
               ? extract(scan, catalog->chosen, buffer_view(&catalog->proto))
               : 0;
}

void module_scan_name_missing(const struct module_scan *scan, struct cli *cli)
{
    struct buffer list = {0};
    ARRAY_EACH (label, &scan->missing.values)
        label_list_add(&list, *dict_key(*label));
    if (list.size)
        cli_remark(cli, "these programs ran, but their host saved no HLO module: %s",
                   buffer_string(&list));
    buffer_free(&list);
}

void module_scan_free(struct module_scan *scan)
{
    forget_modules(scan);
    extractor_free(&scan->extractor);
    op_profile_free(&scan->profile);
}
