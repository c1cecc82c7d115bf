#include "common/bytes/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

enum { LARGE_WRITE_BYTES = 256 << 10 };

int file_reserve_standard_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 &&
            open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) < 0)
            return fail_errno("cannot open /dev/null");
    return 0;
}

int file_read_at(int fd, void *into, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(fd, (char *)into + done, size - done, (off_t)(offset + done));
        if (got < 0 && errno != EINTR)
            return fail_errno("byte %" PRIu64 ": cannot read", offset + done);
        if (!got)
            return fail("byte %" PRIu64 ": the file shrank while it was read", offset + done);
        done += (size_t)MAX(got, 0);
    }
    return 0;
}

int file_write(int fd, struct str bytes)
{
    while (bytes.size) {
        ssize_t done = write(fd, bytes.data, bytes.size);
        if (done < 0 && errno != EINTR)
            return -1;
        bytes = str_after(bytes, (size_t)MAX(done, 0));
    }
    return 0;
}

int extent_load(struct extent *extent, struct buffer *storage)
{
    if (extent->data)
        return 0;
    storage->size = 0;
    if (!buffer_reserve(storage, extent->size) ||
        file_read_at(extent->fd, storage->data, extent->size, extent->offset))
        return -1;
    storage->size = extent->size;
    extent->data = storage->data;
    return 0;
}

static const char *temporary_directory(void)
{
    const char *directory = getenv("TMPDIR");
    return directory && *directory ? directory : "/tmp";
}

static int spool_open(struct spool *spool)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/xspace.XXXXXX", temporary_directory());
    spool->fd = mkostemp(path, O_CLOEXEC);
    spool->is_open = spool->fd >= 0;
    return spool->is_open ? unlink(path) : -1;
}

int spool_write(struct spool *spool, struct str bytes)
{
    if (spool->check && spool->check(spool->check_context, bytes))
        return -1;
    if (spool->size + bytes.size > SPOOL_LIMIT_BYTES)
        return fail("a temporary file would pass the limit of %llu GiB", SPOOL_LIMIT_BYTES >> 30);
    /* Reserving ahead is faster on ext4. If it fails, the write below reports why. */
    if (spool->is_open && bytes.size >= LARGE_WRITE_BYTES)
        fallocate(spool->fd, FALLOC_FL_KEEP_SIZE, (off_t)spool->size, (off_t)bytes.size);
    if ((!spool->is_open && spool_open(spool)) || file_write(spool->fd, bytes))
        return fail_errno("cannot write a temporary file in %s (TMPDIR chooses another place)",
                          temporary_directory());
    spool->size += bytes.size;
    if (spool->progress)
        spool->progress(spool->context, spool->size);
    return 0;
}

void spool_close(struct spool *spool)
{
    if (spool->is_open)
        close(spool->fd);
    *spool = (struct spool){0};
}
