#include "common/bytes/failure.h"

#include <errno.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

struct failure *failure(void)
{
    static _Thread_local struct failure last;
    return &last;
}

static atomic_bool is_out_of_memory;

void failure_set_out_of_memory(void)
{
    is_out_of_memory = true;
    *failure() = (struct failure){.status = STATUS_BAD_INPUT, .message = "out of memory"};
}

int memory_check(void)
{
    return is_out_of_memory ? fail_out_of_memory() : 0;
}

/* The arguments and the cause may point into the old message. */
static void compose(const char *format, va_list arguments, const char *cause)
{
    char message[sizeof failure()->message];
    size_t size = (size_t)vsnprintf(message, sizeof message, format, arguments);
    if (cause && size < sizeof message)
        snprintf(message + size, sizeof message - size, ": %s", cause);
    memcpy(failure()->message, message, strlen(message) + 1);
}

void failure_set(enum status status, const char *format, ...)
{
    va_list arguments;
    if (memory_check())
        return;
    va_start(arguments, format);
    compose(format, arguments, NULL);
    va_end(arguments);
    failure()->status = status;
    failure()->is_of_output = false;
}

void failure_set_errno(const char *format, ...)
{
    va_list arguments;
    if (memory_check())
        return;
    va_start(arguments, format);
    compose(format, arguments, strerror(errno));
    va_end(arguments);
    failure()->status = STATUS_BAD_INPUT;
    failure()->is_of_output = false;
}

void failure_prefix(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    compose(format, arguments, failure()->message);
    va_end(arguments);
}
