/* Gives each host of merged reports the name that it would have in one run over all captures.
 *
 * Clashing names are numbered in the order of the input. A report's rows do not show that order,
 * and leave out a host with nothing to report. So a report in records first lists its hosts. */
#pragma once

#include "common/bytes/sink.h"
#include "common/capture/input_list.h"
#include "common/report/table.h"

extern const struct table hosts_state_table; /* has one column */

/* Lists the input's hosts from number `*written_count` on, and updates that count. */
MUST_CHECK int saved_hosts_write(struct sink *sink, const struct input *input,
                                 size_t *written_count);

/* Replaces a saved host's name with its name in `input`, which is claimed the first time. `names`
 * is a DICT(struct str) that lasts for one record stream. */
MUST_CHECK int saved_hosts_rename(struct dict *names, struct input *input, struct str *host);
