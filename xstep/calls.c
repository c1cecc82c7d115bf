#include "xstep/calls.h"

void calls_label_nodes(struct trace *trace)
{
    for (size_t i = 0; i < trace->calls.count; i++)
        graph_spread(&trace->graph, trace->calls.items[i].node, (uint32_t)i + 1);
}

/* On a CPU, a run that had to wait for its arguments is started by the run that made them, so its
 * links lead to that run's call. Its own is the next call of its function that has started nothing.
 * Calls are numbered from 1. */
struct queues {
    const struct trace *trace;
    struct queued_call {
        enum { UNUSED, LINKED, TAKEN } state;
        uint32_t next, previous; /* of its function, or 0 */
    } * calls;
    struct queue {
        uint32_t head;  /* the first call that may be unused, or 0 */
        bool is_named;  /* else no call names its function, and any will do */
        uint32_t later; /* the call of its next run, while going backwards */
    } * of_programs;
    struct queued_run {
        uint32_t linked; /* the latest call that leads to it: each device has its own queue */
        uint32_t own;
        const struct piece *first;
    } * runs; /* by identity */
};

/* What "PjitFunction(<lambda>)", "PjitFunction(jit(<lambda>))" and "jit__lambda(7)" share. */
static struct str function_of(interned title, struct buffer *text)
{
    static const char *const prefixes[] = {"PjitFunction(", "jit(", "jit_"};
    struct str name;
    program_name_split(text_of(title), &name, &(uint64_t){0});
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        name = str_after(name, str_starts(name, prefixes[i]) ? strlen(prefixes[i]) : 0);
    text->size = 0;
    for (size_t i = 0; i < name.size; i++)
        if (is_letter(name.data[i]) || is_digit(name.data[i]))
            buffer_char(text, name.data[i]);
    return buffer_view(text);
}

static void line_up_calls(struct queues *queues)
{
    const struct trace *trace = queues->trace;
    struct dict firsts = DICT(uint32_t);
    struct buffer text = {0};
    for (uint32_t call = (uint32_t)trace->calls.count; call; call--) {
        const struct root *root = &trace->calls.items[call - 1];
        /* One that another leads to, such as that for each device, is only a part of that. */
        bool is_part = graph_label(&trace->graph, root->node) != call;
        uint32_t *first = is_part ? NULL : dict_put(&firsts, function_of(root->name, &text), NULL);
        queues->calls[call] =
            (struct queued_call){is_part ? LINKED : UNUSED, first ? *first : 0, 0};
        if (first && *first)
            queues->calls[*first].previous = call;
        if (first)
            *first = call;
    }
    DICT_EACH (const struct program, program, &trace->programs) {
        const uint32_t *first = dict_find(&firsts, function_of(program->name, &text));
        queues->of_programs[program->index] = (struct queue){first ? *first : 1, first != NULL, 0};
    }
    dict_free(&firsts);
    buffer_free(&text);
}

static bool can_have_started(const struct trace *trace, uint32_t call, const struct queued_run *run)
{
    return call && trace->calls.items[call - 1].time.start_ps <= run->first->time.start_ps;
}

static uint32_t take_call(struct queues *queues, const struct queued_run *run)
{
    struct queue *queue = &queues->of_programs[run->first->program];
    bool is_queued = queues->calls[run->linked].state == TAKEN;
    while (is_queued && queue->head &&
           (queue->head < run->linked || queues->calls[queue->head].state != UNUSED))
        queue->head = queue->is_named                            ? queues->calls[queue->head].next
                      : queue->head < queues->trace->calls.count ? queue->head + 1
                                                                 : 0;
    uint32_t own =
        is_queued && can_have_started(queues->trace, queue->head, run) ? queue->head : run->linked;
    queues->calls[own].state = TAKEN;
    return own;
}

/* A run that waited for something from before the capture has no link at all. Nobody knows how long
 * its queue was, so its call is told only by counting back from a later run. */
static void count_back(struct queues *queues, struct queued_run *run)
{
    struct queue *queue = &queues->of_programs[run->first->program];
    uint32_t call = queue->is_named ? queues->calls[queue->later].previous : 0;
    if (!run->own && can_have_started(queues->trace, call, run) &&
        queues->calls[call].state == UNUSED) {
        run->own = call;
        queues->calls[call].state = TAKEN;
    }
    queue->later = run->own;
}

/* `order` is by time. */
static void place_runs(struct queues *queues, const struct piece **order, size_t count,
                       const uint32_t *calls)
{
    const struct trace *trace = queues->trace;
    for (size_t i = 0; i < count; i++) {
        uint32_t call = calls[order[i] - trace->pieces.items];
        struct queued_run *run = &queues->runs[order[i]->identity];
        run->first = run->first ? run->first : order[i];
        if (!can_have_started(trace, call, run) ||
            trace->calls.items[call - 1].role != ROLE_DISPATCH)
            continue;
        run->linked = GREATER(run->linked, call);
        queues->calls[call].state = LINKED;
    }
    for (size_t i = 0; i < count; i++) {
        struct queued_run *run = &queues->runs[order[i]->identity];
        if (run->first == order[i] && run->linked)
            run->own = take_call(queues, run);
    }
    for (size_t i = count; i--;)
        if (queues->runs[order[i]->identity].first == order[i])
            count_back(queues, &queues->runs[order[i]->identity]);
}

static int compare_pieces(const void *first, const void *second)
{
    const struct piece *a = *(const struct piece *const *)first,
                       *b = *(const struct piece *const *)second;
    return a->time.start_ps != b->time.start_ps ? COMPARE(a->time.start_ps, b->time.start_ps)
                                                : COMPARE(a, b);
}

/* Returns how many of the pieces get another call. */
static size_t follow_queues(const struct trace *trace, const struct piece **on_cpu, size_t count,
                            uint32_t *calls)
{
    struct queues queues = {
        trace,
        memory_zeroed(trace->calls.count + 1, sizeof *queues.calls),
        memory_zeroed(trace->programs.values.count, sizeof *queues.of_programs),
        memory_zeroed(trace->graph.nodes.count, sizeof *queues.runs),
    };
    size_t moved_count = 0;
    if (queues.calls && queues.of_programs && queues.runs) {
        qsort(on_cpu, count, sizeof *on_cpu, compare_pieces);
        line_up_calls(&queues);
        place_runs(&queues, on_cpu, count, calls);
        for (size_t i = 0; i < count; i++) {
            uint32_t *call = &calls[on_cpu[i] - trace->pieces.items];
            uint32_t own = queues.runs[on_cpu[i]->identity].own;
            moved_count += own && own != *call;
            *call = own ? own : *call;
        }
    }
    free(queues.calls);
    free(queues.of_programs);
    free(queues.runs);
    return moved_count;
}

uint32_t *calls_of_pieces(struct trace *trace, size_t *queued_count)
{
    uint32_t *calls = memory_resize(NULL, trace->pieces.count + 1, sizeof *calls);
    ARRAY(const struct piece *) on_cpu = {0};
    if (!calls)
        return NULL;
    calls_label_nodes(trace);
    ARRAY_EACH (piece, &trace->pieces) {
        calls[piece - trace->pieces.items] = graph_label(&trace->graph, piece->node);
        if (!piece->device && piece->tells_run && ARRAY_ADD(&on_cpu, piece))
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
