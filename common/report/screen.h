/* Rows for a person: aligned, in readable units, and fitted to the terminal's width.
 * Initialise, measure rows, fit, then print. Printing is safe from many threads. */
#pragma once

#include "common/report/table.h"

struct screen_column {
    size_t index;
    const struct column *column;
    size_t natural_width, width; /* a width of 0 hides the column */
};

struct screen {
    const struct view *view;
    size_t width;
    bool has_color, has_unicode;

    /* Optional: draws a picture of the row in exactly `width` cells, after the numbers. The picture
     * replaces the bar of a COLUMN_BAR. */
    void (*draw)(void *context, const struct screen *screen, const struct cell *cells, size_t width,
                 struct buffer *out);
    void *context;

    struct screen_column columns[TABLE_MAX_COLUMNS];
    size_t column_count;

    /* private */
    size_t bar_width, bar_position; /* the bar follows that many columns */
};

/* The width is $COLUMNS, else the terminal's, else 160. */
void screen_init(struct screen *screen, const struct view *view, bool is_terminal);

void screen_measure(struct screen *screen, const struct cell *cells, size_t indent_width);

/* Hides empty columns, and those of the highest `screen_rank` until the row fits. Text columns
 * share the width that remains. */
void screen_fit(struct screen *screen);

void screen_print_header(const struct screen *screen, struct buffer *out);

/* `indent` precedes the main column; `style` is for screen_style(), or NULL. */
void screen_print_row(const struct screen *screen, const struct cell *cells, struct str indent,
                      const char *style, struct buffer *out);

/* Wraps text, which is already escaped, at the width. */
void screen_print_note(const struct screen *screen, struct str text, struct buffer *out);

/* Writes an SGR code such as "1" for bold, or "" to reset. Does nothing without colour. */
void screen_style(const struct screen *screen, const char *code, struct buffer *out);
