#include "xhlo/buffers.h"

#include <inttypes.h>

#include "common/report/report.h"
#include "common/report/units.h"
#include "xhlo/notation.h"
#include "xhlo/peak.h"

enum { BYTES, SHARE, SPACE, PEAK, ALLOCATED, KIND, NAME, SHAPE, OP_NAME, SOURCE };

static const struct column columns[] = {
    [BYTES] = {"bytes", COLUMN_BYTES, COLUMN_DEFAULT, 1, "SIZE", "its size, padding included"},
    [SHARE] = {"share_pct", COLUMN_PERCENT, COLUMN_DEFAULT, 2, "SHARE", "its share of the peak"},
    [SPACE] = {"space", COLUMN_NUMBER, COLUMN_DEFAULT, 0, "SPACE",
               "its memory space; 0 is the device's main memory"},
    [PEAK] = {"peak_bytes", COLUMN_BYTES, COLUMN_DEFAULT | COLUMN_ESSENTIAL, 0, "PEAK",
              "the most that is in use in that space at once"},
    [ALLOCATED] = {"allocated_bytes", COLUMN_BYTES, COLUMN_DEFAULT, 0, "ALLOCATED",
                   "the size of all allocations in that space"},
    [KIND] = {"kind", COLUMN_TEXT, COLUMN_DEFAULT, 4, "KIND",
              "parameter, output, constant or temporary"},
    [NAME] = {"name", COLUMN_TEXT, COLUMN_DEFAULT, 1, "BUFFER",
              "the instruction that defines it, with its {index} in a tuple"},
    [SHAPE] = {"shape", COLUMN_TEXT, COLUMN_DEFAULT, 5, "SHAPE", "type, dimensions and layout"},
    [OP_NAME] = {"op_name", COLUMN_TEXT, COLUMN_DEFAULT | COLUMN_TAIL, 6, "OP",
                 "the framework's name for the instruction"},
    [SOURCE] = {"source", COLUMN_TEXT, COLUMN_DEFAULT | COLUMN_TAIL, 7, "SOURCE",
                "the file and line that made it"},
};

const struct table buffer_table = {.name = "buffers",
                                   .summary = "--memory",
                                   .columns = columns,
                                   .column_count = COUNT_OF(columns)};

static const char *const use_names[USE_COUNT] = {"parameter", "output", "constant", "temporary"};

struct row {
    interned name;
    struct labels labels;
};

struct rows {
    struct peak peak;
    struct row *rows; /* in the order of the peak's buffers */
    struct dict instructions_by_id;
    struct buffer text;
};

static void fill(void *context, size_t index, struct cell *cells, struct arena *scratch)
{
    const struct rows *all = context;
    const struct live_buffer *buffer = &all->peak.buffers.items[index];
    const struct row *row = &all->rows[index];
    (void)scratch;
    cells[BYTES] = cell_integer(buffer->bytes);
    cells[SHARE] = cell_percent(buffer->bytes, buffer->space->peak_bytes);
    cells[SPACE] = cell_integer(buffer->space->color);
    cells[PEAK] = cell_integer(buffer->space->peak_bytes);
    cells[ALLOCATED] = cell_integer(buffer->space->allocated_bytes);
    cells[KIND] = cell_text(str_from(use_names[buffer->use]));
    cells[NAME] = cell_text(text_of(row->name));
    cells[SHAPE] = cell_text(text_of(row->labels.shape));
    cells[OP_NAME] = cell_text(text_of(row->labels.op_name));
    cells[SOURCE] = cell_text(text_of(row->labels.source));
}

static int compare(void *context, size_t a, size_t b)
{
    const struct rows *all = context;
    const struct live_buffer *x = &all->peak.buffers.items[a], *y = &all->peak.buffers.items[b];
    return x->space != y->space   ? COMPARE(x->space->color, y->space->color)
           : x->bytes != y->bytes ? COMPARE(y->bytes, x->bytes)
                                  : interned_compare(all->rows[a].name, all->rows[b].name);
}

/* Older compilers give the instruction's name, and newer ones its id. */
static int label_row(struct rows *all, struct subject *subject,
                     const Hlo__LogicalBuffer__Location *at, struct row *row)
{
    const struct hlo_instruction **by_id =
        dict_find(&all->instructions_by_id, STR_OF(at->instruction_id));
    const struct hlo_instruction *instruction =
        at->instruction_name.len ? hlo_find(subject->module, str_of_bytes(at->instruction_name))
        : by_id                  ? *by_id
                                 : NULL;
    if (!instruction)
        return 0;
    const struct hlo_shape *shape = instruction->shape;
    for (size_t i = 0; i < at->n_shape_index && (size_t)at->shape_index[i] < shape->member_count;
         i++)
        shape = shape->members[at->shape_index[i]];
    all->text.size = 0;
    buffer_add(&all->text, instruction->name);
    if (at->n_shape_index)
        print_numbers(&all->text, "{", NUMBERS(at, shape_index), "}");
    row->name = intern(&subject->texts, buffer_view(&all->text));
    return subject_label(subject, instruction, shape, &row->labels);
}

