#include "xspace-cat/selection.h"

#include <errno.h>

int selection_add_pattern(struct selection *selection, enum pattern_target target,
                          const char *pattern)
{
    char cause[200];
    regex_t *compiled = ARRAY_PUSH(&selection->patterns[target]);
    int code = compiled ? regcomp(compiled, pattern, REG_EXTENDED | REG_NOSUB) : -1;
    if (!code || !compiled)
        return code;
    regerror(code, compiled, cause, sizeof cause);
    selection->patterns[target].count--;
    if (code == REG_ESPACE)
        return fail_out_of_memory();
    return fail_usage("'%s' is not a regular expression: %s", pattern, cause);
}

static bool matches(const struct selection *selection, enum pattern_target target, struct str name)
{
    struct buffer copy = {0};
    bool found = !selection->patterns[target].count;
    if (!found)
        buffer_add(&copy, name);
    errno = 0;
    ARRAY_EACH (pattern, &selection->patterns[target])
        found = found ||
                !regexec(pattern, buffer_string(&copy), 1,
                         &(regmatch_t){.rm_so = 0, .rm_eo = (regoff_t)copy.size}, REG_STARTEND);
    if (!found && errno == ENOMEM) /* glibc reports a failed allocation as REG_NOMATCH */
        failure_set_out_of_memory();
    buffer_free(&copy);
    return found;
}

static bool matches_either(const struct selection *selection, enum pattern_target target,
                           struct str name, struct str display_name)
{
    return matches(selection, target, name) ||
           (!str_equal(name, display_name) && matches(selection, target, display_name));
}

static bool has_window(const struct selection *selection)
{
    return selection->window.start_ps != INT64_MIN || selection->window.end_ps != INT64_MAX;
}

static bool picks_events(const struct selection *selection)
{
    return selection->patterns[PATTERN_EVENT].count || selection->min_duration_ps != INT64_MIN;
}

bool selection_may_hide_losses(const struct selection *selection)
{
    return window_contains(selection->window, WINDOW_ALWAYS) &&
           (selection->patterns[PATTERN_PLANE].count || selection->patterns[PATTERN_LINE].count ||
            selection->patterns[PATTERN_EVENT].count || selection->min_duration_ps != INT64_MIN);
}

bool selection_is_all(const struct selection *selection)
{
    size_t patterns = 0;
    for (size_t target = 0; target < PATTERN_TARGET_COUNT; target++)
        patterns += selection->patterns[target].count;
    return !patterns && !has_window(selection) && !picks_events(selection);
}

static int select_capture(void *context, struct xcapture *capture, struct arena *arena)
{
    const struct selection *selection = context;
    if (!matches(selection, PATTERN_HOST, capture->host))
        return XVISIT_SKIP;
    capture->filtered |= picks_events(selection) || selection->patterns[PATTERN_LINE].count;
    if (!has_window(selection))
        return 0;
    capture->selected_steps = 0;
    return xcapture_narrow(capture, &selection->window, 1, arena);
}

static bool select_plane(void *context, const struct xplane *plane)
{
    return matches(context, PATTERN_PLANE, plane->name);
}

static int match_names(void *context, const struct xplane *plane)
{
    struct selection *selection = context;
    free(selection->name_matches);
    selection->name_matches = memory_zeroed(plane->events.count, sizeof *selection->name_matches);
    for (size_t i = 0; selection->name_matches && i < plane->events.count; i++)
        selection->name_matches[i] =
            matches_either(selection, PATTERN_EVENT, plane->events.items[i].name,
                           xevent_display_name(&plane->events.items[i]));
    return memory_check();
}

static bool select_line(void *context, const struct xline *line)
{
    return matches_either(context, PATTERN_LINE, line->name, line->display_name);
}

static bool select_event(void *context, const struct xevent *event)
{
    const struct selection *selection = context;
    int128 start_ps = xevent_start_ps(event);
    if (!selection->name_matches[event->position] ||
        event->duration_ps < selection->min_duration_ps)
        return false;
    /* An end that was not given lets pass even the times that 64 bits cannot hold. */
    struct window window = selection->window;
    return !has_window(selection) ||
           (!event->is_aggregated &&
            (start_ps >= window.start_ps || window.start_ps == INT64_MIN) &&
            (start_ps < window.end_ps || window.end_ps == INT64_MAX));
}

struct xfilter selection_filter(struct selection *selection)
{
    bool reads_events = picks_events(selection) || has_window(selection);
    return (struct xfilter){
        .context = selection,
        .capture = select_capture,
        .plane = select_plane,
        .plane_begin = reads_events ? match_names : NULL,
        .line = select_line,
        .event = reads_events ? select_event : NULL,
    };
}

void selection_free(struct selection *selection)
{
    for (size_t target = 0; target < PATTERN_TARGET_COUNT; target++) {
        ARRAY_EACH (pattern, &selection->patterns[target])
            regfree(pattern);
        ARRAY_FREE(&selection->patterns[target]);
    }
    free(selection->name_matches);
}
