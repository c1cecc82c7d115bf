#include "common/report/op_rows.h"

enum { SHOWN = COLUMN_DEFAULT, NEEDED = COLUMN_DEFAULT | COLUMN_ESSENTIAL };

/* clang-format off */
static const struct column columns[STATE_COLUMN_COUNT] = {
    [KERNEL_SELF] = {"self_ns", COLUMN_TIME, NEEDED, 1, "SELF", "time, without that of ops nested in it"},
    [KERNEL_SHARE] = {"share_pct", COLUMN_PERCENT, SHOWN | COLUMN_BAR, 1, "SHARE", "self_ns as a share of capture_ns"},
    [KERNEL_COUNT] = {"count", COLUMN_COUNT, SHOWN, 1, "COUNT", "calls"},
    [KERNEL_TOTAL] = {"total_ns", COLUMN_TIME, SHOWN, 9, "TOTAL", "time, with that of nested ops"},
    [KERNEL_MEAN] = {"mean_ns", COLUMN_TIME, SHOWN, 3, "MEAN", "total_ns per call"},
    [KERNEL_MIN] = {"min_ns", COLUMN_TIME, SHOWN, 7, "MIN", "the shortest call"},
    [KERNEL_MAX] = {"max_ns", COLUMN_TIME, SHOWN, 6, "MAX", "the longest call"},
    [KERNEL_P50] = {"p50_ns", COLUMN_TIME, 0, 0, "P50", "the median call, within 1%"},
    [KERNEL_P90] = {"p90_ns", COLUMN_TIME, 0, 0, "P90", "the 90th percentile"},
    [KERNEL_P95] = {"p95_ns", COLUMN_TIME, 0, 0, "P95", "the 95th percentile"},
    [KERNEL_P99] = {"p99_ns", COLUMN_TIME, 0, 0, "P99", "the 99th percentile"},
    [KERNEL_TENSOR_CORE_TIME] = {"tensor_core_ns", COLUMN_TIME, 0, 3, "TC TIME", "time in Tensor Core kernels (added by --by)"},
    [KERNEL_BANDWIDTH] = {"bytes_per_s", COLUMN_BYTES, 0, 1, "PER SECOND", "bytes over total_ns (added by --on copies)"},
    [KERNEL_HOST] = {"host", COLUMN_TEXT, COLUMN_HOST, 1, "HOST", "the host, if the row has only one"},
    [KERNEL_DEVICE] = {"device", COLUMN_TEXT, 0, 1, "DEVICE", "the plane, if the row has only one"},
    [KERNEL_NAME] = {"name", COLUMN_TEXT, SHOWN | COLUMN_MAIN, 1, "NAME", "the kernel, thunk or op"},
    [KERNEL_OP_NAME] = {"op_name", COLUMN_TEXT, SHOWN | COLUMN_TAIL, 2, "OP", "the framework op behind it"},
    [KERNEL_HLO_OP] = {"hlo_op", COLUMN_TEXT, SHOWN, 0, "HLO OP", "the HLO instruction behind it"},
    [KERNEL_CATEGORY] = {"category", COLUMN_TEXT, SHOWN, 5, "CATEGORY", "the HLO category, else the op's type"},
    [KERNEL_PROGRAM] = {"program", COLUMN_TEXT, SHOWN, 8, "PROGRAM", "the XLA program, as module(id)"},
    [KERNEL_GRID] = {"grid", COLUMN_TEXT, SHOWN, 10, "GRID", "blocks, as x,y,z"},
    [KERNEL_BLOCK] = {"block", COLUMN_TEXT, SHOWN, 11, "BLOCK", "threads per block, as x,y,z"},
    [KERNEL_REGISTERS] = {"registers", COLUMN_COUNT, SHOWN, 0, "REGS", "per thread"},
    [KERNEL_STATIC_SHARED] = {"static_shared_bytes", COLUMN_BYTES, SHOWN, 0, "STATIC", "shared memory per block, fixed when compiled"},
    [KERNEL_DYNAMIC_SHARED] = {"dynamic_shared_bytes", COLUMN_BYTES, SHOWN, 0, "DYNAMIC", "shared memory per block, set at launch"},
    [KERNEL_OCCUPANCY] = {"occupancy_pct", COLUMN_PERCENT, SHOWN, 13, "OCC", "theoretical occupancy"},
    [KERNEL_TENSOR_CORE] = {"tensor_core", COLUMN_TEXT, SHOWN, 4, "TC", "yes, no or unknown, judged by the kernel's name"},
    [KERNEL_ELIGIBLE] = {"tensor_core_eligible", COLUMN_TEXT, SHOWN, 0, "ELIGIBLE", "yes or no: whether its op could use them"},
    [KERNEL_FLOPS] = {"flops", COLUMN_FLOPS, SHOWN, 12, "FLOPS", "of all calls"},
    [KERNEL_BYTES] = {"bytes", COLUMN_BYTES, SHOWN, 12, "BYTES", "read and written, or copied, by all calls"},
    [KERNEL_RUNS] = {"runs", COLUMN_REAL, SHOWN, 0, "RUNS", "the input's steps, else runs of its main program"},
    [KERNEL_CAPTURE] = {"capture_ns", COLUMN_TIME, SHOWN | COLUMN_CONSTANT, 0, "CAPTURE", "self_ns of all rows, before any was cut"},
    [KERNEL_SOURCE] = {"source", COLUMN_TEXT, COLUMN_TAIL, 0, "SOURCE", "file:line of the model"},
    [KERNEL_EXECUTIONS] = {"executions", COLUMN_COUNT, SHOWN, 0, "EXECUTIONS", "runs of its instruction, counted at the slowest kernel of each"},
    [KERNEL_COVERAGE] = COVERAGE_COLUMNS,
    [STATE_DUPLICATE_OF] = {.name = "deduplicated_name", COLUMN_TEXT},
    [STATE_MEMORY_BYTES] = {.name = "memory_bytes", COLUMN_BYTES},
    [STATE_FLOPS_PEAK] = {.name = "flops_at_peak_fs", COLUMN_COUNT},
    [STATE_BYTES_PEAK] = {.name = "bytes_at_peak_fs", COLUMN_COUNT},
    [STATE_HISTOGRAM] = {.name = "histogram", COLUMN_TEXT},
};
/* clang-format on */

