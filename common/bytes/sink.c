#include "common/bytes/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { DRAIN_BYTES = 64 << 10, COPY_BYTES = 256 << 10, PIPE_BYTES = 1 << 20 };
enum { MAX_LINKS = 40 }; /* as many as the kernel follows */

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

/* Appends a path that names the directory which holds `path`. */
static const char *print_directory(struct buffer *out, struct str path)
{
    buffer_add(out, str_head(path, path.size - str_last_part(path, "/").size));
    buffer_char(out, '.');
    return buffer_string(out);
}

static bool is_in_proc(struct str path)
{
    struct buffer directory = {0};
    struct statfs system;
    bool found =
        !statfs(print_directory(&directory, path), &system) && system.f_type == PROC_SUPER_MAGIC;
    buffer_free(&directory);
    return found;
}

/* Replaces `path` with the end of its chain of symbolic links, which need not exist. A link in
 * /proc stands for an open descriptor, so the chain stops there. Returns whether it did. */
static bool follow_links(struct buffer *path)
{
    char link[PATH_MAX];
    ssize_t size;
    for (int hops = 0;
         hops < MAX_LINKS && (size = readlink(buffer_string(path), link, sizeof link)) > 0;
         hops++) {
        if (is_in_proc(buffer_view(path)))
            return true;
        path->size = *link == '/' ? 0 : path->size - str_last_part(buffer_view(path), "/").size;
        buffer_add(path, (struct str){.data = link, .size = (size_t)size});
    }
    return false;
}

static bool is_same_inode(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* The descriptor of this process that a link in /proc stands for, or -1. */
static int find_descriptor(struct str link, const struct stat *file)
{
    struct stat status;
    uint64_t number;
    return str_to_u64(str_last_part(link, "/"), &number) && number <= INT_MAX &&
                   !fstat((int)number, &status) && is_same_inode(&status, file)
               ? (int)number
               : -1;
}

/* The new file has no name until it is whole, so even SIGKILL leaves nothing. On a file system
 * without nameless files, such as NFS, it has a temporary name from the start. */
static int open_replacement(struct sink *sink, const struct stat *old)
{
    static unsigned serial;
    print_directory(&sink->temporary, buffer_view(&sink->target));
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

/* Returns the descriptor to write to, or -1 with errno set. */
static int open_path(struct sink *sink, const char *path)
{
    struct stat status;
    bool exists = !stat(path, &status);
    if (!exists && errno != ENOENT)
        return -1;
    buffer_text(&sink->target, path);
    bool is_descriptor = follow_links(&sink->target);
    if (!exists || (S_ISREG(status.st_mode) && !is_descriptor))
        return open_replacement(sink, exists ? &status : NULL);

    /* A duplicate shares its position with the log's other writers, so none overwrites another. */
    int fd = is_descriptor ? find_descriptor(buffer_view(&sink->target), &status) : -1;
    buffer_free(&sink->target);
    return fd >= 0 ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
}

int sink_open(struct sink *sink, const char *path)
{
    struct stat status;
    *sink = (struct sink){.fd = STDOUT_FILENO,
                          .name = "standard output",
                          .compression = compression_of_name(str_from(path))};
    if (path && strcmp(path, "-") != 0) {
        sink->name = path;
        sink->fd = open_path(sink, path);
        if (sink->fd < 0)
            return fail_errno("cannot write %s", path);
        sink->is_open = true;
    }
    sink->is_terminal = isatty(sink->fd);
    sink->is_pipe = !fstat(sink->fd, &status) && S_ISFIFO(status.st_mode);
    if (sink->is_pipe)
        fcntl(sink->fd, F_SETPIPE_SZ, PIPE_BYTES);
    return sink->compression && !(sink->compressor = compressor_new(sink->compression)) ? -1 : 0;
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

static int write_out(struct sink *sink, struct str bytes, bool is_last)
{
    if (memory_check())
        return -1;
    if (!sink->compressor)
        return write_plain(sink, bytes);
    do {
        struct str part = str_head(bytes, COPY_BYTES);
        bytes = str_after(bytes, part.size);
        sink->compressed.size = 0;
        if (compressor_write(sink->compressor, part, is_last && !bytes.size, &sink->compressed) ||
            write_plain(sink, buffer_view(&sink->compressed)))
            return -1;
    } while (bytes.size);
    return 0;
}

static int flush(struct sink *sink)
{
    struct str pending = buffer_view(&sink->pending);
    sink->pending.size = 0;
    return write_out(sink, pending, false);
}

int sink_drain(struct sink *sink)
{
    return sink->pending.size < DRAIN_BYTES ? 0 : flush(sink);
}

int sink_write(struct sink *sink, struct str bytes)
{
    if (bytes.size >= DRAIN_BYTES)
        return flush(sink) ? -1 : write_out(sink, bytes, false);
    buffer_add(&sink->pending, bytes);
    return sink_drain(sink);
}

int sink_write_extent(struct sink *sink, struct extent bytes)
{
    if (bytes.data)
        return sink_write(sink, extent_view(bytes));

    /* splice() lends the file's pages to a pipe. If it stops early, the rest is copied, and the
     * copy reports any error. */
    bool can_splice = sink->is_pipe && !sink->compressor && bytes.size >= DRAIN_BYTES;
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

/* Finds the file that the sink writes. If that file does not exist yet, finds its directory and
 * sets `name`. */
static bool locate(const struct sink *sink, struct stat *place, struct str *name)
{
    struct buffer directory = {0};
    *name = STR("");
    if (!sink->target.size)
        return sink->name && !fstat(sink->fd, place) &&
               (S_ISREG(place->st_mode) || S_ISFIFO(place->st_mode));
    if (!stat(sink->target.data, place))
        return true;
    *name = str_last_part(buffer_view(&sink->target), "/");
    bool is_found = !stat(print_directory(&directory, buffer_view(&sink->target)), place);
    buffer_free(&directory);
    return is_found;
}

bool sink_is_same_file(const struct sink *a, const struct sink *b)
{
    struct stat places[2];
    struct str names[2];
    return locate(a, &places[0], &names[0]) && locate(b, &places[1], &names[1]) &&
           is_same_inode(&places[0], &places[1]) && str_equal(names[0], names[1]);
}

bool sink_writes_to(const struct sink *sink, const char *path)
{
    struct stat file, place;
    struct str name;
    return !(path ? stat(path, &file) : fstat(STDIN_FILENO, &file)) && S_ISREG(file.st_mode) &&
           locate(sink, &place, &name) && is_same_inode(&place, &file);
}

int sink_commit(struct sink *sink)
{
    if (flush(sink) || write_out(sink, STR(""), true))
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
    compressor_free(sink->compressor);
    buffer_free(&sink->pending);
    buffer_free(&sink->target);
    buffer_free(&sink->temporary);
    buffer_free(&sink->compressed);
    buffer_free(&sink->copy);
    *sink = (struct sink){0};
}
