#include "common/report/text_table.h"

#include "common/report/text_lines.h"

enum { HEADER_SEARCH_LIMIT_BYTES = 1 << 30 };

static const char delimiters[] = "\t,;";

struct text_table {
    const struct row_reader *reader;
    const struct table *table;
    struct text_lines lines;
    ARRAY(int) columns; /* for each field its column, or -1 */
    column_set present;
    bool has_header, is_past_header;
    size_t title_line; /* one that no header has followed yet */
    char decimal_mark; /* once a number has shown it */
    size_t decimal_mark_line;
    struct buffer last_cell; /* of the row before */
};

static bool is_number(struct str text)
{
    text = str_trim(text);
    return text.size && strchr("0123456789", text.data[str_starts(text, "-") && text.size > 1]);
}

/* The report that has this column, if it is one that is easily piped to the wrong program. */
static const char *report_with(struct str name)
{
    static const char *const reports[][2] = {
        {"change_ns", "a comparison"},     {"depth", "xopprof's tree"},
        {"opcode", "xhlo's instructions"}, {"heap_events", "xhlo's modules"},
        {"step_ns", "xstep's steps"},      {"median_ns", "xstep's summary"},
        {"plane", "xspace-cat's events"},  {"capture_ns", "xkernels' rows"},
    };
    for (size_t i = 0; i < COUNT_OF(reports); i++)
        if (str_is_nocase(name, reports[i][0]))
            return reports[i][1];
    return NULL;
}

static bool is_header(const struct text_table *text)
{
    size_t known = 0;
    bool is_telling = false;
    ARRAY_EACH (field, &text->lines.fields)
        if (is_number(*field))
            return false;
    ARRAY_EACH (field, &text->lines.fields) {
        int column = table_find(text->table, str_trim(*field));
        known += column >= 0;
        is_telling |= column >= 0 ? text->table->columns[column].flags & COLUMN_ESSENTIAL
                                  : !!report_with(str_trim(*field));
    }
    return is_telling || (known > 1 && 2 * known > text->lines.fields.count);
}

static int take_header(struct text_table *text)
{
    const struct table *table = text->table;
    column_set essential = table_columns_with(table, COLUMN_ESSENTIAL);
    text->columns.count = text->present = 0;
    ARRAY_EACH (field, &text->lines.fields) {
        int column = table_find(table, str_trim(*field));
        if (column < 0 && report_with(str_trim(*field)))
            return fail("this is the header of %s, but %s are needed here",
                        report_with(str_trim(*field)), table->summary);
        if (column >= 0 && text->present & COLUMN_BIT(column))
            return fail("the header has column %s twice; remove one", table->columns[column].name);
        if (ARRAY_ADD(&text->columns, column))
            return -1;
        text->present |= column < 0 ? 0 : COLUMN_BIT(column);
    }
    if (!(text->present & essential))
        return fail("the header lacks column %s, which is needed",
                    table->columns[__builtin_ctzll(essential)].name);
    text->has_header = true;
    text->decimal_mark = 0;
    return 0;
}

/* If the header fits no table, the first one's complaint stands. */
static int choose_table(struct text_table *text)
{
    const struct table *first = text->table;
    for (const struct table *const *table = text->reader->tables; *table; table++) {
        text->table = *table;
        if (!text->table->is_state && table_columns_with(text->table, COLUMN_ESSENTIAL) &&
            !take_header(text))
            return 0;
    }
    text->table = first;
    return take_header(text);
}

static int use_default_columns(struct text_table *text, char delimiter)
{
    if (!delimiter && text->reader->takes_headerless)
        return fail("line 1: there is no header, and the rows do not have the default columns of "
                    "%s; keep the header line, or give a capture",
                    text->table->summary);
    if (!text->reader->takes_headerless)
        return fail(
            "line 1: this text has no header of %s; keep the header line, or give a capture",
            text->table->summary);
    text->lines.delimiter = delimiter;
    text->present = table_columns_with(text->table, COLUMN_DEFAULT);
    for (size_t i = 0; i < text->table->column_count; i++)
        if (text->present & COLUMN_BIT(i) && ARRAY_ADD(&text->columns, (int)i))
            return -1;
    return 0;
}

