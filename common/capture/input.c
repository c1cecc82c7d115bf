#include "common/capture/input.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/bytes/riegeli.h"
#include "common/capture/logdir.h"
#include "common/capture/modules.h"
#include "common/capture/sniff.h"

int input_add(struct input *input, const char *path)
{
    struct stat status;
    if (!strcmp(path, "-"))
        return ARRAY_ADD(&input->files, (struct input_file){0});
    if (stat(path, &status))
        return fail_errno("%s", path);
    if (S_ISDIR(status.st_mode))
        return logdir_add(input, path) ? fail_in("%s", path) : 0;
    if (is_module_file_name(path) && S_ISREG(status.st_mode) &&
        (status.st_size || input->files.count))
        return status.st_size ? ARRAY_ADD(&input->modules, (struct input_file){.path = path}) : 0;
    return ARRAY_ADD(&input->files, (struct input_file){.path = path});
}

struct str input_name_host(struct input *input, struct str name)
{
    struct str suffix = str_last_part(name, "#");
    uint64_t number;
    if (dict_find(&input->hosts, name) && suffix.size < name.size && str_to_u64(suffix, &number))
        name.size -= suffix.size + 1;

    struct buffer numbered = {0};
    bool is_free;
    input->hosts.value_bytes = sizeof(size_t);
    size_t *clashes = dict_put(&input->hosts, name, &is_free), *claimed = clashes;
    while (claimed && !is_free) {
        numbered.size = 0;
        buffer_add(&numbered, name);
        buffer_printf(&numbered, "#%zu", ++*clashes + 1);
        claimed = dict_put(&input->hosts, buffer_view(&numbered), &is_free);
    }
    buffer_free(&numbered);
    return claimed ? *dict_key(claimed) : STR("");
}

struct str input_file_stem(const char *path)
{
    static const char *const extensions[] = {".zst", ".gz", ".pb", ".riegeli", ".xplane"};
    struct str stem = path ? str_last_part(str_from(path), "/") : STR("stdin");
    for (size_t i = 0; i < COUNT_OF(extensions); i++)
        if (str_ends(stem, extensions[i]) && stem.size > strlen(extensions[i]))
            stem.size -= strlen(extensions[i]);
    return stem;
}

static int read_modules_alone(struct dispatch *dispatch, const struct extent *proto)
{
    const char *path = proto ? dispatch->file->path : dispatch->input->modules.items->path;
    if (dispatch_capture_begin(dispatch, &(struct xcapture){.host = input_file_stem(path)}) ||
        (proto && module_read(dispatch, *proto, path)))
        return -1;
    return dispatch_capture_end(dispatch);
}

static int read_source(struct dispatch *dispatch, struct source *source)
{
    const struct input_options *options = dispatch->options;
    struct spool spool = {0};
    struct extent whole;
    struct str head;
    enum content content;
    if (source_peek(source, SNIFF_BYTES, &head) || sniff(head, dispatch->file->path, &content))
        return -1;
    if (options->takes_only_plain_captures && (content != CONTENT_XSPACE || !source->is_plain_file))
        return fail("this is not an uncompressed capture");
    if (content == CONTENT_STREAM)
        return stream_read(dispatch, source);
    if (content == CONTENT_TEXT)
        return options->text(options->context, source);
    spool.progress = options->progress;
    spool.context = options->context;

    /* Riegeli's records, joined end to end, are one capture with each plane in several pieces. */
    int result = content == CONTENT_RIEGELI
                     ? riegeli_join_records(source, &spool)
                     : source_take_all(source, &spool, options->threads, &whole);
    if (content == CONTENT_RIEGELI)
        whole = (struct extent){NULL, spool.fd, 0, spool.size};
    if (!result && content == CONTENT_HLO_PROTO)
        result = read_modules_alone(dispatch, &whole);
    else if (!result)
        result = xspace_read(dispatch, whole, content == CONTENT_RIEGELI);
    spool_close(&spool);
    return result;
}

/* A pipe cannot be opened again, so what it gives is kept. */
static int keep_for_again(struct dispatch *dispatch, struct input_file *file, struct source *source)
{
    struct extent whole;
    struct str head;
    enum content content;
    struct stat status;
    if (source->is_plain_file || file->spool.is_open ||
        (file->path && !fstat(source->fd, &status) && S_ISREG(status.st_mode)))
        return 0;
    if (source_peek(source, SNIFF_BYTES, &head) || sniff(head, file->path, &content) ||
        source_take_all(source, &file->spool, dispatch->options->threads, &whole))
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
    dispatch->file = file;
    bool broken = source_open(&source, fd) ||
                  (dispatch->options->will_read_again && keep_for_again(dispatch, file, &source)) ||
                  read_source(dispatch, &source);
    dispatch->file = NULL;
    source_close(&source);
    close(fd);
    return broken ? -1 : 0;
}

int input_read_file(struct dispatch *dispatch, struct input_file *file)
{
    if (!read_file(dispatch, file))
        return 0;
    return failure()->status == STATUS_BAD_INPUT && !failure()->is_of_output
               ? fail_in("%s", file->path ? file->path : "standard input")
               : -1;
}

static int read_files(struct dispatch *dispatch)
{
    const struct input_options *options = dispatch->options;
    /* With fewer files, threads would be left without one. */
    if (options->branching && !options->tee.visitor && options->threads > 1 &&
        dispatch->input->files.count >= 2 * (size_t)options->threads)
        return lanes_read(dispatch);
    ARRAY_EACH (file, &dispatch->input->files)
        if (input_read_file(dispatch, file))
            return -1;
    return 0;
}

int input_read(struct input *input, const struct input_options *options)
{
    struct dispatch *dispatch = dispatch_new(input, options);
    dict_free(&input->hosts);
    int result = dispatch ? read_files(dispatch) : -1;
    if (!result && !dispatch->capture_count && input->modules.count)
        result = read_modules_alone(dispatch, NULL);
    dispatch_free(dispatch);
    return result ? -1 : memory_check();
}

void input_free(struct input *input)
{
    ARRAY_EACH (file, &input->files)
        spool_close(&file->spool);
    ARRAY_FREE(&input->files);
    ARRAY_FREE(&input->modules);
    ARRAY_FREE(&input->remarks);
    dict_free(&input->hosts);
    arena_free(&input->arena);
}
