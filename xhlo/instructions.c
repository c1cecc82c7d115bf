#include "xhlo/instructions.h"

#include "common/bytes/escape.h"
#include "common/report/report.h"
#include "common/report/units.h"

enum {
    SELF,
    COUNT,
    TOTAL,
    SHARE,
    FLOPS,
    BYTES,
    OPCODE,
    NAME,
    SHAPE,
    COMPUTATION,
    OP_NAME,
    SOURCE,
    CATEGORY
};

static const struct column columns[] = {
    [SELF] = {"self_ns", COLUMN_TIME, COLUMN_DEFAULT, 1, "SELF",
              "time without that of what it calls"},
    [COUNT] = {"count", COLUMN_COUNT, COLUMN_DEFAULT, 3, "COUNT", "how often it ran"},
    [TOTAL] = {"total_ns", COLUMN_TIME, COLUMN_DEFAULT, 0, "TOTAL",
               "time with that of what it calls"},
    [SHARE] = {"share_pct", COLUMN_PERCENT, COLUMN_DEFAULT, 2, "SHARE",
               "self time, of the module's time"},
    [FLOPS] = {"flops", COLUMN_FLOPS, COLUMN_DEFAULT, 4, "FLOPS",
               "arithmetic of one execution, callees included"},
    [BYTES] = {"bytes", COLUMN_BYTES, COLUMN_DEFAULT, 5, "BYTES",
               "memory read and written by one execution"},
    [OPCODE] = {"opcode", COLUMN_TEXT, COLUMN_DEFAULT, 9, "OPCODE", "what it does"},
    [NAME] = {"name", COLUMN_TEXT, COLUMN_DEFAULT | COLUMN_MAIN, 1, "INSTRUCTION",
              "its name, which is hlo_op in xkernels"},
    [SHAPE] = {"shape", COLUMN_TEXT, COLUMN_DEFAULT, 7, "SHAPE",
               "type, dimensions and layout of its result"},
    [COMPUTATION] = {"computation", COLUMN_TEXT, COLUMN_DEFAULT, 10, "COMPUTATION",
                     "the computation that holds it"},
    [OP_NAME] = {"op_name", COLUMN_TEXT, COLUMN_DEFAULT | COLUMN_TAIL, 6, "OP",
                 "the framework's name for it"},
    [SOURCE] = {"source", COLUMN_TEXT, COLUMN_DEFAULT | COLUMN_TAIL, 8, "SOURCE",
                "the file and line that made it"},
    [CATEGORY] = {"category", COLUMN_TEXT, 0, 0, "CATEGORY", "its category in xopprof"},
};

const struct table instruction_table = {.name = "instructions",
                                        .summary = "--instructions",
                                        .columns = columns,
                                        .column_count = COUNT_OF(columns)};

struct instruction_row {
    const struct timing *timing;
    struct hlo_cost cost;
    struct labels labels;
};

struct instruction_rows {
    const struct subject *subject;
    struct instruction_row *rows; /* in the order of the module's instructions */
    bool has_unplaced_time;       /* some of the module's kernels do not tell their instruction */
};

static struct cell cost_cell(int64_t recorded, int64_t modelled)
{
    int64_t cost = recorded != HLO_UNKNOWN ? recorded : modelled;
    return cell_integer_if(cost != HLO_UNKNOWN, cost);
}

static bool could_be_kernel(const struct hlo_instruction *instruction)
{
    enum hlo_kind kind = instruction->opcode->kind;
    return !instruction->computation->is_fused && kind != HLO_PARAMETER && kind != HLO_CONSTANT &&
           kind != HLO_TUPLE && kind != HLO_GET_TUPLE_ELEMENT && kind != HLO_FREE;
}

static void fill(void *context, size_t index, struct cell *cells, struct arena *scratch)
{
    const struct instruction_rows *all = context;
    const struct instruction_row *row = &all->rows[index];
    const struct hlo_instruction *instruction = &all->subject->module->instructions[index];
    (void)scratch;
    if (row->timing != &never_ran || !all->has_unplaced_time || !could_be_kernel(instruction)) {
        cells[SELF] = cell_integer(row->timing->self_ps);
        cells[COUNT] = cell_integer(row->timing->count);
        cells[TOTAL] = cell_integer(row->timing->total_ps);
        cells[SHARE] = cell_percent(row->timing->self_ps, all->subject->time_ps);
    }
    cells[FLOPS] = cost_cell(row->timing->recorded.flops, row->cost.flops);
    cells[BYTES] = cost_cell(row->timing->recorded.bytes, row->cost.bytes);
    cells[OPCODE] = cell_text(instruction->opcode->name);
    cells[NAME] = cell_text(instruction->name);
    cells[SHAPE] = cell_text(text_of(row->labels.shape));
    cells[COMPUTATION] = cell_text(instruction->computation->name);
    cells[OP_NAME] = cell_text(text_of(row->labels.op_name));
    cells[SOURCE] = cell_text(text_of(row->labels.source));
    cells[CATEGORY] =
        cell_text(text_of(row->timing->category ? row->timing->category : row->labels.category));
}

static int128 weight(void *context, size_t index)
{
    return ((const struct instruction_rows *)context)->rows[index].timing->self_ps;
}

static int compare(void *context, size_t a, size_t b)
{
    const struct hlo_module *module = ((const struct instruction_rows *)context)->subject->module;
    return str_compare(module->instructions[a].name, module->instructions[b].name);
}

/* What did not run is dimmed, if anything ran. */
static const char *style(void *context, size_t index)
{
    const struct instruction_rows *all = context;
    return all->subject->time_ps && !all->rows[index].timing->count ? "2" : NULL;
}

static void print_summary(struct buffer *out, const struct subject *subject)
{
    escape(out, subject->name, ESCAPE_TERMINAL);
    if (subject->time_ps) {
        buffer_text(out, " took ");
        units_print_time(out, subject->time_ps);
    } else {
        buffer_text(out, " has no measured time");
    }
    buffer_text(out, ". Flops and bytes are per execution.");
}

int instructions_write(struct cli *cli, struct subject *subject)
{
    struct hlo_module *module = subject->module;
    struct instruction_rows all = {
        .subject = subject, .rows = memory_zeroed(module->instruction_count, sizeof *all.rows)};
    int result = all.rows ? 0 : -1;
    int128 placed_ps = 0;
    DICT_EACH (const struct timing, timing, subject->timings)
        placed_ps += timing->self_ps;
    all.has_unplaced_time = placed_ps < subject->time_ps;
    for (size_t i = 0; i < module->instruction_count && !result; i++) {
        const struct hlo_instruction *instruction = &module->instructions[i];
        all.rows[i].timing = subject_timing(subject, instruction);
        all.rows[i].cost = hlo_cost(module, instruction);
        result = subject_label(subject, instruction, instruction->shape, &all.rows[i].labels);
    }
    struct buffer summary = {0};
    print_summary(&summary, subject);
    if (!result)
        result = report_write(cli, &(struct report){.row_count = module->instruction_count,
                                                    .context = &all,
                                                    .fill = fill,
                                                    .weight = weight,
                                                    .compare = compare,
                                                    .style = style,
                                                    .note_above = buffer_view(&summary)});
    buffer_free(&summary);
    free(all.rows);
    return result;
}