/* `sort` may have moved the header anywhere, and rows before it can only be read by it. */
static int find_layout(struct text_table *text)
{
    struct text_lines *lines = &text->lines;
    size_t default_count =
        (size_t)__builtin_popcountll(table_columns_with(text->table, COLUMN_DEFAULT));
    char default_delimiter = 0;
    bool is_blank = true;
    struct str line;
    int found;
    while ((found = text_lines_look(lines, &line)) > 0) {
        is_blank &= !str_trim(line).size;
        for (const char *delimiter = delimiters; *delimiter; delimiter++) {
            lines->delimiter = *delimiter;
            if ((default_delimiter && *delimiter != default_delimiter) ||
                !text_lines_split(lines, line))
                continue;
            if (is_header(text))
                return choose_table(text) ? fail_in("line %zu", lines->number) : 0;
            if (lines->cell_count == default_count && lines->fields.count &&
                is_number(lines->fields.items[0]))
                default_delimiter = *delimiter;
        }
        if (lines->looked_bytes > HEADER_SEARCH_LIMIT_BYTES)
            return fail("no header is within the limit of the first GiB");
    }
    if (!found && is_blank)
        return fail(
            "it has only blank lines; did the command before this one fail, or match nothing?");
    return found ? -1 : use_default_columns(text, default_delimiter);
}

static size_t digits_at(struct str text, size_t start)
{
    size_t end = start;
    while (end < text.size && is_digit(text.data[end]))
        end++;
    return end - start;
}

/* Spreadsheets swap point and comma by language. Before three digits either may group thousands,
 * but before any other number of digits it is the decimal mark. */
static int learn_decimal_mark(struct text_table *text, struct str number)
{
    for (size_t i = 0; i < number.size; i++) {
        char mark = number.data[i];
        if ((mark != '.' && mark != ',') || digits_at(number, i + 1) == 3 ||
            mark == text->decimal_mark)
            continue;
        if (text->decimal_mark)
            return fail(
                "'%.*s' has another decimal mark than line %zu; save the table again with one",
                STR_ARG(number), text->decimal_mark_line);
        text->decimal_mark = mark;
        text->decimal_mark_line = text->lines.number;
    }
    return 0;
}

static int parse_number(const struct text_table *text, const struct column *column,
                        struct str field, struct cell *cell)
{
    char plain[64], usual_mark = text->lines.delimiter == ';' ? ',' : '.';
    struct str number = {plain, 0};
    for (size_t i = 0; i < field.size && field.size <= sizeof plain; i++) {
        char c = field.data[i];
        if (c != '.' && c != ',')
            plain[number.size++] = c;
        else if (c == (text->decimal_mark ? text->decimal_mark : usual_mark))
            plain[number.size++] = '.';
        else if (!text->decimal_mark)
            return fail(
                "column %s: the '%c' in '%.*s' may mark decimals or thousands; save the table "
                "without thousands separators",
                column->name, c, STR_ARG(field));
    }
    if (cell_parse_number(number, column, cell))
        return 0;
    if (is_number(field) && (str_contains(field, "E+") || str_contains(field, "e+")))
        return fail("column %s: '%.*s' has lost digits; format the column as plain numbers, and "
                    "save it again",
                    column->name, STR_ARG(field));
    return fail("column %s: '%.*s' is not a plain %s", column->name, STR_ARG(field),
                column_is_real(column) || column_is_time(column) ? "number" : "whole number");
}

/* Editors drop the last line end, but so does a cut, which may have taken digits with it. */
static int check_last_cell(struct text_table *text)
{
    int index = text->columns.items[text->columns.count - 1];
    struct str cell = text->lines.fields.items[text->columns.count - 1],
               before = buffer_view(&text->last_cell);
    if (index < 0 || !(text->table->columns[index].flags & COLUMN_CONSTANT))
        return 0;
    if (text->lines.lacks_end && cell.size < before.size &&
        str_equal(cell, str_head(before, cell.size)))
        return fail(
            "the table is truncated in the middle of its last number; copy or write it again");
    text->last_cell.size = 0;
    buffer_add(&text->last_cell, cell);
    return 0;
}

