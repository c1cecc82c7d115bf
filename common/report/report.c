#include "common/report/report.h"

#include "common/bytes/pipeline.h"
#include "common/bytes/sample_sort.h"
#include "common/report/rows.h"

enum { BATCH_ROWS = 512 };

struct batch {
    size_t first;
    struct buffer text; /* when sorting: struct ranked */
    struct arena scratch;
    struct arena key_texts; /* of all batches that had this slot */
};

/* A row and what it is sorted by. */
struct ranked {
    struct cell key;
    size_t row;
};

struct writing {
    struct cli *cli;
    const struct view *view;
    const struct report *report;
    struct buffer order; /* of struct ranked; empty if the rows keep theirs */
    size_t count, next, end;
    struct batch batches[PIPELINE_MAX_SLOTS];
};

static size_t row_at(const struct writing *writing, size_t position)
{
    return writing->order.size ? ((const struct ranked *)writing->order.data)[position].row
                               : position;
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
    const struct ranked *a = first, *b = second;
    int order = view_compare(writing->view, &a->key, &b->key);
    if (!order && report->compare)
        order = report->compare(report->context, a->row, b->row);
    return order ? order : COMPARE(a->row, b->row);
}

static int start_batch(void *context, size_t slot)
{
    struct writing *writing = context;
    writing->batches[slot].first = writing->next;
    writing->batches[slot].text.size = 0;
    writing->next += BATCH_ROWS;
    return writing->batches[slot].first < writing->end;
}

static int run_batches(struct writing *writing, size_t row_count, int (*work)(void *, size_t),
                       int (*finish)(void *, size_t))
{
    writing->next = 0;
    writing->end = row_count;
    return pipeline_run(&(struct pipeline){.start = start_batch, .work = work, .finish = finish},
                        writing, writing->cli->threads);
}

static struct cell key_of(const struct writing *writing, size_t row, struct batch *batch)
{
    const struct report *report = writing->report;
    struct cell cells[TABLE_MAX_COLUMNS];
    if (writing->view->sort_column < 0)
        return report->weight ? cell_integer(report->weight(report->context, row))
                              : (struct cell){0};
    fill(writing, row, cells, &batch->scratch);
    struct cell key = cells[writing->view->sort_column];
    return key.kind == CELL_TEXT ? cell_text(arena_copy(&batch->key_texts, key.text)) : key;
}

/* Leaves the rows that will be written, in order. */
static void keep_first(struct writing *writing, struct buffer *ranked)
{
    size_t count = ranked->size / sizeof(struct ranked);
    array_select(ranked->data, count, sizeof(struct ranked), MIN(writing->count, count),
                 compare_rows, writing);
    ranked->size = MIN(writing->count, count) * sizeof(struct ranked);
}

static int rank_batch(void *context, size_t slot)
{
    struct writing *writing = context;
    struct batch *batch = &writing->batches[slot];
    for (size_t row = batch->first; row < MIN(batch->first + BATCH_ROWS, writing->end); row++) {
        struct ranked ranked = {.key = key_of(writing, row, batch), .row = row};
        buffer_add(&batch->text, STR_OF(ranked));
    }
    if (writing->count < BATCH_ROWS / 2)
        keep_first(writing, &batch->text);
    return 0;
}

static int add_ranked(void *context, size_t slot)
{
    struct writing *writing = context;
    buffer_add(&writing->order, buffer_view(&writing->batches[slot].text));
    return memory_check();
}

static int sort_rows(struct writing *writing)
{
    const struct report *report = writing->report;
    if (writing->view->sort_column < 0 && !report->weight && !report->compare)
        return 0;
    if (run_batches(writing, report->row_count, rank_batch, add_ranked))
        return -1;
    if (writing->count > report->row_count / 16)
        return sample_sort(&writing->order, sizeof(struct ranked), compare_rows, writing,
                           writing->cli->threads);
    keep_first(writing, &writing->order);
    return 0;
}

static int print_batch(void *context, size_t slot)
{
    struct writing *writing = context;
    struct batch *batch = &writing->batches[slot];
    struct cell cells[TABLE_MAX_COLUMNS];
    for (size_t i = batch->first; i < MIN(batch->first + BATCH_ROWS, writing->count); i++) {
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
    if (!writing->cli->no_header || writing->view->format == FORMAT_PB)
        rows_print_header(&writing->cli->out.pending, writing->view);
    return run_batches(writing, writing->count, print_batch, write_batch);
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

/* `open` has a byte for each depth, which tells whether the ancestor there has a later sibling. */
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
        open.size = MIN(open.size, depth_of(report, row));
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
        writing.count = MIN(writing.count, cli->topk);
    int result = is_flat ? sort_rows(&writing) : 0;
    if (!result)
        result = view->format == FORMAT_TABLE ? write_screen(&writing) : write_rows(&writing);
    buffer_free(&writing.order);
    for (size_t i = 0; i < PIPELINE_MAX_SLOTS; i++) {
        buffer_free(&writing.batches[i].text);
        arena_free(&writing.batches[i].scratch);
        arena_free(&writing.batches[i].key_texts);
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
