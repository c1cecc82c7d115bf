#include "xstep/report/baseline.h"

#include <math.h>

int step_comparison_begin(struct step_comparison *comparison, struct cli *cli)
{
    comparison->parts.keys = COMPARE_BIT(COMPARE_NAME);
    if (comparison_begin(&comparison->parts, cli) || comparison_begin(&comparison->periods, cli))
        return -1;
    return comparison_choose(&comparison->parts, cli);
}

static void add_step(struct saved_summary *sums, bool *lacks_part, const union value *step)
{
    sums->steps++;
    sums->step_ps += step[STEP_TIME].number;
    sums->periods += step[STEP_PERIOD].number != NO_NUMBER;
    sums->period_ps += MAX(step[STEP_PERIOD].number, 0);
    for (enum part part = 0; part < PART_COUNT; part++) {
        lacks_part[part] |= step[STEP_PARTS + part].number == NO_NUMBER;
        sums->parts_ps[part] += MAX(step[STEP_PARTS + part].number, 0);
    }
}

/* Means are rounded as in a summary, so that a run equals its own. */
static struct compared_side side_of(int128 sum_ps, int128 count)
{
    return (struct compared_side){.total = divide_rounded(sum_ps, MAX(count, 1)) * count,
                                  .steps_milli = count * MILLI,
                                  .program_runs_milli = -1,
                                  .runs_milli = count * MILLI};
}

int step_comparison_add(struct step_comparison *comparison, size_t side,
                        const struct results *results, unsigned losses)
{
    struct saved_summary sums = results->summary;
    ARRAY(const union value *) steps = {0};
    bool lacks_part[PART_COUNT];
    for (enum part part = 0; part < PART_COUNT; part++)
        lacks_part[part] = sums.steps && !sums.has_part[part];
    for (size_t i = 0; i < results_count(results, ROWS_STEPS); i++) {
        const union value *step = results_row(results, ROWS_STEPS, i);
        if (step_is_whole(step) && !ARRAY_ADD(&steps, step))
            add_step(&sums, lacks_part, step);
    }
    ARRAY_SORT(&steps, step_compare_hosts);
    if (steps.count)
        coverage_add(&sums.coverage, steps_coverage(steps.items, steps.count),
                     !results->summary.steps);
    ARRAY_FREE(&steps);

    struct compared_side *totals = &comparison->parts.sides[side];
    comparison->periods.sides[side] = side_of(sums.period_ps, sums.periods);
    *totals = side_of(sums.step_ps, sums.steps);
    totals->coverage = sums.coverage;
    totals->coverage.losses |= losses;
    /* Format version 1 counted no compute without a device. */
    totals->is_of_devices = !sums.coverage.hosts && sums.parts_ps[PART_DEVICE_COMPUTE];
    for (enum part part = 0; part < PART_COUNT; part++) {
        struct str labels[COMPARE_KEY_COUNT] = {[COMPARE_NAME] = str_from(part_names[part])};
        totals->is_cut |= lacks_part[part];
        if (!lacks_part[part] &&
            !comparison_add(&comparison->parts, side, labels, sums.parts_ps[part], -1, 0))
            return -1;
    }
    return memory_check();
}

/* A starved device idles between steps, so a job can slow down while its steps stay the same. */
static int judge_periods(struct step_comparison *comparison, struct cli *cli)
{
    enum { NOTABLE_PCT = 5 };
    struct comparison *periods = &comparison->periods;
    struct buffer text = {0};
    int result = 0;
    for (size_t side = 0; side < periods->side_count; side++)
        if (!periods->sides[side].total)
            return 0;
    if (comparison_settle(periods))
        return -1;
    buffer_text(&text, "the time from one step's start to the next went from ");
    comparison_describe_total(periods, &text);
    if (comparison_has_grown(periods, cli))
        result = fail_with(STATUS_GATE, "%s, which is above %g%%; --summary tells why",
                           buffer_string(&text), cli->gate_percent);
    else if (fabs(comparison_change_pct(periods, NULL) -
                  comparison_change_pct(&comparison->parts, NULL)) > NOTABLE_PCT)
        cli_remark(cli, "%s", buffer_string(&text));
    buffer_free(&text);
    return result;
}

int step_comparison_write(struct step_comparison *comparison, struct cli *cli)
{
    return comparison_write(&comparison->parts, cli) ? -1 : judge_periods(comparison, cli);
}

void step_comparison_free(struct step_comparison *comparison)
{
    comparison_free(&comparison->parts);
    comparison_free(&comparison->periods);
}
