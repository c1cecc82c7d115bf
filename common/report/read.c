#include "common/report/read.h"

#include <stdio.h>
#include <unistd.h>

#include "common/bytes/clock.h"
#include "common/report/rows.h"
#include "common/report/saved_hosts.h"
#include "common/report/text_table.h"

enum { PROGRESS_AFTER_NS = 1000000000, PROGRESS_EVERY_NS = PROGRESS_AFTER_NS / 4 };

struct read_state {
    struct cli *cli;
    struct input *input;
    const struct reading *reading;
    struct sink *tee;  /* NULL unless this reading feeds it */
    bool is_own_input; /* not the baseline, and not read before */
    bool lists_hosts;  /* the output is a report that merges by host */
    size_t listed_host_count;
    int64_t progress_ns;

    /* Of the current stream. */
    bool took_table, took_state;
    struct buffer refused_table;
    struct dict hosts; /* for saved_hosts_rename() */

    /* Of the current table. */
    bool in_table;
    const struct table *table; /* NULL if it is skipped */
    ARRAY(int) columns;
    column_set present;
};

static void show_progress(void *context, uint64_t visited_bytes)
{
    struct read_state *state = context;
    if (clock_ns(CLOCK_MONOTONIC) < state->progress_ns)
        return;
    state->progress_ns = clock_ns(CLOCK_MONOTONIC) + PROGRESS_EVERY_NS;
    state->cli->shows_progress = true;
    fprintf(stderr, "\r%s: %.0f MB read\033[K", state->cli->program->name,
            (double)visited_bytes / 1e6);
}

/* A notice is marked as shown only in a pipe. A stream in a file shows it again when it is read. */
static int forward_notice(const struct cli *cli, struct sink *sink, struct xnotice notice)
{
    notice.shown = sink->is_pipe && (notice.shown || !cli->is_quiet);
    return stream_write_notice(sink, &notice);
}

static int list_hosts(struct read_state *state)
{
    return state->lists_hosts
               ? saved_hosts_write(&state->cli->out, state->input, &state->listed_host_count)
               : 0;
}

static int take_notice(void *context, const struct xnotice *stored)
{
    struct read_state *state = context;
    struct cli *cli = state->cli;
    const struct str *host = dict_find(&state->hosts, stored->host);
    struct xnotice renamed = *stored, *notice = &renamed;
    renamed.host = host ? *host : stored->host;
    const uint64_t key[] = {hash_bytes(notice->host), hash_bytes(notice->text)};
    bool is_new;
    if (!dict_put(&cli->shown_notices, STR_OF(key), &is_new))
        return -1;
    if (state->reading->notice && state->reading->notice(state->reading->visits->context, notice))
        return -1;
    if (is_new && !notice->shown && !state->reading->hides_notices)
        cli_remark(cli, "%.*s: profiler %s: %.*s", STR_ARG(notice->host),
                   notice->is_error ? "error" : "warning", (int)MIN(notice->text.size, 2000),
                   notice->text.data);
    cli->lost_events |= xnotice_tells_of_loss(notice);
    if (!state->is_own_input)
        return 0;
    if (state->tee && forward_notice(cli, state->tee, *stored))
        return -1;
    if (list_hosts(state))
        return -1;
    return cli->format == FORMAT_PB ? forward_notice(cli, &cli->out, *notice) : 0;
}

/* The table to read these rows as, or NULL to skip them. */
static const struct table *find_table(const struct read_state *state, const char *name)
{
    if (!state->reading->rows)
        return NULL;
    if (!strcmp(name, hosts_state_table.name))
        return &hosts_state_table;
    const struct table *const *table = state->reading->rows->tables;
    while (*table && strcmp((*table)->name, name) != 0)
        table++;
    return *table && ((*table)->is_state || !state->took_state) ? *table : NULL;
}