const struct table kernel_table = {.name = "kernels",
                                   .summary = "kernel rows",
                                   .columns = columns,
                                   .column_count = KERNEL_COLUMN_COUNT};
const struct table kernel_state_table = {.name = "kernel_state",
                                         .columns = columns,
                                         .column_count = STATE_COLUMN_COUNT,
                                         .is_state = true};
const struct table tree_state_table = {
    .name = "tree_state", .columns = columns, .column_count = STATE_COLUMN_COUNT, .is_state = true};
const struct table fused_state_table = {.name = "fused_state",
                                        .columns = columns,
                                        .column_count = STATE_COLUMN_COUNT,
                                        .is_state = true};

/* The launch has several. */
static const enum op_column field_columns[OP_FIELD_COUNT] = {
    [OP_NAME] = KERNEL_NAME,       [OP_OP_NAME] = KERNEL_OP_NAME,
    [OP_HLO_OP] = KERNEL_HLO_OP,   [OP_CATEGORY] = KERNEL_CATEGORY,
    [OP_PROGRAM] = KERNEL_PROGRAM, [OP_LAUNCH] = KERNEL_GRID,
    [OP_HOST] = KERNEL_HOST,       [OP_DEVICE] = KERNEL_DEVICE,
    [OP_SOURCE] = KERNEL_SOURCE,   [OP_DUPLICATE_OF] = STATE_DUPLICATE_OF,
};

static const char *const answers[] = {
    [ANSWER_EMPTY] = "", [ANSWER_NO] = "no", [ANSWER_UNKNOWN] = "unknown", [ANSWER_YES] = "yes"};

column_set op_field_columns(unsigned fields)
{
    column_set found =
        fields & OP_BIT(OP_LAUNCH) ? COLUMN_BIT(KERNEL_OCCUPANCY + 1) - COLUMN_BIT(KERNEL_GRID) : 0;
    for (size_t field = 0; field < OP_FIELD_COUNT; field++)
        if (fields & OP_BIT(field))
            found |= COLUMN_BIT(field_columns[field]);
    return found;
}

static struct cell cell_known(int128 value)
{
    return cell_integer_if(value != UNKNOWN, value);
}

static void fill_percentiles(const struct op *op, struct cell *cells)
{
    static const unsigned percents[] = {50, 90, 95, 99};
    for (size_t i = 0; i < COUNT_OF(percents); i++) {
        int64_t near_ps = histogram_percentile_ps(op->histogram, op->count, percents[i]);
        cells[KERNEL_P50 + i] =
            cell_integer_if(near_ps >= 0, MAX(MIN(near_ps, op->max_ps), op->min_ps));
    }
}

