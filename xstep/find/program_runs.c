/* Steps as the runs of the program that took the most time. */
#include "xstep/find/calls.h"
#include "xstep/find/runs.h"

/* A fragment of the program that is being tried, and the run that it is in. */
struct member {
    const struct run_fragment *fragment;
    uint32_t call; /* 1 + its index, or 0 */
    uint32_t run;  /* likewise */
};

struct run_search {
    struct trace *trace;
    uint32_t *calls; /* of each fragment */
    run_list runs;
    uint32_t *runs_by_call, *runs_by_node; /* 1 + an index in `runs`; zeroed between tries */
    ARRAY(struct member *) order;
};

/* `run` is 1 + an index, or 0 to start a new one. */
static void join_run(struct run_search *search, struct member *member, uint32_t *run,
                     const struct call *call)
{
    const struct run_fragment *fragment = member->fragment;
    struct program_run started = {
        .time = fragment->time,
        .device = fragment->device,
        .call = call,
        .name =
            ((const struct traced_program *)search->trace->programs.values.items[fragment->program])
                ->name};
    if (!*run && !ARRAY_ADD(&search->runs, started))
        *run = (uint32_t)search->runs.count;
    if (!*run || !search->runs.items)
        return;
    struct program_run *joined = &search->runs.items[*run - 1];
    joined->time = window_around(joined->time, fragment->time);
    joined->device = MIN(joined->device, fragment->device);
    member->run = *run;
}

static int compare_members(const void *first, const void *second)
{
    const struct run_fragment *a = (*(const struct member *const *)first)->fragment,
                              *b = (*(const struct member *const *)second)->fragment;
    return a->program != b->program               ? COMPARE(a->program, b->program)
           : a->device != b->device               ? COMPARE(a->device, b->device)
           : a->time.start_ps != b->time.start_ps ? COMPARE(a->time.start_ps, b->time.start_ps)
                                                  : COMPARE(a, b);
}

/* The op that opens a run, among ops in time order that are in no run yet, or -1 if there is just
 * one run. It is one of the rarest, as loops repeat the others. If some of those ran once more than
 * the rest, the capture's edge has cut a run, and the first that was seen proves nothing: the one
 * after the longest pauses is taken. */
static int64_t find_opening_op(struct member **ops, size_t count)
{
    struct tally {
        uint32_t op_hash;
        size_t count, pauses;
        int128 pause_ps;
    };
    struct dict tallies = DICT(struct tally);
    const struct tally *best = NULL;
    size_t fewest = SIZE_MAX;
    bool is_cut = false;
    for (size_t i = 0; i < count; i++) {
        const struct run_fragment *fragment = ops[i]->fragment;
        if (ops[i]->run)
            continue;
        struct tally *tally = dict_put(&tallies, STR_OF(fragment->op_hash), NULL);
        if (!tally)
            break;
        tally->op_hash = fragment->op_hash;
        tally->count++;
        tally->pauses += i > 0;
        tally->pause_ps += i ? fragment->time.start_ps - ops[i - 1]->fragment->time.end_ps : 0;
    }
    DICT_EACH (const struct tally, tally, &tallies)
        fewest = MIN(fewest, tally->count);
    DICT_EACH (const struct tally, tally, &tallies)
        is_cut |= fewest > 1 && tally->count == fewest + 1;
    DICT_EACH (const struct tally, tally, &tallies)
        if (tally->count <= fewest + is_cut &&
            (!best || (is_cut && tally->pause_ps * (int128)best->pauses >
                                     best->pause_ps * (int128)tally->pauses)))
            best = tally;
    int64_t op_hash = best && fewest > 1 ? (int64_t)best->op_hash : -1;
    dict_free(&tallies);
    return op_hash;
}

/* What a whole run on one device looks like. */
struct pattern {
    int64_t opening; /* the op_hash of its first op, or -1 */
    size_t openings; /* how often that op is in it */
    size_t op_count; /* 0 if no run is known */
};

