#include "common/capture/dispatch.h"

#include <fcntl.h>
#include <unistd.h>

#include "common/capture/modules.h"
#include "common/capture/size_limits.h"
#include "common/capture/spool_check.h"

struct visit_state {
    struct xvisit visit;
    struct xcapture capture; /* as the filter left it */
    bool in_capture, in_plane;
    bool wants_started_line;
    struct xline line; /* the line whose chunks are being committed */
    bool in_line;
};

/* A job of the pipeline: one chunk, or a line that has no events. */
struct chunk_job {
    struct xline *line; /* NULL unless a line begins here */
    struct extent events;
    bool has_chunk, wanted[XVISIT_LIMIT];
    struct xchunk chunks[XVISIT_LIMIT];
    struct buffer storage, kept[XVISIT_LIMIT];
};

struct dispatch {
    struct input *input;
    const struct input_options *options;
    struct visit_state visits[XVISIT_LIMIT];
    size_t visit_count;
    struct dispatch_totals totals;

    /* The current capture. */
    const struct input_file *file;
    struct str host;
    struct arena arena;
    struct dict module_names;
    struct str last_plane_name;
    size_t plane_count;

    /* The current plane. */
    struct xplane *plane;
    const struct plane_reader *reader;
    void *reader_context;
    const struct xline *last_line;
    size_t chunk_count;
    struct chunk_job jobs[]; /* for each slot of the pipeline */
};

static int check_visit(int result)
{
    return window_check_limit() ? -1 : result;
}

/* Calls a visitor's callback, if it has one. */
#define VISIT(state, callback, ...)                                                                \
    ((state)->visit.visitor->callback                                                              \
         ? check_visit((state)->visit.visitor->callback((state)->visit.context, __VA_ARGS__))      \
         : 0)
#define FILTER(state, callback, otherwise, ...)                                                    \
    ((state)->visit.filter->callback                                                               \
         ? (state)->visit.filter->callback((state)->visit.filter->context, __VA_ARGS__)            \
         : (otherwise))
#define WANTS(state, test, object)                                                                 \
    (!(state)->visit.visitor->test || (state)->visit.visitor->test((state)->visit.context, object))

#define EACH_VISIT(state, dispatch)                                                                \
    for (struct visit_state * (state) = (dispatch)->visits;                                        \
         (state) < (dispatch)->visits + (dispatch)->visit_count; (state)++)

struct dispatch *dispatch_new(struct input *input, const struct input_options *options)
{
    static const struct xfilter keep_all;
    struct dispatch *dispatch = memory_zeroed(
        1, sizeof *dispatch + pipeline_slot_count(options->threads) * sizeof *dispatch->jobs);
    if (!dispatch)
        return NULL;
    dispatch->input = input;
    dispatch->options = options;
    for (size_t i = 0; i < XVISIT_LIMIT && options->visits[i].visitor; i++) {
        struct xvisit *visit = &dispatch->visits[dispatch->visit_count++].visit;
        *visit = options->visits[i];
        visit->filter = visit->filter ? visit->filter : &keep_all;
    }
    return dispatch;
}

const struct input_options *dispatch_options(const struct dispatch *dispatch)
{
    return dispatch->options;
}

struct arena *dispatch_arena(struct dispatch *dispatch)
{
    return &dispatch->arena;
}

struct str dispatch_host(const struct dispatch *dispatch)
{
    return dispatch->host;
}

struct dispatch_totals dispatch_totals(const struct dispatch *dispatch)
{
    return dispatch->totals;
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
        struct chunk_job *job = &dispatch->jobs[slot];
        buffer_free(&job->storage);
        for (size_t i = 0; i < dispatch->visit_count; i++) {
            buffer_free(&job->kept[i]);
            buffer_free(&job->chunks[i].output);
        }
    }
    free(dispatch);
}

void dispatch_advance(struct dispatch *dispatch, struct dispatch_totals done)
{
    dispatch->totals.capture_count += done.capture_count;
    dispatch->totals.visited_bytes += done.visited_bytes;
    if (dispatch->options->progress)
        dispatch->options->progress(dispatch->options->context, dispatch->totals.visited_bytes);
}

int dispatch_notice(struct dispatch *dispatch, struct xnotice notice, struct str host)
{
    const struct input_options *options = dispatch->options;
    notice.host = host;
    return options->notice ? options->notice(options->context, &notice) : 0;
}

