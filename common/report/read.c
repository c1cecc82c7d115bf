#include "common/report/read.h"

#include <stdio.h>
#include <unistd.h>

#include "common/bytes/clock.h"
#include "common/report/rows.h"
#include "common/report/text_table.h"

enum { PROGRESS_AFTER_NS = 1000000000, PROGRESS_EVERY_NS = PROGRESS_AFTER_NS / 4 };

struct intake {
    struct cli *cli;
    struct input *input;
    const struct reading *reading;
    struct sink *tee;  /* NULL unless this reading feeds it */
    bool is_own_input; /* not the baseline, and not read before */
    int64_t progress_ns;

    /* Of the current stream. */
    bool took_table, took_state;
    struct buffer refused_table;
    struct dict hosts; /* of struct str: each name in rows, and what it became */

    /* Of the current table. */
    bool in_table;
    const struct table *table; /* NULL if it is skipped */
    ARRAY(int) columns;
    column_set present;
};

static void show_progress(void *context, uint64_t visited_bytes)
{
    struct intake *intake = context;
    if (clock_ns(CLOCK_MONOTONIC) < intake->progress_ns)
        return;
    intake->progress_ns = clock_ns(CLOCK_MONOTONIC) + PROGRESS_EVERY_NS;
    intake->cli->shows_progress = true;
    fprintf(stderr, "\r%s: %.0f MB read\033[K", intake->cli->program->name,
            (double)visited_bytes / 1e6);
}

/* A stream that goes to a file shows its notices again when it is read on another day. */
static int forward_notice(const struct cli *cli, struct sink *sink, struct xnotice notice)
{
    notice.shown = sink->is_pipe && (notice.shown || !cli->is_quiet);
    return stream_write_notice(sink, &notice);
}

static int take_notice(void *context, const struct xnotice *notice)
{
    struct intake *intake = context;
    struct cli *cli = intake->cli;
    const uint64_t key[] = {hash_bytes(notice->host), hash_bytes(notice->text)};
    bool is_new;
    if (!dict_put(&cli->shown_notices, STR_OF(key), &is_new))
        return -1;
    if (intake->reading->notice &&
        intake->reading->notice(intake->reading->visits->context, notice))
        return -1;
    if (is_new && !notice->shown && !intake->reading->hides_notices)
        cli_remark(cli, "%.*s: profiler %s: %.*s", STR_ARG(notice->host),
                   notice->is_error ? "error" : "warning", (int)MIN(notice->text.size, 2000),
                   notice->text.data);
    cli->lost_events |= xnotice_tells_of_loss(notice);
    if (!intake->is_own_input)
        return 0;
    if (intake->tee && forward_notice(cli, intake->tee, *notice))
        return -1;
    return cli->format == FORMAT_PB ? forward_notice(cli, &cli->out, *notice) : 0;
}

