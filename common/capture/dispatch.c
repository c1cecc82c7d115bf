#include "common/capture/dispatch.h"

#include "common/capture/modules.h"

/* Calls an outlet's callback, if it has one. */
#define VISIT(state, callback, ...)                                                                \
    ((state)->outlet.visitor->callback                                                             \
         ? (state)->outlet.visitor->callback((state)->outlet.context, __VA_ARGS__)                 \
         : 0)
#define FILTER(state, callback, otherwise, ...)                                                    \
    ((state)->outlet.filter->callback                                                              \
         ? (state)->outlet.filter->callback((state)->outlet.filter->context, __VA_ARGS__)          \
         : (otherwise))
#define WANTS(state, test, object) (!(state)->outlet.visitor->test || VISIT(state, test, object))

#define EACH_OUTLET(state, dispatch)                                                               \
    for (struct outlet_state * (state) = (dispatch)->outlets;                                      \
         (state) < (dispatch)->outlets + OUTLET_COUNT; (state)++)

struct dispatch *dispatch_new(struct input *input, const struct input_options *options)
{
    static const struct xfilter keep_all;
    struct dispatch *dispatch = memory_zeroed(
        1, sizeof *dispatch + pipeline_slot_count(options->threads) * sizeof *dispatch->jobs);
    if (!dispatch)
        return NULL;
    dispatch->input = input;
    dispatch->options = options;
    dispatch->outlets[0].outlet = options->outlet;
    dispatch->outlets[1].outlet = options->tee;
    EACH_OUTLET (state, dispatch)
        if (!state->outlet.filter)
            state->outlet.filter = &keep_all;
    return dispatch;
}

static void forget_capture(struct dispatch *dispatch)
{
    arena_free(&dispatch->arena);
    dict_free(&dispatch->module_names);
    dispatch->plane_count = 0;
}

void dispatch_free(struct dispatch *dispatch)
{
    if (!dispatch)
        return;
    forget_capture(dispatch);
    for (size_t slot = 0; slot < pipeline_slot_count(dispatch->options->threads); slot++) {
        struct job *job = &dispatch->jobs[slot];
        buffer_free(&job->storage);
        buffer_free(&job->kept);
        for (size_t i = 0; i < OUTLET_COUNT; i++)
            buffer_free(&job->chunks[i].output);
    }
    free(dispatch);
}

void dispatch_advance(struct dispatch *dispatch, uint64_t visited_bytes)
{
    dispatch->visited_bytes += visited_bytes;
    if (dispatch->options->progress)
        dispatch->options->progress(dispatch->options->context, dispatch->visited_bytes);
}

int dispatch_capture_begin(struct dispatch *dispatch, const struct xcapture *capture)
{
    dispatch->capture = *capture;
    dispatch->capture.host = input_name_host(dispatch->input, capture->host);
    dispatch->capture_count++;
    EACH_OUTLET (state, dispatch) {
        state->capture = dispatch->capture;
        int verdict = !state->outlet.visitor
                          ? XVISIT_SKIP
                          : FILTER(state, capture, 0, &state->capture, &dispatch->arena);
        state->in_capture = !verdict;
        if (verdict < 0 || (state->in_capture && VISIT(state, capture_begin, &state->capture)))
            return -1;
    }
    return 0;
}

static void complete_line(struct dispatch *dispatch, struct xline *line)
{
    const struct xline *last = dispatch->last_line;
    line->plane = dispatch->plane;
    line->index = last ? last->index + 1 : 0;
    line->continues = last && last->id == line->id && str_equal(last->name, line->name);
    line->timeline = line->continues ? last->timeline : line->index;
    line->kind = xline_kind_of(line->plane->kind, line->id, line->name);
    line->start_ps = ((int128)line->timestamp_ns - line->origin_ns) * 1000;
    if (!line->display_id)
        line->display_id = line->id;
    if (!line->display_name.size)
        line->display_name = line->name;
    dispatch->last_line = line;
    dispatch->chunk_count = 0;
    EACH_OUTLET (state, dispatch)
        state->wants_started_line =
            state->in_plane && FILTER(state, line, true, line) && WANTS(state, wants_line, line);
}

