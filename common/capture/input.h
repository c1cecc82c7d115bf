/* Everything that a user may name on a command line: files, log directories and standard input,
 * holding captures, record streams, HLO modules or tables, compressed or not. */
#pragma once

#include "common/bytes/source.h"
#include "common/capture/records.h"

struct input_file {
    const char *path;   /* NULL for standard input */
    size_t directory;   /* files that were found together share a number other than 0 */
    struct spool spool; /* what a pipe gave, if it is to be read again */
};

/* Zeroed means empty. */
struct input {
    ARRAY(struct input_file) files, modules;
    ARRAY(const char *) remarks; /* for the user: which runs of a directory were taken */
    struct dict hosts;
    struct arena arena;
    size_t directory_count;
};

struct input_options {
    struct xoutlet outlet;
    struct xoutlet tee; /* sees all of the input, whatever the first skips; it must `forward` */
    const struct xbranching *branching; /* of the first outlet, which has no filter; may be NULL */
    unsigned threads;
    bool will_read_again;
    bool takes_only_plain_captures; /* whose size is their file's; then `text` is not needed */

    /* For what is not part of a visit. All but `text` may be NULL. */
    void *context;
    int (*notice)(void *context, const struct xnotice *notice);
    int (*report_record)(void *context, const Record *record); /* tables, rows and ends */
    int (*text)(void *context, struct source *source);
    void (*progress)(void *context, uint64_t visited_bytes);
};

/* Adds "-", a file, or the latest run under a directory. `path` must outlive the input. */
MUST_CHECK int input_add(struct input *input, const char *path);

/* Reads all that was added, in order. A failure names the file. */
MUST_CHECK int input_read(struct input *input, const struct input_options *options);

void input_free(struct input *input);

/* Claims a host name, with "#2" or "#3" added if it is taken. Valid until the next read. */
struct str input_name_host(struct input *input, struct str name);

/* "host" of "logs/host.xplane.pb.zst", or "stdin" of NULL. */
struct str input_file_stem(const char *path);
