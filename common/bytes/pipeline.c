#include "common/bytes/pipeline.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "common/bytes/clock.h"
#include "common/bytes/memory.h"

/* Starting threads costs time, and so does handing out a job. Threads therefore start only after
 * NS_BEFORE_THREADS of work, and only if jobs take more than MIN_JOB_NS on average. */
enum { NS_BEFORE_THREADS = 250000, MIN_JOB_NS = 2500 };

/* The first threads of a process cost more, because their stacks and heaps are new. */
enum { NS_BEFORE_FIRST_THREADS = 1500000 };
static atomic_int ns_before_threads = NS_BEFORE_FIRST_THREADS;

struct pipeline_state {
    const struct pipeline *pipeline;
    void *context;
    atomic_size_t helper_count;
    cpu_set_t cores;

    pthread_mutex_t lock; /* guards all below */
    pthread_cond_t changed;
    size_t started, worked, finished; /* job counts; `worked` is kept only with `orders_work` */
    bool is_starting, is_exhausted;
    size_t failed_job; /* SIZE_MAX while all is well */
    struct failure failure;
};

/* A thread takes each of its jobs through all stages, so the job's data stays in one core's cache.
 * While its oldest job waits for its turn to finish, the thread works on later jobs. */
struct worker {
    struct pipeline_state *run;
    size_t first_slot;
    size_t jobs[PIPELINE_SLOTS_PER_THREAD]; /* a ring */
    size_t oldest, count;
};

static size_t ring_size(const struct pipeline_state *run)
{
    return pipeline_used_slots(run->pipeline, 1);
}

/* Calls a stage without the lock, for the job at this place in the ring. */
static int call_stage(struct worker *worker, int (*stage)(void *, size_t), size_t place)
{
    struct pipeline_state *run = worker->run;
    pthread_mutex_unlock(&run->lock);
    int result = stage(run->context, worker->first_slot + place);
    pthread_mutex_lock(&run->lock);
    if (result < 0 && worker->jobs[place] < run->failed_job) {
        run->is_exhausted = true;
        run->failed_job = worker->jobs[place];
        run->failure = *failure();
        pthread_cond_broadcast(&run->changed);
    }
    return result;
}

static void work_in_turn(struct worker *worker, size_t place)
{
    struct pipeline_state *run = worker->run;
    while (run->worked < worker->jobs[place])
        pthread_cond_wait(&run->changed, &run->lock);
    if (worker->jobs[place] < run->failed_job)
        call_stage(worker, run->pipeline->work, place);
    run->worked++;
    pthread_cond_broadcast(&run->changed);
}

static void begin_job(struct worker *worker)
{
    struct pipeline_state *run = worker->run;
    size_t place = (worker->oldest + worker->count) % ring_size(run);
    worker->jobs[place] = run->started;
    run->is_starting = true;
    bool has_job = call_stage(worker, run->pipeline->start, place) > 0;
    run->is_starting = false;
    run->is_exhausted |= !has_job;
    run->started += has_job;
    worker->count += has_job;
    pthread_cond_broadcast(&run->changed);
    if (has_job && run->pipeline->orders_work)
        work_in_turn(worker, place);
    else if (has_job && run->pipeline->work)
        call_stage(worker, run->pipeline->work, place);
}

static void finish_job(struct worker *worker)
{
    if (worker->run->pipeline->finish)
        call_stage(worker, worker->run->pipeline->finish, worker->oldest);
    worker->oldest = --worker->count ? (worker->oldest + 1) % ring_size(worker->run) : 0;
    worker->run->finished++;
    pthread_cond_broadcast(&worker->run->changed);
}

static void do_jobs(struct worker *worker)
{
    struct pipeline_state *run = worker->run;
    pthread_mutex_lock(&run->lock);
    for (;;) {
        bool holds_job = worker->count && worker->jobs[worker->oldest] < run->failed_job;
        if (holds_job && worker->jobs[worker->oldest] == run->finished)
            finish_job(worker);
        else if (!run->is_exhausted && !run->is_starting && worker->count < ring_size(run))
            begin_job(worker);
        else if (holds_job || !run->is_exhausted)
            pthread_cond_wait(&run->changed, &run->lock);
        else
            break;
    }
    pthread_mutex_unlock(&run->lock);
}

