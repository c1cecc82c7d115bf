/* The visitors and callbacks to which input_read() hands the contents of the inputs. */
#pragma once

#include "common/bytes/source.h"
#include "common/capture/records.h"

struct input_options {
    struct xvisit visits[XVISIT_LIMIT]; /* up to the first without a visitor */
    const struct xworkers *workers;     /* may be NULL; used only with one unfiltered visit */
    unsigned threads;
    bool will_read_again;           /* so pipes are copied to temporary files */
    bool takes_only_plain_captures; /* uncompressed ones; `text` is then not needed */

    /* For what is not part of a visit. All but `text` may be NULL. */
    void *context;
    int (*notice)(void *context, const struct xnotice *notice);
    int (*report_record)(void *context, const Record *record); /* tables, rows and ends */
    int (*text)(void *context, struct source *source);
    void (*progress)(void *context, uint64_t visited_bytes);
};
