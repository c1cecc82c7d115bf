/* --list: a row for each line. */
#include "common/model/ops/op.h"
#include "xspace-cat/outputs.h"

enum { EVENTS, TOTAL, START, END, LINE_ID, HOST, PLANE, LINE, COLUMN_TOTAL };

/* clang-format off */
static const struct column columns[COLUMN_TOTAL] = {
    [EVENTS] = {"events", COLUMN_COUNT, COLUMN_DEFAULT | COLUMN_ESSENTIAL, 1, "EVENTS", "how many the line has"},
    [TOTAL] = {"total_ns", COLUMN_TIME, COLUMN_DEFAULT, 1, "TOTAL", "their durations added up, nested ones too"},
    [START] = {"start_ns", COLUMN_INSTANT, 0, 0, "START", "the first start"},
    [END] = {"end_ns", COLUMN_INSTANT, 0, 0, "END", "the last end"},
    [LINE_ID] = {"line_id", COLUMN_NUMBER, 0, 0, "LINE ID", "the thread's or stream's id"},
    [HOST] = {"host", COLUMN_TEXT, COLUMN_DEFAULT | COLUMN_HOST, 1, "HOST", "the machine"},
    [PLANE] = {"plane", COLUMN_TEXT, COLUMN_DEFAULT, 1, "PLANE", "the device, or /host:CPU"},
    [LINE] = {"line", COLUMN_TEXT, COLUMN_DEFAULT | COLUMN_MAIN, 1, "LINE", "the thread or stream"},
};
/* clang-format on */

const struct table line_table = {
    .name = "lines", .summary = "--list", .columns = columns, .column_count = COLUMN_TOTAL};

struct line_sums {
    int128 total_ps;
    uint64_t events;
    int128 start_ps, end_ps; /* the start is after the end until an event has a time */
};

struct line_key {
    interned host, plane, name;
    int64_t id;
};

struct listed_line {
    struct line_key key;
    struct line_sums sums;
};

struct line_list {
    struct dict names, lines;
    struct listed_line *line;
};

#define NO_EVENTS ((struct line_sums){.start_ps = SUM_LIMIT, .end_ps = -SUM_LIMIT})

static void add_sums(struct line_sums *sums, struct line_sums more)
{
    sums->total_ps += more.total_ps;
    sums->events += more.events;
    sums->start_ps = MIN(sums->start_ps, more.start_ps);
    sums->end_ps = MAX(sums->end_ps, more.end_ps);
}

static int find_line(struct line_list *list, struct str host, struct str plane, struct str name,
                     int64_t id)
{
    struct line_key key = {.host = intern(&list->names, host),
                           .plane = intern(&list->names, plane),
                           .name = intern(&list->names, name),
                           .id = id};
    bool is_new;
    list->line = dict_put(&list->lines, STR_OF(key), &is_new);
    if (list->line && is_new)
        *list->line = (struct listed_line){.key = key, .sums = NO_EVENTS};
    return list->line ? 0 : -1;
}

static int begin_line(void *list, const struct xline *line)
{
    return find_line(list, line->plane->capture->host, line->plane->name, line->display_name,
                     line->id);
}

static int take_row(void *context, const struct table *table, const struct cell *cells,
                    column_set present)
{
    struct line_list *list = context;
    (void)table;
    if (present != COLUMN_BIT(COLUMN_TOTAL) - 1)
        return fail("only lists that have all columns can be merged; write them with -O pb");
    if (find_line(list, cell_to_text(&cells[HOST]), cell_to_text(&cells[PLANE]),
                  cell_to_text(&cells[LINE]), (int64_t)cell_to_integer(&cells[LINE_ID], 0)))
        return -1;
    add_sums(&list->line->sums,
             (struct line_sums){.total_ps = cell_to_integer(&cells[TOTAL], 0),
                                .events = (uint64_t)cells[EVENTS].integer,
                                .start_ps = cell_to_integer(&cells[START], NO_EVENTS.start_ps),
                                .end_ps = cell_to_integer(&cells[END], NO_EVENTS.end_ps)});
    return check_sum(list->line->sums.total_ps < 0 ? -list->line->sums.total_ps
                                                   : list->line->sums.total_ps);
}

static int decode(void *context, struct xchunk *chunk)
{
    struct line_sums sums = NO_EVENTS;
    (void)context;
    for (struct xevent event; xchunk_next(chunk, &event);) {
        sums.total_ps += event.duration_ps;
        sums.events++;
        if (event.is_aggregated)
            continue;
        int128 start_ps = xevent_start_ps(&event);
        sums.start_ps = MIN(sums.start_ps, start_ps);
        sums.end_ps = MAX(sums.end_ps, start_ps + MAX(event.duration_ps, 0));
    }
    buffer_add(&chunk->output, STR_OF(sums));
    return memory_check();
}

static int commit(void *context, struct xchunk *chunk)
{
    add_sums(&((struct line_list *)context)->line->sums,
             *(const struct line_sums *)chunk->output.data);
    return 0;
}

static const struct listed_line *line_at(const void *list, size_t row)
{
    return ((const struct line_list *)list)->lines.values.items[row];
}

static void fill(void *context, size_t row, struct cell *cells, struct arena *scratch)
{
    const struct listed_line *line = line_at(context, row);
    bool has_time = line->sums.start_ps <= line->sums.end_ps;
    (void)scratch;
    cells[EVENTS] = cell_integer(line->sums.events);
    cells[TOTAL] = cell_integer(line->sums.total_ps);
    cells[START] = cell_integer_if(has_time, line->sums.start_ps);
    cells[END] = cell_integer_if(has_time, line->sums.end_ps);
    cells[LINE_ID] = cell_integer(line->key.id);
    cells[HOST] = cell_text(text_of(line->key.host));
    cells[PLANE] = cell_text(text_of(line->key.plane));
    cells[LINE] = cell_text(text_of(line->key.name));
}

static int compare_names(void *context, size_t a, size_t b)
{
    return interned_compare(line_at(context, a)->key.name, line_at(context, b)->key.name);
}

int write_line_list(struct cli *cli, const struct xfilter *filter)
{
    static const struct xvisitor visitor = {
        .ignores_order = true, .line_begin = begin_line, .decode = decode, .commit = commit};
    struct line_list list = {.lines = DICT(struct listed_line)};
    struct row_reader rows = {.tables = (const struct table *const[]){&line_table, NULL},
                              .context = &list,
                              .row = take_row};
    int result = -1;
    if (!cli_choose(cli, &line_table, 0, 0) &&
        !cli_read(cli, &(struct reading){.visits = {{&visitor, &list, filter}},
                                         .rows = filter ? NULL : &rows})) {
        struct report report = {.row_count = list.lines.values.count,
                                .context = &list,
                                .fill = fill,
                                .compare = cli->sort ? compare_names : NULL};
        if (!report_write(cli, &report))
            result = report.row_count ? 0 : fail_no_events(filter);
    }
    dict_free(&list.lines);
    dict_free(&list.names);
    return result;
}
