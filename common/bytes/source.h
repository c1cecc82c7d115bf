/* Sequential input from a file or a pipe, with zstd and gzip undone. */
#pragma once

#include "common/bytes/file.h"

struct source {
    int fd;
    uint64_t position;  /* of the next byte, after decompression */
    bool is_plain_file; /* uncompressed and seekable: `file` then covers the whole input */
    struct extent file;

    /* private */
    struct buffer ahead;
    size_t ahead_used;
    uint64_t file_read_bytes;
    int null_fd; /* where skipped bytes of a pipe go; 0 until it is needed */
    struct decompressor *decompressor;
    struct spool *copy;
};

/* Reads from the descriptor's position, and leaves closing it to the caller. source_close() is
 * needed even if this fails. */
MUST_CHECK int source_open(struct source *source, int fd);
void source_close(struct source *source);

/* Writes the whole input to `spool` too, as it is read. Only for a source that is not a plain file,
 * and of which nothing has been taken yet. */
MUST_CHECK int source_copy_to(struct source *source, struct spool *spool);

/* Shows at least the next `size` bytes, fewer only at the end, until the source is next used. */
MUST_CHECK int source_peek(struct source *source, size_t size, struct str *bytes);
void source_advance(struct source *source, size_t peeked_bytes);

/* Appends the next `size` bytes, fewer only at the end. Memory grows as bytes arrive, so a false
 * length costs nothing. */
MUST_CHECK int source_read(struct source *source, size_t size, struct buffer *into);

/* The next `size` bytes, fewer only at the end: left in a plain file, else read into `storage`.
 * Without storage they are skipped, and only their size is set. */
MUST_CHECK int source_take(struct source *source, size_t size, struct buffer *storage,
                           struct extent *taken);

/* All that is left, in a seekable file: its own if it is plain, else `spool`. */
MUST_CHECK int source_take_all(struct source *source, struct spool *spool, unsigned threads,
                               struct extent *taken);
