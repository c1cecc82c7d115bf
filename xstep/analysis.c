#include "xstep/analysis.h"

#include "xstep/measure/sweep.h"

static struct linker *linker_of(void *analysis)
{
    return ((struct step_analysis *)analysis)->linker;
}

static int begin_capture(void *context, const struct xcapture *capture)
{
    struct step_analysis *analysis = context;
    size_t number = analysis->capture_count++;
    analysis->trace.options.keeps_all_work =
        dict_find(&analysis->second_pass_captures, STR_OF(number));
    analysis->trace.spans.threads = analysis->is_worker ? 1 : analysis->cli->threads;
    analysis->saw_filtered |= capture->filtered;
    return (analysis->linker = linker_new(&analysis->trace, capture)) ? 0 : -1;
}

static bool wants_plane(void *context, const struct xplane *plane)
{
    return !((struct step_analysis *)context)->saw_filtered && linker_wants_plane(plane);
}

static int begin_plane(void *context, const struct xplane *plane)
{
    return linker_begin_plane(linker_of(context), plane);
}

static bool wants_line(void *context, const struct xline *line)
{
    return linker_wants_line(linker_of(context), line);
}

static int begin_line(void *context, const struct xline *line)
{
    return linker_begin_line(linker_of(context), line);
}

static int decode(void *context, struct xchunk *chunk)
{
    return linker_decode(linker_of(context), chunk);
}

static int commit(void *context, struct xchunk *chunk)
{
    return linker_commit(linker_of(context), chunk);
}

static int take_module(void *context, const struct xcapture *capture, const struct xmodule *module)
{
    (void)capture;
    return linker_take_module(linker_of(context), module);
}

/* A device's queue lets a step overlap the next, but not half of all the others. */
static bool are_interleaved(const struct steps *steps)
{
    size_t half = steps->all.count / 2, count = 0;
    for (size_t i = 0; i < half; i++) {
        const struct step *early = &steps->all.items[i], *late = early + half;
        count +=
            early->time.start_ps < late->time.end_ps && late->time.start_ps < early->time.end_ps;
    }
    return half > 2 && 2 * count > half;
}

static void remark_on(struct cli *cli, struct str host, const struct findings *findings)
{
    size_t dropped = findings->dropped_count;
    if (dropped && findings->step_count && !findings->losses)
        cli_remark(cli, "%.*s: left out %zu %s without %s; --all-host-steps keeps %s",
                   STR_ARG(host), dropped, dropped == 1 ? "step" : "steps",
                   findings->has_device ? "device work" : "recorded work",
                   dropped == 1 ? "it" : "them");
    if (findings->are_interleaved)
        cli_remark(
            cli,
            "%.*s: the profiler's groups are all under way at once, so they are probably the "
            "rounds of a loop within one step; mark the steps and record again",
            STR_ARG(host));
}

static void take_findings(struct step_analysis *analysis, struct str host,
                          const struct findings *findings, bool are_new)
{
    if (are_new)
        remark_on(analysis->cli, host, findings);
    if (!findings->step_count && !analysis->stepless_count++)
        buffer_add(&analysis->stepless_host, host);
    analysis->losses |= findings->losses;
    analysis->stepless_losses |= findings->step_count ? 0 : findings->losses;
    analysis->saw_dropped |= findings->dropped_count > 0;
    analysis->most_steps = MAX(analysis->most_steps, findings->step_count);
}

static int use_steps(struct step_analysis *analysis, struct steps *steps)
{
    struct trace *trace = &analysis->trace;
    if (sweep_run(trace, steps, &analysis->results) ||
        (trace->options.keeps_owners && selection_note(&analysis->selection, trace, steps)))
        return -1;
    analysis->findings = (struct findings){
        .step_count = steps->all.count,
        .dropped_count = steps->dropped,
        .losses = trace->health.losses,
        .has_device = xcapture_has_device(trace->capture),
        .are_interleaved = steps->found_by == FOUND_BY_GROUP_ID && are_interleaved(steps)};
    if (!analysis->is_worker)
        take_findings(analysis, trace->capture->host, &analysis->findings,
                      !analysis->is_second_pass || trace->options.keeps_all_work);
    return 0;
}

static int ask_for_second_pass(struct step_analysis *analysis)
{
    size_t number = analysis->capture_count - 1;
    return dict_put(&analysis->second_pass_captures, STR_OF(number), NULL) ? 0 : -1;
}

static int end_capture(void *context, const struct xcapture *capture)
{
    struct step_analysis *analysis = context;
    struct trace *trace = &analysis->trace;
    struct steps steps = {0};
    (void)capture;
    bool broken = linker_finish(analysis->linker);
    linker_free(analysis->linker);
    analysis->linker = NULL;
    broken =
        broken || (!trace->lacks_thunks && steps_find(&steps, trace, analysis->keeps_host_steps));
    bool needs_more = steps.needs_fragments || trace->lacks_thunks;
    broken = broken || (needs_more ? ask_for_second_pass(analysis) : use_steps(analysis, &steps));
    ARRAY_FREE(&steps.all);
    /* These two bear on the whole reading, which is not a worker's to change. */
    if (analysis->is_worker && (needs_more || analysis->saw_filtered))
        broken = fail("this capture has to be read in its turn");
    trace_clear(trace);
    return broken ? -1 : 0;
}

