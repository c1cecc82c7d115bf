/* --help. The bash completion reads options, formats and columns from this layout. */
#include "common/report/cli.h"

enum { HELP_COLUMN = 28, HELP_WIDTH = 79 };

/* Appends the wrapped help text to the line that began at `start`. */
static void print_explanation(struct buffer *out, size_t start, const char *help)
{
    struct str rest = str_from(help), word;
    for (size_t column = out->size - start; str_split(&rest, ' ', &word); column += word.size) {
        if (column + 1 + word.size > HELP_WIDTH) {
            buffer_char(out, '\n');
            column = 0;
        }
        do
            buffer_char(out, ' ');
        while (++column < HELP_COLUMN);
        buffer_add(out, word);
    }
    buffer_char(out, '\n');
}

static void print_options(struct buffer *out, const struct cli_option *option)
{
    for (; option->name; option++) {
        size_t start = out->size;
        buffer_printf(out, option->key < 128 ? "  -%c, " : "      ", option->key);
        buffer_printf(out, option->argument ? "--%s %s " : "--%s ", option->name, option->argument);
        print_explanation(out, start, option->help);
    }
}

static void print_item(struct buffer *out, const char *name, const char *mark, const char *help)
{
    size_t start = out->size;
    buffer_printf(out, "  %s%s", name, mark);
    print_explanation(out, start, help);
}

int cli_print_help(const struct program_info *program, struct sink *sink)
{
    struct buffer *out = &sink->pending;
    const struct cli_format *format;
    buffer_printf(out, "Usage: %s [OPTION]... [FILE|DIRECTORY]...\n%s\n\nOptions:\n", program->name,
                  program->summary);
    print_options(out, program->options);
    if (program->compares)
        print_options(out, cli_compare_options);
    print_options(out, cli_common_options);

    buffer_text(out, "\nFormats:\n");
    for (unsigned i = 0; (format = cli_format_at(program, i)); i++)
        print_item(out, format->name, "", format->help);

    for (const struct table *const *table = program->tables; *table; table++) {
        buffer_printf(out, "\nColumns of %s (* by default):\n", (*table)->summary);
        for (const struct column *column = (*table)->columns;
             column < (*table)->columns + (*table)->column_count; column++)
            print_item(out, column->name, column->flags & COLUMN_DEFAULT ? " *" : "", column->help);
    }
    buffer_printf(out, "\nSee %s(1) and xspace-tools(7).\n", program->name);
    return sink_drain(sink);
}
