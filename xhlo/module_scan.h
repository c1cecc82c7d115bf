/* Reads the inputs: finds their modules, and credits each with what ran under its id. */
#pragma once

#include "common/model/ops/op.h"
#include "common/report/read.h"
#include "xhlo/catalog.h"
#include "xhlo/extract.h"
#include "xhlo/subject.h"

/* Start zeroed, with the options of `catalog` and `extractor` set. */
struct module_scan {
    bool needs_times;
    bool is_baseline; /* then it needs no times */
    struct catalog catalog;
    struct extractor extractor; /* used if it has a directory */
    struct dict timings;        /* of the chosen module: struct timing by instruction name */

    /* private */
    struct op_profile profile;
    struct dict placements, names;
    struct stream_output stream; /* where modules go on to, if the report has to merge */
    const struct dict *hosts;    /* of the input, in order */
    size_t streamed_host_count;
    struct dict missing; /* the labels of programs that ran without a module */
};

/* Without --module, each module is extracted as it is found. */
MUST_CHECK int module_scan_read(struct module_scan *scan, struct cli *cli,
                                const struct row_reader *rows);

MUST_CHECK int module_scan_add_timing(struct module_scan *scan, struct str instruction,
                                      const struct timing *more);

/* With --module, the one that it chose is extracted by this. */
MUST_CHECK int module_scan_extract_chosen(struct module_scan *scan);

/* Tells the user which programs ran without a module, if any. */
void module_scan_name_missing(const struct module_scan *scan, struct cli *cli);

void module_scan_free(struct module_scan *scan);
