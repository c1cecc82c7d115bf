#include "common/model/ops/op_merge.h"
#include "common/report/op_rows.h"

enum {
    TOTALS_CAPTURE,
    TOTALS_RUNS,
    TOTALS_STEPS,
    TOTALS_PROGRAM_RUNS,
    TOTALS_ELAPSED,
    TOTALS_IDLE,
    TOTALS_FROM_ROWS,
    TOTALS_HARDWARE,
    TOTALS_PLACES,
    TOTALS_FILTERED,
    TOTALS_CAPTURES,
    TOTALS_DEVICES,
    TOTALS_MAIN_PROGRAM,
    TOTALS_LOSSES,
    TOTALS_LOWEST_FLOPS,
    TOTALS_LOWEST_BYTES,
    TOTALS_HIGHEST_FLOPS,
    TOTALS_HIGHEST_BYTES,
    TOTALS_COLUMN_COUNT,
};

static const struct column totals_columns[TOTALS_COLUMN_COUNT] = {
    {.name = "left_out_ns", COLUMN_TIME},
    {.name = "runs", COLUMN_REAL},
    {.name = "steps", COLUMN_REAL},
    {.name = "program_runs", COLUMN_REAL},
    {.name = "elapsed_ns", COLUMN_TIME},
    {.name = "idle_ns", COLUMN_TIME},
    {.name = "is_from_rows", COLUMN_NUMBER},
    {.name = "hardware", COLUMN_NUMBER},
    {.name = "places", COLUMN_NUMBER},
    {.name = "is_filtered", COLUMN_NUMBER},
    {.name = "captures", COLUMN_COUNT},
    {.name = "devices", COLUMN_COUNT},
    {.name = "main_program_xxh3", COLUMN_NUMBER},
    {.name = "losses", COLUMN_NUMBER},
    {.name = "lowest_peak_flops_per_s", COLUMN_REAL},
    {.name = "lowest_peak_bytes_per_s", COLUMN_REAL},
    {.name = "highest_peak_flops_per_s", COLUMN_REAL},
    {.name = "highest_peak_bytes_per_s", COLUMN_REAL},
};

/* A tree's state has copies among its kernels, so kernel rows cannot be made from it. */
static const struct table kernel_totals_table = {.name = "kernel_totals",
                                                 .columns = totals_columns,
                                                 .column_count = TOTALS_COLUMN_COUNT,
                                                 .is_state = true};
static const struct table tree_totals_table = {.name = "tree_totals",
                                               .columns = totals_columns,
                                               .column_count = TOTALS_COLUMN_COUNT,
                                               .is_state = true};

/* Saved rows that give the same capture_ns. They are parts of one table, or of as many tables as
 * any of the rows repeats. */
struct saved_capture {
    int128 capture_ps, runs_milli;
    size_t copies;
    struct coverage coverage;
};

struct op_reader {
    struct op_input *input;
    struct op_profile state; /* of the current stream, until its totals come */

    /* Of saved kernel rows. */
    struct dict captures, repeats, programs;
    struct buffer key;
    int128 saved_ps, uncounted_ps;
    unsigned saved_places;
    bool has_uncounted_rows;
};

/* Rows that were cut down to a few columns are told apart by all that they have left. */
static int count_repeat(struct op_reader *reader, const struct op *op, const struct cell *cells,
                        column_set present, struct coverage coverage)
{
    column_set identity = op_field_columns(OP_IDENTITY);
    struct saved_capture saved = {.capture_ps = cells[KERNEL_CAPTURE].integer,
                                  .coverage = coverage};
    if (cell_to_milli(&cells[KERNEL_RUNS], &saved.runs_milli))
        return -1;
    struct saved_capture *capture =
        dict_put(&reader->captures, (struct str){(const char *)&saved, 2 * sizeof(int128)}, NULL);
    const int128 measures[] = {op->self_ps, op->count, op->min_ps, op->max_ps};
    reader->key.size = 0;
    buffer_add(&reader->key, STR_OF(op->fields));
    if ((present & identity) != identity)
        buffer_add(&reader->key, STR_OF(measures));
    const uint64_t key[] = {(uintptr_t)capture, hash_bytes(buffer_view(&reader->key))};
    size_t *repeats = dict_put(&reader->repeats, STR_OF(key), NULL);
    if (!capture || !repeats)
        return -1;
    saved.copies = MAX(capture->copies, *repeats + 1);
    ++*repeats;
    *capture = saved;
    return 0;
}

