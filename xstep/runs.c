/* Steps without markers: what a device says of its own steps, or the runs of a program. Either way
 * each device has a row of runs, and the rows have to be lined up. */
#include "xstep/calls.h"
#include "xstep/steps.h"

/* One call of a program on any number of devices, or one run or step on a single one. */
struct run {
    struct window time;
    uint32_t lane; /* its lowest device */
    uint32_t label;
    const struct root *call; /* may be NULL */
    interned name;
};

typedef ARRAY(struct run) run_list;

static int compare_runs(const void *first, const void *second)
{
    const struct run *a = *(const struct run *const *)first,
                     *b = *(const struct run *const *)second;
    return a->lane != b->lane                     ? COMPARE(a->lane, b->lane)
           : a->time.start_ps != b->time.start_ps ? COMPARE(a->time.start_ps, b->time.start_ps)
                                                  : COMPARE(a, b);
}

static int compare_starts(const void *first, const void *second)
{
    const struct run *a = *(const struct run *const *)first,
                     *b = *(const struct run *const *)second;
    return a->time.start_ps != b->time.start_ps ? COMPARE(a->time.start_ps, b->time.start_ps)
                                                : COMPARE(a, b);
}

/* Each run of the lane joins the leader that it overlaps most, as devices need not start on the
 * same step. If none overlaps any, their clocks disagree, and they are paired in order. */
static void join_leaders(struct run **leaders, size_t leader_count, struct run **lane, size_t count)
{
    bool any_overlap = false;
    for (size_t i = 0, next = 0; i < count; i++) {
        int64_t most_ps = 0;
        while (next < leader_count && leaders[next]->time.end_ps <= lane[i]->time.start_ps)
            next++;
        for (size_t j = next; j < leader_count && leaders[j]->time.start_ps < lane[i]->time.end_ps;
             j++) {
            if (window_overlap_ps(lane[i]->time, leaders[j]->time) <= most_ps)
                continue;
            most_ps = window_overlap_ps(lane[i]->time, leaders[j]->time);
            lane[i]->label = leaders[j]->label;
            next = j + 1;
            any_overlap = true;
        }
    }
    for (size_t i = 0; !any_overlap && i < LESSER(count, leader_count); i++)
        lane[i]->label = leaders[i]->label;
}

/* Gives each run a step. */
static int line_up(struct steps *steps, run_list *runs)
{
    struct run **order = memory_resize(NULL, 2 * runs->count + 1, sizeof *order);
    if (!order)
        return -1;
    struct run **leaders = order + runs->count;
    size_t leader_count = 0;
    for (size_t i = 0; i < runs->count; i++)
        order[i] = &runs->items[i];
    qsort(order, runs->count, sizeof *order, compare_runs);
    for (size_t first = 0, end = 0; first < runs->count; first = end) {
        size_t old_count = leader_count;
        while (end < runs->count && order[end]->lane == order[first]->lane)
            end++;
        join_leaders(leaders, leader_count, order + first, end - first);
        for (struct run **run = order + first; run < order + end; run++) {
            const struct root *call = (*run)->call;
            if ((*run)->label)
                continue;
            (*run)->label =
                steps_add(steps, (*run)->name, call && call->role == ROLE_FUNCTION ? call : NULL);
            leaders[leader_count++] = *run;
        }
        if (old_count && leader_count > old_count)
            qsort(leaders, leader_count, sizeof *leaders, compare_starts);
    }
    free(order);
    return memory_check();
}

/* Labels the device's steps, and the modules that start in them, with the labels of `runs`. */
static void label_steps_line(struct device *device, const struct run *runs)
{
    size_t step = 0;
    for (size_t i = 0; i < device->steps.count; i++)
        device->steps.items[i].label = runs[i].label;
    ARRAY_EACH (module, &device->modules) {
        while (step < device->steps.count && runs[step].time.end_ps <= module->time.start_ps)
            step++;
        bool is_inside =
            step < device->steps.count && runs[step].time.start_ps <= module->time.start_ps;
        module->label = is_inside ? runs[step].label : 0;
    }
}

