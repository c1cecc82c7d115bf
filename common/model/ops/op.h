/* Totals of what ran: a row per GPU kernel, TPU op, thunk or framework op. Rows add up exactly and
 * in any order, whether they come from events or from saved reports. */
#pragma once

#include "common/model/event/launch.h"
#include "common/model/event/tensor_core.h"
#include "common/model/ops/fusion.h"
#include "common/model/ops/histogram.h"
#include "common/model/ops/peaks.h"

/* In the order in which they break ties. */
enum op_field {
    OP_NAME,
    OP_OP_NAME,
    OP_HLO_OP,
    OP_CATEGORY,
    OP_PROGRAM,
    OP_LAUNCH, /* the bytes of a struct launch */
    OP_HOST,
    OP_DEVICE,
    OP_SOURCE,
    OP_DUPLICATE_OF, /* XLA's deduplicated name */
    OP_FIELD_COUNT,
};

#define OP_BIT(field) (1U << (field))
enum { OP_IDENTITY = OP_BIT(OP_LAUNCH + 1) - 1 };

/* Sums of the parts that are known; UNKNOWN if none is. */
struct op_costs {
    int128 flops, bytes;
    int128 memory_bytes; /* the part of `bytes` that went to or from the device's main memory */

    /* How long the work would take at its device's peak. Unlike rates, these add over devices. */
    int128 flops_peak_fs, bytes_peak_fs;
};

#define OP_COSTS_UNKNOWN ((struct op_costs){UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN})

struct op {
    interned
        fields[OP_FIELD_COUNT]; /* one that is not part of the key is empty where rows differ */
    int128 self_ps;
    int128 count, total_ps, tensor_core_ps; /* these and the next two may be UNKNOWN */
    int64_t min_ps, max_ps;
    int128
        surplus_count; /* the calls that are a further kernel of one execution of an instruction */
    struct op_costs *costs;                    /* may be NULL */
    struct histogram *histogram;               /* may be NULL */
    float occupancy_pct;                       /* 0 is unknown */
    uint8_t tensor_core, tensor_core_eligible; /* enum answer */
};

/* Initialise it with op_table(). DICT_EACH walks it, but its rows are their own keys. */
struct op_table {
    unsigned key;     /* OP_BIT()s of the fields that tell rows apart */
    size_t row_bytes; /* of a struct op, or of something that starts with one */
    ARRAY(void *) values;

    /* private */
    struct hash_index index;
    struct arena arena;
};

static inline struct op_table op_table(unsigned key)
{
    return (struct op_table){.key = key, .row_bytes = sizeof(struct op)};
}

static inline struct op *op_table_at(const struct op_table *table, size_t index)
{
    return table->values.items[index];
}

/* The row for an op like this one, with its description merged but none of its measures. */
struct op *op_table_put(struct op_table *table, const struct op *like);

/* Likewise, but a new row, which op_table_put() never finds. */
struct op *op_table_add(struct op_table *table, const struct op *like);

MUST_CHECK int op_table_merge(struct op_table *table, const struct op *op);
MUST_CHECK int op_add_costs(struct op_table *table, struct op *op, struct op_costs costs);
MUST_CHECK int op_add_histogram(struct op_table *table, struct op *op);
void op_table_free(struct op_table *table);

int op_compare_fields(const struct op *a, const struct op *b, unsigned fields); /* OP_BIT()s */

/* How often its instruction ran. One that launches several kernels is counted at the slowest. */
static inline int128 op_executions(const struct op *op)
{
    return op->count == UNKNOWN ? UNKNOWN : op->count - op->surplus_count;
}

/* The same row with executions for its calls. The shortest and longest of those are not known. */
static inline struct op op_as_instruction(const struct op *op)
{
    struct op whole = *op;
    if (op->surplus_count && op->fields[OP_HLO_OP]) {
        whole.count = op_executions(op);
        whole.surplus_count = 0;
        whole.min_ps = whole.max_ps = UNKNOWN;
        whole.histogram = NULL;
    }
    return whole;
}

/* NULL if the op has none. */
static inline const struct launch *op_launch(const struct op *op)
{
    return op->fields[OP_LAUNCH] ? (const void *)op->fields[OP_LAUNCH]->data : NULL;
}

/* Saved rows may hold any number. Sums stop here, far from where they could wrap. */
#define SUM_LIMIT ((int128)1 << 110)

MUST_CHECK int check_sum(int128 sum);

/* Adds to a sum of the known parts, or to one that any unknown part makes unknown. */
MUST_CHECK int add_known(int128 *sum, int128 part);
MUST_CHECK int add_all(int128 *sum, int128 part);
MUST_CHECK int op_costs_add(struct op_costs *sum, const struct op_costs *part);

/* The costs of `count` executions; the three others are of one, and may be UNKNOWN. */
struct op_costs op_costs_of(int128 count, int64_t flops, int64_t bytes, int64_t memory_bytes,
                            struct peaks peaks);

enum hardware { HARDWARE_CPU = 1, HARDWARE_GPU, HARDWARE_TPU };

enum op_place { PLACE_DEVICE = 1, PLACE_HOST = 2, PLACE_COPIES = 4 };

/* What belongs to the captures and not to any row. Counts may be UNKNOWN. */
struct op_totals {
    int128 capture_ps; /* self time of all rows, before any was left out */
    int128 steps_milli, program_runs_milli;
    int128 runs_milli;          /* the steps of each capture, else its program runs */
    int128 elapsed_ps, idle_ps; /* of all devices or threads; UNKNOWN from kernel rows */
    struct peaks lowest_peaks, highest_peaks;
    bool is_from_rows;      /* the rows are kernels only, and may be fewer than capture_ps covers */
    enum hardware hardware; /* the last in its list that ran an op; 0 if unknown */

    /* What tells whether two profiles can be compared. 0 is unknown. */
    unsigned places; /* enum op_place bits */
    bool is_filtered;
    unsigned losses;       /* enum loss bits */
    int128 hosts, devices; /* that ran an op; `devices` is known if `hosts` is */
    uint64_t main_program; /* see program_identity() */
};

/* Equal for names that differ only in their numbers, as those of two compilations do. */
uint64_t program_identity(struct str label);

MUST_CHECK int op_totals_add(struct op_totals *sum, const struct op_totals *part);

/* Zero it and set `ops`. */
struct op_profile {
    struct dict names;
    struct op_table ops;
    struct dict fusions; /* see fusion.h */
    struct op_totals totals;
    bool has_capture, has_device; /* whether any was read, even without ops */
    bool left_out_host_ops;
};

/* A host's ops never stand in for a device's. Returns whether ops from these places may be added,
 * and clears the profile if its host ops must make way for them. */
bool op_profile_admit(struct op_profile *profile, unsigned places);

void op_profile_clear(struct op_profile *profile); /* keeps the names */
void op_profile_free(struct op_profile *profile);