static bool line_is_wanted(const struct dispatch *dispatch)
{
    return dispatch->outlets[0].wants_started_line || dispatch->outlets[1].wants_started_line;
}

/* A line shares its job with its first chunk, as a plane may have thousands of short ones. */
static int start_job(void *context, size_t slot)
{
    struct dispatch *dispatch = context;
    struct job *job = &dispatch->jobs[slot];
    struct plane_part part;
    job->line = NULL;
    do {
        part = (struct plane_part){0};
        int found = dispatch->feed->next(dispatch->feed_context,
                                         line_is_wanted(dispatch) ? &job->storage : NULL, &part);
        if (found <= 0)
            return found;
        if (part.line)
            complete_line(dispatch, job->line = part.line);
    } while (!line_is_wanted(dispatch) || part.precedes_chunk);

    job->has_chunk = !part.line;
    job->events = part.events;
    for (size_t i = 0; i < OUTLET_COUNT; i++) {
        job->wanted[i] = dispatch->outlets[i].wants_started_line;
        job->chunks[i] = (struct xchunk){.plane = dispatch->plane,
                                         .line = dispatch->last_line,
                                         .index = dispatch->chunk_count,
                                         .output = job->chunks[i].output};
        job->chunks[i].output.size = 0;
    }
    dispatch->chunk_count += job->has_chunk;
    return 1;
}

static void filter_events(const struct xfilter *filter, struct xchunk *chunk, struct buffer *kept)
{
    kept->size = 0;
    for (struct xevent event; xchunk_next(chunk, &event);)
        if (filter->event(filter->context, &event))
            wire_put_bytes(kept, TAG_LINE_EVENT, event.message);
    chunk->bytes = extent_of(buffer_view(kept));
    chunk->unread = wire_over(buffer_view(kept));
    chunk->event_count = 0;
}

static bool reads_events(const struct outlet_state *state)
{
    return !state->outlet.visitor->forwards || state->outlet.filter->event;
}

static int work_job(void *context, size_t slot)
{
    struct dispatch *dispatch = context;
    struct job *job = &dispatch->jobs[slot];
    for (size_t i = 0; i < OUTLET_COUNT && job->has_chunk; i++) {
        struct outlet_state *state = &dispatch->outlets[i];
        struct xchunk *chunk = &job->chunks[i];
        if (!job->wanted[i])
            continue;
        if (reads_events(state) && extent_load(&job->events, &job->storage))
            return -1;
        chunk->bytes = job->events;
        if (reads_events(state))
            chunk->unread = wire_over(extent_view(chunk->bytes));
        if (state->outlet.filter->event)
            filter_events(state->outlet.filter, chunk, &job->kept);
        if (VISIT(state, decode, chunk))
            return -1;
    }
    return 0;
}

static int end_line(struct outlet_state *state)
{
    bool was_in_line = state->in_line;
    state->in_line = false;
    return was_in_line ? VISIT(state, line_end, &state->line) : 0;
}

static int commit_chunk(struct outlet_state *state, struct xchunk *chunk)
{
    if (!chunk->malformed && VISIT(state, commit, chunk))
        return -1;
    state->line.event_count += chunk->event_count;
    if (chunk->malformed)
        return fail("plane '%.*s', line '%.*s': an event is malformed; the file is damaged, so "
                    "copy it again",
                    STR_ARG(chunk->plane->name), STR_ARG(chunk->line->name));
    return 0;
}

static int finish_job(void *context, size_t slot)
{
    struct dispatch *dispatch = context;
    struct job *job = &dispatch->jobs[slot];
    for (size_t i = 0; i < OUTLET_COUNT; i++) {
        struct outlet_state *state = &dispatch->outlets[i];
        if (job->line && end_line(state))
            return -1;
        if (job->line && job->wanted[i]) {
            state->line = *job->line;
            state->in_line = true;
            if (VISIT(state, line_begin, job->line))
                return -1;
        }
        if (job->has_chunk && job->wanted[i] && commit_chunk(state, &job->chunks[i]))
            return -1;
    }
    dispatch_advance(dispatch, job->events.size);
    return 0;
}

