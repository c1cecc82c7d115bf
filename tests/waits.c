#include "common/model/event/event_class.h"
#include "common/report/read.h"
#include "xkernels/analyses.h"

static const struct column columns[] = {
    {"count", COLUMN_COUNT, COLUMN_DEFAULT, 1, "COUNT", "how many there were"},
};
const struct table wait_table = {
    .name = "waits", .summary = "waits", .columns = columns, .column_count = 1};

static int count_waits(void *count, struct xchunk *chunk)
{
    for (struct xevent event; xchunk_next(chunk, &event);)
        *(int128 *)count += event_class_of(chunk->plane, event.metadata).kind == EVENT_INPUT;
    return 0;
}

static void fill(void *count, size_t row, struct cell *cells, struct arena *scratch)
{
    (void)row, (void)scratch;
    cells[0] = cell_integer(*(int128 *)count);
}

int report_waits(struct request *request)
{
    static const struct xvisitor visitor = {.commit = count_waits};
    int128 count = 0;
    if (cli_choose(&request->cli, &wait_table, 0, 0) ||
        cli_read(&request->cli, &(struct reading){.visits = {{&visitor, &count}}}))
        return -1;
    return report_write(&request->cli,
                        &(struct report){.row_count = 1, .context = &count, .fill = fill});
}
