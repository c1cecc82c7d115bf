/* The selection options, as a filter for any visitor. */
#pragma once

#include <regex.h>

#include "common/capture/visitor.h"

enum pattern_target {
    PATTERN_HOST,
    PATTERN_PLANE,
    PATTERN_LINE,
    PATTERN_EVENT,
    PATTERN_TARGET_COUNT
};

/* Start with SELECTION_ALL. */
struct selection {
    ARRAY(regex_t) patterns[PATTERN_TARGET_COUNT]; /* one of a target's has to match */
    struct window window;                          /* in which an event has to start */
    int64_t min_duration_ps;

    /* private */
    bool *name_matches; /* for each event metadata of the plane */
};

#define SELECTION_ALL ((struct selection){.window = WINDOW_ALWAYS, .min_duration_ps = INT64_MIN})

MUST_CHECK int selection_add_pattern(struct selection *selection, enum pattern_target target,
                                     const char *pattern);
bool selection_is_all(const struct selection *selection);

/* A selection by time is the way to get the sound part of a capture, so it does not count. */
bool selection_may_hide_losses(const struct selection *selection);

struct xfilter selection_filter(struct selection *selection);
void selection_free(struct selection *selection);
