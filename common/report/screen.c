#include "common/report/screen.h"

#include <langinfo.h>
#include <locale.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

#include "common/bytes/escape.h"
#include "common/bytes/wire.h"
#include "common/report/units.h"

/* In character cells. */
enum {
    GAP = 2,
    DEFAULT_WIDTH = 160,
    TEXT_WIDTH = 22,
    NARROWEST = 6,
    BAR_WIDTH = 10,
    PICTURE_WIDTH = 20
};

void screen_init(struct screen *screen, const struct view *view, bool is_terminal)
{
    struct winsize size;
    uint64_t width = 0;
    if (!str_to_u64(str_from(getenv("COLUMNS")), &width) && is_terminal &&
        !ioctl(STDOUT_FILENO, TIOCGWINSZ, &size))
        width = size.ws_col;
    setlocale(LC_CTYPE, "");
    *screen = (struct screen){
        .view = view,
        .width = width ? MIN(width, 1 << 16) : DEFAULT_WIDTH,
        .has_color = is_terminal && !str_from(getenv("NO_COLOR")).size &&
                     !str_is(str_from(getenv("TERM")), "dumb"),
        .has_unicode = !strcmp(nl_langinfo(CODESET), "UTF-8"),
    };
    for (size_t i = 0; i < view->column_count; i++)
        screen->columns[screen->column_count++] = (struct screen_column){
            .index = view->columns[i], .column = &view->table->columns[view->columns[i]]};
}

void screen_style(const struct screen *screen, const char *code, struct buffer *out)
{
    if (screen->has_color && code)
        buffer_printf(out, "\033[%sm", code);
}

/* Takes characters off the start of valid UTF-8 while they fit, and returns their width. */
static size_t take_width(struct str *text, size_t limit)
{
    size_t width = 0;
    while (width + 8 <= MIN(limit, text->size) &&
           !(load_le64(text->data + width) & 0x8080808080808080))
        width += 8;
    while (width < MIN(limit, text->size) && !(text->data[width] & 0x80))
        width++;
    *text = str_after(*text, width);
    while (text->size) {
        size_t size = 1, cells = 1;
        wchar_t wide;
        while (size < text->size && (text->data[size] & 0xc0) == 0x80)
            size++;
        if (size > 1 && mbrtowc(&wide, text->data, size, &(mbstate_t){0}) == size &&
            wcwidth(wide) >= 0)
            cells = (size_t)wcwidth(wide);
        if (width + cells > limit)
            break;
        width += cells;
        *text = str_after(*text, size);
    }
    return width;
}

static size_t width_of(struct str text)
{
    return take_width(&text, SIZE_MAX);
}

static bool is_text(const struct screen_column *shown)
{
    return shown->column->type == COLUMN_TEXT || shown->column->type == COLUMN_ANY;
}

static bool is_main(const struct screen_column *shown)
{
    return shown->column->flags & COLUMN_MAIN;
}

static struct str heading_of(const struct screen_column *shown)
{
    return str_from(shown->column->heading ? shown->column->heading : shown->column->name);
}

void screen_measure(struct screen *screen, const struct cell *cells, size_t indent_width)
{
    struct buffer text = {0};
    for (struct screen_column *shown = screen->columns;
         shown < screen->columns + screen->column_count; shown++) {
        text.size = 0;
        units_print_cell(&text, shown->column, &cells[shown->index]);
        size_t width = width_of(buffer_view(&text)) + (is_main(shown) ? indent_width : 0);
        shown->natural_width = MAX(shown->natural_width, width);
    }
    buffer_free(&text);
}

static size_t used_width(const struct screen *screen)
{
    size_t used = screen->bar_width ? screen->bar_width + GAP : 0;
    for (size_t i = 0; i < screen->column_count; i++)
        used += screen->columns[i].width ? screen->columns[i].width + GAP : 0;
    return used ? used - GAP : 0;
}

static unsigned rank_of(const struct screen *screen, const struct screen_column *shown)
{
    return screen->view->requested & COLUMN_BIT(shown->index) ? 1 : shown->column->screen_rank;
}