/* The sums of saved rows go with the rows, if a device's ops have displaced those. */
static void forget_displaced_rows(struct op_reader *reader)
{
    if (!reader->input->profile.left_out_host_ops || reader->saved_places != PLACE_HOST)
        return;
    dict_free(&reader->captures);
    dict_free(&reader->repeats);
    dict_free(&reader->programs);
    reader->saved_ps = reader->uncounted_ps = reader->saved_places = 0;
    reader->has_uncounted_rows = false;
    reader->input->saved_columns = 0;
}

static bool admit_saved_row(struct op_reader *reader, unsigned places)
{
    if (!op_profile_admit(&reader->input->profile, places))
        return false;
    forget_displaced_rows(reader);
    reader->saved_places |= places;
    return true;
}

static int take_saved_row(struct op_reader *reader, struct op *op, const struct cell *cells,
                          column_set present)
{
    struct op_input *input = reader->input;
    struct op_table *table = &input->profile.ops;
    if (!(present & op_field_columns(OP_BIT(OP_FIELD_COUNT) - 1)))
        return fail("the rows have no column that names them, such as name or op_name");
    if (present & COLUMN_BIT(KERNEL_CAPTURE) && !cells[KERNEL_CAPTURE].kind)
        return fail("column capture_ns is empty; if this line is a total, remove it");
    struct coverage coverage;
    if (coverage_read(cells + KERNEL_COVERAGE, &coverage))
        return -1;
    unsigned places = present & COLUMN_BIT(KERNEL_BANDWIDTH) && !op_launch(op) ? PLACE_COPIES
                      : op_launch(op) || coverage.devices                      ? PLACE_DEVICE
                      : coverage.hosts                                         ? PLACE_HOST
                                                                               : 0;
    if (!admit_saved_row(reader, places))
        return 0;
    input->saved_columns |= present;
    input->profile.totals.places |= places;
    input->profile.totals.losses |= coverage.losses;
    input->profile.totals.is_filtered |= coverage.is_filtered;
    input->has_old_rows |= !coverage.hosts;
    int128 *program_ps = dict_put(&reader->programs, text_of(op->fields[OP_PROGRAM]), NULL);
    if (!program_ps || add_all(program_ps, op->self_ps))
        return -1;
    if (input->keeps_groups && !(present & COLUMN_BIT(KERNEL_GRID)))
        table->key |= OP_BIT(OP_HOST) | OP_BIT(OP_DEVICE) | OP_BIT(OP_SOURCE);
    if (op->costs)
        op->costs->memory_bytes = op->costs->bytes;
    if (add_all(&reader->saved_ps, op->self_ps) ||
        (cells[KERNEL_CAPTURE].kind ? count_repeat(reader, op, cells, present, coverage)
                                    : add_all(&reader->uncounted_ps, op->self_ps)))
        return -1;
    reader->has_uncounted_rows |= !cells[KERNEL_CAPTURE].kind;
    return op_table_merge(table, op);
}

static struct peaks peaks_in(const struct cell *flops, const struct cell *bytes)
{
    return (struct peaks){.flops_per_s = flops->kind ? flops->real : 0,
                          .bytes_per_s = bytes->kind ? bytes->real : 0};
}

static int take_totals(struct op_reader *reader, const struct table *table,
                       const struct cell *cells)
{
    for (size_t i = 0; i < TOTALS_COLUMN_COUNT; i++)
        if (cells[i].kind == CELL_INTEGER &&
            (cells[i].integer < 0 || cells[i].integer >= SUM_LIMIT))
            return fail("column %s is out of range", totals_columns[i].name);
    reader->state.totals = (struct op_totals){
        .capture_ps = cell_to_integer(&cells[TOTALS_CAPTURE], 0),

        .elapsed_ps = cell_to_integer(&cells[TOTALS_ELAPSED], UNKNOWN),
        .idle_ps = cell_to_integer(&cells[TOTALS_IDLE], UNKNOWN),
        .lowest_peaks = peaks_in(&cells[TOTALS_LOWEST_FLOPS], &cells[TOTALS_LOWEST_BYTES]),
        .highest_peaks = peaks_in(&cells[TOTALS_HIGHEST_FLOPS], &cells[TOTALS_HIGHEST_BYTES]),
        .is_from_rows =
            (table == &kernel_totals_table && cell_to_integer(&cells[TOTALS_PLACES], 0)) ||
            cell_to_integer(&cells[TOTALS_FROM_ROWS], 0),
        .hardware = (enum hardware)MIN(cell_to_integer(&cells[TOTALS_HARDWARE], 0), HARDWARE_TPU),
        .places = (unsigned)cell_to_integer(&cells[TOTALS_PLACES], 0),
        .is_filtered = cell_to_integer(&cells[TOTALS_FILTERED], 0) != 0,
        .losses = (unsigned)cell_to_integer(&cells[TOTALS_LOSSES], 0) & LOSS_ALL,
        .hosts = cell_to_integer(&cells[TOTALS_CAPTURES], UNKNOWN),
        .devices = cell_to_integer(&cells[TOTALS_DEVICES], 0),
        .main_program = (uint64_t)cell_to_integer(&cells[TOTALS_MAIN_PROGRAM], 0),
    };
    struct op_totals *totals = &reader->state.totals;
    reader->input->has_old_rows |= !cells[TOTALS_LOSSES].kind;
    if (cell_to_milli(&cells[TOTALS_RUNS], &totals->runs_milli) ||
        cell_to_milli(&cells[TOTALS_STEPS], &totals->steps_milli) ||
        cell_to_milli(&cells[TOTALS_PROGRAM_RUNS], &totals->program_runs_milli))
        return -1;
    return op_profile_merge(&reader->input->profile, &reader->state, STR(""));
}

