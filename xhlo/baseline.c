#include "xhlo/baseline.h"

#include "xhlo/buffers.h"
#include "xhlo/state.h"

struct peak_side {
    struct comparison *comparison;
    size_t side;
    bool has_saved_rows;
};

static int take_row(void *context, const struct table *table, const struct cell *cells,
                    column_set present)
{
    struct peak_side *self = context;
    (void)present;
    if (table != &buffer_table) /* the times of a saved module */
        return 0;
    self->has_saved_rows = true;
    return buffers_compare_row(self->comparison, self->side, cells);
}

static int add_chosen(struct peak_side *self, struct catalog *catalog)
{
    entry_list selected = {0};
    int result = catalog_select(catalog, true, &selected);
    ARRAY_FREE(&selected);
    if (result || !catalog->chosen)
        return result;
    struct subject subject = {.name = catalog->chosen->label,
                              .module = hlo_decode(buffer_view(&catalog->proto))};
    result = subject.module ? buffers_compare(self->comparison, self->side, &subject)
                            : fail_in("%.*s", STR_ARG(subject.name));
    subject_free(&subject);
    return result;
}

static int add_side(struct comparison *comparison, size_t side, struct cli *cli, const char *module)
{
    struct peak_side self = {.comparison = comparison, .side = side};
    struct module_scan scan = {.is_baseline = side != SIDE_INPUT,
                               .catalog = {.wanted = module, .keeps_proto = true}};
    struct row_reader saved = {
        .tables = (const struct table *const[]){&buffer_table, state_reader(&scan).tables[0], NULL},
        .context = &self,
        .row = take_row};
    int result = module_scan_read(&scan, cli, &saved);
    if (!result && !self.has_saved_rows && add_chosen(&self, &scan.catalog))
        result = scan.is_baseline ? fail_in("--baseline") : -1;
    module_scan_free(&scan);
    return result;
}

int compare_peaks(struct cli *cli, const char *module)
{
    struct comparison comparison = {.keys = COMPARE_BIT(COMPARE_KIND) |
                                            COMPARE_BIT(COMPARE_HLO_OP) |
                                            COMPARE_BIT(COMPARE_OP_NAME),
                                    .metric = COMPARED_BYTES,
                                    .is_absolute = true};
    bool broken = comparison_begin(&comparison, cli) || comparison_choose(&comparison, cli);
    for (size_t side = SIDE_BASELINES; side < comparison.side_count && !broken; side++) {
        comparison_turn_to(cli, side);
        broken = add_side(&comparison, side, cli, module);
    }
    broken = broken || add_side(&comparison, SIDE_INPUT, cli, module) ||
             comparison_write(&comparison, cli);
    comparison_free(&comparison);
    return broken ? -1 : 0;
}
