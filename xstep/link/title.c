#include "xstep/link/title.h"

static struct xvalue stat_of(const struct xevent *event, unsigned type)
{
    return xstats_find(xevent_stats(event), type);
}

static void print_program(const struct xevent *event, struct buffer *out)
{
    struct xvalue id = stat_of(event, XSTAT_PROGRAM_ID);
    struct str module = stat_of(event, XSTAT_HLO_MODULE).text;
    if (xvalue_is_integer(id))
        program_name_print(out, module, id.bits);
    else
        buffer_add(out, module);
}

void title_print(struct buffer *out, const struct link_sample *sample, struct xchunk *chunk)
{
    struct xevent event;
    xchunk_peek_at(chunk, sample->offset, &event);
    xevent_open(&event);
    struct str name = event.metadata->name;
    if (sample->role == ROLE_PROGRAM_OP) {
        print_program(&event, out);
    } else if (sample->role == ROLE_FUNCTION || sample->role == ROLE_DISPATCH) {
        buffer_add(out, str_after(name, str_starts(name, EAGER_PREFIX) ? strlen(EAGER_PREFIX) : 0));
    } else if (stat_of(&event, XSTAT_STEP_NAME).kind) {
        xvalue_print(out, stat_of(&event, XSTAT_STEP_NAME));
    } else {
        struct xvalue prefix = stat_of(&event, STAT_GRAPH_TYPE),
                      count = stat_of(&event, STAT_ITERATION);
        count = count.kind ? count : stat_of(&event, XSTAT_STEP_NUM);
        buffer_add(out, prefix.text.size ? prefix.text : name);
        buffer_text(out, count.kind && chunk->line->kind == XLINE_WORK ? " " : "");
        if (chunk->line->kind == XLINE_WORK)
            xvalue_print(out, count);
    }
}
