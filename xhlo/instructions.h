/* A row for each instruction, with its time and its cost. */
#pragma once

#include "common/report/cli.h"
#include "xhlo/subject.h"

extern const struct table instruction_table;

MUST_CHECK int instructions_write(struct cli *cli, struct subject *subject);
