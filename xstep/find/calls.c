#include "xstep/find/calls.h"

void calls_label_nodes(struct trace *trace)
{
    for (size_t i = 0; i < trace->calls.count; i++)
        graph_spread(&trace->graph, trace->calls.items[i].event.node, (uint32_t)i + 1);
}

/* On a CPU, a run that had to wait for its arguments is started by the run that made them, so its
 * links lead to that run's call. Its own is the next call of its function that has started nothing.
 * Calls are numbered from 1. */
struct queues {
    const struct trace *trace;
    struct dict functions; /* of struct function, by name */
    struct dict lists;     /* of call_list, by function and thread */
    struct dict
        places; /* of uint32_t: the last program that a call at this place in a marker started */
    struct queued_call {
        enum { UNUSED, LINKED, TAKEN } state;
        uint32_t previous;  /* in its list, or 0 */
        uint32_t used_span; /* how many from here on in its list are known to be used */
    } * calls;
    struct queued_program {
        const struct function *function;
        uint32_t later; /* the call of its next run, while going backwards */
        bool has_later;
    } * programs;
    struct queued_run {
        uint32_t linked; /* the latest call that leads to it: each device has its own queue */
        uint32_t own;
        const struct run_fragment *first;
    } * runs; /* by the node of the run */
};

typedef ARRAY(uint32_t) call_list;

/* The one with an empty name has the calls and the programs whose names match nothing. */
struct function {
    const call_list *first_list;
};

static struct str list_key(uintptr_t key[2], const struct function *function, uint32_t thread)
{
    key[0] = (uintptr_t)function;
    key[1] = thread;
    return (struct str){(const char *)key, 2 * sizeof *key};
}

static int list_call(struct queues *queues, struct function *function, uint32_t call)
{
    uintptr_t key[2];
    call_list *list = dict_put(
        &queues->lists, list_key(key, function, queues->trace->calls.items[call - 1].thread), NULL);
    if (!list)
        return -1;
    function->first_list = function->first_list ? function->first_list : list;
    queues->calls[call].previous = list->count ? list->items[list->count - 1] : 0;
    return ARRAY_ADD(list, call);
}

static int line_up_calls(struct queues *queues)
{
    const struct trace *trace = queues->trace;
    struct function *unnamed = dict_put(&queues->functions, STR(""), NULL);
    struct buffer text = {0};
    DICT_EACH (const struct traced_program, program, &trace->programs)
        queues->programs[program->index].function =
            dict_put(&queues->functions, function_of_program(text_of(program->name), &text), NULL);
    int result = memory_check();
    for (uint32_t call = 1; call <= trace->calls.count && !result; call++) {
        const struct marker *event = &trace->calls.items[call - 1].event;
        /* One that another leads to, such as that for each device, is only a part of that. */
        if (graph_label(&trace->graph, event->node) != call ||
            !call_runs_program(trace, &trace->calls.items[call - 1]))
            continue;
        struct function *named =
            dict_find(&queues->functions, function_of_call(text_of(event->name), &text));
        result = list_call(queues, named ? named : unnamed, call);
    }
    for (size_t i = 0; i < trace->programs.values.count && !result; i++)
        if (!queues->programs[i].function->first_list)
            queues->programs[i].function = unnamed;
    buffer_free(&text);
    return result;
}

/* The first that comes after the given call, or 0. */
static uint32_t first_unused(struct queued_call *calls, const call_list *list, uint32_t after)
{
    size_t first = 0;
    for (size_t high = list->count; first < high;) {
        size_t middle = (first + high) / 2;
        if (list->items[middle] <= after)
            first = middle + 1;
        else
            high = middle;
    }
    size_t end = first;
    while (end < list->count && calls[list->items[end]].state != UNUSED)
        end += MAX(calls[list->items[end]].used_span, 1);
    if (end > first)
        calls[list->items[first]].used_span = (uint32_t)(end - first);
    return end < list->count ? list->items[end] : 0;
}

static bool can_have_started(const struct trace *trace, uint32_t call, const struct queued_run *run)
{
    return call && trace->calls.items[call - 1].event.time.start_ps <= run->first->time.start_ps;
}

/* Programs of one name differ in their place among the calls of a step. */
static bool is_call_of_namesake(const struct queues *queues, uint32_t call, uint32_t program,
                                uint32_t own_place)
{
    uint32_t place = queues->trace->calls.items[call - 1].place;
    const uint32_t *owner = dict_find(&queues->places, STR_OF(place));
    return own_place && place && place != own_place && owner && *owner != program &&
           queues->programs[*owner].function == queues->programs[program].function;
}

