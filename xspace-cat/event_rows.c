/* A row for each event. Rows are streamed, unless they have to be sorted. */
#include "common/report/rows.h"
#include "xspace-cat/outputs.h"

enum {
    START,
    DURATION,
    END,
    COUNT,
    LINE_ID,
    HOST,
    PLANE,
    LINE,
    NAME,
    DISPLAY_NAME,
    STATS,
    FIRST_STAT
};

/* clang-format off */
static const struct column columns[] = {
    [START] = {"start_ns", COLUMN_INSTANT, COLUMN_DEFAULT, 1, "START", "since the capture's start; empty for a total"},
    [DURATION] = {"duration_ns", COLUMN_TIME, COLUMN_DEFAULT, 1, "DURATION", "how long it lasted"},
    [END] = {"end_ns", COLUMN_INSTANT, 0, 0, "END", "start_ns plus duration_ns"},
    [COUNT] = {"count", COLUMN_COUNT, 0, 0, "COUNT", "1, or the events that a total stands for"},
    [LINE_ID] = {"line_id", COLUMN_NUMBER, 0, 0, "LINE ID", "the thread's or stream's id"},
    [HOST] = {"host", COLUMN_TEXT, COLUMN_DEFAULT, 5, "HOST", "the machine"},
    [PLANE] = {"plane", COLUMN_TEXT, COLUMN_DEFAULT, 2, "PLANE", "the device, or /host:CPU"},
    [LINE] = {"line", COLUMN_TEXT, COLUMN_DEFAULT, 3, "LINE", "the thread or stream"},
    [NAME] = {"name", COLUMN_TEXT, COLUMN_DEFAULT | COLUMN_MAIN, 1, "NAME", "the event's name"},
    [DISPLAY_NAME] = {"display_name", COLUMN_TEXT, 0, 0, "DISPLAY NAME", "its short name, or else its name"},
    [STATS] = {"stats", COLUMN_TEXT, COLUMN_DEFAULT, 4, "STATS", "NAME=VALUE;... of the event and of its metadata"},
    [FIRST_STAT] = {"stat:NAME", COLUMN_ANY, 0, 0, NULL, "the value of one stat"},
};
/* clang-format on */

const struct table event_table = {
    .name = "events", .summary = "events", .columns = columns, .column_count = COUNT_OF(columns)};

/* A row that waits to be sorted: its key, and its finished text. */
struct held_row {
    struct cell key;
    uint64_t number;
    size_t size;
    char *text; /* followed by the key's, if that is text */
};

struct event_rows {
    struct cli *cli;
    struct table table;
    struct column columns[TABLE_MAX_COLUMNS];
    struct arena names;
    struct screen screen;
    unsigned char *stat_columns; /* for each stat metadata of the plane, its column or 0 */
    struct buffer shared_stats;  /* the stats of all event metadata as text, made once */
    size_t *shared_stats_ends;
    bool shows_stats, has_header;
    uint64_t count;
    ARRAY(struct held_row) held;
};

HOT void print_stats(struct xstats stats, struct buffer *text)
{
    for (struct xstat stat; xstats_next(&stats, &stat);) {
        buffer_add(text, stat.metadata->name);
        buffer_char(text, '=');
        xvalue_print(text, xstat_value(&stats, &stat));
        buffer_char(text, ';');
    }
}

static void fill_stat_columns(const struct event_rows *rows, struct xstats stats,
                              struct cell *cells)
{
    for (struct xstat stat; xstats_next(&stats, &stat);) {
        size_t column = rows->stat_columns[stat.metadata - stats.plane->stats.items];
        if (!column || cells[column].kind)
            continue;
        struct xvalue value = xstat_value(&stats, &stat);
        cells[column] = value.kind == XVALUE_DOUBLE   ? cell_real(xvalue_real(value, 0))
                        : value.kind == XVALUE_INT64  ? cell_integer((int64_t)value.bits)
                        : value.kind == XVALUE_UINT64 ? cell_integer(value.bits)
                                                      : cell_text(value.text);
    }
}

static void fill(const struct event_rows *rows, const struct xevent *event, struct cell *cells,
                 struct buffer *stats)
{
    const struct xplane *plane = event->chunk->plane;
    cells[START] = cell_integer_if(!event->is_aggregated, xevent_start_ps(event));
    cells[DURATION] = cell_integer(event->duration_ps);
    cells[END] = cell_integer_if(!event->is_aggregated, cells[START].integer + event->duration_ps);
    cells[COUNT] = cell_integer(event->occurrences);
    cells[NAME] = cell_text(event->metadata->name);
    cells[DISPLAY_NAME] = cell_text(xevent_display_name(event->metadata));
    for (size_t i = FIRST_STAT; i < rows->table.column_count; i++)
        cells[i].kind = CELL_EMPTY;
    if (rows->table.column_count > FIRST_STAT) {
        fill_stat_columns(rows, xevent_stats(event), cells);
        fill_stat_columns(rows, xmetadata_stats(plane, event->metadata), cells);
    }
    stats->size = 0;
    if (rows->shows_stats) {
        const size_t *ends = &rows->shared_stats_ends[event->position];
        print_stats(xevent_stats(event), stats);
        buffer_add(stats, str_after(str_head(buffer_view(&rows->shared_stats), ends[1]), ends[0]));
    }
    cells[STATS] = cell_text(str_head(buffer_view(stats), stats->size - 1));
}

