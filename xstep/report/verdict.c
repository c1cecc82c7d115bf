#include "xstep/report/verdict.h"

#include <inttypes.h>

#include "common/report/units.h"

/* With this many steps on a host, its verdict must also hold without the most extreme one. */
enum { STEPS_TO_SPARE_ONE = 5 };

/* What can hold steps back, for each use of a period. Computing holds nothing back, so its slot is
 * free for the time that no use explains, in which only some of the devices work. */
enum { IMBALANCE = USE_COMPUTE };

static const struct cause {
    const char *verdict;
    double notable_pct, binding_pct;
    const char *meaning, *advice;
} causes[USE_COUNT] = {
    [IMBALANCE] = {"imbalanced", 3, 15, "some devices wait while others work",
                   "--by device shows which."},
    [USE_COLLECTIVE] = {"communication-bound", 3, 15, "communication is not hidden by compute",
                        "--by device shows whether one device holds up the others."},
    [USE_INPUT] = {"input-bound", 5, 20, "the work waits for input",
                   "Prefetch batches, and load them in parallel."},
    [USE_OUTPUT] = {"output-bound", 5, 20, "the work waits for results to reach the host",
                    "Fetch results less often."},
    [USE_LAUNCH] = {"launch-bound", 3, 15, "the work waits for dispatch and launches",
                    "Use larger batches, or compile more of the step into one program."},
    [USE_COMPILE] = {"compile-bound", 3, 15, "the work waits for compilation",
                     "Keep shapes fixed, or leave the first steps out with --select."},
    [USE_HOST] = {"host-bound", 3, 15, "the work waits for other code on the host",
                  "--events shows that code, and so does --gaps if there is a device."},
};

struct trial {
    const union value *const *steps;
    size_t count;
    bool *is_left_out; /* for each step */
};

struct judgement {
    const struct cause *cause; /* NULL if the steps are compute-bound */
    double compute_pct, shares_pct[USE_COUNT];
};

static int64_t period_ps(const union value *step)
{
    return step[step[STEP_PERIOD].number == NO_NUMBER ? STEP_TIME : STEP_PERIOD].number;
}

/* The step's time that speaks for the cause or, without one, for computing. */
static int128 evidence_ps(const union value *step, const struct cause *cause)
{
    if (cause != &causes[IMBALANCE])
        return step[STEP_USES + (cause ? cause - causes : USE_COMPUTE)].number;
    int128 rest_ps = period_ps(step);
    for (enum use use = 0; use < USE_COUNT; use++)
        rest_ps -= step[STEP_USES + use].number;
    return rest_ps;
}

static double share_pct(const struct trial *trial, const struct cause *cause)
{
    int128 part_ps = 0, all_ps = 0;
    for (size_t i = 0; i < trial->count; i++) {
        part_ps += trial->is_left_out[i] ? 0 : evidence_ps(trial->steps[i], cause);
        all_ps += trial->is_left_out[i] ? 0 : period_ps(trial->steps[i]);
    }
    return 100 * (double)part_ps / (double)MAX(all_ps, 1);
}

static struct judgement judge(const struct trial *trial)
{
    struct judgement found = {.compute_pct = share_pct(trial, NULL)};
    for (enum use use = 0; use < USE_COUNT; use++) {
        found.shares_pct[use] = share_pct(trial, &causes[use]);
        if (found.shares_pct[use] >= causes[use].binding_pct &&
            (!found.cause || found.shares_pct[use] > found.shares_pct[found.cause - causes]))
            found.cause = &causes[use];
    }
    return found;
}

/* Leaves out the step of each host that speaks most for the cause, and returns the foremost of
 * them, or NULL. Computing is the usual case, so for it a step must stand out by half. */
static const union value *leave_out_extremes(struct trial *trial, const struct cause *cause)
{
    const union value *const *steps = trial->steps, *foremost = NULL;

    for (size_t first = 0, end = 0; first < trial->count; first = end) {
        size_t extreme = SIZE_MAX, kept_count = 0;
        int128 all_ps = 0;
        for (; end < trial->count && steps[end][STEP_HOST].text == steps[first][STEP_HOST].text;
             end++) {
            if (trial->is_left_out[end])
                continue;
            if (!kept_count++ ||
                evidence_ps(steps[end], cause) > evidence_ps(steps[extreme], cause))
                extreme = end;
            all_ps += period_ps(steps[end]);
        }
        if (kept_count < STEPS_TO_SPARE_ONE ||
            (!cause && 2 * evidence_ps(steps[extreme], cause) * (int128)(kept_count - 1) <=
                           3 * (all_ps - period_ps(steps[extreme]))))
            continue;
        trial->is_left_out[extreme] = true;
        if (!foremost || evidence_ps(steps[extreme], cause) > evidence_ps(foremost, cause))
            foremost = steps[extreme];
    }
    return foremost;
}

static const char *verdict_of(const struct cause *cause)
{
    return cause ? cause->verdict : "compute-bound";
}

static void remark_on_odd_step(struct cli *cli, const union value *step, const struct cause *cause)
{
    struct buffer time = {0};
    units_print_time(&time, period_ps(step));
    cli_remark(cli,
               "%.*s: the verdict leaves out step %" PRId64 " (%s), which alone would make it %s",
               STR_ARG(text_of(step[STEP_HOST].text)), step[STEP_NUMBER].number,
               buffer_string(&time), verdict_of(cause));
    buffer_free(&time);
}

static void explain(const struct judgement *found, bool left_any_out, struct buffer *note)
{
    buffer_printf(note, "\n\nVerdict: %s. Of the time from one step's start to the next,%s\n",
                  verdict_of(found->cause), left_any_out ? " odd steps aside," : "");
    buffer_printf(note, "%5.1f%%  the work runs", found->compute_pct);
    for (enum use use = 0; use < USE_COUNT; use++)
        if (found->shares_pct[use] >= causes[use].notable_pct)
            buffer_printf(note, "\n%5.1f%%  %s", found->shares_pct[use], causes[use].meaning);
    buffer_printf(note, "\n%s",
                  found->cause ? found->cause->advice : "xkernels shows where that time goes.");
}

static bool has_uses(const union value *const *steps, size_t count)
{
    bool has_time = false;
    for (size_t i = 0; i < count; i++) {
        has_time |= period_ps(steps[i]) > 0;
        for (enum use use = 0; use < USE_COUNT; use++)
            if (steps[i][STEP_USES + use].number == NO_NUMBER)
                return false;
    }
    return has_time;
}

const char *verdict_judge(struct cli *cli, const union value *const *steps, size_t count,
                          struct buffer *note)
{
    struct trial trial = {.steps = steps, .count = count};
    if (!has_uses(steps, count) || !(trial.is_left_out = memory_zeroed(count, sizeof(bool))))
        return NULL;
    struct judgement found = judge(&trial);
    size_t odd_count = 0;
    /* Each cause may have an odd step of its own, such as a compilation and a checkpoint. */
    for (; odd_count < USE_COUNT; odd_count++) {
        const union value *odd = leave_out_extremes(&trial, found.cause);
        struct judgement without = judge(&trial);
        if (!odd || without.cause == found.cause)
            break;
        remark_on_odd_step(cli, odd, found.cause);
        found = without;
    }
    free(trial.is_left_out);
    explain(&found, odd_count, note);
    return verdict_of(found.cause);
}