static int gather_rows(struct rows *all, struct subject *subject)
{
    const struct hlo_module *module = subject->module;
    if (peak_find(&all->peak, module->buffers))
        return fail_in("%.*s", STR_ARG(subject->name));
    for (size_t i = 0; i < module->instruction_count; i++) {
        const struct hlo_instruction **slot =
            dict_put(&all->instructions_by_id, STR_OF(module->instructions[i].id), NULL);
        if (!slot)
            return -1;
        *slot = &module->instructions[i];
    }
    all->rows = memory_zeroed(all->peak.buffers.count, sizeof *all->rows);
    if (!all->rows)
        return -1;
    for (size_t i = 0; i < all->peak.buffers.count; i++) {
        const Hlo__LogicalBuffer__Location *at = all->peak.buffers.items[i].defined_at;
        if (at && label_row(all, subject, at, &all->rows[i]))
            return -1;
    }
    return 0;
}

static void print_summary(struct buffer *out, const struct memory_space *space)
{
    buffer_printf(out, "\nSpace %" PRId64 ": ", space->color);
    units_print_bytes(out, (double)space->peak_bytes);
    buffer_text(out, " at the peak, of ");
    units_print_bytes(out, (double)space->allocated_bytes);
    buffer_text(out, " allocated");
    const char *separator = "\n  ";
    for (enum buffer_use use = 0; use < USE_COUNT; use++) {
        if (!space->bytes_by_use[use])
            continue;
        buffer_printf(out, "%s%s ", separator, use_names[use]);
        units_print_bytes(out, (double)space->bytes_by_use[use]);
        separator = ", ";
    }
    if (space->has_untraced)
        buffer_text(out, " (whole allocations where there is no heap trace)");
}

int buffers_compare_row(struct comparison *comparison, size_t side, const struct cell *cells)
{
    struct compared_side *totals = &comparison->sides[side];
    int128 bytes = cell_to_integer(&cells[BYTES], -1),
           peak_bytes = cell_to_integer(&cells[PEAK], -1);
    const struct str labels[COMPARE_KEY_COUNT] = {[COMPARE_KIND] = cell_to_text(&cells[KIND]),
                                                  [COMPARE_HLO_OP] = cell_to_text(&cells[NAME]),
                                                  [COMPARE_OP_NAME] =
                                                      cell_to_text(&cells[OP_NAME])};
    if (!cells[SPACE].kind || bytes < 0 || bytes > peak_bytes || peak_bytes > INT64_MAX)
        return fail(
            "saved buffers need columns bytes, space and peak_bytes, and values that are in range");
    if (cells[SPACE].integer)
        return 0;
    if (totals->total && totals->total != peak_bytes)
        return fail("the saved buffers have several peaks; give each report its own --baseline");
    totals->total = peak_bytes;
    return comparison_add(comparison, side, labels, bytes, -1, comparison_trait(1, 0, bytes)) ? 0
                                                                                              : -1;
}

static int fail_no_buffers(const struct subject *subject)
{
    return fail_with(
        STATUS_NOTHING,
        "%.*s was saved without its buffers; --instructions gives the shapes of its values",
        STR_ARG(subject->name));
}

static void free_rows(struct rows *all)
{
    peak_free(&all->peak);
    free(all->rows);
    dict_free(&all->instructions_by_id);
    buffer_free(&all->text);
}

int buffers_compare(struct comparison *comparison, size_t side, struct subject *subject)
{
    struct rows all = {.instructions_by_id = DICT(const struct hlo_instruction *)};
    struct cell cells[COUNT_OF(columns)];
    int result = gather_rows(&all, subject);
    for (size_t i = 0; i < all.peak.buffers.count && !result; i++) {
        fill(&all, i, cells, NULL);
        result = buffers_compare_row(comparison, side, cells);
    }
    free_rows(&all);
    return result;
}

int buffers_write(struct cli *cli, struct subject *subject)
{
    struct rows all = {.instructions_by_id = DICT(const struct hlo_instruction *)};
    int result = gather_rows(&all, subject);
    all.text.size = 0;
    escape(&all.text, subject->name, ESCAPE_TERMINAL);
    ARRAY_EACH (space, &all.peak.spaces)
        print_summary(&all.text, *space);
    if (all.peak.spaces.count > 1)
        cli->view.requested |= COLUMN_BIT(SPACE);
    if (!result)
        result = report_write(cli, &(struct report){.row_count = all.peak.buffers.count,
                                                    .context = &all,
                                                    .fill = fill,
                                                    .compare = compare,
                                                    .note_above = buffer_view(&all.text)});
    if (!result && !all.peak.buffers.count)
        result = fail_no_buffers(subject);
    free_rows(&all);
    return result;
}
