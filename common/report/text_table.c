#include "common/report/text_table.h"

#include "common/report/sum_rows.h"
#include "common/report/text_lines.h"

/* Limits that end the reading of text which is no table. */
enum {
    HEADER_SEARCH_LIMIT_BYTES = 1 << 30,
    HEADER_SEARCH_LIMIT_LINES = 10000000,
    TITLE_LIMIT_BYTES = 1 << 20,
    TITLE_LIMIT_LINES = 10000,
    ROWLESS_LIMIT_LINES = 1 << 20, /* a spreadsheet may save all of its empty rows */
};

static const char delimiters[] = "\t,;";

struct text_table {
    const struct row_reader *reader;
    const struct lookalike_table *lookalikes;
    const struct table *table;
    struct text_lines lines;
    ARRAY(int) columns; /* for each field its column, or -1 */
    column_set present;
    bool has_header, is_past_header;
    size_t title_line; /* the first title that no header has followed yet, or 0 */
    size_t title_count, title_bytes;
    size_t rowless_lines; /* since the last row */
    char decimal_mark;    /* 0 until a number has shown it */
    size_t decimal_mark_line;
    struct buffer last_cell; /* of the previous row */
    struct sum_rows sum_rows;
};

static bool is_number(struct str text)
{
    text = str_trim(text);
    return text.size && strchr("0123456789", text.data[str_starts(text, "-") && text.size > 1]);
}

/* The summary of the lookalike table that has this column, or NULL. */
static const char *find_lookalike(const struct text_table *text, struct str column)
{
    for (const struct lookalike_table *table = text->lookalikes; table && table->column; table++)
        if (str_is_nocase(column, table->column))
            return table->summary;
    return NULL;
}

/* Also true of the header of another table, which has a column of times such as "step_ns". */
static bool is_header(const struct text_table *text)
{
    size_t known = 0;
    bool has_essential = false, has_time = false, has_space = false;
    ARRAY_EACH (field, &text->lines.fields)
        if (is_number(*field))
            return false;
    ARRAY_EACH (field, &text->lines.fields) {
        struct str name = str_trim(*field);
        int column = table_find(text->table, name);
        known += column >= 0;
        has_essential |= column >= 0 && text->table->columns[column].flags & COLUMN_ESSENTIAL;
        has_time |= str_ends(name, "_ns");
        has_space |= str_contains(name, " ") || str_contains(name, "\t");
    }
    return has_essential || (known > 1 && 2 * known > text->lines.fields.count) ||
           (has_time && !has_space && text->lines.fields.count > 1);
}

static int take_header(struct text_table *text)
{
    const struct table *table = text->table;
    column_set essential = table_columns_with(table, COLUMN_ESSENTIAL);
    text->columns.count = text->present = 0;
    ARRAY_EACH (field, &text->lines.fields) {
        int column = table_find(table, str_trim(*field));
        if (column < 0 && find_lookalike(text, str_trim(*field)))
            return fail("this is the header of %s, but %s are needed here",
                        find_lookalike(text, str_trim(*field)), table->summary);
        if (column >= 0 && text->present & COLUMN_BIT(column))
            return fail("the header has column %s twice; remove one", table->columns[column].name);
        if (ARRAY_ADD(&text->columns, column))
            return -1;
        text->present |= column < 0 ? 0 : COLUMN_BIT(column);
    }
    if (!(text->present & essential))
        return fail("the header lacks column %s, which is needed to read %s",
                    table->columns[__builtin_ctzll(essential)].name, table->summary);
    text->has_header = true;
    text->decimal_mark = 0;
    return 0;
}

/* If the header fits no table, the message is about the first table. */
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

static int fail_without_header(const struct text_table *text)
{
    if (text->reader->least_default_columns)
        return fail("line 1: there is no header, and the rows do not have the default columns of "
                    "%s; keep the header line, or give a capture",
                    text->table->summary);
    return fail("line 1: this text has no header of %s; keep the header line, or give a capture",
                text->table->summary);
}

/* The layout of a row that would fit the default columns. */
struct default_layout {
    char delimiter; /* 0 until such a row is found */
    size_t column_count;
};

static void note_default_layout(const struct text_table *text, struct default_layout *layout)
{
    const struct text_lines *lines = &text->lines;
    size_t least = text->reader->least_default_columns,
           most = (size_t)__builtin_popcountll(table_columns_with(text->table, COLUMN_DEFAULT));
    if (!layout->delimiter && least && least <= lines->cell_count && lines->cell_count <= most &&
        lines->fields.count && is_number(lines->fields.items[0]))
        *layout = (struct default_layout){.delimiter = lines->delimiter,
                                          .column_count = lines->cell_count};
}

static int use_default_columns(struct text_table *text, struct default_layout layout)
{
    if (!layout.delimiter)
        return fail_without_header(text);
    text->lines.delimiter = layout.delimiter;
    for (size_t i = 0; text->columns.count < layout.column_count; i++) {
        if (!(text->table->columns[i].flags & COLUMN_DEFAULT))
            continue;
        text->present |= COLUMN_BIT(i);
        if (ARRAY_ADD(&text->columns, (int)i))
            return -1;
    }
    return 0;
}

/* Whether some cell is only a number, under any of the delimiters. Every row has such a cell, and
 * no header has. This is much faster than splitting the line. */
static bool has_number_cell(struct str line)
{
    bool has_digit = false, has_other = false;
    for (size_t i = 0; i < line.size; i++) {
        char c = line.data[i];
        bool is_delimiter = c == '\t' || c == ',' || c == ';';
        if (is_delimiter && has_digit && !has_other)
            return true;
        has_digit = !is_delimiter && (has_digit || is_digit(c));
        has_other = !is_delimiter &&
                    (has_other || !(is_digit(c) || c == '.' || c == '-' || c == '"' || c == ' '));
    }
    return has_digit && !has_other;
}