/* Gives the column its smallest useful width, or leaves out a minor column that does not fit. */
static void show_column(struct screen *screen, struct screen_column *shown)
{
    size_t enough = is_main(shown) ? MAX(screen->width * 2 / 5, TEXT_WIDTH) : TEXT_WIDTH;
    if (shown->column->flags & COLUMN_PROSE ||
        (!shown->natural_width && rank_of(screen, shown) > 1))
        return;
    shown->natural_width = MAX(shown->natural_width, heading_of(shown).size);
    shown->width = is_text(shown) ? MIN(shown->natural_width, enough) : shown->natural_width;
    if (rank_of(screen, shown) > 1 && used_width(screen) > screen->width)
        shown->width = 0;
}

/* Fits the total width, one cell at a time: narrows the widest text column, or widens the narrowest
 * one that is cut. The main column counts as half its width, so it gets twice the room. */
static void fit_text_columns(struct screen *screen)
{
    struct screen_column *end = screen->columns + screen->column_count;
    for (size_t used = used_width(screen); used != screen->width;) {
        bool is_over = used > screen->width;
        struct screen_column *chosen = NULL;
        for (struct screen_column *shown = screen->columns; shown < end; shown++) {
            if (!is_text(shown) || !shown->width ||
                (is_over ? shown->width <= NARROWEST : shown->width == shown->natural_width))
                continue;
            size_t own = shown->width / (is_main(shown) + 1);
            if (!chosen || (own > chosen->width / (is_main(chosen) + 1)) == is_over)
                chosen = shown;
        }
        if (!chosen)
            return;
        chosen->width += is_over ? -1 : 1;
        used += is_over ? -1 : 1;
    }
}

void screen_fit(struct screen *screen)
{
    enum { PICTURE_RANK = 1, BAR_RANK = 2, LOWEST_RANK = 20 };
    for (unsigned rank = 1; rank <= LOWEST_RANK; rank++) {
        for (size_t i = 0; i < screen->column_count; i++) {
            struct screen_column *shown = &screen->columns[i];
            if (rank_of(screen, shown) == rank)
                show_column(screen, shown);
            if (screen->draw ? !is_text(shown) : shown->column->flags & COLUMN_BAR)
                screen->bar_position = i + 1;
        }
        if (rank == (screen->draw ? PICTURE_RANK : BAR_RANK) && screen->bar_position) {
            screen->bar_width = screen->draw ? MAX(screen->width / 4, PICTURE_WIDTH) : BAR_WIDTH;
            if (used_width(screen) > screen->width + (screen->draw ? TEXT_WIDTH / 2 : 0))
                screen->bar_width = 0;
        }
    }
    fit_text_columns(screen);
}

static void pad(struct buffer *out, size_t width)
{
    char *at = buffer_reserve(out, width);
    if (at) {
        memset(at, ' ', width);
        out->size += width;
    }
}

static void print_fitted(const struct screen *screen, const struct screen_column *shown,
                         struct str text, size_t width, struct buffer *out)
{
    const char *ellipsis = screen->has_unicode ? "\xe2\x80\xa6" : "~";
    struct str rest = text;
    size_t used = take_width(&rest, width);
    if (!is_text(shown)) {
        pad(out, width - used);
        buffer_add(out, text);
        return;
    }
    if (!rest.size) {
        buffer_add(out, text);
    } else if (shown->column->flags & COLUMN_TAIL) {
        rest = text;
        take_width(&rest, width_of(text) - width + 1);
        if (width_of(rest) >= width)
            take_width(&rest, 2);
        buffer_text(out, ellipsis);
        buffer_add(out, rest);
        used = width_of(rest) + 1;
    } else {
        rest = text;
        used = take_width(&rest, width - 1) + 1;
        buffer_add(out, str_head(text, text.size - rest.size));
        buffer_text(out, ellipsis);
    }
    pad(out, width - MIN(used, width));
}