/* The fullest of the runs that calls have told is taken to be whole. */
static struct pattern find_pattern(struct program_run *runs, struct member **ops, size_t count)
{
    struct pattern pattern = {.openings = 1};
    uint32_t fullest = 0;
    for (size_t i = 0; i < count; i++)
        if (ops[i]->run)
            runs[ops[i]->run - 1].op_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (ops[i]->run && !ops[i]->fragment->run &&
            ++runs[ops[i]->run - 1].op_count > pattern.op_count) {
            pattern.op_count++;
            fullest = ops[i]->run;
        }
    }
    if (!fullest)
        return (struct pattern){
            .opening = find_opening_op(ops, count), .openings = 1, .op_count = 0};
    size_t first = 0;
    while (first + 1 < count && ops[first]->run != fullest)
        first++;
    pattern.opening = ops[first]->fragment->op_hash;
    for (size_t i = first + 1; i < count; i++)
        pattern.openings += ops[i]->run == fullest && ops[i]->fragment->op_hash == pattern.opening;
    return pattern;
}

/* Of the run that was under way at the capture's start, counting back from the first known run. */
static size_t openings_missed(struct pattern pattern, struct member **ops, size_t count)
{
    uint32_t first_known = 0;
    size_t seen = 0;
    for (size_t i = 0; i < count; i++) {
        first_known = first_known ? first_known : ops[i]->run;
        seen += ops[i]->run == first_known && ops[i]->fragment->op_hash == pattern.opening;
    }
    return (pattern.openings - seen % pattern.openings) % pattern.openings;
}

static void join_all(struct run_search *search, struct member **ops, size_t count, uint32_t run)
{
    for (size_t i = 0; i < count; i++)
        join_run(search, ops[i], &run, NULL);
}

/* An op that neither a call nor an id has put in a run goes with the op before it, unless it opens
 * the next run. `ops` are those of one device, in time order. */
static void place_on_device(struct run_search *search, struct member **ops, size_t count)
{
    struct pattern pattern = find_pattern(search->runs.items, ops, count);
    size_t openings = openings_missed(pattern, ops, count), first_unplaced = 0;
    uint32_t run = 0;

    for (size_t i = 0; i < count; i++) {
        bool is_opening = ops[i]->fragment->op_hash == pattern.opening;
        bool starts_run = is_opening && openings % pattern.openings == 0;
        uint32_t known = ops[i]->run;
        if (known || starts_run) {
            /* A known run may lack the launches of just its first ops. */
            bool completes =
                pattern.op_count && known && !run && !starts_run &&
                i - first_unplaced + search->runs.items[known - 1].op_count <= pattern.op_count;
            join_all(search, ops + first_unplaced, i - first_unplaced, completes ? known : run);
            openings = completes || known == run ? openings : 0;
            first_unplaced = i + (known != 0);
            run = known;
        }
        openings += is_opening;
    }
    join_all(search, ops + first_unplaced, count - first_unplaced, run);
}

static int place_ops_without_run(struct run_search *search, struct member *members, size_t count)
{
    search->order.count = 0;
    for (size_t i = 0; i < count; i++)
        if (ARRAY_ADD(&search->order, &members[i]))
            return -1;
    ARRAY_SORT(&search->order, compare_members);
    struct member **ops = search->order.items;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && ops[end]->fragment->device == ops[first]->fragment->device &&
               ops[end]->fragment->program == ops[first]->fragment->program)
            end++;
        place_on_device(search, ops + first, end - first);
    }
    return memory_check();
}

/* One call runs a program once on each device. More runs mean that its links are wrong. */
static bool has_wrong_links(const struct run_search *search, const struct member *members,
                            size_t count)
{
    for (size_t i = 1; i < count; i++) {
        const struct run_fragment *a = members[i - 1].fragment, *b = members[i].fragment;
        if (members[i].call && members[i].call == members[i - 1].call && a->device == b->device &&
            a->run && b->run && a->run != b->run &&
            search->trace->calls.items[members[i].call - 1].is_dispatch)
            return true;
    }
    return false;
}

