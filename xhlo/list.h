/* A row for each module. */
#pragma once

#include "common/report/cli.h"
#include "xhlo/catalog.h"

extern const struct table module_table;

/* Applies the user's choice of columns. After --extract, the files are among the default ones. */
MUST_CHECK int list_choose(struct cli *cli, bool shows_files);

MUST_CHECK int list_write(struct cli *cli, const struct catalog *catalog,
                          const entry_list *entries);
bool list_shows_times(const struct cli *cli);
