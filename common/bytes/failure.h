/* How errors travel. A function that can fail returns -1 (or NULL) and leaves one line of text
 * for its thread, as errno does; callers add the place on the way up, and main prints it. */
#pragma once

#include <stdbool.h>

#define MUST_CHECK __attribute__((warn_unused_result))
#define PRINTF_LIKE(index) __attribute__((format(printf, index, (index) + 1)))

enum status {
    STATUS_OK,
    STATUS_BAD_INPUT,
    STATUS_USAGE,
    STATUS_GATE,    /* a gate or a check failed */
    STATUS_NOTHING, /* the input is sound but has nothing for this report */
};

struct failure {
    enum status status;
    bool is_of_output; /* so the input that was being read is not to blame */
    char message[4096];
};

/* The calling thread's last failure. */
struct failure *failure(void);

void failure_set(enum status status, const char *format, ...) PRINTF_LIKE(2);
void failure_set_errno(const char *format, ...) PRINTF_LIKE(1);
void failure_prefix(const char *format, ...) PRINTF_LIKE(1);

/* A failed allocation is remembered for the rest of the process. Every later failure then reads
 * "out of memory" too, because a buffer that could not grow makes sound input look damaged. */
void failure_set_out_of_memory(void);

/* -1 if any allocation has ever failed. */
MUST_CHECK int memory_check(void);

static inline int failed(void)
{
    return -1;
}

/* All are -1, for `return fail(...)`. */
#define fail_with(status, ...) (failure_set(status, __VA_ARGS__), failed())
#define fail(...) fail_with(STATUS_BAD_INPUT, __VA_ARGS__)
#define fail_usage(...) fail_with(STATUS_USAGE, __VA_ARGS__)
#define fail_out_of_memory() (failure_set_out_of_memory(), failed())
#define fail_errno(...) (failure_set_errno(__VA_ARGS__), failed()) /* appends strerror(errno) */
#define fail_in(...) (failure_prefix(__VA_ARGS__), failed())       /* names where it happened */
