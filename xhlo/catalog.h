/* The modules of all inputs. Hosts that have the same bytes under one id share an entry. */
#pragma once

#include "common/bytes/buffer.h"
#include "common/capture/plane.h"
#include "common/model/hlo/hlo.h"

/* How well an entry answers to --module. Only the best matches count. */
enum match { MATCH_NONE, MATCH_PART, MATCH_JIT_NAME, MATCH_NAME, MATCH_ID, MATCH_LABEL };

struct entry {
    uint64_t program_id, size_bytes, hash; /* its key */
    struct str label; /* module(id), then #2 or #3 if other bytes already have that label */
    struct str name;  /* the module's own */
    struct str host;  /* the first that has it */
    enum match match;
    bool is_damaged; /* then `outline` is not known */
    struct hlo_outline outline;

    int128 runs, time_ps;
    struct str file; /* to which it was extracted */
};

/* Set the first three fields and call catalog_init(). */
struct catalog {
    const char *wanted; /* the text of --module, or NULL for all */
    bool keeps_proto, outlines;

    struct dict entries;
    enum match best_match;
    struct entry *chosen; /* the first of the best matches */
    struct buffer proto;  /* its bytes, if they are kept */

    /* private */
    struct dict labels; /* how often each was taken */
    struct buffer loaded, text;
    struct arena arena; /* the labels and hosts of the entries */
};

void catalog_init(struct catalog *catalog);
void catalog_free(struct catalog *catalog);

/* The module's entry, or NULL. If it is new, `proto` holds its bytes until the next call, and
 * otherwise has no data. */
struct entry *catalog_add(struct catalog *catalog, struct str host, const struct xmodule *module,
                          struct str *proto);

/* Adds the runs and the time of an entry from a worker or a saved report, and returns the sum. */
struct entry *catalog_merge(struct catalog *catalog, const struct entry *part);

/* Whether an earlier module answers better to --module, which is told without reading this one. */
bool catalog_has_better(struct catalog *catalog, const struct xmodule *module);

static inline bool catalog_selects(const struct catalog *catalog, const struct entry *entry)
{
    return entry->match == catalog->best_match;
}

typedef ARRAY(const struct entry *) entry_list;

/* Adds the best matches, by label. Fails with the candidates if --module matches nothing, or if
 * `needs_one` and there are more. */
MUST_CHECK int catalog_select(struct catalog *catalog, bool needs_one, entry_list *selected);

/* Adds to a list for a message, which ends in "..." when it grows too long. */
void label_list_add(struct buffer *list, struct str label);