struct coverage op_totals_coverage(const struct op_totals *totals)
{
    return (struct coverage){.per = totals->runs_milli <= 0                     ? PER_UNKNOWN
                                    : totals->runs_milli == totals->steps_milli ? PER_STEP
                                    : totals->runs_milli == totals->program_runs_milli
                                        ? PER_RUN
                                        : PER_UNKNOWN,
                             .hosts = MAX(totals->hosts, 0),
                             .devices = totals->devices,
                             .losses = totals->losses,
                             .is_filtered = totals->is_filtered};
}

void op_fill(const struct op *op, const struct op_totals *totals, struct cell *cells,
             struct arena *scratch)
{
    const struct launch *launch = op_launch(op);
    for (size_t field = 0; field < OP_FIELD_COUNT; field++)
        if (field != OP_LAUNCH)
            cells[field_columns[field]] = cell_text(text_of(op->fields[field]));
    cells[KERNEL_SELF] = cell_integer(op->self_ps);
    cells[KERNEL_COUNT] = cell_known(op->count);
    cells[KERNEL_EXECUTIONS] = cell_known(op_executions(op));
    cells[KERNEL_TOTAL] = cell_known(op->total_ps);
    cells[KERNEL_MIN] = cell_known(op->min_ps);
    cells[KERNEL_MAX] = cell_known(op->max_ps);
    cells[KERNEL_TENSOR_CORE_TIME] = cell_known(op->tensor_core_ps);
    cells[KERNEL_TENSOR_CORE] = cell_text(str_from(answers[op->tensor_core]));
    cells[KERNEL_ELIGIBLE] = cell_text(str_from(answers[op->tensor_core_eligible]));
    if (op->occupancy_pct)
        cells[KERNEL_OCCUPANCY] = cell_real((int)(op->occupancy_pct * 100 + 0.5) / 100.0);
    if (launch) {
        cells[KERNEL_GRID] = cell_text(text_of(launch->grid));
        cells[KERNEL_BLOCK] = cell_text(text_of(launch->block));
        cells[KERNEL_REGISTERS] = cell_known(launch->registers);
        cells[KERNEL_STATIC_SHARED] = cell_known(launch->static_shared_bytes);
        cells[KERNEL_DYNAMIC_SHARED] = cell_known(launch->dynamic_shared_bytes);
    }
    if (op->costs) {
        cells[KERNEL_FLOPS] = cell_known(op->costs->flops);
        cells[KERNEL_BYTES] = cell_known(op->costs->bytes);
        cells[STATE_MEMORY_BYTES] = cell_known(op->costs->memory_bytes);
        cells[STATE_FLOPS_PEAK] = cell_known(op->costs->flops_peak_fs);
        cells[STATE_BYTES_PEAK] = cell_known(op->costs->bytes_peak_fs);
    }

    /* State has no totals, and leaves out what follows from the rest. */
    if (!totals) {
        struct buffer text = {0};
        if (op->histogram)
            histogram_print(&text, op->histogram);
        cells[STATE_HISTOGRAM] = cell_text(arena_copy(scratch, buffer_view(&text)));
        buffer_free(&text);
        return;
    }
    cells[KERNEL_SHARE] =
        totals->capture_ps ? cell_percent(op->self_ps, totals->capture_ps) : cell_real(0);
    cells[KERNEL_RUNS] = cell_of_milli(totals->runs_milli);
    coverage_fill(op_totals_coverage(totals), cells + KERNEL_COVERAGE);
    cells[KERNEL_CAPTURE] = cell_integer(totals->capture_ps);
    if (op->count > 0 && op->total_ps != UNKNOWN)
        cells[KERNEL_MEAN] = cell_integer(divide_rounded(op->total_ps, op->count));
    double bytes_per_s = op->costs && op->total_ps > 0
                             ? (double)op->costs->bytes * 1e12 / (double)op->total_ps
                             : UNKNOWN;
    if (bytes_per_s >= 0 && bytes_per_s < 1e30)
        cells[KERNEL_BANDWIDTH] = cell_integer((int128)(bytes_per_s + 0.5));
    if (op->histogram)
        fill_percentiles(op, cells);
}