static int begin_table(struct intake *intake, const XspaceTools__Table *message)
{
    static const struct table *const none[] = {NULL};
    const struct table *const *table = intake->reading->rows ? intake->reading->rows->tables : none;
    while (*table && strcmp((*table)->name, message->name) != 0)
        table++;
    intake->in_table = true;
    intake->table = *table && ((*table)->is_state || !intake->took_state) ? *table : NULL;
    intake->columns.count = intake->present = 0;
    if (!intake->table) {
        intake->refused_table.size = 0;
        buffer_text(&intake->refused_table, message->name);
        return 0;
    }
    intake->took_table = true;
    intake->took_state |= intake->table->is_state;
    for (size_t i = 0; i < message->n_columns; i++) {
        int column = table_find(intake->table, str_from(message->columns[i]));
        if (ARRAY_ADD(&intake->columns, column))
            return -1;
        intake->present |= column < 0 ? 0 : COLUMN_BIT(column);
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

static int rename_host(struct intake *intake, struct cell *cell)
{
    bool is_new;
    struct str *renamed = dict_put(&intake->hosts, cell->text, &is_new);
    if (!renamed)
        return -1;
    if (is_new)
        *renamed = input_name_host(intake->input, cell->text);
    cell->text = *renamed;
    return 0;
}

static int take_row(struct intake *intake, const XspaceTools__Row *row)
{
    const struct row_reader *reader = intake->reading->rows;
    struct cell cells[TABLE_MAX_COLUMNS] = {0};
    if (!intake->in_table || (intake->table && row->n_cells != intake->columns.count))
        return fail("the record stream is damaged (a row does not fit its table); write it again");
    if (!intake->table)
        return 0;
    for (size_t i = 0; i < row->n_cells; i++) {
        int index = intake->columns.items[i];
        if (index < 0)
            continue;
        const struct column *column = &intake->table->columns[index];
        if (!unpack_cell(row->cells[i], column, &cells[index]))
            return fail(
                "the record stream is damaged (a wrong kind of value in column %s); write it again",
                column->name);
        if (column->flags & COLUMN_HOST && cells[index].kind && rename_host(intake, &cells[index]))
            return -1;
    }
    return reader->row(reader->context, intake->table, cells, intake->present);
}

static int end_stream(struct intake *intake)
{
    if (intake->in_table && !intake->took_table && !intake->reading->forwards_rows)
        return fail("this stream holds rows of '%s', which %s does not read; give it the capture, "
                    "or a report of its own that was written without --topk",
                    buffer_string(&intake->refused_table), intake->cli->program->name);
    intake->in_table = intake->took_table = intake->took_state = false;
    dict_free(&intake->hosts);
    return 0;
}

/* Each report keeps a stream of its own, as its tables and host names belong together. */
static int forward_record(const struct intake *intake, struct sink *sink, const Record *record)
{
    if (record->body_case == RECORD_CASE(END) && !intake->in_table)
        return 0;
    record_pack(&sink->pending, record);
    return record->body_case == RECORD_CASE(END) ? stream_write_header(sink) : sink_drain(sink);
}

static int take_record(void *context, const Record *record)
{
    struct intake *intake = context;
    if ((intake->tee && forward_record(intake, intake->tee, record)) ||
        (intake->reading->forwards_rows && forward_record(intake, &intake->cli->out, record)))
        return -1;
    if (record->body_case == RECORD_CASE(TABLE))
        return begin_table(intake, record->table);
    return record->body_case == RECORD_CASE(ROW) ? take_row(intake, record->row)
                                                 : end_stream(intake);
}

static int take_text_row(void *context, const struct table *table, const struct cell *cells,
                         column_set present)
{
    struct intake *intake = context;
    const struct row_reader *reader = intake->reading->rows;
    if (intake->tee) {
        struct view view = {.table = table, .format = FORMAT_PB};
        for (size_t i = 0; i < table->column_count; i++)
            if (present & COLUMN_BIT(i))
                view.columns[view.column_count++] = (unsigned char)i;
        if (present != intake->present)
            rows_print_header(&intake->tee->pending, &view);
        intake->present = present;
        rows_print(&intake->tee->pending, &view, cells);
        if (sink_drain(intake->tee))
            return -1;
    }
    return reader->row(reader->context, table, cells, present);
}

static int take_text(void *context, struct source *source)
{
    struct intake *intake = context;
    if (!intake->reading->rows || intake->reading->rows->tables[0]->is_state)
        return fail("this is text, but %s reads only captures and record streams here; give it a "
                    "*.xplane.pb file",
                    intake->cli->program->name);
    struct row_reader reader = *intake->reading->rows;
    reader.context = intake;
    reader.row = take_text_row;
    intake->present = 0;
    return text_table_read(source, &reader, intake->cli->program->lookalikes);
}

static int read_input(struct cli *cli, struct input *input, const struct reading *reading)
{
    struct intake intake = {
        .cli = cli,
        .input = input,
        .reading = reading,
        .is_own_input = input == &cli->input && !reading->is_again,
        .progress_ns = clock_ns(CLOCK_MONOTONIC) + PROGRESS_AFTER_NS,
        .hosts = DICT(struct str),
    };
    intake.tee = cli->tee_path && intake.is_own_input ? &cli->tee : NULL;
    /* Only the last stage shows progress, and not amid its own rows. */
    bool shows_progress = !cli->is_quiet && isatty(STDERR_FILENO) && !cli->tee.is_pipe &&
                          !(cli->out.is_pipe && cli->format == FORMAT_PB) &&
                          (cli->out.outlasts_reader || !(cli->out.is_terminal || cli->out.is_pipe));
    struct input_options options = {
        .workers = reading->workers,
        .threads = cli->threads,
        .will_read_again = reading->will_read_again,
        .context = &intake,
        .notice = take_notice,
        .report_record = take_record,
        .text = take_text,
        .progress = shows_progress ? show_progress : NULL,
    };
    struct stream_output tee_output = {.sink = intake.tee};
    size_t count = 0;
    for (; count < COUNT_OF(reading->visits) && reading->visits[count].visitor; count++)
        options.visits[count] = reading->visits[count];
    if (intake.tee)
        options.visits[count] = (struct xvisit){.visitor = &stream_writer, .context = &tee_output};
    if (!reading->is_again && cli_accept_input(cli, input))
        return -1;
    cli->lost_events = false;
    int result = input_read(input, &options);
    if (cli->shows_progress)
        fputs("\r\033[K", stderr);
    cli->shows_progress = false;
    buffer_free(&intake.refused_table);
    dict_free(&intake.hosts);
    ARRAY_FREE(&intake.columns);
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
