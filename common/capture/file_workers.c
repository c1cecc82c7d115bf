/* Reads many small files in parallel. A small file has too few chunks to share between threads, so
 * each thread reads whole files, with a worker context of its own. A worker only takes a file that
 * is one sound, uncompressed capture. The main context reads any other file again, in the order of
 * the input, and only that reading reports failures. */
#include <sys/stat.h>

#include "common/capture/readers.h"

/* Each worker holds the names of its file, so this also bounds what the workers add to memory. */
enum { SMALL_FILE_BYTES = 8 << 20 };

struct file_worker {
    struct input_file *file;
    struct dispatch_totals done; /* has no capture if the worker did not take the file */

    /* Kept from file to file. The dispatch is NULL after a file has failed. */
    struct dispatch *dispatch;
    struct input_options options;
    struct input input; /* for the host's name; the modules are borrowed */
    ARRAY(struct xnotice) notices;
};

struct file_workers {
    struct dispatch *main;
    struct input *input;
    size_t next_file;
    struct file_worker *all; /* for each slot of the pipeline */
};

static int keep_notice(void *context, const struct xnotice *notice)
{
    struct file_worker *worker = context;
    struct xnotice kept = *notice;
    kept.text = arena_copy(&worker->input.arena, notice->text);
    return ARRAY_ADD(&worker->notices, kept);
}

static int open_worker(struct file_worker *worker, const struct file_workers *workers)
{
    const struct input_options *options = dispatch_options(workers->main);
    void *context = options->workers->worker_new(options->visits->context);
    worker->options = (struct input_options){
        .visits = {{.visitor = options->visits->visitor, .context = context}},
        .workers = options->workers,
        .threads = 1,
        .takes_only_plain_captures = true,
        .context = worker,
        .notice = keep_notice,
    };
    worker->input.modules = workers->input->modules;
    worker->dispatch = context ? dispatch_new(&worker->input, &worker->options) : NULL;
    return worker->dispatch ? 0 : -1;
}

static void forget_file(struct file_worker *worker)
{
    dict_free(&worker->input.hosts);
    arena_free(&worker->input.arena);
    ARRAY_FREE(&worker->notices);
}

static void close_worker(struct file_worker *worker)
{
    if (worker->options.visits->context)
        worker->options.workers->worker_free(worker->options.visits->context);
    dispatch_free(worker->dispatch);
    forget_file(worker);
    worker->options.visits->context = NULL;
    worker->dispatch = NULL;
}

static int start_file(void *context, size_t slot)
{
    struct file_workers *workers = context;
    if (workers->next_file == workers->input->files.count)
        return 0;
    workers->all[slot].file = &workers->input->files.items[workers->next_file++];
    return 1;
}

static int try_file(void *context, size_t slot)
{
    struct file_worker *worker = &((struct file_workers *)context)->all[slot];
    struct dispatch_totals before = dispatch_totals(worker->dispatch);
    struct stat status;
    worker->done.capture_count = 0;
    if (!worker->file->path || stat(worker->file->path, &status) || !S_ISREG(status.st_mode) ||
        status.st_size > SMALL_FILE_BYTES)
        return 0;
    if (file_read(worker->dispatch, worker->file) ||
        dispatch_totals(worker->dispatch).capture_count != before.capture_count + 1)
        close_worker(worker);
    else
        worker->done =
            (struct dispatch_totals){.capture_count = 1, .visited_bytes = (uint64_t)status.st_size};
    return 0;
}

static int finish_file(void *context, size_t slot)
{
    struct file_workers *workers = context;
    struct file_worker *worker = &workers->all[slot];
    const struct input_options *options = dispatch_options(workers->main);
    if (!worker->done.capture_count)
        return !worker->dispatch && open_worker(worker, workers)
                   ? -1
                   : file_read(workers->main, worker->file);

    struct str host = input_name_host(workers->input, dispatch_host(worker->dispatch));
    dispatch_advance(workers->main, worker->done);
    ARRAY_EACH (notice, &worker->notices)
        if (dispatch_notice(workers->main, *notice, host))
            return -1;
    forget_file(worker);
    return options->workers->merge(options->visits->context, worker->options.visits->context, host);
}

int file_workers_read(struct dispatch *dispatch, struct input *input)
{
    static const struct pipeline pipeline = {
        .start = start_file, .work = try_file, .finish = finish_file, .has_large_jobs = true};
    unsigned threads = dispatch_options(dispatch)->threads;
    size_t count = pipeline_used_slots(&pipeline, threads);
    struct file_workers workers = {
        .main = dispatch, .input = input, .all = memory_zeroed(count, sizeof *workers.all)};
    int result = workers.all ? 0 : -1;
    for (size_t i = 0; i < count && !result; i++)
        result = open_worker(&workers.all[i], &workers);
    if (!result)
        result = pipeline_run(&pipeline, &workers, threads);
    for (size_t i = 0; i < count && workers.all; i++)
        close_worker(&workers.all[i]);
    free(workers.all);
    return result;
}
