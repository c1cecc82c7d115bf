/* Finds HLO modules, in every place where writers have put them, without reading their bodies.
 * Private to this folder. */
#pragma once

#include "common/bytes/scan.h"
#include "common/capture/plane.h"

struct module_list {
    ARRAY(struct xmodule) modules;
    struct dict ids; /* the first module of an id wins */
    struct arena names;
};

/* Adds the modules of a /host:metadata plane to the list, and all else but its lines to `rest`. */
MUST_CHECK int modules_split_off(struct module_list *list, struct file_window *window,
                                 struct extent plane, struct buffer *rest);
void module_list_free(struct module_list *list);

/* Describes a bare HloProto, with the name in `names`. The id is in a file name such as
 * "jit_f(7).hlo_proto.pb", or else in the module. */
MUST_CHECK int module_describe(struct xmodule *module, struct extent proto, const char *path,
                               struct arena *names);