int dispatch_capture_begin(struct dispatch *dispatch, const struct input_file *file,
                           const struct xcapture *capture)
{
    if (dispatch->totals.capture_count >= CAPTURE_COUNT_LIMIT)
        return fail("the input passes the limit of %d captures; merge their reports instead",
                    CAPTURE_COUNT_LIMIT);
    dispatch->file = file;
    dispatch->host = input_name_host(
        dispatch->input, capture->host.size ? capture->host : input_file_stem(file->path));
    dispatch->totals.capture_count++;
    EACH_VISIT (state, dispatch) {
        state->capture = *capture;
        state->capture.host = dispatch->host;
        int verdict = FILTER(state, capture, 0, &state->capture, &dispatch->arena);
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
    EACH_VISIT (state, dispatch)
        state->wants_started_line =
            state->in_plane && FILTER(state, line, true, line) && WANTS(state, wants_line, line);
}

static bool line_is_wanted(const struct dispatch *dispatch)
{
    for (size_t i = 0; i < dispatch->visit_count; i++)
        if (dispatch->visits[i].wants_started_line)
            return true;
    return false;
}

/* A line shares its job with its first chunk, as a plane may have thousands of short ones. */
static int start_job(void *context, size_t slot)
{
    struct dispatch *dispatch = context;
    struct chunk_job *job = &dispatch->jobs[slot];
    struct plane_part part;
    job->line = NULL;
    do {
        part = (struct plane_part){0};
        int found = dispatch->reader->next(dispatch->reader_context,
                                           line_is_wanted(dispatch) ? &job->storage : NULL, &part);
        if (found <= 0)
            return found;
        if (part.line)
            complete_line(dispatch, job->line = part.line);
    } while (!line_is_wanted(dispatch) || part.precedes_chunk);

    job->has_chunk = !part.line;
    job->events = part.events;
    for (size_t i = 0; i < dispatch->visit_count; i++) {
        job->wanted[i] = dispatch->visits[i].wants_started_line;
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

static bool reads_events(const struct visit_state *state)
{
    return !state->visit.visitor->forwards || state->visit.filter->event;
}

static int fail_in_line(const struct xchunk *chunk)
{
    return fail_in("plane '%.*s', line '%.*s'", STR_ARG(chunk->plane->name),
                   STR_ARG(chunk->line->name));
}

static int work_job(void *context, size_t slot)
{
    struct dispatch *dispatch = context;
    struct chunk_job *job = &dispatch->jobs[slot];
    for (size_t i = 0; i < dispatch->visit_count && job->has_chunk; i++) {
        struct visit_state *state = &dispatch->visits[i];
        struct xchunk *chunk = &job->chunks[i];
        if (!job->wanted[i])
            continue;
        if (reads_events(state) && extent_load(&job->events, &job->storage))
            return -1;
        chunk->bytes = job->events;
        if (reads_events(state))
            chunk->unread = wire_over(extent_view(chunk->bytes));
        if (state->visit.filter->event)
            filter_events(state->visit.filter, chunk, &job->kept[i]);
        if (window_check_limit() || VISIT(state, decode, chunk))
            return fail_in_line(chunk);
    }
    return 0;
}

static int end_line(struct visit_state *state)
{
    bool was_in_line = state->in_line;
    state->in_line = false;
    return was_in_line ? VISIT(state, line_end, &state->line) : 0;
}

static int commit_chunk(struct visit_state *state, struct xchunk *chunk)
{
    if (!chunk->malformed && VISIT(state, commit, chunk))
        return -1;
    state->line.event_count += chunk->event_count;
    if (!chunk->malformed)
        return 0;
    fail("an event is malformed; the file is damaged, so copy it again");
    return fail_in_line(chunk);
}

static int finish_job(void *context, size_t slot)
{
    struct dispatch *dispatch = context;
    struct chunk_job *job = &dispatch->jobs[slot];
    for (size_t i = 0; i < dispatch->visit_count; i++) {
        struct visit_state *state = &dispatch->visits[i];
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
    dispatch_advance(dispatch, (struct dispatch_totals){.visited_bytes = job->events.size});
    return 0;
}

static bool is_plane_wanted(struct dispatch *dispatch, bool only_to_read_events)
{
    EACH_VISIT (state, dispatch)
        if (state->in_plane && (!only_to_read_events || reads_events(state)))
            return true;
    return false;
}

/* Sets each visit's in_plane, and reads as much of the plane's metadata as the visitors need. */
static int begin_plane(struct dispatch *dispatch, struct xplane *plane)
{
    EACH_VISIT (state, dispatch) {
        state->wants_started_line = false;
        state->in_plane = state->in_capture && FILTER(state, plane, true, plane) &&
                          WANTS(state, wants_plane, plane);
    }
    if ((is_plane_wanted(dispatch, false) &&
         dispatch->reader->load(dispatch->reader_context, plane)) ||
        (is_plane_wanted(dispatch, true) && xplane_parse(plane)))
        return -1;
    EACH_VISIT (state, dispatch) {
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

    if (begin_plane(dispatch, plane))
        return -1;
    if (!is_plane_wanted(dispatch, false))
        return 0;
    bool has_work = is_plane_wanted(dispatch, true);
    if ((dispatch->reader->open && dispatch->reader->open(dispatch->reader_context)) ||
        pipeline_run(&pipeline, dispatch, has_work ? dispatch->options->threads : 1))
        return -1;
    EACH_VISIT (state, dispatch)
        if (state->in_plane && (end_line(state) || VISIT(state, plane_end, plane)))
            return -1;
    return 0;
}

int dispatch_plane(struct dispatch *dispatch, struct str name, const struct plane_reader *reader,
                   void *reader_context)
{
    struct xplane plane = {
        .capture = &dispatch->visits[0].capture,
        .index = dispatch->plane_count,
        .continues = dispatch->plane_count && str_equal(name, dispatch->last_plane_name),
        .name = arena_copy(&dispatch->arena, name),
        .threads = dispatch->options->threads,
    };
    plane.kind = xplane_kind_of(plane.name, &plane.ordinal);
    dispatch->plane_count++;
    dispatch->last_plane_name = plane.name;
    dispatch->plane = &plane;
    dispatch->reader = reader;
    dispatch->reader_context = reader_context;
    dispatch->last_line = NULL;
    int result = visit_plane(dispatch, &plane);
    dispatch->plane = NULL;
    xplane_free(&plane);
    return result;
}

bool dispatch_wants_modules(const struct dispatch *dispatch)
{
    for (size_t i = 0; i < dispatch->visit_count; i++)
        if (dispatch->visits[i].in_capture && dispatch->visits[i].visit.visitor->module)
            return true;
    return false;
}

bool dispatch_wants_order(const struct dispatch *dispatch)
{
    for (size_t i = 0; i < dispatch->visit_count; i++)
        if (!dispatch->visits[i].visit.visitor->ignores_order)
            return true;
    return false;
}

/* Module files may come from several hosts, so a module repeats only if its id and name both do. */
int dispatch_module(struct dispatch *dispatch, const struct xmodule *module)
{
    const uint64_t key[] = {module->program_id, hash_bytes(module->name)};
    bool is_new;
    if (!dict_put(&dispatch->module_names, STR_OF(key), &is_new))
        return -1;
    EACH_VISIT (state, dispatch)
        if (is_new && state->in_capture && VISIT(state, module, &state->capture, module))
            return -1;
    return 0;
}

static int read_module_file(struct dispatch *dispatch, const char *path)
{
    struct source source;
    struct spool spool = {0};
    struct spool_check check;
    struct extent proto;
    struct xmodule module;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return fail_errno("%s", path);
    spool_check_begin(&check, &spool, MESSAGE_HLO_PROTO);
    bool broken = source_open(&source, fd) || source_take_all(&source, &spool, 1, &proto) ||
                  module_describe(&module, proto, path, &dispatch->arena) ||
                  dispatch_module(dispatch, &module);
    source_close(&source);
    spool_check_end(&check, &spool);
    spool_close(&spool);
    close(fd);
    return broken ? fail_in("%s", path) : 0;
}

int dispatch_capture_end(struct dispatch *dispatch)
{
    ARRAY_EACH (file, &dispatch->input->modules) {
        bool belongs =
            !file->directory || !dispatch->file || file->directory == dispatch->file->directory;
        if (belongs && dispatch_wants_modules(dispatch) && read_module_file(dispatch, file->path))
            return -1;
    }
    EACH_VISIT (state, dispatch)
        if (state->in_capture && VISIT(state, capture_end, &state->capture))
            return -1;
    forget_capture(dispatch);
    return 0;
}
