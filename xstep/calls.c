#include "xstep/calls.h"

void calls_label_nodes(struct trace *trace)
{
    for (size_t i = 0; i < trace->calls.count; i++)
        graph_spread(&trace->graph, trace->calls.items[i].node, (uint32_t)i + 1);
}

static int compare_pieces(const void *first, const void *second)
{
    const struct piece *a = *(const struct piece *const *)first,
                       *b = *(const struct piece *const *)second;
    return a->time.start_ps != b->time.start_ps ? COMPARE(a->time.start_ps, b->time.start_ps)
                                                : COMPARE(a, b);
}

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

/* Calls are numbered from 1. */
struct queues {
    const struct trace *trace;
    enum { UNUSED, LINKED, TAKEN } * states; /* for each call */
    uint32_t *successors;                    /* likewise: the next of its function, or 0 */
    struct dict heads; /* for each function, its first call that may be unused */
    uint32_t head_of_all;
    struct buffer text;
};

/* A call that another one leads to, such as that for each device, is only a part of that. */
static int line_up_calls(struct queues *queues, const uint32_t *calls)
{
    const struct trace *trace = queues->trace;
    for (uint32_t call = (uint32_t)trace->calls.count; call; call--) {
        const struct root *root = &trace->calls.items[call - 1];
        queues->states[call] = graph_label(&trace->graph, root->node) == call ? UNUSED : LINKED;
        if (queues->states[call] != UNUSED)
            continue;
        uint32_t *head = dict_put(&queues->heads, function_of(root->name, &queues->text), NULL);
        if (!head)
            return -1;
        queues->successors[call] = *head;
        *head = call;
    }
    for (size_t i = 0; i < trace->pieces.count; i++)
        queues->states[calls[i]] = LINKED;
    return 0;
}

/* The first unused call after `linked`, of the piece's function if any call names that; or 0. */
static uint32_t next_unused(struct queues *queues, const struct piece *piece, uint32_t linked)
{
    const struct program *program = queues->trace->programs.values.items[piece->program];
    uint32_t *own = dict_find(&queues->heads, function_of(program->name, &queues->text));
    uint32_t *head = own ? own : &queues->head_of_all;
    while (*head && (*head < linked || queues->states[*head] != UNUSED))
        *head = own                                  ? queues->successors[*head]
                : *head < queues->trace->calls.count ? *head + 1
                                                     : 0;
    return *head;
}

/* On a CPU, a run that had to wait for its arguments is started by the run that made them, so its
 * links lead to that run's call. Its own is the next call that has started nothing. */
static size_t find_queued_runs(const struct trace *trace, const struct piece **order, size_t count,
                               uint32_t *calls)
{
    uint32_t *calls_by_run = memory_zeroed(trace->graph.nodes.count, sizeof *calls_by_run);
    struct queues queues = {trace, memory_zeroed(trace->calls.count + 1, sizeof *queues.states),
                            memory_zeroed(trace->calls.count + 1, sizeof *queues.successors),
                            DICT(uint32_t), .head_of_all = 1};
    bool is_ready =
        calls_by_run && queues.states && queues.successors && !line_up_calls(&queues, calls);
    size_t queued_count = 0;
    for (size_t i = 0; is_ready && i < count; i++) {
        uint32_t *call = &calls[order[i] - trace->pieces.items];
        uint32_t *run_call = &calls_by_run[order[i]->identity];
        if (*run_call || !*call || trace->calls.items[*call - 1].role != ROLE_DISPATCH) {
            *call = *run_call ? *run_call : *call;
            continue;
        }
        uint32_t next = queues.states[*call] == TAKEN ? next_unused(&queues, order[i], *call) : 0;
        if (next && trace->calls.items[next - 1].time.start_ps <= order[i]->time.start_ps) {
            *call = next;
            queued_count++;
        }
        queues.states[*call] = TAKEN;
        *run_call = *call;
    }
    free(calls_by_run);
    free(queues.states);
    free(queues.successors);
    dict_free(&queues.heads);
    buffer_free(&queues.text);
    return queued_count;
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
    ARRAY_SORT(&on_cpu, compare_pieces);
    *queued_count = on_cpu.count ? find_queued_runs(trace, on_cpu.items, on_cpu.count, calls) : 0;
    ARRAY_FREE(&on_cpu);
    graph_clear_labels(&trace->graph);
    if (!memory_check())
        return calls;
    free(calls);
    return NULL;
}
