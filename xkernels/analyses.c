#include "xkernels/analyses.h"

#include "common/report/op_rows.h"

const struct analysis analyses[] = {
    {"device", report_ops, &kernel_table},
    {"host", report_ops, &kernel_table},
    {"copies", report_ops, &kernel_table},
    {0},
};