static void print_bar(const struct screen *screen, const struct cell *percent, struct buffer *out)
{
    double share = percent->kind ? MAX(MIN(percent->real, 100), 0) / 100 : 0;
    size_t eighths = (size_t)(share * 8 * (double)screen->bar_width + 0.5);
    screen_style(screen, "36", out);
    for (size_t i = 0; i < screen->bar_width; i++, eighths -= MIN(eighths, 8)) {
        char block[] = {'\xe2', '\x96', (char)(0x90 - MIN(eighths, 8))}; /* U+2588 to U+258F */
        buffer_add(out, screen->has_unicode && eighths ? STR_OF(block)
                        : eighths >= 4                 ? STR("#")
                                                       : STR(" "));
    }
    screen_style(screen, "39", out);
}

/* `cells` is NULL for the headings. */
static void print_line(const struct screen *screen, const struct cell *cells, struct str indent,
                       const char *style, struct buffer *out)
{
    struct buffer text = {0};
    buffer_reserve(&text, 2 * DEFAULT_WIDTH);
    screen_style(screen, style, out);
    size_t start = out->size;
    for (size_t i = 0; i < screen->column_count; i++) {
        const struct screen_column *shown = &screen->columns[i];
        text.size = 0;
        if (shown->width) {
            if (cells) {
                buffer_add(&text, is_main(shown) ? indent : STR(""));
                units_print_cell(&text, shown->column, &cells[shown->index]);
            } else {
                escape(&text, heading_of(shown), ESCAPE_TERMINAL);
            }
            print_fitted(screen, shown, buffer_view(&text), shown->width, out);
            pad(out, GAP);
        }
        if (!screen->bar_width || screen->bar_position != i + 1)
            continue;
        if (cells && screen->draw)
            screen->draw(screen->context, screen, cells, screen->bar_width, out);
        else if (cells)
            print_bar(screen, &cells[shown->index], out);
        pad(out, GAP + (cells ? 0 : screen->bar_width));
    }
    while (out->size > start && out->data[out->size - 1] == ' ')
        out->size--;
    screen_style(screen, style ? "" : NULL, out);
    buffer_char(out, '\n');
    buffer_free(&text);
}

void screen_print_header(const struct screen *screen, struct buffer *out)
{
    print_line(screen, NULL, STR(""), "1", out);
}

static void print_wrapped(const struct screen *screen, struct str text, size_t margin,
                          struct buffer *out)
{
    for (struct str paragraph; text.size && str_split(&text, '\n', &paragraph);) {
        /* A paragraph with colour codes is a legend, which the caller has laid out. */
        size_t width = str_contains(paragraph, "\033")
                           ? SIZE_MAX
                           : MAX(screen->width, NARROWEST + margin) - margin;
        do {
            struct str rest = paragraph;
            take_width(&rest, width);
            struct str line = str_head(paragraph, paragraph.size - rest.size);
            if (rest.size && str_contains(line, " "))
                line.size -= str_last_part(line, " ").size;
            paragraph = str_after(paragraph, line.size);
            pad(out, margin);
            buffer_add(out, str_head(line, line.size - str_ends(line, " ")));
            buffer_char(out, '\n');
        } while (paragraph.size);
    }
}

void screen_print_note(const struct screen *screen, struct str text, struct buffer *out)
{
    print_wrapped(screen, text, 0, out);
}

void screen_print_row(const struct screen *screen, const struct cell *cells, struct str indent,
                      const char *style, struct buffer *out)
{
    print_line(screen, cells, indent, style, out);
    for (const struct screen_column *shown = screen->columns;
         shown < screen->columns + screen->column_count; shown++) {
        if (!(shown->column->flags & COLUMN_PROSE) || !cells[shown->index].kind)
            continue;
        struct buffer text = {0};
        buffer_printf(&text, "%s: ", shown->column->name);
        units_print_cell(&text, shown->column, &cells[shown->index]);
        print_wrapped(screen, buffer_view(&text), 2 * GAP, out);
        buffer_free(&text);
    }
}
