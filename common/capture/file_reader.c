/* Opens one input, and hands it to the reader for its content. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/bytes/riegeli.h"
#include "common/capture/modules.h"
#include "common/capture/readers.h"
#include "common/capture/sniff.h"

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

static int read_source(struct dispatch *dispatch, const struct input_file *file,
                       struct source *source)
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
    if (content == CONTENT_STREAM)
        return stream_read(dispatch, file, source);
    if (content == CONTENT_TEXT)
        return options->text(options->context, source);
    spool.progress = options->progress;
    spool.context = options->context;

    /* Riegeli's records, joined end to end, are one capture with each plane in several pieces. */
    int result = content == CONTENT_RIEGELI
                     ? riegeli_join_records(source, &spool)
                     : source_take_all(source, &spool, options->threads, &whole);
    if (content == CONTENT_RIEGELI)
        whole = (struct extent){.data = NULL, .fd = spool.fd, .offset = 0, .size = spool.size};
    if (!result && content == CONTENT_HLO_PROTO)
        result = read_module(dispatch, file, whole);
    else if (!result)
        result = xspace_read(dispatch, file, whole, content == CONTENT_RIEGELI);
    spool_close(&spool);
    return result;
}

/* A pipe cannot be opened again, so its bytes are copied for the second pass. */
static int spool_pipe(struct dispatch *dispatch, struct input_file *file, struct source *source)
{
    struct extent whole;
    struct str head;
    enum content content;
    struct stat status;
    if (source->is_plain_file || file->spool.is_open ||
        (file->path && !fstat(source->fd, &status) && S_ISREG(status.st_mode)))
        return 0;
    if (source_peek(source, SNIFF_BYTES, &head) || sniff(head, file->path, &content) ||
        source_take_all(source, &file->spool, dispatch_options(dispatch)->threads, &whole))
        return -1;
    source_close(source);
    lseek(file->spool.fd, 0, SEEK_SET);
    return source_open(source, file->spool.fd);
}

static int read_file(struct dispatch *dispatch, struct input_file *file)
{
    struct source source;
    int fd = file->spool.is_open ? dup(file->spool.fd)
             : file->path        ? open(file->path, O_RDONLY | O_CLOEXEC)
                                 : dup(STDIN_FILENO);
    if (fd < 0)
        return fail_errno("cannot open");

    bool broken =
        source_open(&source, fd) ||
        (dispatch_options(dispatch)->will_read_again && spool_pipe(dispatch, file, &source)) ||
        read_source(dispatch, file, &source);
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