/* Rows are framed in the output as a struct held_row and its texts if they are sorted or counted.
 */
static bool frames_rows(const struct event_rows *rows)
{
    return rows->cli->topk || rows->cli->view.sort_column >= 0;
}

static void print_row(const struct event_rows *rows, const struct cell *cells, struct buffer *out)
{
    const struct view *view = &rows->cli->view;
    struct held_row frame = {.key = view->sort_column < 0 ? (struct cell){0}
                                                          : cells[view->sort_column]};
    size_t start = out->size;
    if (frames_rows(rows))
        buffer_add(out, STR_OF(frame));
    if (view->format == FORMAT_TABLE)
        screen_print_row(&rows->screen, cells, STR(""), NULL, out);
    else
        rows_print(out, view, cells);
    if (frames_rows(rows) && !memory_check()) {
        frame.size = out->size - start - sizeof frame;
        memcpy(out->data + start, &frame, sizeof frame);
        buffer_add(out, cell_to_text(&frame.key));
    }
}

static int decode(void *context, struct xchunk *chunk)
{
    const struct event_rows *rows = context;
    const struct xline *line = chunk->line;
    struct buffer stats = {0};
    struct cell cells[TABLE_MAX_COLUMNS];
    cells[LINE_ID] = cell_integer(line->id);
    cells[HOST] = cell_text(line->plane->capture->host);
    cells[PLANE] = cell_text(line->plane->name);
    cells[LINE] = cell_text(line->display_name);
    for (struct xevent event;
         chunk->output.size < CHUNK_TEXT_BYTES && xchunk_next(chunk, &event);) {
        fill(rows, &event, cells, &stats);
        print_row(rows, cells, &chunk->output);
    }
    buffer_free(&stats);
    return memory_check();
}

static int compare_held(const void *first, const void *second, void *view)
{
    const struct held_row *a = first, *b = second;
    int order = view_compare(view, &a->key, &b->key);
    return order ? order : COMPARE(a->number, b->number);
}

static void sort_held(struct event_rows *rows)
{
    if (rows->held.count)
        qsort_r(rows->held.items, rows->held.count, sizeof *rows->held.items, compare_held,
                &rows->cli->view);
    while (rows->cli->topk && rows->held.count > rows->cli->topk)
        free(rows->held.items[--rows->held.count].text);
}

/* With --topk, at most twice that many rows are held. */
static int hold(struct event_rows *rows, struct held_row row, struct str texts)
{
    uint64_t topk = rows->cli->topk;
    if (topk && rows->count / 2 > topk &&
        compare_held(&row, &rows->held.items[topk - 1], &rows->cli->view) > 0)
        return 0;
    row.text = memory_resize(NULL, texts.size, 1);
    if (!row.text)
        return -1;
    memcpy(row.text, texts.data, texts.size);
    if (row.key.kind == CELL_TEXT)
        row.key.text.data = row.text + row.size;
    if (ARRAY_ADD(&rows->held, row)) {
        free(row.text);
        return -1;
    }
    if (topk && rows->held.count / 2 >= topk)
        sort_held(rows);
    return 0;
}

static int take_frames(struct event_rows *rows, struct str frames)
{
    struct cli *cli = rows->cli;
    for (struct held_row row; frames.size;) {
        memcpy(&row, frames.data, sizeof row);
        struct str texts = {frames.data + sizeof row, row.size + cell_to_text(&row.key).size};
        frames = str_after(frames, sizeof row + texts.size);
        if (row.key.kind == CELL_TEXT)
            row.key.text.data = texts.data + row.size;
        row.number = rows->count++;
        if (cli->view.sort_column >= 0 ? hold(rows, row, texts)
                                       : row.number < cli->topk && sink_write(&cli->out, texts))
            return -1;
    }
    return 0;
}

/* The header waits for the first row, so that input which is refused leaves no output. */
static void print_header(struct event_rows *rows)
{
    struct cli *cli = rows->cli;
    if (!rows->has_header && !cli->no_header && cli->format == FORMAT_TABLE)
        screen_print_header(&rows->screen, &cli->out.pending);
    else if (!rows->has_header && !cli->no_header)
        rows_print_header(&cli->out.pending, &cli->view);
    rows->has_header = true;
}

