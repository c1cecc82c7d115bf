#include "common/report/text_lines.h"

#include "common/bytes/escape.h"
#include "common/report/rows.h"

enum { LINE_LIMIT_BYTES = 16 << 20, LOOK_AHEAD_BYTES = 64 << 10, SEARCH_BYTES = 512 };

void text_lines_init(struct text_lines *lines, struct source *source)
{
    *lines = (struct text_lines){.source = source};
    csv_init(&lines->csv, CSV_STRICT | CSV_STRICT_FINI);
}

void text_lines_free(struct text_lines *lines)
{
    ARRAY_FREE(&lines->fields);
    arena_free(&lines->texts);
    buffer_free(&lines->scratch);
    csv_free(&lines->csv);
}

/* The offset of the first line feed or return, or the text's size. The search goes block by block,
 * because a file may have only one of the two. */
static size_t find_line_end(struct str text)
{
    for (size_t start = 0; start < text.size; start += SEARCH_BYTES) {
        struct str block = str_head(str_after(text, start), SEARCH_BYTES);
        const char *feed = memchr(block.data, '\n', block.size);
        const char *carriage =
            memchr(block.data, '\r', feed ? (size_t)(feed - block.data) : block.size);
        if (feed || carriage)
            return (size_t)((carriage ? carriage : feed) - text.data);
    }
    return text.size;
}

/* The length of the first record, or SIZE_MAX if its end is not in `text`. Only a quote at the
 * start of a field opens a quoted cell, because a title may have a lone quote elsewhere. */
static size_t find_end(struct str text, bool obeys_quotes, size_t *inner_lines)
{
    size_t size = find_line_end(text);
    *inner_lines = 0;
    if (obeys_quotes && memchr(text.data, '"', size)) {
        bool is_quoted = false;
        for (size = 0; size < text.size &&
                       (is_quoted || !(text.data[size] == '\n' || text.data[size] == '\r'));
             size++) {
            is_quoted ^= text.data[size] == '"' &&
                         (is_quoted || !size || strchr(",;\"\xbf", text.data[size - 1]));
            *inner_lines += text.data[size] == '\n';
        }
    }
    return size + 1 < text.size ? size : SIZE_MAX; /* a line feed may follow a return */
}

static int look(struct text_lines *lines, bool obeys_quotes, struct str *record)
{
    size_t size = SIZE_MAX, inner_lines = 0, wanted = 1;
    struct str text;
    lines->number = lines->next_number + 1;
    for (bool is_all = false; size == SIZE_MAX && !is_all;
         wanted = 2 * text.size + LOOK_AHEAD_BYTES) {
        if (source_peek(lines->source, lines->looked_bytes + wanted, &text))
            return -1;
        text = str_after(text, lines->looked_bytes);
        is_all = text.size < wanted;
        size = find_end(text, obeys_quotes, &inner_lines);
        if (MIN(size, text.size) > LINE_LIMIT_BYTES)
            return fail("line %zu is longer than the limit of %d MiB", lines->number,
                        LINE_LIMIT_BYTES >> 20);
    }
    if (size == SIZE_MAX)
        size = text.size - (str_ends(text, "\n") || str_ends(text, "\r"));
    *record = str_head(text, size);
    lines->lacks_end = size == text.size;
    lines->looked_bytes += MIN(size + 1 + str_starts(str_after(text, size), "\r\n"), text.size);
    lines->next_number += 1 + inner_lines;
    /* Each of several joined files may bring a byte order mark. */
    if (str_starts(*record, "\xef\xbb\xbf"))
        *record = str_after(*record, 3);
    return text.size > 0;
}

int text_lines_look(struct text_lines *lines, struct str *line)
{
    return look(lines, false, line);
}

void text_lines_rewind(struct text_lines *lines)
{
    lines->looked_bytes = lines->next_number = 0;
}

int text_lines_take(struct text_lines *lines, struct str *record)
{
    source_advance(lines->source, lines->looked_bytes);
    lines->looked_bytes = 0;
    return look(lines, lines->delimiter != '\t', record);
}

static void add_field(struct text_lines *lines, struct str text, enum escape_style style,
                      bool must_copy)
{
    struct str *field = ARRAY_PUSH(&lines->fields);
    if (text.size && (must_copy || memchr(text.data, '\\', text.size))) {
        lines->scratch.size = 0;
        unescape(&lines->scratch, text, style);
        text = arena_copy(&lines->texts, buffer_view(&lines->scratch));
    }
    if (field)
        *field = text;
}

static void add_csv_field(void *data, size_t size, void *context)
{
    struct text_lines *lines = context;
    struct str text = {data, size};
    if (str_starts(text, "'") && csv_needs_guard(text))
        text = str_after(text, 1);
    add_field(lines, text, lines->delimiter == '\t' ? ESCAPE_TSV : ESCAPE_CSV, true);
}

static bool split_csv(struct text_lines *lines, struct str record)
{
    csv_set_delim(&lines->csv, (unsigned char)lines->delimiter);
    csv_set_blk_size(&lines->csv, record.size + 1);
    if (csv_parse(&lines->csv, record.data, record.size, add_csv_field, NULL, lines) ==
            record.size &&
        !csv_fini(&lines->csv, add_csv_field, NULL, lines))
        return true;
    csv_free(&lines->csv); /* it stays in its error otherwise */
    csv_init(&lines->csv, CSV_STRICT | CSV_STRICT_FINI);
    return false;
}

bool text_lines_split(struct text_lines *lines, struct str record)
{
    bool is_sound = true;
    arena_clear(&lines->texts);
    lines->fields.count = 0;
    if (lines->delimiter != '\t')
        is_sound = split_csv(lines, record);
    for (struct str field; lines->delimiter == '\t' && str_split(&record, '\t', &field);) {
        /* A spreadsheet quotes cells with commas even in TSV. */
        bool is_quoted = field.size > 1 && str_starts(field, "\"") && str_ends(field, "\"");
        if (!is_quoted || !split_csv(lines, field))
            add_field(lines, field, ESCAPE_TSV, false);
    }
    lines->cell_count = lines->fields.count;
    while (lines->fields.count && !str_trim(lines->fields.items[lines->fields.count - 1]).size)
        lines->fields.count--;
    return is_sound;
}
