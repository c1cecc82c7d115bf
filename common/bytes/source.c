#include "common/bytes/source.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/bytes/decompressor.h"
#include "common/bytes/pipeline.h"

enum { READ_AHEAD_BYTES = 4096, BLOCK_BYTES = 512 << 10, PIPE_BYTES = 1 << 20 };

static ssize_t read_input(struct source *source, char *into, size_t size)
{
    if (source->decompressor)
        return decompressor_read(source->decompressor, into, size);
    if (source->is_plain_file) {
        size = MIN(size, source->file.size - source->file_read_bytes);
        if (file_read_at(source->fd, into, size, source->file.offset + source->file_read_bytes))
            return -1;
        source->file_read_bytes += size;
        return (ssize_t)size;
    }
    ssize_t got = TEMP_FAILURE_RETRY(read(source->fd, into, size));
    return got < 0 ? fail_errno("cannot read") : got;
}

static ssize_t read_some(struct source *source, char *into, size_t size)
{
    ssize_t got = read_input(source, into, size);
    if (got > 0 && source->copy &&
        spool_write(source->copy, (struct str){.data = into, .size = (size_t)got}))
        return -1;
    return got;
}

static struct str unread(const struct source *source)
{
    return str_after(buffer_view(&source->ahead), source->ahead_used);
}

int source_open(struct source *source, int fd)
{
    struct stat status;
    struct str head;
    off_t offset = lseek(fd, 0, SEEK_CUR);

    *source = (struct source){.fd = fd};
    if (fstat(fd, &status))
        return fail_errno("cannot read");
    if (S_ISFIFO(status.st_mode))
        fcntl(fd, F_SETPIPE_SZ, PIPE_BYTES);
    source->is_plain_file = S_ISREG(status.st_mode) && offset >= 0 && offset < status.st_size;
    source->file = (struct extent){.data = NULL,
                                   .fd = fd,
                                   .offset = (uint64_t)offset,
                                   .size = (uint64_t)(status.st_size - offset)};
    if (source_peek(source, COMPRESSION_MAGIC_BYTES, &head))
        return -1;
    if (!is_compressed(head))
        return 0;
    if (source->is_plain_file)
        lseek(fd, offset + (off_t)head.size, SEEK_SET);
    source->is_plain_file = false;
    source->decompressor = decompressor_new(fd, head);
    source->ahead.size = 0;
    return source->decompressor ? 0 : -1;
}

void source_close(struct source *source)
{
    if (source->null_fd > 0)
        close(source->null_fd);
    decompressor_free(source->decompressor);
    buffer_free(&source->ahead);
}

int source_copy_to(struct source *source, struct spool *spool)
{
    source->copy = spool;
    return spool_write(spool, unread(source));
}

int source_peek(struct source *source, size_t size, struct str *bytes)
{
    struct buffer *ahead = &source->ahead;
    if (unread(source).size < size && source->ahead_used) {
        memmove(ahead->data, unread(source).data, unread(source).size);
        ahead->size -= source->ahead_used;
        source->ahead_used = 0;
    }
    for (ssize_t got = 1; got && unread(source).size < size; ahead->size += (size_t)got) {
        size_t wanted = MAX(size - ahead->size, READ_AHEAD_BYTES);
        char *at = buffer_reserve(ahead, wanted);
        got = at ? read_some(source, at, wanted) : -1;
        if (got < 0)
            return -1;
    }
    *bytes = unread(source);
    return 0;
}

void source_advance(struct source *source, size_t peeked_bytes)
{
    source->ahead_used += peeked_bytes;
    source->position += peeked_bytes;
}

int source_read(struct source *source, size_t size, struct buffer *into)
{
    struct str ahead = str_head(unread(source), size);
    buffer_add(into, ahead);
    source_advance(source, ahead.size);
    for (size_t left = size - ahead.size; left;) {
        size_t wanted = MIN(left, MAX(into->size, BLOCK_BYTES));
        char *at = buffer_reserve(into, wanted);
        ssize_t got = at ? read_some(source, at, wanted) : -1;
        if (got <= 0)
            return (int)got;
        into->size += (size_t)got;
        source->position += (size_t)got;
        left -= (size_t)got;
    }
    return memory_check();
}

/* splice() drops a pipe's pages without copying them. If it stops early, the rest is read. */
static int skip(struct source *source, size_t size, struct extent *skipped)
{
    uint64_t start = source->position;
    struct str bytes = str_head(unread(source), size);
    source_advance(source, bytes.size);
    size -= bytes.size;
    if (size && !source->decompressor && !source->copy && !source->null_fd)
        source->null_fd = open("/dev/null", O_WRONLY | O_CLOEXEC);
    for (ssize_t got; size && source->null_fd > 0 &&
                      (got = splice(source->fd, NULL, source->null_fd, NULL, size, 0)) > 0;) {
        source->position += (size_t)got;
        size -= (size_t)got;
    }
    for (bytes.size = 1; size && bytes.size; size -= bytes.size) {
        if (source_peek(source, MIN(size, BLOCK_BYTES), &bytes))
            return -1;
        bytes = str_head(bytes, size);
        source_advance(source, bytes.size);
    }
    *skipped = (struct extent){.size = source->position - start};
    return 0;
}

int source_take(struct source *source, size_t size, struct buffer *storage, struct extent *taken)
{
    if (!source->is_plain_file || size <= unread(source).size) {
        if (!storage)
            return skip(source, size, taken);
        storage->size = 0;
        int result = source_read(source, size, storage);
        *taken = extent_of(buffer_view(storage));
        return result;
    }
    *taken = source->file;
    taken->offset += source->position;
    taken->size = MIN(size, source->file.size - source->position);
    source->position += taken->size;
    source->file_read_bytes = source->position;
    source->ahead.size = source->ahead_used = 0;
    return 0;
}

/* One thread decompresses while another writes. */
struct spooling {
    struct source *source;
    struct spool *spool;
    struct buffer blocks[PIPELINE_MAX_SLOTS];
};

static int read_block(void *context, size_t slot)
{
    struct spooling *spooling = context;
    struct buffer *block = &spooling->blocks[slot];
    block->size = 0;
    return source_read(spooling->source, BLOCK_BYTES, block) ? -1 : block->size > 0;
}

static int write_block(void *context, size_t slot)
{
    struct spooling *spooling = context;
    return spool_write(spooling->spool, buffer_view(&spooling->blocks[slot]));
}

int source_take_all(struct source *source, struct spool *spool, unsigned threads,
                    struct extent *taken)
{
    static const struct pipeline pipeline = {.start = read_block, .finish = write_block};
    struct spooling spooling = {.source = source, .spool = spool};
    uint64_t offset = spool->size;

    if (source->is_plain_file)
        return source_take(source, SIZE_MAX, NULL, taken);
    int result = pipeline_run(&pipeline, &spooling, MIN(threads, 2));
    for (size_t i = 0; i < COUNT_OF(spooling.blocks); i++)
        buffer_free(&spooling.blocks[i]);
    *taken = (struct extent){
        .data = NULL, .fd = spool->fd, .offset = offset, .size = spool->size - offset};
    return result;
}
