/* A row for each buffer that is live when its memory space is fullest. */
#pragma once

#include "common/report/cli.h"
#include "xhlo/subject.h"

extern const struct table buffer_table;

MUST_CHECK int buffers_write(struct cli *cli, struct subject *subject);