/* A thread mostly waits for its own results, so the linked call's thread is preferred. */
static uint32_t take_call(struct queues *queues, const struct queued_run *run)
{
    uint32_t program = run->first->program, next = 0;
    const struct function *function = queues->programs[program].function;
    const struct call *linked = &queues->trace->calls.items[run->linked - 1];
    if (queues->calls[run->linked].state == TAKEN && function->first_list) {
        uintptr_t key[2];
        const call_list *list = dict_find(&queues->lists, list_key(key, function, linked->thread));
        next = run->linked;
        do
            next = first_unused(queues->calls, list ? list : function->first_list, next);
        while (can_have_started(queues->trace, next, run) &&
               is_call_of_namesake(queues, next, program, linked->place));
    }
    uint32_t own = can_have_started(queues->trace, next, run) ? next : run->linked;
    uint32_t *owner =
        dict_put(&queues->places, STR_OF(queues->trace->calls.items[own - 1].place), NULL);
    if (owner)
        *owner = program;
    queues->calls[own].state = TAKEN;
    return own;
}

/* A run that waited for something from before the capture has no link at all. Nobody knows how long
 * its queue was, so its call is told only by counting back from a later run. */
static void count_back(struct queues *queues, struct queued_run *run)
{
    struct queued_program *program = &queues->programs[run->first->program];
    const call_list *list = program->function->first_list;
    /* xstep --select has kept the runs of exactly these calls, so the last belong together. */
    bool is_selected_last = !program->has_later && list && queues->trace->capture->selected_steps;
    uint32_t call =
        is_selected_last ? list->items[list->count - 1] : queues->calls[program->later].previous;
    program->has_later = true;
    if (!run->own && can_have_started(queues->trace, call, run) &&
        queues->calls[call].state == UNUSED) {
        run->own = call;
        queues->calls[call].state = TAKEN;
    }
    program->later = run->own;
}

/* `order` is by time. */
static void place_runs(struct queues *queues, const struct run_fragment **order, size_t count,
                       const uint32_t *calls)
{
    const struct trace *trace = queues->trace;
    for (size_t i = 0; i < count; i++) {
        uint32_t call = calls[order[i] - trace->fragments.items];
        struct queued_run *run = &queues->runs[order[i]->run];
        run->first = run->first ? run->first : order[i];
        if (!can_have_started(trace, call, run) || !trace->calls.items[call - 1].is_dispatch)
            continue;
        run->linked = MAX(run->linked, call);
        queues->calls[call].state = LINKED;
    }
    for (size_t i = 0; i < count; i++) {
        struct queued_run *run = &queues->runs[order[i]->run];
        if (run->first == order[i] && run->linked)
            run->own = take_call(queues, run);
    }
    for (size_t i = count; i--;)
        if (queues->runs[order[i]->run].first == order[i])
            count_back(queues, &queues->runs[order[i]->run]);
}

static int compare_fragments(const void *first, const void *second)
{
    const struct run_fragment *a = *(const struct run_fragment *const *)first,
                              *b = *(const struct run_fragment *const *)second;
    return a->time.start_ps != b->time.start_ps ? COMPARE(a->time.start_ps, b->time.start_ps)
                                                : COMPARE(a, b);
}

/* Returns how many of the fragments get another call. */
static size_t follow_queues(const struct trace *trace, const struct run_fragment **on_cpu,
                            size_t count, uint32_t *calls)
{
    struct queues queues = {
        .trace = trace,
        .functions = DICT(struct function),
        .lists = DICT(call_list),
        .places = DICT(uint32_t),
        .calls = memory_zeroed(trace->calls.count + 1, sizeof *queues.calls),
        .programs = memory_zeroed(trace->programs.values.count, sizeof *queues.programs),
        .runs = memory_zeroed(trace->graph.nodes.count, sizeof *queues.runs),
    };
    size_t moved_count = 0;
    if (queues.calls && queues.programs && queues.runs && !line_up_calls(&queues)) {
        qsort(on_cpu, count, sizeof *on_cpu, compare_fragments);
        place_runs(&queues, on_cpu, count, calls);
        for (size_t i = 0; i < count; i++) {
            uint32_t *call = &calls[on_cpu[i] - trace->fragments.items];
            uint32_t own = queues.runs[on_cpu[i]->run].own;
            moved_count += own && own != *call;
            *call = own ? own : *call;
        }
    }
    DICT_EACH (call_list, list, &queues.lists)
        ARRAY_FREE(list);
    dict_free(&queues.lists);
    dict_free(&queues.places);
    dict_free(&queues.functions);
    free(queues.calls);
    free(queues.programs);
    free(queues.runs);
    return moved_count;
}

uint32_t *calls_of_fragments(struct trace *trace, size_t *queued_count)
{
    uint32_t *calls = memory_resize(NULL, trace->fragments.count + 1, sizeof *calls);
    ARRAY(const struct run_fragment *) on_cpu = {0};
    if (!calls)
        return NULL;
    calls_label_nodes(trace);
    ARRAY_EACH (fragment, &trace->fragments) {
        calls[fragment - trace->fragments.items] = graph_label(&trace->graph, fragment->node);
        if (!fragment->device && fragment->run && ARRAY_ADD(&on_cpu, fragment))
            break;
    }
    *queued_count = on_cpu.count ? follow_queues(trace, on_cpu.items, on_cpu.count, calls) : 0;
    ARRAY_FREE(&on_cpu);
    graph_clear_labels(&trace->graph);
    if (!memory_check())
        return calls;
    free(calls);
    return NULL;
}