/* Counts a line that is neither a row, a header nor blank. False once there are too many. */
static bool count_title(struct text_table *text, struct str line)
{
    text->title_bytes += line.size;
    return ++text->title_count <= TITLE_LIMIT_LINES && text->title_bytes <= TITLE_LIMIT_BYTES;
}

/* Tries each delimiter, and leaves the line split if it is a header. */
static bool try_as_header(struct text_table *text, struct str line, struct default_layout *layout)
{
    for (const char *delimiter = delimiters; *delimiter; delimiter++) {
        text->lines.delimiter = *delimiter;
        if ((layout->delimiter && *delimiter != layout->delimiter) ||
            !text_lines_split(&text->lines, line))
            continue;
        if (is_header(text))
            return true;
        note_default_layout(text, layout);
    }
    return false;
}

/* `sort` may have moved the header anywhere, and the rows before it cannot be read without it. So
 * this looks ahead for the header, and splits only the first lines and those without a number. */
static int find_layout(struct text_table *text)
{
    struct text_lines *lines = &text->lines;
    struct default_layout layout = {0};
    bool is_blank = true;
    struct str line;
    int found;
    while ((found = text_lines_look(lines, &line)) > 0) {
        if (lines->looked_bytes > HEADER_SEARCH_LIMIT_BYTES ||
            lines->number > HEADER_SEARCH_LIMIT_LINES)
            return fail("no header is within the limit of the first GiB or %d lines",
                        HEADER_SEARCH_LIMIT_LINES);
        if (!str_trim(line).size)
            continue;
        bool is_near_start = is_blank || (lines->number <= TITLE_LIMIT_LINES &&
                                          lines->looked_bytes <= TITLE_LIMIT_BYTES);
        bool may_be_row = has_number_cell(line);
        is_blank = false;
        if ((is_near_start || !may_be_row) && try_as_header(text, line, &layout))
            return choose_table(text) ? fail_in("line %zu", lines->number) : 0;
        if (!may_be_row && !count_title(text, line))
            return fail_without_header(text);
    }
    if (!found && is_blank)
        return fail(
            "it has only blank lines; did the command before this one fail, or match nothing?");
    return found ? -1 : use_default_columns(text, layout);
}

static size_t digits_at(struct str text, size_t start)
{
    size_t end = start;
    while (end < text.size && is_digit(text.data[end]))
        end++;
    return end - start;
}

/* Spreadsheets swap point and comma by language. A mark before exactly three digits may group
 * thousands. A mark before any other number of digits is the decimal mark. */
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

/* A last line without a line end may be an editor's work, or a truncated file that has lost digits.
 * If the last column is constant, the previous row shows which. */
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

static int parse_row(struct text_table *text, struct cell *cells)
{
    const struct text_lines *lines = &text->lines;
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
    return check_last_cell(text);
}

static int take_row(struct text_table *text)
{
    struct cell cells[TABLE_MAX_COLUMNS] = {0};
    size_t line = text->lines.number;
    text->rowless_lines = 0;
    if (parse_row(text, cells))
        return fail_in("line %zu", line);
    if (sum_rows_add(&text->sum_rows, text->table, cells, line))
        return -1;
    if (text->reader->row(text->reader->context, text->table, cells, text->present))
        return fail_in("line %zu", line);
    return 0;
}

/* A title or a comment fills only a few cells, and starts with a word. */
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

static int take_record(struct text_table *text, struct str record)
{
    struct text_lines *lines = &text->lines;
    bool is_split = text_lines_split(lines, record);
    bool is_before_header = text->has_header && !text->is_past_header;
    if (!is_split && (!is_before_header || is_number(record) || str_contains(record, "\n")))
        return fail("line %zu: a quote is misplaced or not closed", lines->number);
    if (!is_split || !lines->fields.count)
        return 0;
    if (is_header(text)) {
        /* Rows before the first header belong with the rows after it. */
        if (!is_before_header && sum_rows_end_section(&text->sum_rows))
            return -1;
        text->is_past_header = true;
        text->title_line = text->title_count = text->title_bytes = 0;
        return take_header(text) ? fail_in("line %zu", lines->number) : 0;
    }
    if (!is_title(text))
        return text->title_line ? stray_line(text) : take_row(text);
    if (is_before_header)
        return 0;
    text->title_line = text->title_line ? text->title_line : lines->number;
    return count_title(text, record) ? 0 : stray_line(text);
}

static int read_rows(struct text_table *text)
{
    struct str record;
    int found;
    text_lines_rewind(&text->lines);
    while ((found = text_lines_take(&text->lines, &record)) > 0) {
        if (++text->rowless_lines > ROWLESS_LIMIT_LINES)
            return fail("line %zu: the limit of %d lines without a row is passed",
                        text->lines.number, ROWLESS_LIMIT_LINES);
        if (record.size && take_record(text, record))
            return -1;
    }
    if (found < 0)
        return -1;
    return text->title_line ? stray_line(text) : sum_rows_end_file(&text->sum_rows);
}

int text_table_read(struct source *source, const struct row_reader *reader,
                    const struct lookalike_table *lookalikes)
{
    struct text_table text = {
        .reader = reader, .lookalikes = lookalikes, .table = reader->tables[0]};
    text_lines_init(&text.lines, source);
    bool broken = find_layout(&text) || read_rows(&text);
    text_lines_free(&text.lines);
    ARRAY_FREE(&text.columns);
    buffer_free(&text.last_cell);
    return broken ? -1 : memory_check();
}