static int take_fused_part(struct op_profile *state, const struct op *op,
                           const struct op_costs *costs)
{
    const interned *fields = op->fields;
    struct fusion *fusion = fusion_put(&state->fusions, fields[OP_PROGRAM], fields[OP_HLO_OP]);
    struct fused_part part = {.name = fields[OP_NAME],
                              .category = fields[OP_CATEGORY],
                              .op_name = fields[OP_OP_NAME],
                              .source = fields[OP_SOURCE],
                              .count = op->count,
                              .flops = costs->flops,
                              .bytes = costs->bytes};
    return fusion ? fusion_add_part(fusion, &state->names, &part) : -1;
}

static int take_row(void *context, const struct table *table, const struct cell *cells,
                    column_set present)
{
    struct op_reader *reader = context;
    struct op_input *input = reader->input;
    struct histogram histogram = {0};
    struct op_costs costs;
    struct op op;
    if (input->other_rows.row && table == input->other_rows.tables[0])
        return input->other_rows.row(input->other_rows.context, table, cells, present);
    if (table->columns == totals_columns)
        return take_totals(reader, table, cells);
    if (!(present & COLUMN_BIT(KERNEL_SELF)))
        return fail("the rows lack column self_ns, which is needed");
    if (op_from_cells(table->is_state ? &reader->state.names : &input->profile.names, cells, &op,
                      &costs))
        return -1;
    if (table == &kernel_table)
        return take_saved_row(reader, &op, cells, present);
    if (table == &fused_state_table)
        return take_fused_part(&reader->state, &op, &costs);

    input->has_whole_rows = true;
    op.histogram = input->options.wants_percentiles ? &histogram : NULL;
    bool broken =
        (op.histogram && histogram_parse(&histogram, cell_to_text(&cells[STATE_HISTOGRAM]))) ||
        op_table_merge(&reader->state.ops, &op);
    ARRAY_FREE(&histogram.buckets);
    return broken ? -1 : 0;
}

/* Until here capture_ps holds only the time that the rows leave out. */
static int settle_totals(struct op_reader *reader)
{
    struct op_input *input = reader->input;
    struct op_totals *totals = &input->profile.totals;
    forget_displaced_rows(reader);
    struct op_totals saved = {.capture_ps = reader->uncounted_ps,
                              .runs_milli = reader->has_uncounted_rows ? UNKNOWN : 0,
                              .elapsed_ps = UNKNOWN,
                              .idle_ps = UNKNOWN,
                              .is_from_rows = true};
    struct coverage coverage = {0};
    size_t table_count = reader->has_uncounted_rows;
    DICT_EACH (struct saved_capture, capture, &reader->captures)
        for (size_t i = 0; i < capture->copies; i++) {
            coverage_add(&coverage, capture->coverage, !table_count++);
            if (add_all(&saved.capture_ps, capture->capture_ps) ||
                add_all(&saved.runs_milli, capture->runs_milli))
                return -1;
        }
    int128 most_ps = 0;
    DICT_EACH (int128, time_ps, &reader->programs)
        if (dict_key(time_ps)->size && *time_ps > most_ps) {
            most_ps = *time_ps;
            saved.main_program = program_identity(*dict_key(time_ps));
        }
    if (saved.capture_ps < reader->saved_ps)
        saved.runs_milli = UNKNOWN; /* more tables were joined than their rows tell */
    saved.steps_milli = coverage.per == PER_STEP ? saved.runs_milli : UNKNOWN;
    saved.program_runs_milli = coverage.per == PER_RUN ? saved.runs_milli : UNKNOWN;
    saved.hosts = coverage.hosts ? coverage.hosts : UNKNOWN;
    saved.devices = coverage.devices;
    saved.capture_ps = MAX(saved.capture_ps - reader->saved_ps, 0);
    if (input->saved_columns && op_totals_add(totals, &saved))
        return -1;
    input->left_out_ps = totals->capture_ps;
    DICT_EACH (struct op, op, &input->profile.ops)
        if (add_all(&totals->capture_ps, op->self_ps))
            return -1;
    return 0;
}

