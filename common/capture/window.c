#include "common/capture/window.h"

_Thread_local bool window_was_clamped;

int window_check_limit(void)
{
    if (!window_was_clamped)
        return 0;
    window_was_clamped = false;
    return fail("an event reaches past the limit of 53 days from the capture's start, so its clock "
                "is wrong; `xspace-cat -c +end_ns --sort end_ns` shows the times");
}
