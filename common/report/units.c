#include "common/report/units.h"

#include <inttypes.h>
#include <math.h>

#include "common/bytes/escape.h"

static void print_with_unit(struct buffer *out, double value, unsigned decimals, const char *unit)
{
    buffer_rounded(out, value, decimals);
    buffer_text(out, unit);
}

static void print_scaled(struct buffer *out, double value, double step, const char *const *units)
{
    const char *const *unit = units;
    for (; unit[1] && fabs(value) >= 999.5; unit++)
        value /= step;
    unsigned decimals = unit == units || fabs(value) >= 99.95 ? 0 : fabs(value) >= 9.995 ? 1 : 2;
    print_with_unit(out, value, decimals, *unit);
}

void units_print_time(struct buffer *out, int128 ps)
{
    static const char *const units[] = {" ps", " ns", " us", " ms", " s", NULL};
    if (ps)
        print_scaled(out, (double)ps, 1000, units);
    else
        buffer_char(out, '0');
}

void units_print_bytes(struct buffer *out, double bytes)
{
    static const char *const units[] = {" B", " KiB", " MiB", " GiB", " TiB", " PiB", NULL};
    print_scaled(out, bytes, 1024, units);
}

void units_print_decimal(struct buffer *out, double value)
{
    static const char *const units[] = {"", " k", " M", " G", " T", " P", " E", NULL};
    print_scaled(out, value, 1000, units);
}

void units_print_cell(struct buffer *out, const struct column *column, const struct cell *cell)
{
    if (cell->kind == CELL_TEXT)
        escape(out, cell->text, ESCAPE_TERMINAL);
    if (cell->kind != CELL_INTEGER && cell->kind != CELL_REAL)
        return;
    double value = cell->kind == CELL_REAL ? cell->real : (double)cell->integer;
    if (column->flags & COLUMN_CHANGE && value > 0)
        buffer_char(out, '+');
    if (column->type == COLUMN_TIME)
        units_print_time(out, cell->integer);
    else if (column->type == COLUMN_INSTANT)
        print_with_unit(out, value / 1e9, 3, " ms");
    else if (column->type == COLUMN_BYTES)
        units_print_bytes(out, value);
    else if (column->type == COLUMN_FLOPS)
        units_print_decimal(out, value);
    else if (column->type == COLUMN_PERCENT)
        print_with_unit(out, value, 1, "%");
    else if (column->type == COLUMN_REAL)
        buffer_printf(out, "%.4g", value);
    else
        cell_print_number(out, column, cell);
}

int units_parse_count(const char *option, const char *text, uint64_t lowest, uint64_t *count)
{
    if (!str_to_u64(str_from(text), count) || *count < lowest)
        return fail_usage("%s: '%s' is not a whole number of %" PRIu64 " or more", option, text,
                          lowest);
    return 0;
}

int units_parse_time(const char *option, const char *text, int64_t *ps)
{
    static const struct {
        const char *suffix;
        int decimals;
    } units[] = {{"ps", 0},        {"ns", 3}, {"us", 6}, {"\xc2\xb5s", 6},
                 {"\xce\xbcs", 6}, {"ms", 9}, {"s", 12}, {"", 3}};
    struct str number = str_trim(str_from(text));
    size_t unit = 0;
    int128 value;
    while (!str_ends(number, units[unit].suffix))
        unit++;
    number.size -= strlen(units[unit].suffix);
    if (!str_to_fixed(str_trim(number), units[unit].decimals, &value) || value != (int64_t)value)
        return fail_usage(
            "%s: '%s' is not a time such as 2.5ms; the units are ps, ns, us, ms and s", option,
            text);
    *ps = (int64_t)value;
    return 0;
}

int units_parse_rate(const char *option, const char *text, const char *unit, double *rate)
{
    static const char prefixes[] = "KMGTP";
    char *end;
    *rate = strtod(text, &end);
    struct str rest = str_trim(str_from(end));
    const char *prefix = rest.size ? strchr(prefixes, rest.data[0] & ~' ') : NULL;
    if (prefix && *prefix) {
        bool is_binary = str_starts(str_after(rest, 1), "i");
        *rate *= pow(is_binary ? 1024 : 1000, (double)(prefix - prefixes + 1));
        rest = str_after(rest, 1 + is_binary);
    }
    if (str_starts_nocase(rest, unit))
        rest = str_after(rest, strlen(unit));
    if (!isfinite(*rate) || *rate < 1 ||
        (rest.size && !str_is_nocase(rest, "s") && !str_is(rest, "/s")))
        return fail_usage("%s: '%s' is not a rate such as 2e12 or 2T%s/s", option, text, unit);
    return 0;
}