/* A run's links may lead on to runs that other calls queued behind it, which must not follow. */
static void label_runs(const struct run_search *search, const struct member *members, size_t count)
{
    enum { NO_STEP = -1 };
    struct trace *trace = search->trace;
    const struct program_run *runs = search->runs.items;
    for (size_t i = 0; i < count; i++)
        graph_claim(&trace->graph, members[i].fragment->node, runs[members[i].run - 1].label);
    for (size_t i = 0; i < count; i++)
        if (members[i].call)
            graph_claim(&trace->graph, trace->calls.items[members[i].call - 1].event.node,
                        runs[members[i].run - 1].label);
    for (size_t i = 0; i < trace->fragments.count; i++)
        if (search->calls[i] &&
            !graph_label(&trace->graph, trace->calls.items[search->calls[i] - 1].event.node))
            graph_claim(&trace->graph, trace->fragments.items[i].node, (uint32_t)NO_STEP);
    graph_spread_claims(&trace->graph);
    ARRAY_EACH (node, &trace->graph.nodes)
        node->label = node->label == (uint32_t)NO_STEP ? 0 : node->label;
}

static int try_program(struct steps *steps, struct run_search *search, struct member *members,
                       size_t count, bool uses_calls)
{
    const struct call *calls = search->trace->calls.items;
    if (uses_calls && has_wrong_links(search, members, count))
        return 0;
    bool has_ops_without_run = false;
    search->runs.count = 0;
    for (struct member *member = members; member < members + count; member++) {
        member->run = 0;
        if (uses_calls && member->call)
            join_run(search, member, &search->runs_by_call[member->call], &calls[member->call - 1]);
        else if (member->fragment->run)
            join_run(search, member, &search->runs_by_node[member->fragment->run], NULL);
        else
            has_ops_without_run = true;
    }
    if (has_ops_without_run && place_ops_without_run(search, members, count))
        return -1;
    for (struct member *member = members; member < members + count; member++) {
        search->runs_by_call[member->call] = 0;
        search->runs_by_node[member->fragment->run] = 0;
    }
    if (runs_line_up(steps, &search->runs))
        return -1;
    if (steps->all.count < least_runs(search->trace)) {
        steps->all.count = 0;
        return 0;
    }
    label_runs(search, members, count);
    return 0;
}

/* The programs that have one name, as the compilations of one function do. */
struct family {
    int128 time_ps;
    ARRAY(struct member) members;
};

static int compare_families(const void *first, const void *second)
{
    const struct family *a = *(const struct family *const *)first,
                        *b = *(const struct family *const *)second;
    int order = COMPARE(b->time_ps, a->time_ps);
    return order ? order : str_compare(*dict_key(a), *dict_key(b));
}

static int gather_families(const struct run_search *search, struct dict *families)
{
    const struct trace *trace = search->trace;
    struct family **of_program = memory_zeroed(trace->programs.values.count, sizeof *of_program);
    if (!of_program)
        return -1;
    DICT_EACH (const struct traced_program, program, &trace->programs) {
        struct str name = program_family(text_of(program->name));
        struct family *family = of_program[program->index] =
            dict_put(families, name.size ? name : text_of(program->name), NULL);
        if (family)
            family->time_ps += program->time_ps;
    }
    int result = memory_check();
    for (size_t i = 0; i < trace->fragments.count && !result; i++)
        result = ARRAY_ADD(
            &of_program[trace->fragments.items[i].program]->members,
            (struct member){.fragment = &trace->fragments.items[i], .call = search->calls[i]});
    free(of_program);
    ARRAY_SORT(&families->values, compare_families);
    return result;
}

int steps_from_program(struct steps *steps, struct trace *trace)
{
    if (!trace->fragments.count)
        return 0;
    struct run_search search = {
        .trace = trace,
        .runs_by_call = memory_zeroed(trace->calls.count + 1, sizeof *search.runs_by_call),
        .runs_by_node = memory_zeroed(trace->graph.nodes.count + 1, sizeof *search.runs_by_node),
    };
    struct dict families = DICT(struct family);
    size_t queued_count;
    search.calls = calls_of_fragments(trace, &queued_count);
    int result = memory_check() || gather_families(&search, &families) ? -1 : 0;
    /* One call may hold all runs, so each program is tried both with calls and without. */
    for (size_t try = 0; !result && try < 2 * families.values.count && !steps->all.count; try++) {
        struct family *family = families.values.items[try / 2];
        result =
            try_program(steps, &search, family->members.items, family->members.count, try % 2 == 0);
    }
    DICT_EACH (struct family, family, &families)
        ARRAY_FREE(&family->members);
    dict_free(&families);
    ARRAY_FREE(&search.runs);
    ARRAY_FREE(&search.order);
    free(search.runs_by_call);
    free(search.runs_by_node);

    free(search.calls);

    return result;
}
