#include "common/model/event/title.h"

#include "common/model/event/event_stats.h"

void title_print_step(struct buffer *out, const struct xevent *event)
{
    struct event_stats stats;
    stats_gather(&stats, xevent_stats(event), UINT64_MAX);
    struct str prefix = stat_text(&stats, XSTAT_GRAPH_TYPE);
    struct xvalue number =
        stat_value(&stats, stat_has(&stats, XSTAT_ITERATION) ? XSTAT_ITERATION : XSTAT_STEP_NUM);
    if (stat_value(&stats, XSTAT_STEP_NAME).kind) {
        xvalue_print(out, stat_value(&stats, XSTAT_STEP_NAME));
        return;
    }
    buffer_add(out, prefix.size ? prefix : event->metadata->name);
    if (number.kind && event->chunk->line->kind == XLINE_WORK) {
        buffer_char(out, ' ');
        xvalue_print(out, number);
    }
}

void title_print_program(struct buffer *out, const struct xevent *event)
{
    struct xvalue id = xstats_find(xevent_stats(event), XSTAT_PROGRAM_ID);
    struct str module = xstats_find(xevent_stats(event), XSTAT_HLO_MODULE).text;
    if (xvalue_is_integer(id))
        program_name_print(out, module, id.bits);
    else
        buffer_add(out, module);
}