static int begin_table(struct read_state *state, const XspaceTools__Table *message)
{
    state->in_table = true;
    state->table = find_table(state, message->name);
    state->columns.count = state->present = 0;
    if (!state->table) {
        state->refused_table.size = 0;
        buffer_text(&state->refused_table, message->name);
        return 0;
    }
    if (state->table != &hosts_state_table) {
        state->took_table = true;
        state->took_state |= state->table->is_state;
    }
    for (size_t i = 0; i < message->n_columns; i++) {
        int column = table_find(state->table, str_from(message->columns[i]));
        if (ARRAY_ADD(&state->columns, column))
            return -1;
        state->present |= column < 0 ? 0 : COLUMN_BIT(column);
    }
    return 0;
}

static bool unpack_cell(const XspaceTools__Cell *packed, const struct column *column,
                        struct cell *cell)
{
    bool is_text = column->type == COLUMN_TEXT;
    switch (packed->value_case) {
    case XSPACE_TOOLS__CELL__VALUE_INTEGER:
        *cell = cell_integer(packed->integer);
        if (column_is_real(column))
            *cell = cell_real((double)packed->integer);
        return !is_text && !column_is_time(column);
    case XSPACE_TOOLS__CELL__VALUE_PICOSECONDS:
        *cell = cell_integer(packed->picoseconds);
        return column_is_time(column);
    case XSPACE_TOOLS__CELL__VALUE_REAL:
        *cell = cell_real(packed->real);
        return column_is_real(column);
    case XSPACE_TOOLS__CELL__VALUE_TEXT:
        *cell = cell_text(str_of_bytes(packed->text));
        return is_text;
    case XSPACE_TOOLS__CELL__VALUE_DECIMAL:
        return !is_text && cell_parse_number(str_from(packed->decimal), column, cell);
    default:
        return !(column->flags & COLUMN_ESSENTIAL);
    }
}

static int take_row(struct read_state *state, const XspaceTools__Row *row)
{
    const struct row_reader *reader = state->reading->rows;
    struct cell cells[TABLE_MAX_COLUMNS] = {0};
    if (!state->in_table || (state->table && row->n_cells != state->columns.count))
        return fail("the record stream is damaged (a row does not fit its table); write it again");
    if (!state->table)
        return 0;
    for (size_t i = 0; i < row->n_cells; i++) {
        int index = state->columns.items[i];
        if (index < 0)
            continue;
        const struct column *column = &state->table->columns[index];
        if (!unpack_cell(row->cells[i], column, &cells[index]))
            return fail(
                "the record stream is damaged (a wrong kind of value in column %s); write it again",
                column->name);
        if (column->flags & COLUMN_HOST && cells[index].kind &&
            saved_hosts_rename(&state->hosts, state->input, &cells[index].text))
            return -1;
    }
    if (state->table == &hosts_state_table)
        return 0;
    return reader->row(reader->context, state->table, cells, state->present);
}

static int end_stream(struct read_state *state)
{
    if (state->in_table && !state->took_table && !state->reading->forwards_rows)
        return fail("this stream holds rows of '%s', which %s does not read; give it the capture, "
                    "or a report of its own that was written without --topk",
                    buffer_string(&state->refused_table), state->cli->program->name);
    state->in_table = state->took_table = state->took_state = false;
    dict_free(&state->hosts);
    return 0;
}

/* Each forwarded report ends its stream and starts a new one, because a report's tables and host
 * names only hold within one stream. */
static int forward_record(const struct read_state *state, struct sink *sink, const Record *record)
{
    if (record->body_case == RECORD_CASE(END) && !state->in_table)
        return 0;
    record_pack(&sink->pending, record);
    return record->body_case == RECORD_CASE(END) ? stream_write_header(sink) : sink_drain(sink);
}

static int take_record(void *context, const Record *record)
{
    struct read_state *state = context;
    if ((state->tee && forward_record(state, state->tee, record)) ||
        (state->reading->forwards_rows && forward_record(state, &state->cli->out, record)))
        return -1;
    if (record->body_case == RECORD_CASE(TABLE))
        return begin_table(state, record->table);
    return record->body_case == RECORD_CASE(ROW) ? take_row(state, record->row) : end_stream(state);
}

