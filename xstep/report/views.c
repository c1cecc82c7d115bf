#include "xstep/report/views.h"

#include <math.h>

#include "common/bytes/escape.h"

enum { GAPS_ON_SCREEN = 20 };

/* Without colour, the glyphs alone tell the segments apart. */
struct bar_segment {
    size_t column;
    const char *label, *color;
    const char *ascii, *plain, *colored;
};

/* clang-format off */
static const struct bar_segment step_segments[] = {
    {STEP_PARTS + PART_DEVICE_COMPUTE, "compute", "32", "#", "█", "█"},
    {STEP_PARTS + PART_COLLECTIVE, "communication", "35", "c", "c", "█"},
    {STEP_PARTS + PART_DEVICE_TO_DEVICE, "copy", "36", "d", "d", "█"},
    {STEP_PARTS + PART_INPUT, "input", "31", "i", "i", "█"},
    {STEP_PARTS + PART_OUTPUT, "output", "36", "o", "o", "▒"},
    {STEP_PARTS + PART_LAUNCH, "launch", "33", "l", "l", "█"},
    {STEP_PARTS + PART_HOST_COMPUTE, "host", "34", "=", "▒", "█"},
    {STEP_PARTS + PART_COMPILE, "compile", "35", "x", "x", "▒"},
    {STEP_PARTS + PART_OTHER, "other", "90", "-", "░", "░"},
    {STEP_PERIOD, "until the next step", "90", ".", "·", "·"},
    {0},
};

static const struct bar_segment device_segments[] = {
    {DEVICE_COMPUTE, "compute", "32", "#", "█", "█"},
    {DEVICE_EXPOSED, "exposed communication", "35", "c", "c", "█"},
    {DEVICE_COPY, "copy", "36", "d", "d", "█"},
    {DEVICE_IDLE, "idle", "90", "-", "░", "░"},
    {0},
};
/* clang-format on */

/* A terminal shows these whenever they tell rows apart. */
static const column_set telling_columns[ROW_KIND_COUNT] = {
    COLUMN_BIT(STEP_HOST),
    COLUMN_BIT(DEVICE_HOST) | COLUMN_BIT(DEVICE_EXPOSED),
    COLUMN_BIT(GAP_HOST) | COLUMN_BIT(GAP_DEVICE),
    COLUMN_BIT(STEP_EVENT_HOST),
};

struct showing {
    struct cli *cli;
    struct results *results;
    size_t count;
    column_set hidden;                  /* on a terminal: what is the same or zero in every row */
    const struct bar_segment *segments; /* NULL for no bars */
    double full_width_ps;
    struct buffer note;
};

static const union value *row_at(const struct showing *showing, size_t index)
{
    return results_row(showing->results, showing->results->view, index);
}

static void fill_row(void *context, size_t row, struct cell *cells, struct arena *scratch)
{
    const struct showing *showing = context;
    (void)scratch;
    results_fill(showing->results, showing->results->view, row, cells);
    for (column_set hidden = showing->hidden; hidden; hidden &= hidden - 1)
        cells[__builtin_ctzll(hidden)].kind = CELL_EMPTY;
    if (showing->segments == step_segments && step_is_whole(row_at(showing, row)) &&
        !(showing->cli->view.requested & COLUMN_BIT(STEP_PARTIAL)))
        cells[STEP_PARTIAL].kind = CELL_EMPTY;
}

static double length_ps(const struct bar_segment *segment, const struct cell *cells)
{
    int128 length = cell_to_integer(&cells[segment->column], 0);
    if (segment->column == STEP_PERIOD)
        length -= cell_to_integer(&cells[STEP_TIME], 0);
    return length > 0 ? (double)length : 0;
}

static double total_ps(const struct showing *showing, const struct cell *cells)
{
    double total = 0;
    for (const struct bar_segment *segment = showing->segments; segment->label; segment++)
        total += length_ps(segment, cells);
    return total;
}

static void print_segment(const struct screen *screen, const struct bar_segment *segment,
                          size_t width, struct buffer *out)
{
    screen_style(screen, width ? segment->color : NULL, out);
    for (size_t i = 0; i < width; i++)
        buffer_text(out, !screen->has_unicode ? segment->ascii
                         : screen->has_color  ? segment->colored
                                              : segment->plain);
    screen_style(screen, width ? "39" : NULL, out);
}

/* A step that is too long for the scale is shrunk to fit, and marked. The wait after it is cut. */
static void draw_bar(void *context, const struct screen *screen, const struct cell *cells,
                     size_t width, struct buffer *out)
{
    const struct showing *showing = context;
    bool is_step = showing->segments == step_segments;
    bool overflows = is_step && total_ps(showing, cells) > showing->full_width_ps;
    double own_ps = (double)cell_to_integer(&cells[is_step ? STEP_TIME : DEVICE_ELAPSED], 0);
    double scale_ps = MAX(MAX(own_ps, showing->full_width_ps), 1), sum_ps = 0;
    size_t drawn = 0, room = width - overflows;
    for (const struct bar_segment *segment = showing->segments; segment->label; segment++) {
        sum_ps += length_ps(segment, cells);
        size_t end = (size_t)round(MIN(sum_ps / scale_ps, 1) * (double)room);
        end = MAX(end, MAX(drawn, sum_ps > 0 && 2 * sum_ps >= own_ps));
        print_segment(screen, segment, end - drawn, out);
        drawn = end;
    }
    buffer_printf(out, "%*s", (int)(width - drawn), overflows ? ">" : "");
}

