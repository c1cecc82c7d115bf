#include "xhlo/list.h"

#include "common/report/report.h"

enum { ID, COMPUTATIONS, INSTRUCTIONS, HEAP_EVENTS, RUNS, TIME, SHARE, SIZE, HOST, NAME, PATH };

static const struct column columns[] = {
    [ID] = {"program_id", COLUMN_NUMBER, COLUMN_DEFAULT, 0, "ID", "the id by which events name it"},
    [COMPUTATIONS] = {"computations", COLUMN_COUNT, COLUMN_DEFAULT, 5, "COMPS", "how many it has"},
    [INSTRUCTIONS] = {"instructions", COLUMN_COUNT, COLUMN_DEFAULT, 3, "INSTRS",
                      "how many it has, fused ones included"},
    [HEAP_EVENTS] = {"heap_events", COLUMN_COUNT, COLUMN_DEFAULT, 4, "HEAP",
                     "the length of its heap traces"},
    [RUNS] = {"runs", COLUMN_COUNT, COLUMN_DEFAULT, 1, "RUNS", "how often it ran"},
    [TIME] = {"time_ns", COLUMN_TIME, COLUMN_DEFAULT, 1, "TIME",
              "the self time of its ops, on all devices"},
    [SHARE] = {"share_pct", COLUMN_PERCENT, COLUMN_DEFAULT, 2, "SHARE",
               "its share of the time of all listed modules"},
    [SIZE] = {"proto_bytes", COLUMN_BYTES, 0, 0, "SIZE", "the size of its HLO proto"},
    [HOST] = {"host", COLUMN_TEXT, 0, 0, "HOST", "the first host that has it"},
    [NAME] = {"name", COLUMN_TEXT, COLUMN_DEFAULT | COLUMN_MAIN, 1, "MODULE", "module(id)"},
    [PATH] = {"file", COLUMN_TEXT, COLUMN_TAIL, 1, "FILE", "what --extract wrote"},
};

const struct table module_table = {.name = "modules",
                                   .summary = "the list of modules",
                                   .columns = columns,
                                   .column_count = COUNT_OF(columns)};

struct module_rows {
    const entry_list *entries;
    int128 time_ps;
    bool knows_runs;
};

static void fill(void *context, size_t index, struct cell *cells, struct arena *scratch)
{
    const struct module_rows *all = context;
    const struct entry *entry = all->entries->items[index];
    (void)scratch;
    cells[ID] = cell_integer(entry->program_id);
    cells[COMPUTATIONS] = cell_integer_if(!entry->is_damaged, entry->outline.computations);
    cells[INSTRUCTIONS] = cell_integer_if(!entry->is_damaged, entry->outline.instructions);
    cells[HEAP_EVENTS] = cell_integer_if(!entry->is_damaged, entry->outline.heap_events);
    cells[RUNS] = cell_integer_if(all->knows_runs, entry->runs);
    cells[TIME] = cell_integer_if(all->knows_runs, entry->time_ps);
    cells[SHARE] = cell_percent(entry->time_ps, all->time_ps);
    cells[SIZE] = cell_integer(entry->size_bytes);
    cells[HOST] = cell_text(entry->host);
    cells[NAME] = cell_text(entry->label);
    cells[PATH] = cell_text(entry->file);
}

/* Modules that did not run are dimmed, unless none ran. */
static const char *style(void *context, size_t index)
{
    const struct module_rows *all = context;
    return all->time_ps && !all->entries->items[index]->time_ps ? "2" : NULL;
}

int list_choose(struct cli *cli, bool shows_files)
{
    return cli_choose(cli, &module_table, shows_files ? COLUMN_BIT(PATH) : 0, 0);
}

bool list_shows_times(const struct cli *cli)
{
    return view_uses(&cli->view, RUNS) || view_uses(&cli->view, TIME) ||
           view_uses(&cli->view, SHARE);
}

int list_write(struct cli *cli, const struct catalog *catalog, const entry_list *entries)
{
    struct module_rows all = {.entries = entries};
    /* An input in which nothing ran, such as a loose proto, has no record of runs. */
    DICT_EACH (struct entry, entry, &catalog->entries)
        all.knows_runs |= entry->runs || entry->time_ps;
    ARRAY_EACH (entry, entries) {
        all.time_ps += (*entry)->time_ps;
        if ((*entry)->is_damaged)
            cli_remark(cli, "%.*s: the HLO proto is malformed", STR_ARG((*entry)->label));
    }
    return report_write(
        cli, &(struct report){
                 .row_count = entries->count, .context = &all, .fill = fill, .style = style});
}