static void *run_helper(void *context)
{
    struct pipeline_state *run = context;
    sched_setaffinity(0, sizeof run->cores, &run->cores);
    do_jobs(&(struct worker){.run = run, .first_slot = ++run->helper_count * ring_size(run)});
    return NULL;
}

/* The kernel may queue a new thread behind its creator for many milliseconds. So each helper starts
 * on another core, and then allows itself all cores again. Returns how many have started. */
static unsigned start_helpers(struct pipeline_state *run, pthread_t *helpers, unsigned wanted)
{
    pthread_attr_t elsewhere;
    unsigned count = 0;
    pthread_attr_init(&elsewhere);
    if (!sched_getaffinity(0, sizeof run->cores, &run->cores) && CPU_COUNT(&run->cores) > 1) {
        cpu_set_t others = run->cores;
        CPU_CLR((size_t)sched_getcpu(), &others);
        pthread_attr_setaffinity_np(&elsewhere, sizeof others, &others);
    }
    while (count < wanted && !pthread_create(&helpers[count], &elsewhere, run_helper, run))
        count++;
    pthread_attr_destroy(&elsewhere);
    return count;
}

/* Runs jobs on this thread. Returns 1 once they are worth sharing, 0 if none is left, or -1.
 * It measures CPU time, because threads do not shorten a wait for input. Reading that clock is a
 * system call, so the checks become rarer. */
static int work_alone(const struct pipeline *pipeline, void *context, unsigned threads)
{
    int64_t start_ns = threads > 1 ? clock_ns(CLOCK_THREAD_CPUTIME_ID) : 0;
    for (int64_t done = 1, next_check = 1;; done++) {
        int found = pipeline->start(context, 0);
        if (found <= 0)
            return found;
        if ((pipeline->work && pipeline->work(context, 0) < 0) ||
            (pipeline->finish && pipeline->finish(context, 0) < 0))
            return -1;
        if (threads < 2 || done < next_check)
            continue;
        if (clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns >= ns_before_threads + done * MIN_JOB_NS)
            return 1;
        next_check += 1 + done / 8;
    }
}

static int work_together(const struct pipeline *pipeline, void *context, unsigned threads)
{
    struct pipeline_state run = {
        .pipeline = pipeline,
        .context = context,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .failed_job = SIZE_MAX,
    };
    pthread_t helpers[PIPELINE_MAX_THREADS];
    ns_before_threads = NS_BEFORE_THREADS;
    unsigned helper_count = start_helpers(&run, helpers, MIN(threads, PIPELINE_MAX_THREADS) - 1);
    do_jobs(&(struct worker){.run = &run});
    while (helper_count)
        pthread_join(helpers[--helper_count], NULL);

    if (run.failed_job == SIZE_MAX)
        return 0;
    *failure() = run.failure;
    return -1;
}

int pipeline_run(const struct pipeline *pipeline, void *context, unsigned threads)
{
    int result =
        pipeline->has_large_jobs && threads > 1 ? 1 : work_alone(pipeline, context, threads);
    return result > 0 ? work_together(pipeline, context, threads) : result;
}

struct ranges {
    size_t count, step, next;
    range_worker *work;
    void *context;
    size_t firsts[PIPELINE_MAX_SLOTS];
};

static int start_range(void *context, size_t slot)
{
    struct ranges *ranges = context;
    ranges->firsts[slot] = ranges->next;
    ranges->next += ranges->step;
    return ranges->firsts[slot] < ranges->count;
}

static int work_range(void *context, size_t slot)
{
    const struct ranges *ranges = context;
    size_t first = ranges->firsts[slot];
    return ranges->work(ranges->context, first, MIN(first + ranges->step, ranges->count));
}

int pipeline_cover(size_t count, size_t step, range_worker *work, void *context, unsigned threads)
{
    static const struct pipeline pipeline = {.start = start_range, .work = work_range};
    struct ranges ranges = {.count = count, .step = step, .work = work, .context = context};
    return pipeline_run(&pipeline, &ranges, count > step ? threads : 1);
}
