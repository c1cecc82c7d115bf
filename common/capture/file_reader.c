/* Opens one input, and hands it to the reader for its content. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/bytes/riegeli.h"
#include "common/capture/modules.h"
#include "common/capture/readers.h"
#include "common/capture/sniff.h"
#include "common/capture/spool_check.h"

static int read_module(struct dispatch *dispatch, const struct input_file *file,
                       struct extent proto)
{
    struct xmodule module;
    if (dispatch_capture_begin(dispatch, file, &(struct xcapture){0}) ||
        module_describe(&module, proto, file->path, dispatch_arena(dispatch)) ||
        dispatch_module(dispatch, &module))
        return -1;
    return dispatch_capture_end(dispatch);
}

/* Gives a capture or a module as a seekable file: the input itself if it is one, else `spool`. */
static int make_seekable(const struct input_options *options, struct source *source,
                         enum content content, struct spool *spool, struct extent *whole)
{
    struct spool_check check;
    int result;
    spool_check_begin(&check, spool,
                      content == CONTENT_HLO_PROTO ? MESSAGE_HLO_PROTO : MESSAGE_SPACE);
    spool->progress = options->progress;
    spool->context = options->context;
    if (content == CONTENT_RIEGELI) {
        /* Its records, joined end to end, are one capture with each plane in several pieces. */
        result = riegeli_join_records(source, spool);
        *whole = (struct extent){.fd = spool->fd, .size = spool->size};
    } else {
        result = source_take_all(source, spool, options->threads, whole);
    }
    spool_check_end(&check, spool);
    return result;
}

/* A pipe cannot be opened again, so a second pass needs a copy of its bytes. */
static bool needs_copy(const struct input_options *options, const struct input_file *file,
                       const struct source *source)
{
    struct stat status;
    return options->will_read_again && !source->is_plain_file &&
           !(file->path && !fstat(source->fd, &status) && S_ISREG(status.st_mode));
}

static int read_source(struct dispatch *dispatch, struct input_file *file, struct source *source)
{
    const struct input_options *options = dispatch_options(dispatch);
    struct spool spool = {0};
    struct extent whole;
    struct str head;
    enum content content;
    if (source_peek(source, SNIFF_BYTES, &head) || sniff(head, file->path, &content))
        return -1;
    if (options->takes_only_plain_captures && (content != CONTENT_XSPACE || !source->is_plain_file))
        return fail("this is not an uncompressed capture");

    /* A capture or a module goes to a temporary file in any case, and that file is the copy. */
    bool keeps_copy = needs_copy(options, file, source);
    bool spool_is_copy = content == CONTENT_XSPACE || content == CONTENT_HLO_PROTO;
    if (keeps_copy && !spool_is_copy && source_copy_to(source, &file->spool))
        return -1;
    if (content == CONTENT_STREAM)
        return stream_read(dispatch, file, source);
    if (content == CONTENT_TEXT)
        return options->text(options->context, source);

    int result = make_seekable(options, source, content,
                               keeps_copy && spool_is_copy ? &file->spool : &spool, &whole);
    if (!result && content == CONTENT_HLO_PROTO)
        result = read_module(dispatch, file, whole);
    else if (!result)
        result = xspace_read(dispatch, file, whole, content == CONTENT_RIEGELI);
    spool_close(&spool);
    return result;
}

static int read_file(struct dispatch *dispatch, struct input_file *file)
{
    struct source source;
    int fd = file->spool.is_open ? dup(file->spool.fd)
             : file->path        ? open(file->path, O_RDONLY | O_CLOEXEC)
                                 : dup(STDIN_FILENO);
    if (fd < 0)
        return fail_errno("cannot open");
    if (file->spool.is_open)
        lseek(fd, 0, SEEK_SET);

    bool broken = source_open(&source, fd) || read_source(dispatch, file, &source);
    source_close(&source);
    close(fd);
    return broken ? -1 : 0;
}

int file_read(struct dispatch *dispatch, struct input_file *file)
{
    if (!read_file(dispatch, file))
        return 0;
    return failure()->status == STATUS_BAD_INPUT && !failure()->is_of_output
               ? fail_in("%s", file->path ? file->path : "standard input")
               : -1;
}
