#include "xhlo/peak.h"

#include <inttypes.h>
#include <search.h>

#include "common/bytes/message.h"

struct allocation {
    const Hlo__Allocation *proto;
    struct memory_space *space;
    const struct value *largest;
    bool is_traced;
};

/* A logical buffer. Of values that share memory, one is the owner and counts the references. */
struct value {
    const Hlo__LogicalBuffer *proto;
    struct allocation *allocation;
    struct value *owner;
    const struct value *holder; /* in an owner: the value that last made its memory live */
    uint64_t references;
    int64_t offset;
    bool is_counted;
};

struct analysis {
    struct peak *peak;
    struct dict values; /* by id */
    struct dict spaces; /* by color */
    ARRAY(struct allocation *) allocations;
    ARRAY(struct value *) touched; /* by the current replay */
    void *occupied;                /* a search tree of counted values that do not overlap */
    int128 heap_bytes;
    struct arena scratch;
};

static enum buffer_use use_of(const Hlo__Allocation *allocation)
{
    return allocation->is_parameter  ? USE_PARAMETER
           : allocation->is_output   ? USE_OUTPUT
           : allocation->is_constant ? USE_CONSTANT
                                     : USE_TEMPORARY;
}

static int add_live(struct peak *peak, const struct allocation *allocation,
                    const struct value *value, int64_t bytes)
{
    enum buffer_use use = use_of(allocation->proto);
    allocation->space->peak_bytes += bytes;
    allocation->space->bytes_by_use[use] += bytes;
    return bytes ? ARRAY_ADD(&peak->buffers, (struct live_buffer){bytes, use, allocation->space,
                                                                  value->proto->defined_at})
                 : 0;
}

static int read_value(struct analysis *analysis, struct str bytes)
{
    const Hlo__LogicalBuffer *proto =
        message_unpack(&hlo__logical_buffer__descriptor, bytes, &analysis->peak->arena);
    if (!proto || proto->size < 0)
        return fail("a logical buffer is malformed");
    struct value *value = dict_put(&analysis->values, STR_OF(proto->id), NULL);
    if (!value)
        return -1;
    value->proto = proto;
    return 0;
}

static struct memory_space *space_of(struct analysis *analysis, int64_t color)
{
    struct memory_space **slot = dict_put(&analysis->spaces, STR_OF(color), NULL);
    if (!slot || *slot)
        return slot ? *slot : NULL;
    *slot = arena_alloc(&analysis->peak->arena, 1, sizeof **slot);
    if (!*slot || ARRAY_ADD(&analysis->peak->spaces, *slot))
        return NULL;
    (*slot)->color = color;
    return *slot;
}

static int compare_spaces(const void *a, const void *b)
{
    const struct memory_space *const *x = a, *const *y = b;
    return COMPARE((*x)->color, (*y)->color);
}

static int read_allocation(struct analysis *analysis, struct str bytes)
{
    struct peak *peak = analysis->peak;
    const Hlo__Allocation *proto =
        message_unpack(&hlo__allocation__descriptor, bytes, &peak->arena);
    if (!proto || proto->size < 0)
        return fail("an allocation is malformed");
    if (proto->is_thread_local)
        return 0; /* it is in registers or on a stack */
    struct allocation *allocation = arena_alloc(&peak->arena, 1, sizeof *allocation);
    struct memory_space *space = space_of(analysis, proto->color);
    if (!allocation || !space)
        return -1;
    *allocation = (struct allocation){.proto = proto, .space = space};
    space->allocated_bytes += proto->size;
    for (size_t i = 0; i < proto->n_assigned; i++) {
        struct value *value = dict_find(&analysis->values, STR_OF(proto->assigned[i]->buffer_id));
        if (!value)
            continue;
        value->allocation = allocation;
        value->offset = proto->assigned[i]->offset;
        if (value->proto->size > (allocation->largest ? allocation->largest->proto->size : 0))
            allocation->largest = value;
    }
    return ARRAY_ADD(&analysis->allocations, allocation);
}

static struct value *find_value(struct analysis *analysis, int64_t id)
{
    struct value *value = dict_find(&analysis->values, STR_OF(id));
    if (value && value->allocation)
        return value;
    fail("a heap trace names buffer %" PRId64 ", which has no allocation", id);
    return NULL;
}

static int128 end_of(const struct value *value)
{
    return (int128)value->offset + value->proto->size;
}

/* Values that overlap in memory compare as equal. */
static int compare_extents(const void *first, const void *second)
{
    const struct value *a = first, *b = second;
    if (a->allocation != b->allocation)
        return COMPARE((uintptr_t)a->allocation, (uintptr_t)b->allocation);
    return (a->offset >= end_of(b)) - (b->offset >= end_of(a));
}

static void release(struct analysis *analysis, struct value *owner)
{
    struct value **found = tfind(owner, &analysis->occupied, compare_extents);
    if (found && *found == owner)
        tdelete(owner, &analysis->occupied, compare_extents);
    analysis->heap_bytes -= owner->is_counted ? owner->proto->size : 0;
    owner->is_counted = false;
}

/* A TPU copies an array in slices, and then defines the whole array over them. The whole replaces
 * the slices that it covers, so that their bytes count once. */