/* The host's part of a step is the calls that launched its modules. */
static int spread_from_frames(struct trace *trace)
{
    uint32_t *labels = memory_zeroed(trace->calls.count + 1, sizeof *labels); /* by call */
    if (!labels)
        return -1;
    calls_label_nodes(trace);
    ARRAY_EACH (device, &trace->devices)
        ARRAY_EACH (module, &device->modules) {
            uint32_t *label = &labels[graph_label(&trace->graph, module->node)];
            *label = *label ? *label : module->label;
        }
    graph_clear_labels(&trace->graph);
    ARRAY_EACH (device, &trace->devices) {
        ARRAY_EACH (frame, &device->steps)
            graph_spread(&trace->graph, frame->node, frame->label);
        ARRAY_EACH (module, &device->modules)
            graph_spread(&trace->graph, module->node, module->label);
    }
    for (size_t i = 0; i < trace->calls.count; i++)
        graph_spread(&trace->graph, trace->calls.items[i].node, labels[i + 1]);
    free(labels);
    return 0;
}

int steps_from_steps_lines(struct steps *steps, struct trace *trace)
{
    run_list runs = {0};
    int result = 0;
    for (uint32_t lane = 0; lane < trace->devices.count; lane++)
        ARRAY_EACH (frame, &trace->devices.items[lane].steps)
            if (trace->devices.items[lane].kind == XPLANE_TPU)
                result |= ARRAY_ADD(&runs, (struct run){frame->time, lane, .name = frame->name});
    if (runs.count && !result && !(result = line_up(steps, &runs))) {
        const struct run *run = runs.items;
        ARRAY_EACH (device, &trace->devices) {
            if (device->kind != XPLANE_TPU)
                continue;
            label_steps_line(device, run);
            run += device->steps.count;
        }
        result = spread_from_frames(trace);
    }
    ARRAY_FREE(&runs);
    return result;
}

/* A piece of the program that is being tried, and the run that it is in. */
struct member {
    const struct piece *piece;
    uint32_t call; /* 1 + its index, or 0 */
    uint32_t run;  /* likewise */
};

struct search {
    struct trace *trace;
    uint32_t *calls; /* of each piece */
    interned name;
    run_list runs;
    uint32_t *runs_by_call, *runs_by_node; /* 1 + an index in `runs`; zeroed between tries */
    ARRAY(struct member *) order;
};

/* `run` is 1 + an index, or 0 to start a new one. */
static void join_run(struct search *search, struct member *member, uint32_t *run,
                     const struct root *call)
{
    const struct piece *piece = member->piece;
    struct run started = {piece->time, piece->device, 0, call, search->name};
    if (!*run && !ARRAY_ADD(&search->runs, started))
        *run = (uint32_t)search->runs.count;
    if (!*run || !search->runs.items)
        return;
    struct run *joined = &search->runs.items[*run - 1];
    joined->time = window_around(joined->time, piece->time);
    joined->lane = LESSER(joined->lane, piece->device);
    member->run = *run;
}

static int compare_members(const void *first, const void *second)
{
    const struct piece *a = (*(const struct member *const *)first)->piece,
                       *b = (*(const struct member *const *)second)->piece;
    return a->device != b->device                 ? COMPARE(a->device, b->device)
           : a->time.start_ps != b->time.start_ps ? COMPARE(a->time.start_ps, b->time.start_ps)
                                                  : COMPARE(a, b);
}

/* The op that opens a run, among loose ops in time order, or -1 if there is just one run. It is one
 * of the rarest, as loops repeat the others. If some of those ran once more than the rest, the
 * capture's edge has cut a run, and the first that was seen proves nothing: the one after the
 * longest pauses is taken. */
