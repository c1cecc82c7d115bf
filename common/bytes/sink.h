/* Buffered output to standard output, or to a file that appears whole or not at all. */
#pragma once

#include "common/bytes/compressor.h"
#include "common/bytes/file.h"

struct sink {
    struct buffer pending; /* callers may append, and then call sink_drain() */
    bool is_terminal, is_pipe;
    enum compression compression;

    /* A closed pipe ends the work by failing with STATUS_OK. With this set, it only makes further
     * writes go nowhere. */
    bool outlasts_reader;

    /* private */
    bool is_open, reader_gone;
    int fd;
    const char *name;
    struct buffer target, temporary; /* paths, if the file is replaced at the end */
    struct compressor *compressor;
    struct buffer compressed, copy;
    struct sink *next_named; /* the list of sinks whose temporary files a signal removes */
};

/* `path` is NULL or "-" for standard output. A path that ends in ".zst" or ".gz" is compressed.
 * Symbolic links are followed. A device, a FIFO or an open descriptor such as /dev/stderr is
 * written in place. The path must outlive the sink, and the sink must not move. sink_close() is
 * needed even if this fails. */
MUST_CHECK int sink_open(struct sink *sink, const char *path);

MUST_CHECK int sink_write(struct sink *sink, struct str bytes);
MUST_CHECK int sink_write_extent(struct sink *sink, struct extent bytes);
MUST_CHECK int sink_drain(struct sink *sink); /* writes `pending` once it is large enough */

bool sink_is_same_file(const struct sink *a, const struct sink *b);

/* Whether the sink would replace or change the regular file at `path`, or on standard input if
 * `path` is NULL. False for a zeroed sink. */
bool sink_writes_to(const struct sink *sink, const char *path);

/* Writes all that is pending and puts the file in its place. */
MUST_CHECK int sink_commit(struct sink *sink);

/* Discards whatever was not committed. Safe on a zeroed sink. */
void sink_close(struct sink *sink);

/* For main: makes closed pipes and size limits plain errors, and fatal signals clean up. */
void sink_handle_signals(void);