static int commit(void *context, struct xchunk *chunk)
{
    struct event_rows *rows = context;
    print_header(rows);
    if (!frames_rows(rows)) {
        rows->count += chunk->event_count;
        return write_chunk_text(&rows->cli->out, chunk, decode, rows);
    }
    while (!take_frames(rows, buffer_view(&chunk->output))) {
        chunk->output.size = 0;
        if (wire_done(&chunk->unread))
            return 0;
        if (decode(rows, chunk))
            break;
    }
    return -1;
}

static int begin_plane(void *context, const struct xplane *plane)
{
    struct event_rows *rows = context;
    if (rows->cli->topk && rows->cli->view.sort_column < 0 && rows->count >= rows->cli->topk)
        return XVISIT_SKIP;
    free(rows->stat_columns);
    rows->stat_columns = memory_zeroed(plane->stats.count, 1);
    for (size_t column = FIRST_STAT; rows->stat_columns && column < rows->table.column_count;
         column++)
        for (size_t i = 1; i < plane->stats.count; i++)
            if (str_is(plane->stats.items[i].name, rows->columns[column].name + strlen("stat:")))
                rows->stat_columns[i] = (unsigned char)column;

    free(rows->shared_stats_ends);
    rows->shared_stats_ends =
        memory_zeroed(plane->events.count + 1, sizeof *rows->shared_stats_ends);
    rows->shared_stats.size = 0;
    for (size_t i = 0; rows->shared_stats_ends && rows->shows_stats && i < plane->events.count;
         i++) {
        print_stats(xmetadata_stats(plane, &plane->events.items[i]), &rows->shared_stats);
        rows->shared_stats_ends[i + 1] = rows->shared_stats.size;
    }
    return memory_check();
}

static int add_stat_columns(struct event_rows *rows, struct str list)
{
    for (struct str name; str_split(&list, ',', &name);) {
        name = str_trim(str_after(name, str_starts(name, "+")));
        if (!str_starts(name, "stat:") || table_find(&rows->table, name) >= 0)
            continue;
        if (rows->table.column_count == TABLE_MAX_COLUMNS)
            return fail_usage("at most %d stats can have columns", TABLE_MAX_COLUMNS - FIRST_STAT);
        const char *copy = arena_copy(&rows->names, name).data;
        rows->columns[rows->table.column_count++] =
            (struct column){.name = copy, .type = COLUMN_ANY, .heading = strchr(copy, ':') + 1};
    }
    return 0;
}

/* Rows are not known in advance, so a terminal gets the widths that usual ones have. */
static void fit_screen(struct event_rows *rows)
{
    static const size_t widths[FIRST_STAT] = {
        [START] = 13, [DURATION] = 7, [END] = 13,  [COUNT] = 5,         [LINE_ID] = 20, [HOST] = 12,
        [PLANE] = 13, [LINE] = 22,    [NAME] = 60, [DISPLAY_NAME] = 30, [STATS] = 4000};
    screen_init(&rows->screen, &rows->cli->view, rows->cli->out.is_terminal);
    for (size_t i = 0; i < rows->screen.column_count; i++) {
        size_t index = rows->screen.columns[i].index;
        rows->screen.columns[i].natural_width =
            index < FIRST_STAT ? widths[index] : widths[LINE_ID];
    }
    screen_fit(&rows->screen);
}

static int write_rows(struct event_rows *rows, const struct xfilter *filter)
{
    static const struct xvisitor visitor = {
        .ignores_order = true, .plane_begin = begin_plane, .decode = decode, .commit = commit};
    struct cli *cli = rows->cli;
    bool upwards, downwards;
    if (add_stat_columns(rows, str_from(cli->columns)) ||
        add_stat_columns(rows, sort_option_column(str_from(cli->sort), &upwards, &downwards)) ||
        cli_choose(cli, &rows->table, 0, 0))
        return -1;
    rows->shows_stats = view_uses(&cli->view, STATS);
    if (cli->format == FORMAT_TABLE)
        fit_screen(rows);
    if (cli_read(cli, &(struct reading){.visits = {{&visitor, rows, filter}}}))
        return -1;
    print_header(rows);
    sort_held(rows);
    ARRAY_EACH (row, &rows->held)
        if (sink_write(&cli->out, (struct str){row->text, row->size}))
            return -1;
    return rows->count ? 0 : fail_no_events(filter);
}

int write_event_rows(struct cli *cli, const struct xfilter *filter)
{
    struct event_rows rows = {.cli = cli, .table = event_table};
    memcpy(rows.columns, columns, sizeof columns);
    rows.table.columns = rows.columns;
    rows.table.column_count = FIRST_STAT;
    int result = write_rows(&rows, filter);
    ARRAY_EACH (row, &rows.held)
        free(row->text);
    ARRAY_FREE(&rows.held);
    arena_free(&rows.names);
    buffer_free(&rows.shared_stats);
    free(rows.shared_stats_ends);
    free(rows.stat_columns);
    return result;
}