int op_choice_parse(const char *text, enum op_choice *choice)
{
    static const char *const names[] = {
        [OPS_DEVICE] = "device", [OPS_HOST] = "host", [OPS_COPIES] = "copies"};
    for (*choice = OPS_DEVICE; *choice <= OPS_COPIES; ++*choice)
        if (!strcmp(text, names[*choice]))
            return 0;
    return fail_usage("--on: '%s' is none of device, host and copies", text);
}

static void remark(void *cli, const char *text)
{
    cli_remark(cli, "%s", text);
}

static int read_ops(struct op_reader *reader, struct cli *cli, bool is_baseline)
{
    struct op_input *input = reader->input;
    static const struct table *const kernel_tables[] = {&kernel_table, &kernel_state_table,
                                                        &kernel_totals_table, NULL};
    const struct table *const tree_tables[] = {&kernel_table,
                                               &kernel_state_table,
                                               &kernel_totals_table,
                                               &tree_state_table,
                                               &tree_totals_table,
                                               &fused_state_table,
                                               input->other_rows.row ? input->other_rows.tables[0]
                                                                     : NULL,
                                               NULL};
    struct row_reader rows = {.tables = input->is_tree ? tree_tables : kernel_tables,
                              .least_default_columns = 24,
                              .context = reader,
                              .row = take_row};
    input->options.threads = cli->threads;
    input->options.remark = remark;
    input->options.context = cli;
    struct collector *collector = collector_new(&input->profile, &input->options);
    struct reading reading = {.visits = {{.visitor = &collector_visitor, .context = collector}},
                              .rows = &rows,
                              .workers = &collector_workers};
    bool broken = !collector || (is_baseline ? cli_read_baseline : cli_read)(cli, &reading);
    collector_free(collector);
    if (broken)
        return -1;
    if (reader->state.ops.values.count)
        return fail(
            "the record stream is damaged (rows come without their totals); write it again");

    static const unsigned wanted_places[] = {
        [OPS_DEVICE] = PLACE_DEVICE, [OPS_HOST] = PLACE_HOST, [OPS_COPIES] = PLACE_COPIES};
    unsigned wanted = wanted_places[input->options.choice];
    if (wanted && input->profile.totals.places & ~wanted)
        return fail_usage(
            "the saved rows were written with another --on, which only a capture can change");
    input->has_whole_rows |= input->profile.has_capture;
    if (input->profile.left_out_host_ops)
        cli_remark(cli, "left out the hosts that have no device, as others have one; --on host "
                        "shows the ops of all hosts");
    input->profile.totals.losses |=
        coverage_remark_on_reading(cli, input->profile.totals.losses, is_baseline);
    return settle_totals(reader);
}

int op_input_read(struct op_input *input, struct cli *cli, bool is_baseline)
{
    struct op_reader reader = {.input = input,
                               .state = op_part_new(),
                               .captures = DICT(struct saved_capture),
                               .repeats = DICT(size_t),
                               .programs = DICT(int128)};
    int result = read_ops(&reader, cli, is_baseline);
    op_profile_free(&reader.state);
    dict_free(&reader.captures);
    dict_free(&reader.repeats);
    dict_free(&reader.programs);
    buffer_free(&reader.key);
    return result;
}

struct compared_side op_input_side(const struct op_input *input, int128 total)
{
    const struct op_totals *totals = &input->profile.totals;
    return (struct compared_side){.total = total,
                                  .steps_milli = totals->steps_milli,
                                  .program_runs_milli = totals->program_runs_milli,
                                  .runs_milli = totals->runs_milli,
                                  .coverage = op_totals_coverage(totals),
                                  .is_cut = input->left_out_ps > 0,
                                  .main_program = totals->main_program,
                                  .is_of_copies = totals->places == PLACE_COPIES,
                                  .is_of_devices = totals->places & PLACE_DEVICE,
                                  .is_old = input->has_old_rows};
}

