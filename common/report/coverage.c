#include "common/report/coverage.h"

static const char *const per_names[] = {
    [PER_UNKNOWN] = "", [PER_STEP] = "step", [PER_RUN] = "run", [PER_MIXED] = "mixed"};

void coverage_fill(struct coverage coverage, struct cell *cells)
{
    cells[COVERAGE_PER] = cell_text(str_from(per_names[coverage.per]));
    cells[COVERAGE_HOSTS] = cell_integer_if(coverage.hosts > 0, coverage.hosts);
    cells[COVERAGE_DEVICES] = cell_integer_if(coverage.hosts > 0, coverage.devices);
    cells[COVERAGE_LOST] =
        cell_text(str_from(coverage.is_filtered && !coverage.losses ? "filtered"
                           : coverage.hosts > 0 || coverage.losses  ? losses_name(coverage.losses)
                                                                    : ""));
}

int coverage_read(const struct cell *cells, struct coverage *coverage)
{
    struct str per = str_trim(cell_to_text(&cells[COVERAGE_PER]));
    struct str lost = str_trim(cell_to_text(&cells[COVERAGE_LOST]));
    bool is_filtered = str_is_nocase(lost, "filtered");
    *coverage = (struct coverage){
        .hosts = cells[COVERAGE_DEVICES].kind ? cell_to_integer(&cells[COVERAGE_HOSTS], 0) : 0,
        .devices = cell_to_integer(&cells[COVERAGE_DEVICES], 0),
        .losses = is_filtered ? 0 : losses_parse(lost),
        .is_filtered = is_filtered,
    };
    for (enum per each = 0; each < COUNT_OF(per_names); each++)
        coverage->per = str_is_nocase(per, per_names[each]) ? each : coverage->per;
    if (per.size && !coverage->per)
        return fail("column per: '%.*s' is neither step nor run", STR_ARG(per));
    if (MIN(coverage->hosts, coverage->devices) < 0 ||
        MAX(coverage->hosts, coverage->devices) > UINT32_MAX)
        return fail("column hosts or devices is out of range");
    return 0;
}

void coverage_add(struct coverage *sum, struct coverage part, bool is_first)
{
    sum->per = is_first || sum->per == part.per ? part.per
               : sum->per && part.per           ? PER_MIXED
                                                : PER_UNKNOWN;
    sum->is_filtered |= part.is_filtered;
    sum->hosts = part.hosts && (is_first || sum->hosts) ? sum->hosts + part.hosts : 0;
    sum->devices += part.devices;
    sum->losses |= part.losses;
}

struct cell cell_of_milli(int128 milli)
{
    return milli > 0 && milli % MILLI ? cell_real((double)milli / MILLI)
                                      : cell_integer_if(milli >= 0, milli / MILLI);
}

int cell_to_milli(const struct cell *cell, int128 *milli)
{
    double count = cell->kind == CELL_INTEGER ? (double)cell->integer : cell->real;
    if (cell->kind && !(count >= 0 && count < 1e12))
        return fail("column runs is %s", count < 0 ? "negative" : "out of range");
    *milli = cell->kind ? (int128)(count * MILLI + 0.5) : -1;
    return 0;
}

void coverage_remark(struct cli *cli, unsigned losses, bool is_baseline)
{
    if (losses)
        cli_remark(cli, "the %s is incomplete: %s; `xspace-cat --check` on its capture tells more",
                   is_baseline ? "baseline" : "input", losses_describe(losses));
}

unsigned coverage_remark_on_reading(struct cli *cli, unsigned losses, bool is_baseline)
{
    unsigned warned = cli->lost_events ? LOSS_DROPPED_EVENTS : 0;
    coverage_remark(cli, losses & ~warned, is_baseline);
    return warned;
}
