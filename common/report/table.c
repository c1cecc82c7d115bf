#include "common/report/table.h"

#include <math.h>

column_set table_columns_with(const struct table *table, enum column_flag flag)
{
    column_set found = 0;
    for (size_t i = 0; i < table->column_count; i++)
        if (table->columns[i].flags & flag)
            found |= COLUMN_BIT(i);
    return found;
}

int table_find(const struct table *table, struct str name)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (str_is(name, table->columns[i].name))
            return (int)i;
    for (size_t i = 0; i < table->column_count; i++)
        if (str_is_nocase(name, table->columns[i].name))
            return (int)i;
    return -1;
}

void cell_print_number(struct buffer *out, const struct column *column, const struct cell *cell)
{
    if (cell->kind == CELL_INTEGER) {
        (column_is_time(column) ? buffer_thousandths : buffer_integer)(out, cell->integer);
    } else if (column->type == COLUMN_PERCENT && fabs(cell->real) < 1e15) {
        buffer_fixed(out, llround(cell->real * 100), 2);
    } else {
        buffer_real(out, cell->real);
    }
}

bool cell_parse_number(struct str text, const struct column *column, struct cell *cell)
{
    char copy[64] = "", *end;
    if (!column_is_real(column)) {
        *cell = cell_integer(0);
        return str_to_fixed(text, column_is_time(column) ? 3 : 0, &cell->integer);
    }
    text.size -= column->type == COLUMN_PERCENT && str_ends(text, "%");
    if (!text.size || text.size >= sizeof copy)
        return false;
    *cell = cell_real(strtod(memcpy(copy, text.data, text.size), &end));
    return cell->kind && end == copy + text.size;
}

static int find_column(const struct table *table, struct str name, const char *option)
{
    int index = table_find(table, str_trim(name));
    return index >= 0 ? index : fail_usage("%s: there is no column '%.*s'", option, STR_ARG(name));
}

static void add_column(struct view *view, size_t column)
{
    if (!memchr(view->columns, (int)column, view->column_count))
        view->columns[view->column_count++] = (unsigned char)column;
}

static bool column_sorts_upwards(const struct column *column)
{
    return column->type == COLUMN_TEXT || column->type == COLUMN_NUMBER ||
           column->type == COLUMN_INSTANT;
}

struct str sort_option_column(struct str sort, bool *upwards, bool *downwards)
{
    *upwards = str_ends(sort, ":asc");
    *downwards = str_ends(sort, ":desc");
    sort.size -= *upwards ? strlen(":asc") : *downwards ? strlen(":desc") : 0;
    return sort;
}

static int choose_sort(struct view *view, struct str sort)
{
    bool up, down;
    view->sort_column = find_column(view->table, sort_option_column(sort, &up, &down), "--sort");
    if (view->sort_column < 0)
        return -1;
    view->sorts_upwards =
        up || (!down && column_sorts_upwards(&view->table->columns[view->sort_column]));
    return 0;
}

int view_choose(struct view *view, const struct table *table, unsigned format, column_set defaults,
                const char *columns, const char *sort)
{
    *view = (struct view){.table = table, .format = format, .sort_column = -1};
    bool extends = !columns || *columns == '+';
    for (size_t i = 0; i < table->column_count; i++)
        if (format == FORMAT_PB || (extends && defaults & COLUMN_BIT(i) &&
                                    (format != FORMAT_TABLE || table->columns[i].screen_rank)))
            add_column(view, i);

    struct str name, rest = columns ? str_from(columns + extends) : (struct str){0};
    while (str_split(&rest, ',', &name)) {
        int column = find_column(table, name, "--columns");
        if (column < 0)
            return -1;
        add_column(view, (size_t)column);
        view->requested |= COLUMN_BIT(column);
    }
    if (sort && choose_sort(view, str_from(sort)))
        return -1;
    if (sort && extends && format == FORMAT_TABLE) {
        add_column(view, (size_t)view->sort_column);
        view->requested |= COLUMN_BIT(view->sort_column);
    }
    return 0;
}

bool view_uses(const struct view *view, size_t column)
{
    return view->sort_column == (int)column ||
           memchr(view->columns, (int)column, view->column_count);
}