static int64_t find_opening_op(struct member **ops, size_t count)
{
    struct tally {
        uint32_t identity;
        size_t count, pauses;
        int128 pause_ps;
    };
    struct dict tallies = DICT(struct tally);
    const struct tally *best = NULL;
    size_t fewest = SIZE_MAX;
    bool is_cut = false;
    for (size_t i = 0; i < count; i++) {
        const struct piece *piece = ops[i]->piece;
        if (ops[i]->run)
            continue;
        struct tally *tally = dict_put(&tallies, STR_OF(piece->identity), NULL);
        if (!tally)
            break;
        tally->identity = piece->identity;
        tally->count++;
        tally->pauses += i > 0;
        tally->pause_ps += i ? piece->time.start_ps - ops[i - 1]->piece->time.end_ps : 0;
    }
    DICT_EACH (const struct tally, tally, &tallies)
        fewest = LESSER(fewest, tally->count);
    DICT_EACH (const struct tally, tally, &tallies)
        is_cut |= fewest > 1 && tally->count == fewest + 1;
    DICT_EACH (const struct tally, tally, &tallies)
        if (tally->count <= fewest + is_cut &&
            (!best || (is_cut && tally->pause_ps * (int128)best->pauses >
                                     best->pause_ps * (int128)tally->pauses)))
            best = tally;
    int64_t identity = best && fewest > 1 ? (int64_t)best->identity : -1;
    dict_free(&tallies);
    return identity;
}

/* The first op of the first run that is known, or -1 if there is none or it repeats in that run. */
static int64_t known_opening_op(struct member **ops, size_t count)
{
    const struct member *first = NULL;
    for (size_t i = 0; i < count; i++) {
        if (first && ops[i]->run == first->run && ops[i]->piece->identity == first->piece->identity)
            return -1;
        first = first || !ops[i]->run ? first : ops[i];
    }
    return first && !first->piece->tells_run ? (int64_t)first->piece->identity : -1;
}

/* An op that neither a call nor an id has put in a run starts one if it is the opening op, and
 * otherwise goes with the op before it. */
static int place_loose_ops(struct search *search, struct member *members, size_t count)
{
    search->order.count = 0;
    for (size_t i = 0; i < count; i++)
        if (ARRAY_ADD(&search->order, &members[i]))
            return -1;
    ARRAY_SORT(&search->order, compare_members);
    struct member **ops = search->order.items;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && ops[end]->piece->device == ops[first]->piece->device)
            end++;
        int64_t opening = known_opening_op(ops + first, end - first);
        opening = opening < 0 ? find_opening_op(ops + first, end - first) : opening;
        uint32_t run = 0;
        for (size_t i = first; i < end; i++) {
            run = ops[i]->run || ops[i]->piece->identity == opening ? ops[i]->run : run;
            if (!ops[i]->run)
                join_run(search, ops[i], &run, NULL);
        }
    }
    return memory_check();
}

/* One call runs a program once on each device. More runs mean that its links have gone astray. */
static bool has_stray_links(const struct search *search, const struct member *members, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        const struct piece *a = members[i - 1].piece, *b = members[i].piece;
        if (members[i].call && members[i].call == members[i - 1].call && a->device == b->device &&
            a->tells_run && b->tells_run && a->identity != b->identity &&
            search->trace->calls.items[members[i].call - 1].role == ROLE_DISPATCH)
            return true;
    }
    return false;
}

/* A run's links may lead on to runs that other calls queued behind it, which must not follow. */
static void label_runs(const struct search *search, const struct member *members, size_t count)
{
    enum { NO_STEP = -1 };
    struct trace *trace = search->trace;
    const struct run *runs = search->runs.items;
    for (size_t i = 0; i < count; i++)
        graph_claim(&trace->graph, members[i].piece->node, runs[members[i].run - 1].label);
    for (size_t i = 0; i < count; i++)
        if (members[i].call)
            graph_claim(&trace->graph, trace->calls.items[members[i].call - 1].node,
                        runs[members[i].run - 1].label);
    for (size_t i = 0; i < trace->pieces.count; i++)
        if (search->calls[i] &&
            !graph_label(&trace->graph, trace->calls.items[search->calls[i] - 1].node))
            graph_claim(&trace->graph, trace->pieces.items[i].node, (uint32_t)NO_STEP);
    graph_spread_claims(&trace->graph);
    ARRAY_EACH (node, &trace->graph.nodes)
        node->label = node->label == (uint32_t)NO_STEP ? 0 : node->label;
}