static void fill_state(void *context, size_t row, struct cell *cells, struct arena *scratch)
{
    op_fill(op_table_at(context, row), NULL, cells, scratch);
}

static void fill_totals(void *context, size_t row, struct cell *cells, struct arena *scratch)
{
    const struct op_input *input = context;
    const struct op_totals *totals = &input->profile.totals;
    const int128 integers[] = {
        [TOTALS_CAPTURE] = input->left_out_ps,   [TOTALS_ELAPSED] = totals->elapsed_ps,
        [TOTALS_IDLE] = totals->idle_ps,         [TOTALS_FROM_ROWS] = totals->is_from_rows,
        [TOTALS_HARDWARE] = totals->hardware,    [TOTALS_PLACES] = totals->places,
        [TOTALS_FILTERED] = totals->is_filtered, [TOTALS_CAPTURES] = totals->hosts,
        [TOTALS_DEVICES] = totals->devices,      [TOTALS_MAIN_PROGRAM] = totals->main_program,
        [TOTALS_LOSSES] = totals->losses,
    };
    (void)row;
    (void)scratch;
    for (size_t i = 0; i < COUNT_OF(integers); i++)
        cells[i] = cell_integer_if(integers[i] != UNKNOWN, integers[i]);
    cells[TOTALS_RUNS] = cell_of_milli(totals->runs_milli);
    cells[TOTALS_STEPS] = cell_of_milli(totals->steps_milli);
    cells[TOTALS_PROGRAM_RUNS] = cell_of_milli(totals->program_runs_milli);
    cells[TOTALS_LOWEST_FLOPS] = cell_real(totals->lowest_peaks.flops_per_s);
    cells[TOTALS_LOWEST_BYTES] = cell_real(totals->lowest_peaks.bytes_per_s);
    cells[TOTALS_HIGHEST_FLOPS] = cell_real(totals->highest_peaks.flops_per_s);
    cells[TOTALS_HIGHEST_BYTES] = cell_real(totals->highest_peaks.bytes_per_s);
}

struct part_place {
    const struct fusion *fusion;
    const struct fused_part *part;
};

static void fill_fused(void *context, size_t row, struct cell *cells, struct arena *scratch)
{
    const struct part_place *place = (const struct part_place *)context + row;
    const struct fused_part *part = place->part;
    struct op_costs costs = {.flops = part->flops,
                             .bytes = part->bytes,
                             .memory_bytes = UNKNOWN,
                             .flops_peak_fs = UNKNOWN,
                             .bytes_peak_fs = UNKNOWN};
    struct op op = {
        .fields = {[OP_NAME] = part->name,
                   [OP_OP_NAME] = part->op_name,
                   [OP_HLO_OP] = place->fusion->hlo_op,
                   [OP_CATEGORY] = part->category,
                   [OP_PROGRAM] = place->fusion->program,
                   [OP_SOURCE] = part->source},
        .count = part->count,
        .costs = &costs,
    };
    op_fill(&op, NULL, cells, scratch);
}

static int write_fused(struct op_profile *profile, struct cli *cli)
{
    ARRAY(struct part_place) places = {0};
    int result = 0;
    DICT_EACH (struct fusion, fusion, &profile->fusions) {
        result = result ? result : fusion_unpack(fusion, &profile->names);
        for (size_t i = 0; i < fusion->parts.count && !result; i++)
            result = ARRAY_ADD(&places, (struct part_place){fusion, &fusion->parts.items[i]});
    }
    if (!result)
        result = report_write_state(cli, &fused_state_table,
                                    &(struct report){.row_count = places.count,
                                                     .context = places.items,
                                                     .fill = fill_fused});
    ARRAY_FREE(&places);
    return result;
}

int op_input_write_state(struct op_input *input, struct cli *cli)
{
    struct op_profile *profile = &input->profile;
    struct report ops = {
        .row_count = profile->ops.values.count, .context = &profile->ops, .fill = fill_state};
    struct report totals = {.row_count = 1, .context = input, .fill = fill_totals};
    bool is_tree = input->is_tree;
    if (!cli_keeps_state(cli))
        return 0;
    if (report_write_state(cli, is_tree ? &tree_state_table : &kernel_state_table, &ops) ||
        (is_tree && write_fused(profile, cli)))
        return -1;
    return report_write_state(cli, is_tree ? &tree_totals_table : &kernel_totals_table, &totals);
}

void op_input_free(struct op_input *input)
{
    op_profile_free(&input->profile);
}
