#include "common/model/event/launch.h"

#include <inttypes.h>

#include "common/bytes/buffer.h"

/* No GPU has this many. One ROCm release wrote a pointer over them and the shared memory. */
enum { IMPOSSIBLE_REGISTERS = 4096 };

/* Takes the next "key:value" off a text that separates them by spaces or line ends. */
static bool next_detail(struct str *rest, struct str *key, struct str *value)
{
    *rest = str_trim(*rest);
    size_t size = 0;
    while (size < rest->size && rest->data[size] != ' ' && rest->data[size] != '\n')
        size++;
    *value = str_head(*rest, size);
    *rest = str_after(*rest, size);
    str_split(value, ':', key);
    return size;
}

static int64_t number_or_unknown(struct str text, uint64_t limit)
{
    uint64_t number;
    return str_to_u64(text, &number) && number <= limit ? (int64_t)number : UNKNOWN;
}

/* "grid:x,y,z", or one of "grid_x:", "grid_y:" and "grid_z:". */
static void parse_dimensions(struct str key, struct str value, const char *name, int64_t *sizes)
{
    struct str part, axis = str_after(key, strlen(name));
    if (!str_starts(key, name))
        return;
    if (axis.size == 2 && axis.data[0] == '_' && axis.data[1] >= 'x' && axis.data[1] <= 'z')
        sizes[axis.data[1] - 'x'] = number_or_unknown(value, UINT32_MAX);
    for (size_t i = 0; i < 3 && !axis.size; i++)
        sizes[i] = str_split(&value, ',', &part) && (i < 2 || !value.data)
                       ? number_or_unknown(part, UINT32_MAX)
                       : UNKNOWN;
}

static interned intern_dimensions(struct dict *names, const int64_t *sizes)
{
    struct buffer text = {0};
    if (sizes[0] >= 0 && sizes[1] >= 0 && sizes[2] >= 0)
        buffer_printf(&text, "%" PRId64 ",%" PRId64 ",%" PRId64, sizes[0], sizes[1], sizes[2]);
    interned result = intern(names, buffer_view(&text));
    buffer_free(&text);
    return result;
}

struct launch launch_parse(struct dict *names, struct str kernel_details, double *occupancy_pct)
{
    struct launch launch = {
        .registers = UNKNOWN, .static_shared_bytes = UNKNOWN, .dynamic_shared_bytes = UNKNOWN};
    int64_t grid[] = {UNKNOWN, UNKNOWN, UNKNOWN}, block[] = {UNKNOWN, UNKNOWN, UNKNOWN};
    int128 millionths;
    *occupancy_pct = 0;
    for (struct str key, value; next_detail(&kernel_details, &key, &value);) {
        if (str_is(key, "regs") || str_is(key, "registers_per_thread"))
            launch.registers = number_or_unknown(value, UINT32_MAX);
        else if (str_is(key, "static_shared") || str_is(key, "shm") || str_is(key, "group_mem") ||
                 str_is(key, "static_shared_memory_usage"))
            launch.static_shared_bytes = number_or_unknown(value, UINT32_MAX);
        else if (str_is(key, "dynamic_shared") || str_is(key, "dynamic_shared_memory_usage"))
            launch.dynamic_shared_bytes = number_or_unknown(value, UINT32_MAX);
        else if (str_is(key, "occ_pct") && str_to_fixed(value, 6, &millionths) && millionths > 0 &&
                 millionths <= 100000000)
            *occupancy_pct = (double)millionths / 1e6;
        parse_dimensions(key, value, "grid", grid);
        parse_dimensions(key, value, "block", block);
    }
    if (launch.registers >= IMPOSSIBLE_REGISTERS)
        launch.registers = launch.static_shared_bytes = launch.dynamic_shared_bytes = UNKNOWN;
    launch.grid = intern_dimensions(names, grid);
    launch.block = intern_dimensions(names, block);
    return launch;
}

interned launch_intern(struct dict *names, struct launch launch)
{
    const struct launch unknown = {
        .registers = UNKNOWN, .static_shared_bytes = UNKNOWN, .dynamic_shared_bytes = UNKNOWN};
    return str_equal(STR_OF(launch), STR_OF(unknown)) ? NULL : intern(names, STR_OF(launch));
}

int64_t copy_bytes(struct str details)
{
    for (struct str key, value; next_detail(&details, &key, &value);)
        if (str_is(key, "size") || str_is(key, "num_bytes"))
            return number_or_unknown(value, INT64_MAX);
    return UNKNOWN;
}

static const char *const spellings[][5] = {
    [COPY_HOST_TO_DEVICE] = {"MemcpyH2D", "MemcpyHToD", "CopyHostToDevice"},
    [COPY_DEVICE_TO_HOST] = {"MemcpyD2H", "MemcpyDToH", "CopyDeviceToHost"},
    [COPY_DEVICE_TO_DEVICE] = {"MemcpyD2D", "MemcpyDToD", "CopyDeviceToDevice", "MemcpyP2P"},
    [COPY_HOST_TO_HOST] = {"MemcpyH2H", "MemcpyHToH", "CopyHostToHost"},
    [COPY_UNKNOWN_DIRECTION] = {"Memcpy"},
    [COPY_MEMSET] = {"Memset", "FillBuffer"},
};

static enum copy_kind kind_in_details(struct str details)
{
    int on_device[] = {UNKNOWN, UNKNOWN};
    for (struct str key, value; next_detail(&details, &key, &value);)
        if ((str_is(key, "kind_src") || str_is(key, "kind_dst")) &&
            !str_is_nocase(value, "unknown"))
            on_device[str_is(key, "kind_dst")] =
                str_starts_nocase(value, "device") || str_is_nocase(value, "array");
    if (on_device[0] == UNKNOWN || on_device[1] == UNKNOWN)
        return COPY_UNKNOWN_DIRECTION;
    if (on_device[0])
        return on_device[1] ? COPY_DEVICE_TO_DEVICE : COPY_DEVICE_TO_HOST;
    return on_device[1] ? COPY_HOST_TO_DEVICE : COPY_HOST_TO_HOST;
}

enum copy_kind copy_kind_of(struct str name, struct str memcpy_details)
{
    for (enum copy_kind kind = COPY_HOST_TO_DEVICE; kind <= COPY_MEMSET; kind++)
        for (const char *const *spelling = spellings[kind]; *spelling; spelling++)
            if (str_starts_nocase(name, *spelling))
                return kind == COPY_UNKNOWN_DIRECTION ? kind_in_details(memcpy_details) : kind;
    return memcpy_details.size ? kind_in_details(memcpy_details) : COPY_NONE;
}

const char *copy_kind_name(enum copy_kind kind)
{
    return spellings[kind][0];
}
