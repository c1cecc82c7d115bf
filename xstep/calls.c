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

/* On a CPU, a run that had to wait for its arguments is started by the run that made them, so its
 * links lead to that run's call. Its own is the next call that has started nothing. */
static size_t find_queued_runs(const struct trace *trace, const struct piece **order, size_t count,
                               uint32_t *calls)
{
    uint32_t *calls_by_run = memory_zeroed(trace->graph.nodes.count, sizeof *calls_by_run);
    enum { UNUSED, LINKED, TAKEN };
    uint8_t *states = memory_zeroed(trace->calls.count + 1, sizeof *states);
    size_t queued_count = 0, next = 0;
    for (size_t i = 0; states && i < count; i++)
        states[calls[order[i] - trace->pieces.items]] = LINKED;
    for (size_t i = 0; states && calls_by_run && i < count; i++) {
        uint32_t *call = &calls[order[i] - trace->pieces.items];
        uint32_t *run_call = &calls_by_run[order[i]->identity];
        if (*run_call || !*call || trace->calls.items[*call - 1].role != ROLE_DISPATCH) {
            *call = *run_call ? *run_call : *call;
            continue;
        }
        next = GREATER(next, *call);
        while (next <= trace->calls.count && states[next] != UNUSED)
            next++;
        if (states[*call] == TAKEN && next <= trace->calls.count &&
            trace->calls.items[next - 1].time.start_ps <= order[i]->time.start_ps) {
            *call = (uint32_t)next;
            queued_count++;
        }
        states[*call] = TAKEN;
        *run_call = *call;
    }
    free(calls_by_run);
    free(states);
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
    graph_clear_labels(&trace->graph);
    ARRAY_SORT(&on_cpu, compare_pieces);
    *queued_count = on_cpu.count ? find_queued_runs(trace, on_cpu.items, on_cpu.count, calls) : 0;
    ARRAY_FREE(&on_cpu);
    if (!memory_check())
        return calls;
    free(calls);
    return NULL;
}
