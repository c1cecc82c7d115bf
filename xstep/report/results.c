#include "xstep/report/results.h"

enum { EVENT_ROW_BYTES = STEP_EVENT_COLUMN_COUNT * sizeof(union value), BLOCK_ROWS = 512 };

_Static_assert((int)STEP_COLUMN_COUNT >= MAX(MAX((int)DEVICE_COLUMN_COUNT, (int)GAP_COLUMN_COUNT),
                                             (int)STEP_EVENT_COLUMN_COUNT),
               "a step's row is the widest");

bool step_is_selected(const step_ranges *ranges, int64_t number)
{
    ARRAY_EACH (range, ranges)
        if (number >= 0 && range->first <= (uint64_t)number && (uint64_t)number <= range->last)
            return true;
    return !ranges->count;
}

static size_t row_bytes(enum row_kind kind)
{
    return row_tables[kind].column_count * sizeof(union value);
}

int results_add(struct results *results, enum row_kind kind, const union value *row)
{
    struct buffer *rows = &results->rows[kind];
    if (kind == ROWS_EVENTS && rows->size == 32 * BLOCK_ROWS * EVENT_ROW_BYTES) {
        if (spool_write(&results->early_events, buffer_view(rows)))
            return -1;
        rows->size = 0;
    }
    buffer_add(rows, (struct str){(const char *)row, row_bytes(kind)});
    return memory_check();
}

size_t results_count(const struct results *results, enum row_kind kind)
{
    return (results->rows[kind].size + (kind == ROWS_EVENTS ? results->early_events.size : 0)) /
           row_bytes(kind);
}

const union value *results_row(const struct results *results, enum row_kind kind, size_t index)
{
    static _Thread_local union value block[BLOCK_ROWS][STEP_EVENT_COLUMN_COUNT];
    static _Thread_local size_t block_number = SIZE_MAX;
    size_t early = kind == ROWS_EVENTS ? results->early_events.size / EVENT_ROW_BYTES : 0;
    if (index >= early)
        return (const union value *)(results->rows[kind].data + (index - early) * row_bytes(kind));

    /* Rows in order are read a block at a time, and those of a sorted report one by one. */
    size_t slot = index % BLOCK_ROWS;
    if (block_number != index / BLOCK_ROWS) {
        block_number = slot ? SIZE_MAX : index / BLOCK_ROWS;
        if (file_read_at(results->early_events.fd, block[slot],
                         slot ? sizeof block[slot] : sizeof block, index * EVENT_ROW_BYTES))
            return NULL;
    }
    return block[slot];
}

void results_fill(struct results *results, enum row_kind kind, size_t index, struct cell *cells)
{
    const struct table *table = &row_tables[kind];
    const union value *row = results_row(results, kind, index);
    if (!row) {
        results->has_lost_rows = true;
        return;
    }
    for (size_t i = 0; i < table->column_count; i++)
        cells[i] = table->columns[i].type == COLUMN_TEXT
                       ? cell_text(text_of(row[i].text))
                       : cell_integer_if(row[i].number != NO_NUMBER, row[i].number);
    if (kind == ROWS_DEVICES)
        cells[DEVICE_BUSY_SHARE] =
            cell_percent(row[DEVICE_BUSY].number,
                         cells[DEVICE_BUSY].kind ? cell_to_integer(&cells[DEVICE_ELAPSED], 0) : 0);
}

static int take_summary_row(struct results *results, struct str part, const struct cell *mean,
                            const struct cell *steps, const struct cell *coverage_cells)
{
    struct saved_summary *summary = &results->summary;
    int128 count = cell_to_integer(steps, -1), mean_ps = cell_to_integer(mean, -1);
    if (!results->takes_summaries)
        return fail("a summary can only be compared, with --baseline; save the steps' own rows, "
                    "or use -O pb");
    if (!part.size || count < 0 || count > UINT32_MAX || mean_ps < 0 || mean_ps > INT64_MAX)
        return fail(
            "a summary needs columns part, mean_ns and steps, and values that are in range");
    if (str_is(part, "step")) {
        struct coverage coverage;
        if (coverage_read(coverage_cells, &coverage))
            return -1;
        coverage_add(&summary->coverage, coverage, !summary->steps);
        summary->steps += count;
        summary->step_ps += count * mean_ps;
    } else if (str_is(part, "period")) {
        summary->periods += count;
        summary->period_ps += count * mean_ps;
    }
    for (enum part i = 0; i < PART_COUNT; i++) {
        if (!str_is(part, part_names[i]))
            continue;
        summary->parts_ps[i] += count * mean_ps;
        summary->has_part[i] = true;
    }
    return 0;
}