/* Sets each outlet's in_plane, and reads as much of the plane's metadata as they need. */
static int begin_plane(struct dispatch *dispatch, struct xplane *plane)
{
    const struct outlet_state *own = dispatch->outlets, *tee = own + 1;
    EACH_OUTLET (state, dispatch) {
        state->wants_started_line = false;
        state->in_plane = state->in_capture && FILTER(state, plane, true, plane) &&
                          WANTS(state, wants_plane, plane);
    }
    if ((own->in_plane || tee->in_plane) && dispatch->feed->load(dispatch->feed_context, plane))
        return -1;
    if (own->in_plane && reads_events(own)) {
        const struct xvisitor *visitor = own->outlet.visitor;
        const struct xfilter *filter = own->outlet.filter;
        if (xplane_parse(plane, visitor->stat_types ? visitor->stat_types : filter->stat_types,
                         visitor->event_types ? visitor->event_types : filter->event_types))
            return -1;
    }
    EACH_OUTLET (state, dispatch) {
        int verdict = state->in_plane ? FILTER(state, plane_begin, 0, plane) : XVISIT_SKIP;
        verdict = verdict ? verdict : VISIT(state, plane_begin, plane);
        if (verdict < 0)
            return -1;
        state->in_plane = !verdict;
    }
    return 0;
}

static int visit_plane(struct dispatch *dispatch, struct xplane *plane)
{
    static const struct pipeline pipeline = {
        .start = start_job, .work = work_job, .finish = finish_job};
    const struct outlet_state *own = dispatch->outlets, *tee = own + 1;
    if (begin_plane(dispatch, plane))
        return -1;
    if (!own->in_plane && !tee->in_plane)
        return 0;
    bool has_work = own->in_plane && reads_events(own);
    if ((dispatch->feed->open && dispatch->feed->open(dispatch->feed_context)) ||
        pipeline_run(&pipeline, dispatch, has_work ? dispatch->options->threads : 1))
        return -1;
    EACH_OUTLET (state, dispatch)
        if (state->in_plane && (end_line(state) || VISIT(state, plane_end, plane)))
            return -1;
    return 0;
}

int dispatch_plane(struct dispatch *dispatch, struct str name, const struct feed *feed,
                   void *feed_context)
{
    struct xplane plane = {
        .capture = &dispatch->outlets[0].capture,
        .index = dispatch->plane_count,
        .continues = dispatch->plane_count && str_equal(name, dispatch->last_plane_name),
        .name = arena_copy(&dispatch->arena, name),
        .threads = dispatch->options->threads,
    };
    plane.kind = xplane_kind_of(plane.name, &plane.ordinal);
    dispatch->plane_count++;
    dispatch->last_plane_name = plane.name;
    dispatch->plane = &plane;
    dispatch->feed = feed;
    dispatch->feed_context = feed_context;
    dispatch->last_line = NULL;
    int result = visit_plane(dispatch, &plane);
    dispatch->plane = NULL;
    xplane_free(&plane);
    return result;
}

bool dispatch_wants_modules(const struct dispatch *dispatch)
{
    for (size_t i = 0; i < OUTLET_COUNT; i++)
        if (dispatch->outlets[i].in_capture && dispatch->outlets[i].outlet.visitor->module)
            return true;
    return false;
}

/* Loose files may come from several hosts, so only the id and name together make a repeat. */
int dispatch_module(struct dispatch *dispatch, const struct xmodule *module)
{
    const uint64_t key[] = {module->program_id, hash_bytes(module->name)};
    bool is_new;
    if (!dict_put(&dispatch->module_names, STR_OF(key), &is_new))
        return -1;
    EACH_OUTLET (state, dispatch)
        if (is_new && state->in_capture && VISIT(state, module, &state->capture, module))
            return -1;
    return 0;
}

int dispatch_capture_end(struct dispatch *dispatch)
{
    ARRAY_EACH (file, &dispatch->input->modules) {
        bool belongs =
            !file->directory || !dispatch->file || file->directory == dispatch->file->directory;
        if (belongs && dispatch_wants_modules(dispatch) && module_file_read(dispatch, file->path))
            return -1;
    }
    EACH_OUTLET (state, dispatch)
        if (state->in_capture && VISIT(state, capture_end, &state->capture))
            return -1;
    forget_capture(dispatch);
    return 0;
}
