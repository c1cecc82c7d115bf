#include "common/report/report.h"

#include "common/bytes/pipeline.h"
#include "common/report/rows.h"

enum { BATCH_ROWS = 512 };

struct batch {
    size_t first;
    struct buffer text;
    struct arena scratch;
};

struct writing {
    struct cli *cli;
    const struct view *view;
    const struct report *report;
    size_t *order; /* NULL if the rows keep theirs */
    size_t count, next;
    struct cell *keys;
    struct arena key_texts;
    struct batch batches[PIPELINE_MAX_SLOTS];
};

static size_t row_at(const struct writing *writing, size_t position)
{
    return writing->order ? writing->order[position] : position;
}

static void fill(const struct writing *writing, size_t row, struct cell *cells,
                 struct arena *scratch)
{
    for (size_t i = 0; i < writing->view->table->column_count; i++)
        cells[i].kind = CELL_EMPTY;
    arena_clear(scratch);
    writing->report->fill(writing->report->context, row, cells, scratch);
}

int view_compare(const struct view *view, const struct cell *a, const struct cell *b)
{
    if (a->kind != b->kind)
        return COMPARE(b->kind, a->kind);
    int order = a->kind == CELL_INTEGER ? COMPARE(a->integer, b->integer)
                : a->kind == CELL_REAL  ? COMPARE(a->real, b->real)
                : a->kind == CELL_TEXT  ? str_compare(a->text, b->text)
                                        : 0;
    return view->sorts_upwards ? order : -order;
}

static int compare_rows(const void *first, const void *second, void *context)
{
    const struct writing *writing = context;
    const struct report *report = writing->report;
    size_t a = *(const size_t *)first, b = *(const size_t *)second;
    int order =
        writing->keys ? view_compare(writing->view, &writing->keys[a], &writing->keys[b]) : 0;
    if (!order && report->compare)
        order = report->compare(report->context, a, b);
    return order ? order : COMPARE(a, b);
}

static int gather_keys(struct writing *writing)
{
    const struct report *report = writing->report;
    struct cell cells[TABLE_MAX_COLUMNS];
    int column = writing->view->sort_column;
    writing->keys = memory_resize(NULL, report->row_count, sizeof *writing->keys);
    for (size_t row = 0; writing->keys && row < report->row_count; row++) {
        if (column >= 0)
            fill(writing, row, cells, &writing->batches->scratch);
        struct cell *key = &writing->keys[row];
        *key = column >= 0 ? cells[column] : cell_integer(report->weight(report->context, row));
        if (key->kind == CELL_TEXT)
            key->text = arena_copy(&writing->key_texts, key->text);
    }
    return memory_check();
}

static int sort_rows(struct writing *writing)
{
    const struct report *report = writing->report;
    bool has_keys = writing->view->sort_column >= 0 || report->weight;
    if (!has_keys && !report->compare)
        return 0;
    writing->order = memory_resize(NULL, report->row_count, sizeof *writing->order);
    if (!writing->order || (has_keys && gather_keys(writing)))
        return -1;
    for (size_t row = 0; row < report->row_count; row++)
        writing->order[row] = row;
    array_select(writing->order, report->row_count, sizeof *writing->order, writing->count,
                 compare_rows, writing);
    return 0;
}

static int start_batch(void *context, size_t slot)
{
    struct writing *writing = context;
    writing->batches[slot].first = writing->next;
    writing->next += BATCH_ROWS;
    return writing->batches[slot].first < writing->count;
}

static int print_batch(void *context, size_t slot)
{
    struct writing *writing = context;
    struct batch *batch = &writing->batches[slot];
    struct cell cells[TABLE_MAX_COLUMNS];
    batch->text.size = 0;
    for (size_t i = batch->first; i < LESSER(batch->first + BATCH_ROWS, writing->count); i++) {
        fill(writing, row_at(writing, i), cells, &batch->scratch);
        rows_print(&batch->text, writing->view, cells);
    }
    return 0;
}

static int write_batch(void *context, size_t slot)
{
    struct writing *writing = context;
    return sink_write(&writing->cli->out, buffer_view(&writing->batches[slot].text));
}

static int write_rows(struct writing *writing)
{
    static const struct pipeline pipeline = {start_batch, print_batch, write_batch};
    if (!writing->cli->no_header || writing->view->format == FORMAT_PB)
        rows_print_header(&writing->cli->out.pending, writing->view);
    return pipeline_run(&pipeline, writing, writing->cli->threads);
}