static int take_values(struct results *results, const struct table *table, const struct cell *cells,
                       union value *row)
{
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        int128 number = cell_to_integer(&cells[i], NO_NUMBER);
        if (column->type == COLUMN_TEXT)
            row[i].text = intern(&results->names, cell_to_text(&cells[i]));
        else if (cells[i].kind == CELL_INTEGER &&
                 (number > INT64_MAX || number < (column->type == COLUMN_INSTANT ? -INT64_MAX : 0)))
            return fail("column %s is out of range", column->name);
        else
            row[i].number = (int64_t)number;
    }
    return 0;
}

static int check_step(const union value *row)
{
    struct str partial = text_of(row[STEP_PARTIAL].text);
    int128 sum_ps = 0;
    bool has_all = true;
    for (const union value *part = row + STEP_PARTS; part < row + STEP_PARTS + PART_COUNT; part++) {
        has_all &= part->number != NO_NUMBER;
        sum_ps += MAX(part->number, 0);
    }
    if (partial.size && !str_is(partial, "yes") && !str_is(partial, "no"))
        return fail("column partial: '%.*s' is neither yes nor no", STR_ARG(partial));
    if (row[STEP_TIME].number == NO_NUMBER)
        return fail("the row has no step_ns; are these the rows of another view of xstep?");
    if (has_all ? sum_ps != row[STEP_TIME].number : sum_ps > row[STEP_TIME].number)
        return fail("the parts of the step do not add up to step_ns; were they rounded or edited?");
    return 0;
}

static int note_host(struct results *results, interned host, bool has_events)
{
    results->hosts_with_events.value_bytes = sizeof(bool);
    bool *noted = dict_put(&results->hosts_with_events, STR_OF(host), NULL);
    if (noted)
        *noted |= has_events;
    return noted ? 0 : -1;
}

static int merge_row(struct results *results, enum row_kind kind, const struct cell *cells)
{
    static const size_t step_columns[ROW_KIND_COUNT] = {STEP_NUMBER, 0, GAP_STEP, STEP_EVENT_STEP};
    union value row[STEP_COLUMN_COUNT] = {0}; /* the widest */
    if (take_values(results, &row_tables[kind], cells, row) ||
        (kind == ROWS_STEPS && check_step(row)))
        return -1;
    if (results->view == ROWS_EVENTS && (kind == ROWS_STEPS || kind == ROWS_EVENTS) &&
        note_host(results, row[host_columns[kind]].text, kind == ROWS_EVENTS))
        return -1;
    if ((kind != ROWS_DEVICES &&
         !step_is_selected(results->selection, row[step_columns[kind]].number)) ||
        (kind == ROWS_EVENTS && results->view != ROWS_EVENTS))
        return 0;
    return results_add(results, kind, row);
}

int results_merge(struct results *results, struct results *from, struct str host)
{
    struct cell cells[STEP_COLUMN_COUNT];
    for (enum row_kind kind = 0; kind < ROW_KIND_COUNT; kind++) {
        for (size_t i = 0; i < results_count(from, kind); i++) {
            results_fill(from, kind, i, cells);
            cells[host_columns[kind]] = cell_text(host);
            if (merge_row(results, kind, cells))
                return -1;
        }
    }
    results_free(from);
    return 0;
}

static int take_row(void *context, const struct table *table, const struct cell *cells,
                    column_set present)
{
    struct results *results = context;
    enum row_kind kind = 0;
    if (table == &summary_table)
        return take_summary_row(results, cell_to_text(&cells[SUMMARY_PART]), &cells[SUMMARY_MEAN],
                                &cells[SUMMARY_STEPS], cells + SUMMARY_COVERAGE);
    if (table == &saved_table && present & COLUMN_BIT(SAVED_PART))
        return take_summary_row(results, cell_to_text(&cells[SAVED_PART]), &cells[SAVED_MEAN],
                                &cells[SAVED_STEPS],
                                (const struct cell[]){cells[SAVED_PER], cells[SAVED_HOSTS],
                                                      cells[STEP_DEVICES], cells[STEP_LOST]});
    while (row_tables[kind].columns != table->columns)
        kind++;
    if (!table->is_state && kind != results->view)
        return fail("these are saved %s, which cannot give this view; give the capture, or a "
                    "report that was saved with -O pb and without --topk",
                    kind == ROWS_STEPS ? "step rows" : "rows of another view");
    results->has_saved_rows = true;
    results->has_plain_rows |= !table->is_state;
    if (kind == ROWS_DEVICES && results->selection->count)
        return results->view == ROWS_DEVICES
                   ? fail("saved devices are totals over all steps; to --select, give the capture")
                   : 0;
    return merge_row(results, kind, cells);
}

