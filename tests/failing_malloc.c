/* A library for LD_PRELOAD that makes allocations fail, also those of libc and other libraries.
 * $FAIL_ALLOCATION is the number of the allocation that fails, from 1. Without that variable, the
 * number of allocations is printed on standard output at exit. */
#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

static atomic_long count;
static long failing;
static bool is_counting; /* Other libraries allocate before the program has started. */

__attribute__((constructor)) static void start(void)
{
    const char *number = getenv("FAIL_ALLOCATION");
    failing = number ? strtol(number, NULL, 10) : 0;
    is_counting = true;
}

__attribute__((destructor)) static void finish(void)
{
    is_counting = false;
    if (!failing)
        dprintf(1, "%ld\n", (long)count);
}

static bool fails(void)
{
    if (!is_counting || ++count != failing)
        return false;
    errno = ENOMEM;
    return true;
}

#define NEXT(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

void *malloc(size_t size)
{
    return fails() ? NULL : NEXT(malloc)(size);
}

void *calloc(size_t nmemb, size_t size)
{
    return fails() ? NULL : NEXT(calloc)(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
    return fails() ? NULL : NEXT(realloc)(ptr, size);
}

/* The reallocarray() of ASan would bypass realloc() above. */
void *reallocarray(void *ptr, size_t nmemb, size_t size)
{
    size_t bytes;
    return __builtin_mul_overflow(nmemb, size, &bytes) ? NULL : realloc(ptr, bytes);
}

void *aligned_alloc(size_t alignment, size_t size)
{
    return fails() ? NULL : NEXT(aligned_alloc)(alignment, size);
}