static int take_row(struct text_table *text)
{
    const struct text_lines *lines = &text->lines;
    struct cell cells[TABLE_MAX_COLUMNS] = {0};
    if (lines->cell_count < text->columns.count || lines->fields.count > text->columns.count)
        return fail(
            "the row has %zu columns where %zu are expected; was the table cut short or edited?",
            lines->cell_count, text->columns.count);
    for (size_t i = 0; i < text->columns.count; i++) {
        int index = text->columns.items[i];
        if (index >= 0 && text->table->columns[index].type != COLUMN_TEXT &&
            learn_decimal_mark(text, lines->fields.items[i]))
            return -1;
    }
    for (size_t i = 0; i < text->columns.count; i++) {
        int index = text->columns.items[i];
        if (index < 0)
            continue;
        const struct column *column = &text->table->columns[index];
        struct str field = lines->fields.items[i];
        if (column->type == COLUMN_TEXT)
            cells[index] = cell_text(field);
        else if (str_trim(field).size && parse_number(text, column, str_trim(field), &cells[index]))
            return -1;
        if (!cells[index].kind && column->flags & COLUMN_ESSENTIAL)
            return fail("column %s is empty", column->name);
    }
    return check_last_cell(text)
               ? -1
               : text->reader->row(text->reader->context, text->table, cells, text->present);
}

/* A few cells that start with words, or a comment. */
static bool is_title(const struct text_table *text)
{
    size_t filled = 0;
    ARRAY_EACH (field, &text->lines.fields) {
        if (!filled && is_number(*field) && !str_contains(str_trim(*field), " "))
            return false;
        filled += str_trim(*field).size > 0;
    }
    for (size_t i = 0; i < text->columns.count && text->lines.cell_count >= text->columns.count;
         i++) {
        int column = text->columns.items[i];
        if (column >= 0 && text->table->columns[column].flags & COLUMN_ESSENTIAL &&
            is_number(text->lines.fields.items[i]) && filled > 1)
            return false;
    }
    return filled == 1 || 2 * filled < text->columns.count;
}

static int stray_line(const struct text_table *text)
{
    return fail("line %zu is neither a row nor a title above a header; remove it",
                text->title_line);
}

static int read_rows(struct text_table *text)
{
    struct text_lines *lines = &text->lines;
    struct str record;
    int found;
    text_lines_rewind(lines);
    while ((found = text_lines_take(lines, &record)) > 0) {
        bool is_split = text_lines_split(lines, record);
        bool is_before_header = text->has_header && !text->is_past_header;
        if (!is_split && (!is_before_header || is_number(record) || str_contains(record, "\n")))
            return fail("line %zu: a quote is misplaced or not closed", lines->number);
        if (!is_split || !lines->fields.count)
            continue;
        if (is_header(text)) {
            text->is_past_header = true;
            text->title_line = 0;
            found = take_header(text);
        } else if (is_title(text)) {
            text->title_line =
                text->title_line || is_before_header ? text->title_line : lines->number;
        } else if (text->title_line) {
            return stray_line(text);
        } else {
            found = take_row(text);
        }
        if (found < 0)
            return fail_in("line %zu", lines->number);
    }
    return !found && text->title_line ? stray_line(text) : found;
}

int text_table_read(struct source *source, const struct row_reader *reader)
{
    struct text_table text = {.reader = reader, .table = reader->tables[0]};
    text_lines_init(&text.lines, source);
    bool broken = find_layout(&text) || read_rows(&text);
    text_lines_free(&text.lines);
    ARRAY_FREE(&text.columns);
    buffer_free(&text.last_cell);
    return broken ? -1 : memory_check();
}
