/* --fail-above: whether the sides of a comparison can be judged, and whether the input has grown.
 */
#include "common/report/compare.h"

enum { BLAMED_ROWS = 3 };

static int refuse_lost_data(const struct comparison *comparison)
{
    for (size_t i = 0; i < comparison->side_count; i++)
        if (comparison->sides[i].coverage.losses)
            return fail_with(STATUS_NOTHING,
                             "the gate cannot judge, as %s in the %s; `xspace-cat --check` on its "
                             "capture tells more",
                             losses_describe(comparison->sides[i].coverage.losses),
                             i ? "baseline" : "input");
    return 0;
}

/* The share of a side's calls whose flops or bytes are unknown. */
static double uncosted_share(const struct comparison *comparison, size_t side)
{
    double all = 0, uncosted = 0;
    ARRAY_EACH (row, &comparison->rows) {
        const struct compared_measure *measure = &(*row)->measures[side];
        double calls = (*row)->is_subtotal ? 0 : (double)MAX(measure->count, 0);
        all += calls;
        uncosted += measure->amount < 0 ? calls : 0;
    }
    return all ? uncosted / all : 0;
}

/* NULL if the baseline and the input are alike, as far as both tell. */
static const char *find_difference(const struct comparison *comparison, size_t side)
{
    const struct compared_side *baseline = &comparison->sides[side], *input = comparison->sides;
    struct coverage before = baseline->coverage, after = input->coverage;
    bool both_tell = before.hosts && after.hosts;
    if (after.is_filtered && before.hosts && !before.is_filtered)
        return "events were selected from the input but not from the baseline";
    if ((both_tell && !before.devices != !after.devices) ||
        (baseline->is_of_devices && after.hosts && !after.devices))
        return "one side has the work of devices, and the other only that of a host";
    if (both_tell && after.hosts < before.hosts)
        return "fewer hosts worked in the input than in the baseline";
    if (both_tell && after.devices * before.hosts < before.devices * after.hosts)
        return "fewer devices of each host worked in the input than in the baseline";
    if (baseline->program_runs_milli <= 0 && input->program_runs_milli <= 0 && before.per &&
        after.per && before.per != after.per)
        return "the steps of one side are only the runs of a program; record both with step "
               "markers";
    if (uncosted_share(comparison, SIDE_INPUT) > uncosted_share(comparison, side) + 0.1)
        return "more of the input's ops than of the baseline's have no known cost";
    return NULL;
}

/* The input's calls per step over the baseline's, with each row weighed by its amount. A row that
 * the input lacks has none. */
static double calls_ratio(const struct comparison *comparison, size_t side)
{
    double sum = 0, weights = 0;
    ARRAY_EACH (row, &comparison->rows) {
        const struct compared_measure *before = &(*row)->measures[side], *after = (*row)->measures;
        if ((*row)->is_subtotal || before->count <= 0 || before->amount < 0 || after->count < 0 ||
            (!after->is_present && comparison->sides[SIDE_INPUT].is_cut))
            continue;
        sum += (double)before->amount * (double)after->count / (double)before->count;
        weights += (double)before->amount;
    }
    return weights ? sum / weights * (double)comparison->sides[side].divisor_milli /
                         (double)comparison->sides[SIDE_INPUT].divisor_milli
                   : 1;
}

/* Rows that do not tell their hosts, devices and runs may still hint at a difference. */
static const char *find_hint(const struct comparison *comparison, size_t side,
                             const struct cli *cli, bool has_grown)
{
    const struct compared_side *baseline = &comparison->sides[side], *input = comparison->sides;
    bool both_tell = baseline->coverage.hosts && input->coverage.hosts;
    if (comparison->is_absolute || (both_tell && !baseline->is_old))
        return NULL;
    double ratio = calls_ratio(comparison, side), runs = (double)baseline->divisor_milli / MILLI;
    double growth = 1 + comparison_change_pct(comparison, NULL) / 100;
    if (has_grown && growth > 10)
        return "they are too small to have measured the same work";
    /* Counting the two cut steps at the edges as whole ones explains only so many more calls. */
    if (has_grown)
        return ratio > 1 && ratio * (runs - 2) <= runs &&
                       growth / ratio <= 1 + cli->gate_percent / 100
                   ? "they seem to count cut steps as whole ones"
                   : NULL;
    if (both_tell)
        return NULL;
    if (ratio < 0.8)
        return "the input makes fewer calls in each step or run";
    int128 input_runs = (input->divisor_milli + MILLI - 1) / MILLI * MILLI;
    return baseline->divisor_milli > input_runs && baseline->divisor_milli % input_runs == 0
               ? "the baseline has a multiple of the input's steps, as more hosts would give"
               : NULL;
}

