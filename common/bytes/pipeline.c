#include "common/bytes/pipeline.h"

#include <pthread.h>

#include "common/bytes/memory.h"

/* Threads are started only for inputs that repay them. */
enum { JOBS_BEFORE_THREADS = 2 };

struct run {
    const struct pipeline *pipeline;
    void *context;
    size_t slot_count;

    pthread_mutex_t lock; /* guards all below */
    pthread_cond_t changed;
    size_t started, finished;
    bool starting, finishing, exhausted;
    bool worked[PIPELINE_MAX_SLOTS];
    size_t failed_job; /* SIZE_MAX while all is well */
    struct failure failure;
};

/* Calls a stage without the lock. */
static int call(struct run *run, int (*stage)(void *, size_t), size_t job)
{
    pthread_mutex_unlock(&run->lock);
    int result = stage(run->context, job % run->slot_count);
    pthread_mutex_lock(&run->lock);
    if (result < 0) {
        run->exhausted = true;
        if (job < run->failed_job) {
            run->failed_job = job;
            run->failure = *failure();
        }
    }
    return result;
}

static void finish_ready_jobs(struct run *run)
{
    if (run->finishing)
        return;
    run->finishing = true;
    while (run->finished < run->failed_job && run->worked[run->finished % run->slot_count]) {
        call(run, run->pipeline->finish, run->finished);
        run->worked[run->finished++ % run->slot_count] = false;
        pthread_cond_broadcast(&run->changed);
    }
    run->finishing = false;
}

/* Takes one job through, so that its data stays in this core's cache. False if none was left. */
static bool do_job(struct run *run)
{
    pthread_mutex_lock(&run->lock);
    while (!run->exhausted && (run->starting || run->started - run->finished == run->slot_count))
        pthread_cond_wait(&run->changed, &run->lock);
    size_t job = run->started;
    bool has_job = !run->exhausted;
    if (has_job) {
        run->starting = true;
        has_job = call(run, run->pipeline->start, job) > 0;
        run->starting = false;
        run->started += has_job;
        run->exhausted |= !has_job;
    }
    pthread_cond_broadcast(&run->changed);
    if (has_job) {
        if (run->pipeline->work)
            call(run, run->pipeline->work, job);
        run->worked[job % run->slot_count] = true;
        finish_ready_jobs(run);
        if (run->exhausted)
            pthread_cond_broadcast(&run->changed);
    }
    pthread_mutex_unlock(&run->lock);
    return has_job;
}

static void *do_jobs(void *run)
{
    while (do_job(run))
        continue;
    return NULL;
}

int pipeline_run(const struct pipeline *pipeline, void *context, unsigned threads)
{
    threads = LESSER(threads, PIPELINE_MAX_THREADS);
    struct run run = {
        .pipeline = pipeline,
        .context = context,
        .slot_count = threads > 1 ? 2 * threads + 4 : 1,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .failed_job = SIZE_MAX,
    };
    pthread_t helpers[PIPELINE_MAX_THREADS];
    unsigned helper_count = 0, jobs = 0;

    while (jobs < JOBS_BEFORE_THREADS && do_job(&run))
        jobs++;
    /* Fewer threads than asked for give the same result. */
    while (jobs == JOBS_BEFORE_THREADS && helper_count + 1 < threads &&
           !pthread_create(&helpers[helper_count], NULL, do_jobs, &run))
        helper_count++;
    do_jobs(&run);
    while (helper_count)
        pthread_join(helpers[--helper_count], NULL);

    if (run.failed_job == SIZE_MAX)
        return 0;
    *failure() = run.failure;
    return -1;
}