static int try_program(struct steps *steps, struct search *search, struct member *members,
                       size_t count, bool uses_calls)
{
    const struct root *calls = search->trace->calls.items;
    if (uses_calls && has_stray_links(search, members, count))
        return 0;
    bool has_loose_ops = false;
    search->runs.count = 0;
    for (struct member *member = members; member < members + count; member++) {
        member->run = 0;
        if (uses_calls && member->call)
            join_run(search, member, &search->runs_by_call[member->call], &calls[member->call - 1]);
        else if (member->piece->tells_run)
            join_run(search, member, &search->runs_by_node[member->piece->identity], NULL);
        else
            has_loose_ops = true;
    }
    if (has_loose_ops && place_loose_ops(search, members, count))
        return -1;
    for (struct member *member = members; member < members + count; member++) {
        search->runs_by_call[member->call] = 0;
        search->runs_by_node[member->piece->tells_run ? member->piece->identity : 0] = 0;
    }
    if (line_up(steps, &search->runs))
        return -1;
    if (steps->all.count < least_runs(search->trace)) {
        steps->all.count = 0;
        return 0;
    }
    label_runs(search, members, count);
    return 0;
}

static int compare_programs(const void *first, const void *second)
{
    const struct program *a = *(const struct program *const *)first,
                         *b = *(const struct program *const *)second;
    return a->time_ps != b->time_ps ? COMPARE(b->time_ps, a->time_ps) : COMPARE(a->index, b->index);
}

/* Orders the pieces by program; `firsts` gets where each program's start, and their end. */
static void sort_members(struct trace *trace, struct member *members, const uint32_t *calls,
                         size_t *firsts)
{
    ARRAY_EACH (piece, &trace->pieces)
        firsts[piece->program]++;
    for (size_t i = 1; i <= trace->programs.values.count; i++)
        firsts[i] += firsts[i - 1];
    for (size_t i = trace->pieces.count; i--;) {
        const struct piece *piece = &trace->pieces.items[i];
        members[--firsts[piece->program]] = (struct member){piece, calls[i], 0};
    }
}

int steps_from_program(struct steps *steps, struct trace *trace)
{
    size_t count = trace->programs.values.count;
    if (!trace->pieces.count)
        return 0;
    struct search search = {
        .trace = trace,
        .runs_by_call = memory_zeroed(trace->calls.count + 1, sizeof *search.runs_by_call),
        .runs_by_node = memory_zeroed(trace->graph.nodes.count + 1, sizeof *search.runs_by_node),
    };
    struct member *members = memory_resize(NULL, trace->pieces.count, sizeof *members);
    size_t queued_count;
    search.calls = calls_of_pieces(trace, &queued_count);
    size_t *firsts = memory_zeroed(count + 1, sizeof *firsts);
    const struct program **programs = memory_resize(NULL, count, sizeof *programs);
    int result =
        search.runs_by_call && search.runs_by_node && search.calls && members && firsts && programs
            ? 0
            : -1;
    if (!result) {
        sort_members(trace, members, search.calls, firsts);
        qsort(memcpy(programs, trace->programs.values.items, count * sizeof *programs), count,
              sizeof *programs, compare_programs);
    }
    /* One call may hold all runs, so each program is tried both with calls and without. */
    for (size_t try = 0; !result && try < 2 * count && !steps->all.count; try++) {
        const size_t *first = &firsts[programs[try / 2]->index];
        search.name = programs[try / 2]->name;
        result = try_program(steps, &search, members + *first, first[1] - *first, try % 2 == 0);
    }
    ARRAY_FREE(&search.runs);
    ARRAY_FREE(&search.order);
    free(search.runs_by_call);
    free(search.runs_by_node);
    free(members);
    free(search.calls);
    free(firsts);
    free(programs);
    return result;
}
