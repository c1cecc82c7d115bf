#include "common/report/sum_rows.h"

/* A spreadsheet may save a sum of times rounded to whole nanoseconds. */
enum { ROUNDING_PS = 500 };

/* Above this, the readers refuse a table for its size, so the amounts here need not be exact. */
#define AMOUNT_LIMIT ((int128)1 << 120)

static int amount_column(const struct table *table, const struct cell *cells)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (table->columns[i].flags & COLUMN_ESSENTIAL && cells[i].kind == CELL_INTEGER)
            return (int)i;
    return -1;
}

/* "Sum" is also the name of an op, so it is a weaker sign than "Total" or "Grand Total". */
static void read_label(struct row_outline *row, struct str text)
{
    static const char *const sums[] = {"sum", "sums", "summe", "somme", "suma", "all"};
    static const char *const totals[] = {"total", "totals", "totale", "subtotal", "gesamt"};
    text.size -= str_ends(text, ":");
    for (size_t i = 0; i < COUNT_OF(sums); i++)
        if (str_is_nocase(text, sums[i]))
            row->label = LABEL_SUM;
    for (size_t i = 0; i < COUNT_OF(totals); i++)
        if (str_is_nocase(str_last_part(text, " "), totals[i]))
            row->label = LABEL_TOTAL;
}

static bool is_suspect(const struct row_outline *row)
{
    return row->line && __builtin_popcountll(row->texts) <= 1;
}

static struct row_outline outline_row(const struct table *table, const struct cell *cells,
                                      int amount, size_t line)
{
    struct row_outline row = {.line = line, .amount = cells[amount].integer, .whole = -1};
    struct str label = {0};
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        struct str text = str_trim(cell_to_text(&cells[i]));
        /* A spreadsheet gives 0 as the sum of texts. But a host may really be called 0. */
        bool is_blank = str_is(text, "0") || str_is(text, "-");
        if (!cells[i].kind || (is_blank && !(column->flags & COLUMN_HOST)))
            continue;
        row.filled |= COLUMN_BIT(i);
        if (cells[i].kind == CELL_TEXT && !is_blank) {
            row.texts |= COLUMN_BIT(i);
            label = text;
        } else if (column->flags & COLUMN_CONSTANT && column->type == table->columns[amount].type) {
            row.whole = cells[i].integer;
        }
    }
    if (is_suspect(&row))
        read_label(&row, label);
    return row;
}

static void add_to_totals(struct row_totals *totals, const struct row_outline *row)
{
    totals->filled_in_all = totals->count++ ? totals->filled_in_all & row->filled : row->filled;
    totals->amount = MAX(MIN(totals->amount + row->amount, AMOUNT_LIMIT), -AMOUNT_LIMIT);
    totals->whole = row->whole;
}

/* Rows that a program wrote agree on their whole, and their amounts fit into it. */
static bool fits_whole(const struct row_outline *row, const struct row_totals *others)
{
    return row->whole == others->whole && others->amount + row->amount <= row->whole;
}

static bool equals_sum(const struct table *table, const struct row_outline *row,
                       const struct row_totals *others)
{
    int essential = __builtin_ctzll(table_columns_with(table, COLUMN_ESSENTIAL) & row->filled);
    int128 margin =
        column_is_time(&table->columns[essential]) && !(row->amount % 1000) ? ROUNDING_PS : 0;
    return row->amount > 0 && row->amount - others->amount <= margin &&
           others->amount - row->amount <= margin;
}

/* The columns that all the other rows fill, but this row does not. */
struct missing_cells {
    size_t texts;
    bool has_identifier; /* such as a step's number or host, which every real row has */
};

static struct missing_cells find_missing(const struct table *table, const struct row_outline *row,
                                         const struct row_totals *others)
{
    struct missing_cells missing = {0};
    for (column_set set = others->filled_in_all & ~row->filled; set; set &= set - 1) {
        const struct column *column = &table->columns[__builtin_ctzll(set)];
        missing.texts += column->type == COLUMN_TEXT;
        missing.has_identifier |= column->flags & COLUMN_DEFAULT &&
                                  (column->flags & COLUMN_HOST || column->type == COLUMN_NUMBER);
    }
    return missing;
}

static bool is_sum(const struct table *table, const struct row_outline *row,
                   const struct row_totals *others)
{
    if (!is_suspect(row) || !others->count)
        return false;
    struct missing_cells missing = find_missing(table, row, others);
    size_t signs = missing.texts + (row->label != LABEL_NONE);

    /* Equal amounts can be chance. The likelier that is, the more other signs it takes. */
    if (fits_whole(row, others))
        return signs > 2 && equals_sum(table, row, others);
    size_t needed_signs = others->count > 1 || row->whole >= 0 || row->label ? 1 : 2;
    if (signs >= needed_signs && equals_sum(table, row, others))
        return true;

    /* These also show a sum that is out of date, or that covers only some of the rows. */
    return missing.has_identifier || (row->label && missing.texts) ||
           (row->label == LABEL_TOTAL && others->count > 1 && row->amount >= others->amount);
}

static int refuse(size_t line)
{
    return fail("line %zu is a total of other rows; remove it", line);
}

static int add_to_group(const struct table *table, struct row_group *group,
                        const struct row_outline *row)
{
    if (is_sum(table, row, &group->all))
        return refuse(row->line);

    /* With a label that we do not know, or with no texts, only its place gives a sum away. */
    bool follows_its_terms = is_suspect(row) && group->all.count > 2 &&
                             !fits_whole(row, &group->all) && equals_sum(table, row, &group->all);
    group->unconfirmed_line = follows_its_terms ? row->line : 0;
    add_to_totals(&group->all, row);
    if (group->greatest.line && row->amount <= group->greatest.amount) {
        add_to_totals(&group->others, row);
        return 0;
    }
    if (group->greatest.line)
        add_to_totals(&group->others, &group->greatest);
    group->greatest = *row;
    return 0;
}

static int end_group(const struct table *table, struct row_group *group)
{
    size_t line = is_sum(table, &group->greatest, &group->others) ? group->greatest.line
                                                                  : group->unconfirmed_line;
    *group = (struct row_group){0};
    return line ? refuse(line) : 0;
}

int sum_rows_add(struct sum_rows *rows, const struct table *table, const struct cell *cells,
                 size_t line)
{
    int amount = amount_column(table, cells);
    if (amount < 0)
        return 0;
    struct row_outline row = outline_row(table, cells, amount, line);
    rows->table = table;
    return add_to_group(table, &rows->section, &row) ? -1 : add_to_group(table, &rows->file, &row);
}

int sum_rows_end_section(struct sum_rows *rows)
{
    return end_group(rows->table, &rows->section);
}

int sum_rows_end_file(struct sum_rows *rows)
{
    return sum_rows_end_section(rows) ? -1 : end_group(rows->table, &rows->file);
}