static struct step_analysis same_options(const struct step_analysis *analysis)
{
    return (struct step_analysis){
        .cli = analysis->cli,
        .keeps_host_steps = analysis->keeps_host_steps,
        .results = {.view = analysis->results.view,
                    .selection = analysis->results.selection,
                    .takes_summaries = analysis->results.takes_summaries},
        .trace.options = analysis->trace.options,
    };
}

static void *new_worker(void *context)
{
    struct step_analysis *worker = memory_zeroed(1, sizeof *worker);
    if (worker) {
        *worker = same_options(context);
        worker->is_worker = true;
    }
    return worker;
}

static int merge(void *context, void *worker_context, struct str host)
{
    struct step_analysis *analysis = context, *worker = worker_context;
    analysis->capture_count++;
    take_findings(analysis, host, &worker->findings,
                  !analysis->is_second_pass && !analysis->saw_filtered);
    return results_merge(&analysis->results, &worker->results, host);
}

static void free_worker(void *worker)
{
    analysis_free(worker);
    free(worker);
}

/* Forgets all that was read, but for which captures need a second pass. */
static void start_again(struct step_analysis *analysis)
{
    struct step_analysis again = same_options(analysis);
    again.second_pass_captures = analysis->second_pass_captures;
    again.is_second_pass = true;
    analysis->second_pass_captures = (struct dict){0};
    analysis_free(analysis);
    *analysis = again;
}

static int read_once(struct step_analysis *analysis, bool is_baseline)
{
    static const struct xvisitor visitor = {

        .capture_begin = begin_capture,
        .wants_plane = wants_plane,
        .plane_begin = begin_plane,
        .wants_line = wants_line,
        .line_begin = begin_line,
        .decode = decode,
        .commit = commit,
        .module = take_module,
        .capture_end = end_capture,
    };
    static const struct xworkers workers = {
        .worker_new = new_worker, .merge = merge, .worker_free = free_worker};
    bool is_per_event =
        analysis->trace.options.keeps_owners || analysis->results.view == ROWS_EVENTS;
    struct row_reader rows = results_reader(&analysis->results);
    struct reading reading = {.visits = {{&visitor, analysis}},
                              .rows = &rows,
                              .will_read_again = true,
                              .is_again = analysis->is_second_pass,
                              .workers = is_per_event ? NULL : &workers};
    return (is_baseline ? cli_read_baseline : cli_read)(analysis->cli, &reading);
}

int analysis_read(struct step_analysis *analysis, bool is_baseline)
{
    if (read_once(analysis, is_baseline))
        return -1;
    if (analysis->second_pass_captures.values.count) {
        start_again(analysis);
        if (read_once(analysis, is_baseline))
            return -1;
    }
    if (analysis->saw_filtered)
        results_clear(&analysis->results);
    if (!analysis->keeps_host_steps && results_drop_deviceless(&analysis->results))
        cli_remark(analysis->cli, "left out the hosts that have no device, as others have one; "
                                  "--all-host-steps keeps them");
    analysis->losses |= results_losses(&analysis->results);
    unsigned warned = coverage_remark_on_reading(analysis->cli, analysis->losses, is_baseline);
    analysis->losses |= warned;
    results_add_losses(&analysis->results, warned | analysis->stepless_losses);
    if (analysis->stepless_count && results_count(&analysis->results, ROWS_STEPS))
        cli_remark(analysis->cli, "found no steps on %zu of the hosts, such as %s",
                   analysis->stepless_count, buffer_string(&analysis->stepless_host));
    return results_check(&analysis->results);
}

int analysis_fail_empty(const struct step_analysis *analysis)
{
    if (analysis->saw_filtered)
        return fail_with(STATUS_NOTHING,
                         "events or lines were left out of this input, so its steps cannot be "
                         "told; put xstep before that selection");
    if (analysis->most_steps)
        return fail_with(STATUS_NOTHING, "--select matches no step; they run from 0 to %zu",
                         analysis->most_steps - 1);
    if (!analysis->capture_count)
        return fail_with(
            STATUS_NOTHING,
            analysis->results.selection->count
                ? "--select matches none of the saved steps"
                : "the input has no rows; did the command before this one find nothing?");
    if (analysis->saw_dropped)
        return fail_with(STATUS_NOTHING,
                         "no step has work on a device; --all-host-steps shows the host's steps");
    return fail_with(STATUS_NOTHING,
                     "no step is marked and no program repeats; put the body of the training loop "
                     "under `with jax.profiler.StepTraceAnnotation(\"train\", step_num=step):`, or "
                     "`with tf.profiler.experimental.Trace(\"train\", step_num=step, _r=1):`, or "
                     "`with torch_xla.debug.profiler.StepTrace(\"train\", step_num=step):`");
}

void analysis_free(struct step_analysis *analysis)
{
    results_free(&analysis->results);
    linker_free(analysis->linker);
    trace_clear(&analysis->trace);
    selection_free(&analysis->selection);
    buffer_free(&analysis->stepless_host);
    dict_free(&analysis->second_pass_captures);
}