static int take_text_row(void *context, const struct table *table, const struct cell *cells,
                         column_set present)
{
    struct read_state *state = context;
    const struct row_reader *reader = state->reading->rows;
    if (state->tee) {
        struct view view = {.table = table, .format = FORMAT_PB};
        for (size_t i = 0; i < table->column_count; i++)
            if (present & COLUMN_BIT(i))
                view.columns[view.column_count++] = (unsigned char)i;
        if (present != state->present)
            rows_print_header(&state->tee->pending, &view);
        state->present = present;
        rows_print(&state->tee->pending, &view, cells);
        if (sink_drain(state->tee))
            return -1;
    }
    return reader->row(reader->context, table, cells, present);
}

static int take_text(void *context, struct source *source)
{
    struct read_state *state = context;
    if (!state->reading->rows || state->reading->rows->tables[0]->is_state)
        return fail("this is text, but %s reads only captures and record streams here; give it a "
                    "*.xplane.pb file",
                    state->cli->program->name);
    struct row_reader reader = *state->reading->rows;
    reader.context = state;
    reader.row = take_text_row;
    state->present = 0;
    return text_table_read(source, &reader, state->cli->program->lookalikes);
}

/* Whether a report is being written that has hosts, in its own rows or in its state. */
static bool reports_hosts(const struct cli *cli, const struct reading *reading)
{
    if (!cli->view.table)
        return false;
    column_set hosts = table_columns_with(cli->view.table, COLUMN_HOST);
    for (size_t i = 0; reading->rows && reading->rows->tables[i]; i++)
        hosts |= table_columns_with(reading->rows->tables[i], COLUMN_HOST);
    return hosts;
}

static int read_input(struct cli *cli, struct input *input, const struct reading *reading)
{
    struct read_state state = {
        .cli = cli,
        .input = input,
        .reading = reading,
        .is_own_input = input == &cli->input && !reading->is_again,
        .progress_ns = clock_ns(CLOCK_MONOTONIC) + PROGRESS_AFTER_NS,
        .hosts = DICT(struct str),
    };
    state.tee = cli->tee_path && state.is_own_input ? &cli->tee : NULL;
    state.lists_hosts = state.is_own_input && cli_keeps_state(cli) && reports_hosts(cli, reading);
    /* Only the last stage shows progress, and only if its rows do not reach the terminal meanwhile.
     */
    bool shows_progress = !cli->is_quiet && isatty(STDERR_FILENO) && !cli->tee.is_pipe &&
                          !(cli->out.is_pipe && cli->format == FORMAT_PB) &&
                          (cli->out.outlasts_reader || !(cli->out.is_terminal || cli->out.is_pipe));
    struct input_options options = {
        .workers = reading->workers,
        .threads = cli->threads,
        .will_read_again = reading->will_read_again,
        .context = &state,
        .notice = take_notice,
        .report_record = take_record,
        .text = take_text,
        .progress = shows_progress ? show_progress : NULL,
    };
    struct stream_output tee_output = {.sink = state.tee};
    size_t count = 0;
    for (; count < COUNT_OF(reading->visits) && reading->visits[count].visitor; count++)
        options.visits[count] = reading->visits[count];
    if (state.tee)
        options.visits[count] = (struct xvisit){.visitor = &stream_writer, .context = &tee_output};
    if (!reading->is_again && cli_accept_input(cli, input))
        return -1;
    cli->lost_events = false;
    int result = input_read(input, &options) ? -1 : list_hosts(&state);
    if (cli->shows_progress)
        fputs("\r\033[K", stderr);
    cli->shows_progress = false;
    buffer_free(&state.refused_table);
    dict_free(&state.hosts);
    ARRAY_FREE(&state.columns);
    return result;
}

int cli_read(struct cli *cli, const struct reading *reading)
{
    return read_input(cli, &cli->input, reading);
}

int cli_read_baseline(struct cli *cli, const struct reading *reading)
{
    if (!reading->is_again) {
        input_free(&cli->baseline);
        cli->baseline = (struct input){0};
    }
    bool broken = (!reading->is_again && input_add(&cli->baseline, cli->baseline_path)) ||
                  read_input(cli, &cli->baseline, reading);
    return broken ? fail_in("--baseline") : 0;
}
