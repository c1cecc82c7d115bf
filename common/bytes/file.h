/* Whole reads and writes on descriptors, and temporary files. */
#pragma once

#include "common/bytes/buffer.h"

/* Bytes that are in memory (`data` is set) or still in a file, so that they can be passed on or
 * skipped without being read. */
struct extent {
    const char *data;
    int fd;
    uint64_t offset, size;
};

/* For the start of main. If standard input, output or error is closed, a later open() would take
 * its number, and messages would land in that file. This fills the number with a descriptor on
 * which reads or writes still fail. */
MUST_CHECK int file_reserve_standard_streams(void);

/* Fails if the file ends early, as one that shrinks does. */
MUST_CHECK int file_read_at(int fd, void *into, size_t size, uint64_t offset);
MUST_CHECK int file_write(int fd, struct str bytes); /* sets only errno */

/* Makes sure that the extent is in memory, in `storage` if it has to be read. */
MUST_CHECK int extent_load(struct extent *extent, struct buffer *storage);

static inline struct extent extent_of(struct str bytes)
{
    return (struct extent){.data = bytes.size ? bytes.data : "", .size = bytes.size};
}

static inline struct str extent_view(struct extent loaded)
{
    return (struct str){loaded.data, loaded.size};
}

/* A nameless file in $TMPDIR, created at the first write. Zeroed means empty. */
struct spool {
    bool is_open;
    int fd;
    uint64_t size;

    void (*progress)(void *context, uint64_t bytes); /* may be NULL */
    void *context;

    int (*check)(void *check_context, struct str bytes); /* may refuse a write; may be NULL */
    void *check_context;
};

#define SPOOL_LIMIT_BYTES (256ULL << 30)

MUST_CHECK int spool_write(struct spool *spool, struct str bytes);
void spool_close(struct spool *spool); /* it can be used again */
