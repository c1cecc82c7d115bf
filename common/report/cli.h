/* What all programs share: options, help, outputs, messages and exit statuses. A main is
 *
 *     result = cli_parse(...) || cli_open(...) || cli_choose(...) || cli_read(...) || write...;
 *     return cli_finish(&cli, result);
 *
 * To end with status 3 or 4, write the report, if only its header, and then fail_with() it. */
#pragma once

#include "common/capture/input.h"
#include "common/report/table.h"

enum { CLI_FIRST_KEY = 512 }; /* for a program's own options */

/* Lists of these end with a NULL name. */
struct cli_option {
    const char *name;
    int key;
    const char *argument; /* NULL if it takes none */
    const char *help;
};

struct cli_format {
    const char *name;
    const char *extension; /* may be NULL */
    bool is_binary;
    const char *help;
};

/* Another program's table that shares the essential columns of one that this program reads. */
struct lookalike_table {
    const char *column;  /* tells the two apart */
    const char *summary; /* for the message that refuses it */
};

struct program_info {
    const char *name, *summary;
    const struct cli_option *options;
    int (*take_option)(void *context, int key, const char *argument);
    const struct cli_format *formats;         /* numbered from FORMAT_CUSTOM; may be NULL */
    const struct table *const *tables;        /* for --help; ends with NULL */
    const struct lookalike_table *lookalikes; /* ends with a NULL column; may be NULL */
    bool compares;                            /* it takes --baseline */
};

struct cli {
    const struct program_info *program;
    struct input input, baseline;

    const char *output_path, *tee_path, *columns, *sort;
    ARRAY(const char *) baseline_paths;
    const char *baseline_path; /* the one of them that is being read, or NULL without any */
    uint64_t topk;             /* 0 keeps all */
    bool no_header, is_quiet, has_gate;
    double gate_percent;
    unsigned threads;
    int chosen_format; /* by -O or a file's extension, else -1 */

    unsigned format; /* set by cli_open() */
    struct view view;
    struct sink out; /* the report */
    struct sink tee; /* the input, passed on, if tee_path is set */

    bool lost_events; /* the profiler says so of the input or baseline that was read last */

    /* private */
    bool is_open, shows_progress;
    struct dict shown_notices;
};

/* Fails with STATUS_OK after --help and --version. cli_finish() is needed in any case. */
MUST_CHECK int cli_parse(struct cli *cli, const struct program_info *program, void *context,
                         int argc, char **argv);

/* Opens the outputs. Unless the user chose a format, a terminal gets a table and all else
 * `piped_format`. */
MUST_CHECK int cli_open(struct cli *cli, enum format piped_format);

/* Applies --columns and --sort to the table, whose default columns are first changed as given. */
MUST_CHECK int cli_choose(struct cli *cli, const struct table *table, column_set added,
                          column_set removed);

/* Whether the output is a whole report in records, which has to merge exactly. */
static inline bool cli_keeps_state(const struct cli *cli)
{
    return cli->format == FORMAT_PB && !cli->topk;
}

/* One escaped line on standard error, unless --quiet is given. */
void cli_remark(struct cli *cli, const char *format, ...) PRINTF_LIKE(2);

/* Refuses the input if one of its files is also an output. Otherwise prints which runs of a log
 * directory were taken. cli_read() calls this for the input and for a baseline. */
MUST_CHECK int cli_accept_input(struct cli *cli, const struct input *input);

/* Commits the outputs or discards them, reports a failure, and returns the exit status. */
int cli_finish(struct cli *cli, int result);

/* The parts of this folder that serve cli.c. */
extern const struct cli_option cli_common_options[], cli_compare_options[];
const struct cli_format *cli_format_at(const struct program_info *program,
                                       unsigned format); /* or NULL */
MUST_CHECK int cli_print_help(const struct program_info *program, struct sink *out);
