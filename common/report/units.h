/* Quantities as people write and read them. */
#pragma once

#include "common/report/table.h"

/* Three digits and a unit: "1.25 ms", "48.0 MiB", "918 T". */
void units_print_time(struct buffer *out, int128 ps);
void units_print_bytes(struct buffer *out, double bytes);
void units_print_decimal(struct buffer *out, double value);

/* Writes any cell for a person to read, escaped. */
void units_print_cell(struct buffer *out, const struct column *column, const struct cell *cell);

/* These parse the value of an option. A failure is a usage error that names the option. */
MUST_CHECK int units_parse_count(const char *option, const char *text, uint64_t lowest,
                                 uint64_t *count);
MUST_CHECK int units_parse_time(const char *option, const char *text, int64_t *ps); /* "2.5ms" */

/* A positive rate, such as "918e12", "918T" or "1.6TB/s"; `unit` is what may follow the prefix. */
MUST_CHECK int units_parse_rate(const char *option, const char *text, const char *unit,
                                double *rate);
