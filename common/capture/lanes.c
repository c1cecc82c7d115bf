/* A small file is over before threads could share it, so each thread takes files of its own, into
 * a branch of the visitor. That is only a guess: a file that turns out to be anything but one
 * sound, uncompressed capture is read again in its turn, which is also where failures are told. */
#include <sys/stat.h>

#include "common/capture/dispatch.h"

/* Each lane holds the names of its file, so this also bounds what the lanes add to memory. */
enum { SMALL_FILE_BYTES = 8 << 20 };

struct lane {
    struct input_file *file;
    bool has_capture;

    /* Kept from file to file. The dispatch is NULL once a guess has failed. */
    struct dispatch *dispatch;
    struct input_options options;
    struct input input; /* for the host's name; the modules are borrowed */
    ARRAY(struct xnotice) notices;
};

struct lanes {
    struct dispatch *main;
    size_t next_file;
    struct lane *all; /* for each slot */
};

static int keep_notice(void *context, const struct xnotice *notice)
{
    struct lane *lane = context;
    struct xnotice kept = *notice;
    kept.text = arena_copy(&lane->input.arena, notice->text);
    return ARRAY_ADD(&lane->notices, kept);
}

static int open_lane(struct lane *lane, const struct dispatch *main)
{
    const struct input_options *options = main->options;
    lane->options = (struct input_options){
        .outlet = {options->outlet.visitor, options->branching->branch(options->outlet.context),
                   NULL},
        .branching = options->branching,
        .threads = 1,
        .takes_only_plain_captures = true,
        .context = lane,
        .notice = keep_notice,
    };
    lane->input.modules = main->input->modules;
    lane->dispatch =
        lane->options.outlet.context ? dispatch_new(&lane->input, &lane->options) : NULL;
    return lane->dispatch ? 0 : -1;
}

static void forget_file(struct lane *lane)
{
    dict_free(&lane->input.hosts);
    arena_free(&lane->input.arena);
    ARRAY_FREE(&lane->notices);
}

static void close_lane(struct lane *lane)
{
    if (lane->options.outlet.context)
        lane->options.branching->prune(lane->options.outlet.context);
    dispatch_free(lane->dispatch);
    forget_file(lane);
    lane->options.outlet.context = NULL;
    lane->dispatch = NULL;
}

static int start_file(void *context, size_t slot)
{
    struct lanes *lanes = context;
    struct input *input = lanes->main->input;
    if (lanes->next_file == input->files.count)
        return 0;
    lanes->all[slot].file = &input->files.items[lanes->next_file++];
    return 1;
}

static int try_file(void *context, size_t slot)
{
    struct lanes *lanes = context;
    struct lane *lane = &lanes->all[slot];
    struct stat status;
    lane->has_capture = false;
    if (!lane->file->path || stat(lane->file->path, &status) || !S_ISREG(status.st_mode) ||
        status.st_size > SMALL_FILE_BYTES)
        return 0;

    lane->dispatch->capture_count = lane->dispatch->visited_bytes = 0;
    lane->has_capture =
        !input_read_file(lane->dispatch, lane->file) && lane->dispatch->capture_count == 1;
    if (!lane->has_capture)
        close_lane(lane);
    return 0;
}

static int finish_file(void *context, size_t slot)
{
    struct lanes *lanes = context;
    struct lane *lane = &lanes->all[slot];
    struct dispatch *main = lanes->main;
    const struct input_options *options = main->options;
    if (!lane->has_capture)
        return !lane->dispatch && open_lane(lane, main) ? -1 : input_read_file(main, lane->file);

    struct str host = input_name_host(main->input, lane->dispatch->capture.host);
    main->capture_count++;
    dispatch_advance(main, lane->dispatch->visited_bytes);
    ARRAY_EACH (notice, &lane->notices) {
        notice->host = host;
        if (options->notice && options->notice(options->context, notice))
            return -1;
    }
    forget_file(lane);
    return options->branching->merge(options->outlet.context, lane->options.outlet.context, host);
}

int lanes_read(struct dispatch *dispatch)
{
    static const struct pipeline pipeline = {
        .start = start_file, .work = try_file, .finish = finish_file, .has_large_jobs = true};
    unsigned threads = dispatch->options->threads;
    size_t count = pipeline_used_slots(&pipeline, threads);
    struct lanes lanes = {dispatch, 0, memory_zeroed(count, sizeof *lanes.all)};
    int result = lanes.all ? 0 : -1;
    for (size_t i = 0; i < count && !result; i++)
        result = open_lane(&lanes.all[i], dispatch);
    if (!result)
        result = pipeline_run(&pipeline, &lanes, threads);
    for (size_t i = 0; i < count && lanes.all; i++)
        close_lane(&lanes.all[i]);
    free(lanes.all);
    return result;
}
