/* Saves modules as files of their own. */
#pragma once

#include "common/bytes/dict.h"

/* Start with only the directory set, which is made if it is missing. */
struct extractor {
    const char *directory;
    struct dict stems; /* how often each name was used, in lower case */
    struct arena arena;
};

/* Writes NAME(ID).hlo_proto.pb, with a name that is safe and that no earlier call has used.
 * Returns the path, which lasts as long as the extractor, or NULL. */
const char *extract_module(struct extractor *extractor, struct str name, uint64_t program_id,
                           struct str proto);

void extractor_free(struct extractor *extractor);
