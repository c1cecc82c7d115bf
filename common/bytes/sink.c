#include "common/bytes/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { DRAIN_BYTES = 64 << 10, COPY_BYTES = 256 << 10, PIPE_BYTES = 1 << 20 };

static struct sink *volatile named_sinks;

static void remove_temporaries(int signal_number)
{
    for (const struct sink *sink = named_sinks; sink; sink = sink->next_named)
        unlink(sink->temporary.data);
    raise(signal_number);
}

void sink_handle_signals(void)
{
    static const int fatal[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                SIGALRM, SIGXCPU, SIGUSR1, SIGUSR2};
    struct sigaction old, action = {.sa_handler = remove_temporaries, .sa_flags = SA_RESETHAND};
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    for (size_t i = 0; i < COUNT_OF(fatal); i++)
        if (!sigaction(fatal[i], NULL, &old) && old.sa_handler == SIG_DFL)
            sigaction(fatal[i], &action, NULL);
}

/* The new file has no name until it is whole, so even SIGKILL leaves nothing. File systems that
 * cannot do that, such as NFS, get a name from the start. */
static int open_replacement(struct sink *sink, const struct stat *old)
{
    static unsigned serial;
    char *resolved = realpath(sink->name, NULL);
    buffer_text(&sink->target, resolved ? resolved : sink->name);
    free(resolved);
    struct str target = str_from(buffer_string(&sink->target));
    buffer_add(&sink->temporary, str_head(target, target.size - str_last_part(target, "/").size));
    buffer_char(&sink->temporary, '.');
    sink->fd = open(buffer_string(&sink->temporary), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);

    buffer_printf(&sink->temporary, "xspace-%d-%lx-%u", getpid(), (unsigned long)sink, serial++);
    if (memory_check())
        return -1;
    sink->next_named = named_sinks;
    named_sinks = sink;
    if (sink->fd < 0)
        sink->fd = open(sink->temporary.data, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
    return sink->fd >= 0 && old && fchmod(sink->fd, old->st_mode & 0777) ? -1 : sink->fd;
}

static int put_in_place(struct sink *sink)
{
    char self[32];
    struct stat status;
    snprintf(self, sizeof self, "/proc/self/fd/%d", sink->fd);
    if (fstat(sink->fd, &status) ||
        (!status.st_nlink &&
         linkat(AT_FDCWD, self, AT_FDCWD, sink->temporary.data, AT_SYMLINK_FOLLOW)))
        return -1;
    sink->is_open = false;
    return close(sink->fd) || rename(sink->temporary.data, sink->target.data) ? -1 : 0;
}

int sink_open(struct sink *sink, const char *path)
{
    struct stat status;
    *sink = (struct sink){.fd = STDOUT_FILENO, .name = "standard output"};
    if (path && strcmp(path, "-") != 0 && strcmp(path, "/dev/stdout") != 0) {
        bool exists = !stat(path, &status);
        sink->name = path;
        if (exists && (!S_ISREG(status.st_mode) || str_starts(str_from(path), "/dev/fd/")))
            sink->fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
        else
            sink->fd = open_replacement(sink, exists ? &status : NULL);
        if (sink->fd < 0)
            return fail_errno("cannot write %s", path);
        sink->is_open = true;
    }
    sink->is_terminal = isatty(sink->fd);
    sink->is_pipe = !fstat(sink->fd, &status) && S_ISFIFO(status.st_mode);
    if (sink->is_pipe)
        fcntl(sink->fd, F_SETPIPE_SZ, PIPE_BYTES);
    if (str_ends(str_from(path), ".zst")) {
        sink->zstd = ZSTD_createCStream();
        if (!sink->zstd || !buffer_reserve(&sink->compressed, COPY_BYTES))
            return fail("out of memory");
        ZSTD_CCtx_setParameter(sink->zstd, ZSTD_c_checksumFlag, 1);
    }
    return 0;
}

static int write_plain(struct sink *sink, struct str bytes)
{
    if (sink->reader_gone || !file_write(sink->fd, bytes))
        return 0;
    sink->reader_gone = errno == EPIPE;
    if (sink->reader_gone && sink->outlasts_reader)
        return 0;
    fail_errno("cannot write %s", sink->name);
    failure()->is_of_output = true;
    if (sink->reader_gone)
        failure()->status = STATUS_OK;
    return -1;
}

static int write_out(struct sink *sink, struct str bytes, ZSTD_EndDirective directive)
{
    if (memory_check())
        return -1;
    if (!sink->zstd)
        return write_plain(sink, bytes);
    ZSTD_inBuffer in = {.src = bytes.data, .size = bytes.size, .pos = 0};
    for (size_t left = 1; in.pos < in.size || (directive == ZSTD_e_end && left);) {
        ZSTD_outBuffer out = {.dst = sink->compressed.data, .size = COPY_BYTES, .pos = 0};
        left = ZSTD_compressStream2(sink->zstd, &out, &in, directive);
        if (ZSTD_isError(left))
            return fail("cannot compress %s: %s", sink->name, ZSTD_getErrorName(left));
        if (write_plain(sink, (struct str){out.dst, out.pos}))
            return -1;
    }
    return 0;
}

static int flush(struct sink *sink)
{
    struct str pending = buffer_view(&sink->pending);
    sink->pending.size = 0;
    return write_out(sink, pending, ZSTD_e_continue);
}

int sink_drain(struct sink *sink)
{
    return sink->pending.size < DRAIN_BYTES ? 0 : flush(sink);
}

int sink_write(struct sink *sink, struct str bytes)
{
    if (bytes.size >= DRAIN_BYTES)
        return flush(sink) ? -1 : write_out(sink, bytes, ZSTD_e_continue);
    buffer_add(&sink->pending, bytes);
    return sink_drain(sink);
}

int sink_write_extent(struct sink *sink, struct extent bytes)
{
    if (bytes.data)
        return sink_write(sink, extent_view(bytes));

    /* A pipe can borrow the file's pages. Whatever splice leaves is copied, which also finds the
     * reason why it stopped. */
    bool can_splice = sink->is_pipe && !sink->zstd && bytes.size >= DRAIN_BYTES;
    if (can_splice && flush(sink))
        return -1;
    while (can_splice && bytes.size && !sink->reader_gone) {
        loff_t offset = (loff_t)bytes.offset;
        ssize_t moved = splice(bytes.fd, &offset, sink->fd, NULL, bytes.size, 0);
        if (moved <= 0)
            break;
        bytes.offset += (size_t)moved;
        bytes.size -= (size_t)moved;
    }
    while (bytes.size && !sink->reader_gone) {
        struct extent part = {.data = NULL,
                              .fd = bytes.fd,
                              .offset = bytes.offset,
                              .size = MIN(bytes.size, COPY_BYTES)};
        if (extent_load(&part, &sink->copy) || sink_write(sink, extent_view(part)))
            return -1;
        bytes.offset += part.size;
        bytes.size -= part.size;
    }
    return 0;
}

/* A file that is to be replaced may not exist yet, but its directory does. */
static bool locate(const struct sink *sink, struct stat *place, struct str *name)
{
    struct buffer directory = {0};
    struct str target = buffer_view(&sink->target);
    *name = STR("");
    if (!target.size || !stat(sink->target.data, place))
        return target.size || (!fstat(sink->fd, place) && S_ISREG(place->st_mode));
    *name = str_last_part(target, "/");
    buffer_add(&directory, str_head(target, target.size - name->size));
    buffer_char(&directory, '.');
    bool is_found = !stat(buffer_string(&directory), place);
    buffer_free(&directory);
    return is_found;
}

bool sink_is_same_file(const struct sink *a, const struct sink *b)
{
    struct stat places[2];
    struct str names[2];
    return locate(a, &places[0], &names[0]) && locate(b, &places[1], &names[1]) &&
           places[0].st_dev == places[1].st_dev && places[0].st_ino == places[1].st_ino &&
           str_equal(names[0], names[1]);
}

int sink_commit(struct sink *sink)
{
    if (flush(sink) || write_out(sink, STR(""), ZSTD_e_end))
        return -1;
    if (sink->target.size && put_in_place(sink))
        return fail_errno("cannot write %s", sink->name);
    return 0;
}

void sink_close(struct sink *sink)
{
    if (sink->is_open)
        close(sink->fd);
    for (struct sink *volatile *link = &named_sinks; *link; link = &(*link)->next_named)
        if (*link == sink) {
            unlink(sink->temporary.data);
            *link = sink->next_named;
            break;
        }
    ZSTD_freeCStream(sink->zstd);
    buffer_free(&sink->pending);
    buffer_free(&sink->target);
    buffer_free(&sink->temporary);
    buffer_free(&sink->compressed);
    buffer_free(&sink->copy);
    *sink = (struct sink){0};
}
