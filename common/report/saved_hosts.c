#include "common/report/saved_hosts.h"

#include "common/report/rows.h"

static const struct column host_column = {
    .name = "host", .type = COLUMN_TEXT, .flags = COLUMN_HOST};

const struct table hosts_state_table = {
    .name = "hosts_state", .columns = &host_column, .column_count = 1, .is_state = true};

int saved_hosts_write(struct sink *sink, const struct input *input, size_t *written_count)
{
    const struct view view = {.table = &hosts_state_table, .format = FORMAT_PB, .column_count = 1};
    if (*written_count < input->hosts.values.count)
        rows_print_header(&sink->pending, &view);
    while (*written_count < input->hosts.values.count) {
        struct cell host = cell_text(*dict_key(input->hosts.values.items[(*written_count)++]));
        rows_print(&sink->pending, &view, &host);
    }
    return sink_drain(sink);
}

int saved_hosts_rename(struct dict *names, struct input *input, struct str *host)
{
    bool is_new;
    struct str *name = dict_put(names, *host, &is_new);
    if (!name)
        return -1;
    if (is_new)
        *name = input_name_host(input, *host);
    *host = *name;
    return 0;
}