static int occupy(struct analysis *analysis, struct value *owner)
{
    if (!owner->proto->size)
        return 0;
    analysis->heap_bytes += owner->proto->size;
    owner->is_counted = true;
    for (;;) {
        struct value **found = tsearch(owner, &analysis->occupied, compare_extents);
        if (!found)
            return fail_out_of_memory();
        if (*found == owner || (*found)->offset < owner->offset || end_of(*found) > end_of(owner))
            return 0;
        release(analysis, *found);
    }
}

static void forget_replay(struct analysis *analysis)
{
    ARRAY_EACH (value, &analysis->touched) {
        release(analysis, *value);
        (*value)->owner = NULL;
        (*value)->references = 0;
    }
    analysis->touched.count = 0;
}

static int apply_event(struct analysis *analysis, struct str bytes)
{
    arena_clear(&analysis->scratch);
    const Hlo__HeapEvent *event =
        message_unpack(&hlo__heap_event__descriptor, bytes, &analysis->scratch);
    if (!event)
        return fail("a heap trace is malformed");
    struct value *value = find_value(analysis, event->buffer_id), *shared = value;
    if (value && event->kind == HLO__HEAP_EVENT__KIND__SHARE)
        shared = find_value(analysis, event->shared_buffer_id);
    if (!shared)
        return -1;
    struct value *owner = value->owner = shared->owner ? shared->owner : shared;

    if (event->kind == HLO__HEAP_EVENT__KIND__FREE) {
        if (!owner->references)
            return fail("a heap trace frees buffer %" PRId64 ", which is not in use",
                        event->buffer_id);
        if (!--owner->references)
            release(analysis, owner);
        return 0;
    }
    if (ARRAY_ADD(&analysis->touched, value) || ARRAY_ADD(&analysis->touched, owner))
        return -1;
    if (owner->references++)
        return 0;
    owner->holder = value;
    return occupy(analysis, owner);
}

/* Replays up to `limit` events. Sets `events` to the number that first reaches the peak. */
static int replay(struct analysis *analysis, struct str trace, size_t limit, size_t *events)
{
    int128 peak_bytes = 0;
    size_t done = 0;
    *events = 0;
    forget_replay(analysis);
    struct wire_field field;
    for (struct wire wire = wire_over(trace); done < limit && wire_next(&wire, &field);) {
        if (field.tag != HLO_TRACE_EVENT)
            continue;
        if (apply_event(analysis, field.bytes))
            return -1;
        done++;
        if (analysis->heap_bytes > peak_bytes) {
            peak_bytes = analysis->heap_bytes;
            *events = done;
        }
    }
    return 0;
}

/* A trace's allocation index is unreliable, so the allocation is taken from the trace's buffers. */
static int read_trace(struct analysis *analysis, struct str trace)
{
    size_t events;
    if (replay(analysis, trace, SIZE_MAX, &events) || replay(analysis, trace, events, &events))
        return -1;
    ARRAY_EACH (touched, &analysis->touched) {
        struct value *value = *touched;
        value->allocation->is_traced = true;
        if (value->is_counted && use_of(value->allocation->proto) == USE_TEMPORARY &&
            add_live(analysis->peak, value->allocation, value->holder, value->proto->size))
            return -1;
        release(analysis, value);
    }
    return 0;
}

static int read_each(struct analysis *analysis, struct str message, uint32_t tag,
                     int read_one(struct analysis *, struct str))
{
    struct wire_field field;
    for (struct wire wire = wire_over(message); wire_next(&wire, &field);)
        if (field.tag == tag && read_one(analysis, field.bytes))
            return -1;
    return 0;
}

static int analyse(struct analysis *analysis, struct str assignment)
{
    if (read_each(analysis, assignment, HLO_BUFFERS_LOGICAL, read_value) ||
        read_each(analysis, assignment, HLO_BUFFERS_ALLOCATION, read_allocation) ||
        read_each(analysis, assignment, HLO_BUFFERS_TRACE, read_trace))
        return -1;
    ARRAY_EACH (each, &analysis->allocations) {
        const struct allocation *allocation = *each;
        bool is_temporary = use_of(allocation->proto) == USE_TEMPORARY;
        if (!allocation->largest || (is_temporary && allocation->is_traced))
            continue;
        allocation->space->has_untraced |= is_temporary;
        if (add_live(analysis->peak, allocation, allocation->largest, allocation->proto->size))
            return -1;
    }
    return 0;
}

int peak_find(struct peak *peak, struct str buffer_assignment)
{
    struct analysis analysis = {
        .peak = peak, .values = DICT(struct value), .spaces = DICT(struct memory_space *)};
    int result = analyse(&analysis, buffer_assignment);
    forget_replay(&analysis);
    ARRAY_SORT(&peak->spaces, compare_spaces);
    dict_free(&analysis.values);
    dict_free(&analysis.spaces);
    ARRAY_FREE(&analysis.allocations);
    ARRAY_FREE(&analysis.touched);
    arena_free(&analysis.scratch);
    return result;
}

void peak_free(struct peak *peak)
{
    ARRAY_FREE(&peak->spaces);
    ARRAY_FREE(&peak->buffers);
    arena_free(&peak->arena);
}