static int refuse_unlike_sides(const struct comparison *comparison, const struct cli *cli,
                               bool has_grown)
{
    for (size_t side = SIDE_BASELINES; side < comparison->side_count; side++) {
        if (comparison->sides[side].is_input)
            continue;
        const char *difference = find_difference(comparison, side);
        const char *hint = difference ? NULL : find_hint(comparison, side, cli, has_grown);
        if (difference)
            return fail_with(STATUS_NOTHING, "the gate cannot judge, as %s", difference);
        if (hint)
            return fail_with(STATUS_NOTHING,
                             "the gate cannot judge, as the saved rows do not tell what they were "
                             "measured on, and %s; "
                             "save them again from their capture, with `%s -o FILE CAPTURE`",
                             hint, cli->program->name);
    }
    return 0;
}

static int128 growth_of(const struct compared_row *row)
{
    return row->is_subtotal || row->before < 0 || compared_row_is_noise(row)
               ? 0
               : row->after - row->before;
}

static void blame(const struct comparison *comparison, const struct compared_row *row,
                  struct buffer *out)
{
    static const enum compare_key telling[] = {COMPARE_NAME,     COMPARE_OP_NAME, COMPARE_HLO_OP,
                                               COMPARE_CATEGORY, COMPARE_PROGRAM, COMPARE_SOURCE,
                                               COMPARE_DEVICE,   COMPARE_HOST};
    enum { LABEL_BYTES = 80 };
    size_t key = 0;
    while (key + 1 < COUNT_OF(telling) && !row->labels[telling[key]])
        key++;
    struct str label = row->labels[telling[key]] ? *row->labels[telling[key]] : STR("(unnamed)");
    buffer_add(out, str_head(label, LABEL_BYTES));
    buffer_text(out, label.size > LABEL_BYTES ? "... +" : " +");
    comparison_print_amount(comparison, out, growth_of(row));
}

static void blame_worst(const struct comparison *comparison, struct buffer *out)
{
    const struct compared_row *worst[BLAMED_ROWS + 1] = {0};
    ARRAY_EACH (row, &comparison->rows) {
        size_t rank = BLAMED_ROWS;
        if (growth_of(*row) <= 0)
            continue;
        for (; rank && (!worst[rank - 1] || growth_of(*row) > growth_of(worst[rank - 1])); rank--)
            worst[rank] = worst[rank - 1];
        worst[rank] = *row;
    }
    for (size_t rank = 0; rank < BLAMED_ROWS && worst[rank]; rank++) {
        buffer_text(out, rank ? ", " : "; most to blame: ");
        blame(comparison, worst[rank], out);
    }
}

bool comparison_has_grown(const struct comparison *comparison, const struct cli *cli)
{
    return cli->has_gate && comparison_change_pct(comparison, NULL) > cli->gate_percent &&
           !compared_row_is_noise(comparison->total);
}

int comparison_gate(struct comparison *comparison, const struct cli *cli)
{
    struct buffer *text = &comparison->text;
    if (!cli->has_gate)
        return 0;
    bool has_grown = comparison_has_grown(comparison, cli);
    if (refuse_lost_data(comparison) || refuse_unlike_sides(comparison, cli, has_grown))
        return -1;
    if (!has_grown)
        return 0;
    text->size = 0;
    comparison_describe_total(comparison, text);
    buffer_printf(text, ", which is above %g%%", cli->gate_percent);
    if (comparison->side_count > SIDE_BASELINES + 1)
        comparison_describe_evidence(comparison, text);
    blame_worst(comparison, text);
    return fail_with(STATUS_GATE, "the total went from %s", buffer_string(text));
}
