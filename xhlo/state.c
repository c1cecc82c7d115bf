#include "xhlo/state.h"

#include "common/model/ops/op.h"
#include "common/report/report.h"
#include "xhlo/subject.h"

/* A row without an instruction is about its whole module. */
enum {
    ID,
    SIZE,
    HASH,
    COUNT,
    SELF,
    TOTAL,
    FLOPS,
    BYTES,
    IS_TIMED,
    CATEGORY,
    INSTRUCTION,
    COLUMN_TOTAL
};

static const struct column columns[COLUMN_TOTAL] = {
    {.name = "program_id", COLUMN_NUMBER, COLUMN_ESSENTIAL},
    {.name = "proto_bytes", COLUMN_BYTES, COLUMN_ESSENTIAL},
    {.name = "proto_xxh3", COLUMN_NUMBER, COLUMN_ESSENTIAL},
    {.name = "count", COLUMN_COUNT, COLUMN_ESSENTIAL},
    {.name = "self_ns", COLUMN_TIME, COLUMN_ESSENTIAL},
    {.name = "total_ns", COLUMN_TIME},
    {.name = "recorded_flops", COLUMN_FLOPS},
    {.name = "recorded_bytes", COLUMN_BYTES},
    {.name = "has_instruction_rows", COLUMN_NUMBER},
    {.name = "category", COLUMN_TEXT},
    {.name = "instruction", COLUMN_TEXT},
};

static const struct table state_table = {
    .name = "module_state", .columns = columns, .column_count = COLUMN_TOTAL, .is_state = true};

static int take_row(void *context, const struct table *table, const struct cell *cells,
                    column_set present)
{
    struct module_scan *scan = context;
    int128 values[CATEGORY];
    (void)table;
    (void)present;
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        values[i] = cell_to_integer(&cells[i], i == FLOPS || i == BYTES ? HLO_UNKNOWN : 0);
        if (cells[i].kind && (values[i] < 0 || values[i] >= SUM_LIMIT))
            return fail("column %s is out of range", columns[i].name);
    }
    if (!scan->needs_times) /* its module may have been skipped */
        return 0;
    const uint64_t key[] = {(uint64_t)values[ID], (uint64_t)values[SIZE], (uint64_t)values[HASH]};
    struct entry *entry = dict_find(&scan->catalog.entries, STR_OF(key));
    if (!entry)
        return fail(
            "the record stream is damaged (times come without their module); write it again");
    bool wants_timings = scan->catalog.keeps_proto && entry == scan->catalog.chosen;
    if (!cells[INSTRUCTION].kind && wants_timings && values[SELF] && !values[IS_TIMED])
        return fail(
            "this report has no times for the instructions of %.*s; write it with --instructions",
            STR_ARG(entry->label));
    if (!cells[INSTRUCTION].kind) {
        struct entry part = {.program_id = key[0],
                             .size_bytes = key[1],
                             .hash = key[2],
                             .runs = values[COUNT],
                             .time_ps = values[SELF]};
        return catalog_merge(&scan->catalog, &part) ? 0 : -1;
    }
    if (!wants_timings)
        return 0;
    struct timing timing = {
        .self_ps = values[SELF],
        .total_ps = values[TOTAL],
        .count = values[COUNT],
        .recorded = {.flops = (int64_t)values[FLOPS], .bytes = (int64_t)values[BYTES]},
        .category = intern(&scan->names, cell_to_text(&cells[CATEGORY]))};
    return module_scan_add_timing(scan, cells[INSTRUCTION].text, &timing);
}

struct row_reader state_reader(struct module_scan *scan)
{
    static const struct table *const tables[] = {&state_table, NULL};
    return (struct row_reader){.tables = tables, .context = scan, .row = take_row};
}

static void fill(void *context, size_t row, struct cell *cells, struct arena *scratch)
{
    const struct module_scan *scan = context;
    const struct catalog *catalog = &scan->catalog;
    size_t modules = catalog->entries.values.count;
    const struct entry *entry =
        row < modules ? catalog->entries.values.items[row] : catalog->chosen;
    (void)scratch;
    cells[ID] = cell_integer(entry->program_id);
    cells[SIZE] = cell_integer(entry->size_bytes);
    cells[HASH] = cell_integer(entry->hash);
    if (row < modules) {
        cells[COUNT] = cell_integer(entry->runs);
        cells[SELF] = cell_integer(entry->time_ps);
        cells[IS_TIMED] = cell_integer(catalog->keeps_proto && entry == catalog->chosen);
        return;
    }
    const struct timing *timing = scan->timings.values.items[row - modules];
    cells[COUNT] = cell_integer(timing->count);
    cells[SELF] = cell_integer(timing->self_ps);
    cells[TOTAL] = cell_integer(timing->total_ps);
    cells[FLOPS] = cell_integer_if(timing->recorded.flops >= 0, timing->recorded.flops);
    cells[BYTES] = cell_integer_if(timing->recorded.bytes >= 0, timing->recorded.bytes);
    cells[CATEGORY] = cell_text(text_of(timing->category));
    cells[INSTRUCTION] = cell_text(*dict_key(timing));
}

int state_write(const struct module_scan *scan, struct cli *cli)
{
    size_t count = scan->catalog.entries.values.count + scan->timings.values.count;
    return report_write_state(
        cli, &state_table,
        &(struct report){.row_count = count, .context = (void *)scan, .fill = fill});
}
