#include "capture/time_merge.h"

#include "base/clock.h"

#define WINDOW_NS (2 * PKS_NS_PER_S)

enum {
    MAX_HELD_BYTES = 64 << 20
};

typedef struct {
    uint64_t due_ns; /* its time, unless that would put it before a frame that it must follow */
    pks_record record;
    uint8_t bytes[];
} held_record;

struct pks_time_merge {
    GPtrArray *heap;
    GArray *last_due_ns; /* of each interface */
    uint64_t latest_ns, held_bytes;
    held_record *taken;
};

pks_time_merge *pks_time_merge_new(void)
{
    pks_time_merge *merge = g_new0(pks_time_merge, 1);
    merge->heap = g_ptr_array_new_with_free_func(g_free);
    merge->last_due_ns = g_array_new(false, true, sizeof(uint64_t));
    return merge;
}

void pks_time_merge_free(pks_time_merge *merge)
{
    if (!merge)
        return;
    g_ptr_array_unref(merge->heap);
    g_array_unref(merge->last_due_ns);
    g_free(merge->taken);
    g_free(merge);
}

static bool precedes(const held_record *one, const held_record *other)
{
    return one->due_ns != other->due_ns ? one->due_ns < other->due_ns
                                        : one->record.number < other->record.number;
}

static void push(GPtrArray *heap, held_record *added)
{
    guint at = heap->len;
    g_ptr_array_add(heap, added);
    for (; at > 0 && precedes(added, heap->pdata[(at - 1) / 2]); at = (at - 1) / 2)
        heap->pdata[at] = heap->pdata[(at - 1) / 2];
    heap->pdata[at] = added;
}

static held_record *pop(GPtrArray *heap)
{
    held_record *first = g_ptr_array_steal_index_fast(heap, 0); /* which moves the last to the top */
    for (guint at = 0, child; (child = 2 * at + 1) < heap->len; at = child) {
        child += child + 1 < heap->len && precedes(heap->pdata[child + 1], heap->pdata[child]);
        held_record *sinking = heap->pdata[at];
        if (precedes(sinking, heap->pdata[child]))
            break;
        heap->pdata[at] = heap->pdata[child];
        heap->pdata[child] = sinking;
    }
    return first;
}

static bool is_past_window(const pks_time_merge *merge, uint64_t time_ns)
{
    return time_ns + WINDOW_NS < merge->latest_ns;
}

void pks_time_merge_add(pks_time_merge *merge, const pks_record *record, uint32_t interface)
{
    if (interface >= merge->last_due_ns->len)
        g_array_set_size(merge->last_due_ns, interface + 1);
    uint64_t *due_ns = &g_array_index(merge->last_due_ns, uint64_t, interface);
    /* A frame from further back is on another clock, and stays where the file has it. */
    *due_ns = is_past_window(merge, record->time_ns) ? merge->latest_ns : MAX(*due_ns, record->time_ns);
    merge->latest_ns = MAX(merge->latest_ns, *due_ns);

    held_record *held = g_malloc(sizeof *held + record->captured_bytes);
    held->due_ns = *due_ns;
    held->record = *record;
    held->record.bytes = memcpy(held->bytes, record->bytes, record->captured_bytes);
    merge->held_bytes += sizeof *held + record->captured_bytes;
    push(merge->heap, held);
}

bool pks_time_merge_take(pks_time_merge *merge, bool has_input_ended, pks_record *record)
{
    const held_record *first = merge->heap->len ? merge->heap->pdata[0] : NULL;
    if (!first ||
        !(has_input_ended || is_past_window(merge, first->due_ns) || merge->held_bytes > MAX_HELD_BYTES))
        return false;
    g_free(merge->taken);
    merge->taken = pop(merge->heap);
    *record = merge->taken->record;
    merge->held_bytes -= sizeof *merge->taken + record->captured_bytes;
    return true;
}
