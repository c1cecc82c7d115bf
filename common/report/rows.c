#include "common/report/rows.h"

#include <csv.h>

#include "common/bytes/escape.h"
#include "common/capture/records.h"

void json_print_text(struct buffer *out, struct str text)
{
    buffer_char(out, '"');
    escape(out, text, ESCAPE_JSON);
    buffer_char(out, '"');
}

static void print_tsv_text(struct buffer *out, struct str text)
{
    /* Spreadsheets, and so our reader, take a cell in quotes for a quoted one. */
    if (text.data[0] == '"' && str_ends(text, "\"")) {
        buffer_text(out, "\\x22");
        text = str_after(text, 1);
    }
    escape(out, text, ESCAPE_TSV);
}

bool csv_needs_guard(struct str text)
{
    while (str_starts(text, "'") || str_starts(text, " "))
        text = str_after(text, 1);
    return text.size && text.data[0] && strchr("=+-@\t\r\n", text.data[0]);
}

static void print_csv_text(struct buffer *out, struct str text)
{
    size_t start = out->size;
    if (csv_needs_guard(text))
        buffer_char(out, '\'');
    escape(out, text, ESCAPE_CSV);
    size_t size = out->size - start;
    const char *plain = buffer_string(out) + (size ? start : 0);
    if (!strpbrk(plain, ",;\"\t\r\n") && str_trim(text).size == text.size)
        return;

    char *quoted = buffer_reserve(out, 2 * size + 2);
    if (!quoted)
        return;
    if (memchr(text.data, '"', text.size)) {
        size = csv_write(quoted, 2 * size + 2, out->data + start, size);
        memmove(out->data + start, quoted, size);
    } else { /* libcsv goes byte by byte, which is slow for long names */
        memmove(out->data + start + 1, out->data + start, size);
        size += 2;
        out->data[start] = out->data[start + size - 1] = '"';
    }
    out->size = start + size;
}

static void print_text(struct buffer *out, unsigned format, struct str text)
{
    (format == FORMAT_CSV     ? print_csv_text
     : format == FORMAT_JSONL ? json_print_text
                              : print_tsv_text)(out, text);
}

static void pack_table(struct buffer *out, const struct view *view)
{
    XspaceTools__Table table = XSPACE_TOOLS__TABLE__INIT;
    char *names[TABLE_MAX_COLUMNS];
    for (size_t i = 0; i < view->column_count; i++)
        names[i] = (char *)view->table->columns[view->columns[i]].name;
    table.name = (char *)view->table->name;
    table.columns = names;
    table.n_columns = view->column_count;
    record_pack(out, RECORD(TABLE, table, &table));
}

void rows_print_header(struct buffer *out, const struct view *view)
{
    if (view->format == FORMAT_PB)
        pack_table(out, view);
    for (size_t i = 0; i < view->column_count && view->format <= FORMAT_CSV; i++) {
        print_text(out, view->format, str_from(view->table->columns[view->columns[i]].name));
        buffer_text(out, i + 1 == view->column_count  ? "\n"
                         : view->format == FORMAT_CSV ? ","
                                                      : "\t");
    }
}

/* Rows can number millions, and protobuf-c takes ten times as long over their many small cells. */
static void pack_cell(struct buffer *out, const struct column *column, const struct cell *cell)
{
    enum {
        TAG_CELL = BYTES_TAG(1),
        TAG_INTEGER = VARINT_TAG(XSPACE_TOOLS__CELL__VALUE_INTEGER),
        TAG_PICOSECONDS = VARINT_TAG(XSPACE_TOOLS__CELL__VALUE_PICOSECONDS),
        TAG_REAL = FIXED64_TAG(XSPACE_TOOLS__CELL__VALUE_REAL),
        TAG_TEXT = BYTES_TAG(XSPACE_TOOLS__CELL__VALUE_TEXT),
        TAG_DECIMAL = BYTES_TAG(XSPACE_TOOLS__CELL__VALUE_DECIMAL),
    };
    size_t start = wire_begin_message(out, TAG_CELL);
    if (cell->kind == CELL_TEXT) {
        wire_put_bytes(out, TAG_TEXT, cell->text);
    } else if (cell->kind == CELL_REAL) {
        wire_put_double(out, TAG_REAL, cell->real);
    } else if (cell->kind && cell->integer == (int64_t)cell->integer) {
        wire_put_head(out, column_is_time(column) ? TAG_PICOSECONDS : TAG_INTEGER,
                      (uint64_t)cell->integer << 1 ^ -(uint64_t)(cell->integer < 0));
    } else if (cell->kind) {
        size_t digits = wire_begin_message(out, TAG_DECIMAL);
        cell_print_number(out, column, cell);
        wire_end_message(out, digits);
    }
    wire_end_message(out, start);
}

static void pack_row(struct buffer *out, const struct view *view, const struct cell *cells)
{
    buffer_char(out, 0); /* a record has a length but no tag */
    size_t record = out->size, row = wire_begin_message(out, BYTES_TAG(RECORD_CASE(ROW)));
    for (size_t i = 0; i < view->column_count; i++)
        pack_cell(out, &view->table->columns[view->columns[i]], &cells[view->columns[i]]);
    wire_end_message(out, row);
    wire_end_message(out, record);
}

void rows_print(struct buffer *out, const struct view *view, const struct cell *cells)
{
    bool is_json = view->format == FORMAT_JSONL;
    if (view->format == FORMAT_PB) {
        pack_row(out, view, cells);
        return;
    }
    for (size_t i = 0; i < view->column_count; i++) {
        const struct column *column = &view->table->columns[view->columns[i]];
        const struct cell *cell = &cells[view->columns[i]];
        if (i || is_json)
            buffer_char(out, (char)(view->format == FORMAT_TSV ? '\t' : i ? ',' : '{'));
        if (is_json) {
            json_print_text(out, str_from(column->name));
            buffer_char(out, ':');
        }
        if (cell->kind == CELL_TEXT)
            print_text(out, view->format, cell->text);
        else if (cell->kind)
            cell_print_number(out, column, cell);
        else if (is_json)
            buffer_text(out, "null");
    }
    if (is_json)
        buffer_char(out, '}');
    buffer_char(out, '\n');
}