static int compare_reals(const void *first, const void *second)
{
    return COMPARE(*(const double *)first, *(const double *)second);
}

/* One slow step, such as the first, must not squeeze all others. */
static int choose_scale(struct showing *showing)
{
    double *totals_ps = memory_resize(NULL, showing->count, sizeof *totals_ps);
    struct cell cells[TABLE_MAX_COLUMNS];
    if (!totals_ps)
        return -1;
    for (size_t i = 0; i < showing->count; i++) {
        results_fill(showing->results, ROWS_STEPS, i, cells);
        totals_ps[i] = total_ps(showing, cells);
    }
    qsort(totals_ps, showing->count, sizeof *totals_ps, compare_reals);
    for (size_t i = 0; i < showing->count; i++)
        if (totals_ps[i] <= 2.5 * totals_ps[showing->count * 3 / 4])
            showing->full_width_ps = totals_ps[i];
    free(totals_ps);
    return 0;
}

/* Names the segments that occur, and hides the columns of the others. */
static void print_legend(struct showing *showing)
{
    struct cell cells[TABLE_MAX_COLUMNS];
    struct screen screen;
    column_set seen = 0;
    size_t used = 0;
    screen_init(&screen, &showing->cli->view, showing->cli->out.is_terminal);
    for (size_t i = 0; i < showing->count; i++) {
        results_fill(showing->results, showing->results->view, i, cells);
        for (const struct bar_segment *segment = showing->segments; segment->label; segment++)
            seen |= length_ps(segment, cells) ? COLUMN_BIT(segment->column) : 0;
    }
    for (const struct bar_segment *segment = showing->segments; segment->label; segment++) {
        size_t width = strlen(segment->label) + 4;
        if (!(seen & COLUMN_BIT(segment->column))) {
            showing->hidden |= segment->column == STEP_PERIOD ? 0 : COLUMN_BIT(segment->column);
            continue;
        }
        buffer_text(&showing->note, used + width > screen.width ? "\n" : used ? "  " : "");
        used = used + width > screen.width ? width : used + width;
        print_segment(&screen, segment, 1, &showing->note);
        buffer_printf(&showing->note, " %s", segment->label);
    }
    buffer_char(&showing->note, '\n');
}

static bool is_constant(const struct showing *showing, size_t column)
{
    const union value *row = row_at(showing, 0);
    union value first = row ? row[column] : (union value){0};
    for (size_t i = 1; i < showing->count && row; i++)
        if ((row = row_at(showing, i)) && row[column].number != first.number)
            return false;
    return true;
}

/* What is the same in every row is said once, below them. */
static void say_once(struct showing *showing, size_t column, const char *words)
{
    const union value *row = is_constant(showing, column) ? row_at(showing, 0) : NULL;
    if (row)
        showing->hidden |= COLUMN_BIT(column);
    if (!row || !row[column].text)
        return;
    buffer_text(&showing->note, words);
    escape(&showing->note, text_of(row[column].text), ESCAPE_TERMINAL);
}

static int prepare_screen(struct showing *showing)
{
    static const char *const nouns[ROW_KIND_COUNT] = {"step", "device", "gap", "event"};
    struct cli *cli = showing->cli;
    enum row_kind view = showing->results->view;
    showing->segments = view == ROWS_STEPS     ? step_segments
                        : view == ROWS_DEVICES ? device_segments
                                               : NULL;
    if (view == ROWS_STEPS && choose_scale(showing))
        return -1;
    if (showing->segments)
        print_legend(showing);
    if (view == ROWS_GAPS && !cli->topk && cli->out.is_terminal)
        cli->topk = GAPS_ON_SCREEN;
    if (cli->topk && cli->topk < showing->count)
        buffer_printf(&showing->note, "%zu of ", (size_t)cli->topk);
    buffer_printf(&showing->note, "%zu %s%s", showing->count, nouns[view],
                  showing->count == 1 ? "" : "s");
    if (view == ROWS_GAPS)
        say_once(showing, GAP_DEVICE, " of ");
    say_once(showing, host_columns[view], " on ");
    if (view == ROWS_STEPS)
        say_once(showing, STEP_FOUND_BY, ", found by ");
    if (view == ROWS_DEVICES && is_constant(showing, DEVICE_OVERLAPPED) &&
        !row_at(showing, 0)[DEVICE_OVERLAPPED].number)
        showing->hidden |= COLUMN_BIT(DEVICE_OVERLAPPED);
    showing->hidden &= ~cli->view.requested;
    cli->view.requested |= telling_columns[view] & ~showing->hidden;
    return 0;
}

static int128 weigh_gap(void *context, size_t row)
{
    return row_at(context, row)[GAP_TIME].number;
}

static const char *style_step(void *context, size_t row)
{
    return step_is_whole(row_at(context, row)) ? NULL : "2";
}

int views_write(struct cli *cli, struct results *results)
{
    struct showing showing = {
        .cli = cli, .results = results, .count = results_count(results, results->view)};
    int result = cli->format == FORMAT_TABLE ? prepare_screen(&showing) : 0;
    struct report report = {
        .row_count = showing.count,
        .context = &showing,
        .fill = fill_row,
        .weight = results->view == ROWS_GAPS ? weigh_gap : NULL,
        .note_below = buffer_view(&showing.note),
        .style = results->view == ROWS_STEPS ? style_step : NULL,
        .draw = showing.segments ? draw_bar : NULL,
    };
    result = result || report_write(cli, &report) || results_check(results) ? -1 : 0;
    buffer_free(&showing.note);
    return result;
}
