#include "common/capture/input.h"

#include <sys/stat.h>

#include "common/capture/logdir.h"
#include "common/capture/readers.h"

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

static int read_files(struct dispatch *dispatch, struct input *input)
{
    const struct input_options *options = dispatch_options(dispatch);
    /* With fewer files, threads would be left without one. */
    if (options->workers && !options->visits[1].visitor && options->threads > 1 &&
        input->files.count >= 2 * (size_t)options->threads)
        return file_workers_read(dispatch, input);
    ARRAY_EACH (file, &input->files)
        if (file_read(dispatch, file))
            return -1;
    return 0;
}

/* Module files belong to a capture, so without any they get an empty one. */
static int read_modules_alone(struct dispatch *dispatch, const struct input *input)
{
    struct xcapture capture = {.host = input_file_stem(input->modules.items->path)};
    return dispatch_capture_begin(dispatch, NULL, &capture) ? -1 : dispatch_capture_end(dispatch);
}

int input_read(struct input *input, const struct input_options *options)
{
    struct dispatch *dispatch = dispatch_new(input, options);
    dict_free(&input->hosts);
    int result = dispatch ? read_files(dispatch, input) : -1;
    if (!result && !dispatch_totals(dispatch).capture_count && input->modules.count)
        result = read_modules_alone(dispatch, input);
    dispatch_free(dispatch);
    return result ? -1 : memory_check();
}
