/* Buffered output to standard output, or to a file that appears whole or not at all. */
#pragma once

#include <zstd.h>

#include "common/bytes/file.h"

struct sink {
    struct buffer pending; /* callers may append, and then call sink_drain() */
    bool is_terminal, is_pipe;

    /* A closed pipe ends the work by failing with STATUS_OK. With this set, it only makes further
     * writes go nowhere. */
    bool outlasts_reader;

    /* private */
    bool is_open, reader_gone;
    int fd;
    const char *name;
    struct buffer target, temporary; /* paths, if the file is replaced at the end */
    ZSTD_CStream *zstd;
    struct buffer compressed, copy;
    struct sink *next_named; /* among those whose temporary file a signal has to remove */
};

/* `path` is NULL or "-" for standard output, and compresses if it ends in ".zst". It must outlive
 * the sink, which must not move. sink_close() is needed even if this fails. */
MUST_CHECK int sink_open(struct sink *sink, const char *path);

MUST_CHECK int sink_write(struct sink *sink, struct str bytes);
MUST_CHECK int sink_write_extent(struct sink *sink, struct extent bytes);
MUST_CHECK int sink_drain(struct sink *sink); /* writes `pending` once it is large enough */

bool sink_is_same_file(const struct sink *a, const struct sink *b);

/* Writes all that is pending and puts the file in its place. */
MUST_CHECK int sink_commit(struct sink *sink);

/* Discards whatever was not committed. Safe on a zeroed sink. */
void sink_close(struct sink *sink);

/* For main: makes closed pipes and size limits plain errors, and fatal signals clean up. */
void sink_handle_signals(void);