struct row_reader results_reader(struct results *results)
{
    static const struct table *const tables[] = {
        &saved_table,
        &summary_table,
        &row_tables[ROWS_DEVICES],
        &row_tables[ROWS_GAPS],
        &row_tables[ROWS_EVENTS],
        &state_tables[ROWS_STEPS],
        &state_tables[ROWS_DEVICES],
        &state_tables[ROWS_GAPS],
        &state_tables[ROWS_EVENTS],
        NULL,
    };
    return (struct row_reader){
        .tables = tables, .least_default_columns = 24, .context = results, .row = take_row};
}

int results_check(const struct results *results)
{
    DICT_EACH (const bool, has_events, &results->hosts_with_events)
        if (!*has_events)
            return fail("the saved steps have no events; save them with --events -O pb");
    return results->has_lost_rows ? fail("rows could not be read back from $TMPDIR") : 0;
}

struct state {
    struct results *results;
    enum row_kind kind;
};

static void fill_state(void *context, size_t row, struct cell *cells, struct arena *scratch)
{
    const struct state *state = context;
    (void)scratch;
    results_fill(state->results, state->kind, row, cells);
}

int results_write_state(struct results *results, struct cli *cli)
{
    for (struct state state = {.results = results, .kind = 0}; state.kind < ROW_KIND_COUNT;
         state.kind++) {
        struct report report = {
            .row_count = results_count(results, state.kind), .context = &state, .fill = fill_state};
        if (!results->has_plain_rows && report_write_state(cli, &state_tables[state.kind], &report))
            return -1;
    }
    return 0;
}

static union value *step_at(struct results *results, size_t index)
{
    return (union value *)(results->rows[ROWS_STEPS].data + index * row_bytes(ROWS_STEPS));
}

bool results_drop_deviceless(struct results *results)
{
    size_t count = results_count(results, ROWS_STEPS), kept = 0;
    bool has_device = false;
    for (size_t i = 0; i < count; i++)
        has_device |= step_at(results, i)[STEP_DEVICES].number > 0;
    for (size_t i = 0; i < count; i++)
        if (step_at(results, i)[STEP_DEVICES].number || !has_device)
            memmove(step_at(results, kept++), step_at(results, i), row_bytes(ROWS_STEPS));
    results->rows[ROWS_STEPS].size = kept * row_bytes(ROWS_STEPS);
    return kept < count;
}

unsigned results_losses(struct results *results)
{
    unsigned losses = results->summary.coverage.losses;
    for (size_t i = 0; i < results_count(results, ROWS_STEPS); i++)
        losses |= losses_parse(text_of(step_at(results, i)[STEP_LOST].text));
    return losses;
}

void results_add_losses(struct results *results, unsigned losses)
{
    for (size_t i = 0; losses && i < results_count(results, ROWS_STEPS); i++) {
        interned *lost = &step_at(results, i)[STEP_LOST].text;
        *lost =
            intern(&results->names, str_from(losses_name(losses_parse(text_of(*lost)) | losses)));
    }
}

int step_compare_hosts(const void *first, const void *second)
{
    const union value *a = *(const union value *const *)first,
                      *b = *(const union value *const *)second;
    int order = interned_compare(a[STEP_HOST].text, b[STEP_HOST].text);
    return order ? order : COMPARE(a, b);
}

struct coverage steps_coverage(const union value *const *steps, size_t count)
{
    struct coverage sum = {0};
    for (size_t i = 0; i < count; i++) {
        struct str found_by = text_of(steps[i][STEP_FOUND_BY].text);
        int64_t devices = steps[i][STEP_DEVICES].number;
        sum.losses |= losses_parse(text_of(steps[i][STEP_LOST].text));
        if (!i || steps[i][STEP_HOST].text != steps[i - 1][STEP_HOST].text)
            coverage_add(&sum,
                         (struct coverage){.per = str_is(found_by, "program") ? PER_RUN
                                                  : found_by.size             ? PER_STEP
                                                                              : PER_UNKNOWN,
                                           .hosts = devices != NO_NUMBER,
                                           .devices = MAX(devices, 0)},
                         !i);
    }
    return sum;
}

void results_clear(struct results *results)
{
    for (enum row_kind kind = 0; kind < ROW_KIND_COUNT; kind++)
        buffer_free(&results->rows[kind]);
    spool_close(&results->early_events);
}

void results_free(struct results *results)
{
    results_clear(results);
    dict_free(&results->names);
    dict_free(&results->hosts_with_events);
}
