/* What holds a job's steps back. */
#pragma once

#include "xstep/report/results.h"

/* `steps` are whole and ordered by host. Returns NULL if saved rows lack the columns. The note gets
 * the reasons, and a remark names any odd step that was left out. */
const char *verdict_judge(struct cli *cli, const union value *const *steps, size_t count,
                          struct buffer *note);
