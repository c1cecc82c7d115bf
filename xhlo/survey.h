/* Reads the inputs: finds their modules, and credits each with what ran under its id. */
#pragma once

#include "common/report/cli.h"
#include "xhlo/catalog.h"
#include "xhlo/extract.h"
#include "xhlo/subject.h"

/* Start zeroed, with the options of `catalog` and `extractor` set. */
struct survey {
    bool needs_times;
    struct catalog catalog;
    struct extractor extractor; /* used if it has a directory */
    struct dict timings;        /* of the chosen module: struct timing by instruction name */

    /* private */
    struct dict placements, names;
    struct stream_output stream; /* where modules go on to, if the report has to merge */
    interned streamed_host;
    struct dict missing; /* the labels of programs that ran without a module */
};

/* Without --module, each module is extracted as it is found. */
MUST_CHECK int survey_read(struct survey *survey, struct cli *cli);

MUST_CHECK int survey_add_timing(struct survey *survey, struct str instruction,
                                 const struct timing *more);

/* With --module, the one that it chose is extracted by this. */
MUST_CHECK int survey_extract_chosen(struct survey *survey);

/* Tells the user which programs ran without a module, if any. */
void survey_name_missing(const struct survey *survey, struct cli *cli);

void survey_free(struct survey *survey);