/* Spreadsheets change the case of words. */
static int parse_answer(const struct cell *cells, enum op_column column, uint8_t *answer)
{
    struct str text = str_trim(cell_to_text(&cells[column]));
    for (*answer = 0; *answer < COUNT_OF(answers); ++*answer)
        if (str_is_nocase(text, answers[*answer]))
            return 0;
    return fail("column %s: '%.*s' is not yes, no or unknown", columns[column].name, STR_ARG(text));
}

static int check_ranges(const struct cell *cells)
{
    for (size_t i = 0; i < STATE_COLUMN_COUNT; i++) {
        bool is_narrow = i == KERNEL_MIN || i == KERNEL_MAX ||
                         (i >= KERNEL_REGISTERS && i <= KERNEL_DYNAMIC_SHARED);
        if (cells[i].kind == CELL_INTEGER && cells[i].integer < 0)
            return fail("column %s is negative", columns[i].name);
        if ((cells[i].kind == CELL_INTEGER &&
             cells[i].integer > (is_narrow ? INT64_MAX : SUM_LIMIT - 1)) ||
            (i == KERNEL_OCCUPANCY && cells[i].kind &&
             !(cells[i].real >= 0 && cells[i].real <= 100)))
            return fail("column %s is out of range", columns[i].name);
    }
    return 0;
}

int op_from_cells(struct dict *names, const struct cell *cells, struct op *op,
                  struct op_costs *costs)
{
    if (check_ranges(cells))
        return -1;
    struct launch launch = {
        .grid = intern(names, cell_to_text(&cells[KERNEL_GRID])),
        .block = intern(names, cell_to_text(&cells[KERNEL_BLOCK])),
        .registers = (int64_t)cell_to_integer(&cells[KERNEL_REGISTERS], UNKNOWN),
        .static_shared_bytes = (int64_t)cell_to_integer(&cells[KERNEL_STATIC_SHARED], UNKNOWN),
        .dynamic_shared_bytes = (int64_t)cell_to_integer(&cells[KERNEL_DYNAMIC_SHARED], UNKNOWN),
    };
    *costs = (struct op_costs){
        .flops = cell_to_integer(&cells[KERNEL_FLOPS], UNKNOWN),
        .bytes = cell_to_integer(&cells[KERNEL_BYTES], UNKNOWN),
        .memory_bytes = cell_to_integer(&cells[STATE_MEMORY_BYTES], UNKNOWN),
        .flops_peak_fs = cell_to_integer(&cells[STATE_FLOPS_PEAK], UNKNOWN),
        .bytes_peak_fs = cell_to_integer(&cells[STATE_BYTES_PEAK], UNKNOWN),
    };
    *op = (struct op){
        .self_ps = cell_to_integer(&cells[KERNEL_SELF], 0),
        .count = cell_to_integer(&cells[KERNEL_COUNT], UNKNOWN),
        .total_ps = cell_to_integer(&cells[KERNEL_TOTAL], UNKNOWN),
        .min_ps = (int64_t)cell_to_integer(&cells[KERNEL_MIN], UNKNOWN),
        .max_ps = (int64_t)cell_to_integer(&cells[KERNEL_MAX], UNKNOWN),
        .tensor_core_ps = cell_to_integer(&cells[KERNEL_TENSOR_CORE_TIME], UNKNOWN),
        .costs = costs->flops != UNKNOWN || costs->bytes != UNKNOWN ? costs : NULL,
        .occupancy_pct = cells[KERNEL_OCCUPANCY].kind ? (float)cells[KERNEL_OCCUPANCY].real : 0,
    };
    if (op->count != UNKNOWN)
        op->surplus_count =
            MAX(op->count - cell_to_integer(&cells[KERNEL_EXECUTIONS], op->count), 0);
    for (size_t field = 0; field < OP_FIELD_COUNT; field++)
        op->fields[field] = field == OP_LAUNCH
                                ? launch_intern(names, launch)
                                : intern(names, cell_to_text(&cells[field_columns[field]]));
    if (parse_answer(cells, KERNEL_TENSOR_CORE, &op->tensor_core) ||
        parse_answer(cells, KERNEL_ELIGIBLE, &op->tensor_core_eligible))
        return -1;
    if (op->tensor_core_ps == UNKNOWN &&
        (op->tensor_core == ANSWER_YES || op->tensor_core == ANSWER_NO))
        op->tensor_core_ps = op->tensor_core == ANSWER_YES ? op->total_ps : 0;
    return 0;
}