static size_t depth_of(const struct report *report, size_t row)
{
    return report->depth ? report->depth(report->context, row) : 0;
}

/* For each node of a tree, whether a sibling follows it. */
static bool *find_siblings(const struct report *report)
{
    bool *has_sibling = memory_zeroed(report->row_count, sizeof *has_sibling);
    ARRAY(size_t) later_depths = {0};
    for (size_t row = report->row_count; has_sibling && report->depth && row--;) {
        size_t depth = depth_of(report, row);
        while (later_depths.count && later_depths.items[later_depths.count - 1] > depth)
            later_depths.count--;
        has_sibling[row] =
            later_depths.count && later_depths.items[later_depths.count - 1] == depth;
        if (!has_sibling[row] && ARRAY_ADD(&later_depths, depth))
            break;
    }
    ARRAY_FREE(&later_depths);
    return has_sibling;
}

/* `open` has, for each ancestor's depth, whether its branch goes on below. */
static void draw_branches(const struct screen *screen, struct str open, struct buffer *out)
{
    static const char *const glyphs[2][4] = {{"  ", "| ", "`-", "|-"}, {"  ", "│ ", "└─", "├─"}};
    out->size = 0;
    for (size_t depth = 1; depth < open.size; depth++)
        buffer_text(
            out, glyphs[screen->has_unicode][str_data(open)[depth] + 2 * (depth + 1 == open.size)]);
}

static int write_screen(struct writing *writing)
{
    const struct report *report = writing->report;
    struct sink *out = &writing->cli->out;
    struct arena *scratch = &writing->batches->scratch;
    struct cell cells[TABLE_MAX_COLUMNS];
    struct buffer open = {0}, indent = {0};
    struct screen screen;

    screen_init(&screen, writing->view, out->is_terminal);
    screen.draw = report->draw;
    screen.context = report->context;
    for (size_t i = 0; i < writing->count; i++) {
        fill(writing, row_at(writing, i), cells, scratch);
        screen_measure(&screen, cells, 2 * depth_of(report, i));
    }
    screen_fit(&screen);
    if (!writing->cli->no_header) {
        screen_print_note(&screen, report->note_above, &out->pending);
        screen_print_header(&screen, &out->pending);
    }
    bool *has_sibling = find_siblings(report);
    int result = has_sibling ? 0 : -1;
    for (size_t i = 0; i < writing->count && !result; i++) {
        size_t row = row_at(writing, i);
        open.size = LESSER(open.size, depth_of(report, row));
        buffer_char(&open, (char)has_sibling[row]);
        draw_branches(&screen, buffer_view(&open), &indent);
        fill(writing, row, cells, scratch);
        screen_print_row(&screen, cells, buffer_view(&indent),
                         report->style ? report->style(report->context, row) : NULL, &out->pending);
        result = sink_drain(out);
    }
    if (!writing->cli->no_header)
        screen_print_note(&screen, report->note_below, &out->pending);
    free(has_sibling);
    buffer_free(&open);
    buffer_free(&indent);
    return result;
}

static int write_view(struct cli *cli, const struct view *view, const struct report *report)
{
    struct writing writing = {
        .cli = cli, .view = view, .report = report, .count = report->row_count};
    bool is_flat = !report->depth && !view->table->is_state;
    if (is_flat && cli->topk)
        writing.count = LESSER(writing.count, cli->topk);
    int result = is_flat ? sort_rows(&writing) : 0;
    if (!result)
        result = view->format == FORMAT_TABLE ? write_screen(&writing) : write_rows(&writing);
    free(writing.order);
    free(writing.keys);
    arena_free(&writing.key_texts);
    for (size_t i = 0; i < PIPELINE_MAX_SLOTS; i++) {
        buffer_free(&writing.batches[i].text);
        arena_free(&writing.batches[i].scratch);
    }
    return result;
}

int report_write(struct cli *cli, const struct report *report)
{
    return write_view(cli, &cli->view, report);
}

int report_write_nothing(struct cli *cli)
{
    struct failure reason = *failure();
    if (reason.status != STATUS_NOTHING || cli->format >= FORMAT_CUSTOM ||
        !report_write(cli, &(struct report){0}))
        *failure() = reason;
    return -1;
}

int report_write_state(struct cli *cli, const struct table *table, const struct report *report)
{
    struct view view;
    if (!cli_keeps_state(cli))
        return 0;
    return view_choose(&view, table, FORMAT_PB, 0, NULL, NULL) ? -1
                                                               : write_view(cli, &view, report);
}
