/* Shows which paths a program takes, which its output cannot show. The linker's --wrap puts these
 * functions into the copies of the programs in tests/probed/.
 *
 * Each call adds a line such as "parallel file_read" to the file $PROBE_LOG. A call is "parallel"
 * if it comes from a pipeline's work that many threads may share, and "serial" otherwise. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>

#include "common/bytes/clock.h"
#include "common/bytes/pipeline.h"
#include "common/capture/readers.h"
#include "common/model/hlo/hlo.h"

/* Declares real_NAME() and wrap_NAME(). The list in tests/Makemodule.am must have the name too. */
#define WRAP(name)                                                                                 \
    __typeof__(name) real_##name __asm__("__real_" #name), wrap_##name __asm__("__wrap_" #name)

static int log_fd;
static _Thread_local bool is_parallel;

__attribute__((constructor)) static void open_log(void)
{
    const char *path = getenv("PROBE_LOG");
    log_fd = path ? open(path, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, 0666) : -1;
    if (log_fd < 0)
        abort();
}

static void log_call(const char *name)
{
    dprintf(log_fd, "%s %s\n", is_parallel ? "parallel" : "serial", name);
}

struct probed_pipeline {
    const struct pipeline *stages;
    void *context;
    bool shares_work;
};

static int start(void *context, size_t slot)
{
    const struct probed_pipeline *probed = context;
    return probed->stages->start(probed->context, slot);
}

static int work(void *context, size_t slot)
{
    const struct probed_pipeline *probed = context;
    bool was_parallel = is_parallel;
    is_parallel |= probed->shares_work;
    int result = probed->stages->work ? probed->stages->work(probed->context, slot) : 0;
    is_parallel = was_parallel;
    return result;
}

static int finish(void *context, size_t slot)
{
    const struct probed_pipeline *probed = context;
    return probed->stages->finish ? probed->stages->finish(probed->context, slot) : 0;
}

WRAP(pipeline_run);
int wrap_pipeline_run(const struct pipeline *pipeline, void *context, unsigned threads)
{
    struct probed_pipeline probed = {.stages = pipeline,
                                     .context = context,
                                     .shares_work = threads > 1 && !pipeline->orders_work};
    struct pipeline outer = *pipeline;
    outer.start = start;
    outer.work = work;
    outer.finish = finish;
    return real_pipeline_run(&outer, &probed, threads);
}

/* Threads start once work has taken long enough. Here, any job seems to take a second. */
WRAP(clock_gettime);
int wrap_clock_gettime(clockid_t clock, struct timespec *time)
{
    static _Thread_local time_t seconds;
    if (clock != CLOCK_THREAD_CPUTIME_ID)
        return real_clock_gettime(clock, time);
    *time = (struct timespec){.tv_sec = seconds++};
    return 0;
}

WRAP(splice);
ssize_t wrap_splice(int from, loff_t *from_at, int to, loff_t *to_at, size_t size, unsigned flags)
{
    ssize_t moved = real_splice(from, from_at, to, to_at, size, flags);
    if (moved > 0)
        log_call("splice");
    return moved;
}

WRAP(pthread_create);
int wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                        void *context)
{
    int error = real_pthread_create(thread, attributes, run, context);
    if (!error)
        log_call("pthread_create");
    return error;
}

#define LOGGED(type, name, parameters, ...)                                                        \
    WRAP(name);                                                                                    \
    type wrap_##name parameters                                                                    \
    {                                                                                              \
        log_call(#name);                                                                           \
        return real_##name(__VA_ARGS__);                                                           \
    }

/* clang-format off */
LOGGED(int, file_read, (struct dispatch *dispatch, struct input_file *file), dispatch, file)
LOGGED(int, extent_load, (struct extent *extent, struct buffer *storage), extent, storage)
LOGGED(size_t, hop_events, (struct str bytes, size_t stop, struct event_order *order),
       bytes, stop, order)
LOGGED(struct found_message, find_message, (struct wire wire, uint32_t tag, bool *malformed),
       wire, tag, malformed)
LOGGED(struct xevent, xevent_decode_any, (struct xchunk *chunk, uint32_t position, struct str bytes),
       chunk, position, bytes)
LOGGED(struct xvalue, xstat_value_any, (const struct xplane *plane, struct str bytes, bool *malformed),
       plane, bytes, malformed)
LOGGED(struct hlo_module *, hlo_decode, (struct str bytes), bytes)
LOGGED(const Hlo__Instruction *, hlo_unpack,
       (const struct hlo_module *module, const struct hlo_instruction *instruction,
        struct arena *scratch), module, instruction, scratch)
/* clang-format on */
