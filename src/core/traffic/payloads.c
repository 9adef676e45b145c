#include "traffic/payloads.h"

/* What tells bodies apart. Trailing zeros are left out, so that frames of any size share an empty payload. */
typedef struct {
    uint32_t start, size;
    const uint8_t *bytes; /* from `start` */
    uint32_t index;
} known_body;

/* GLib's takes a byte at a time, which is seconds for thousands of large frames. */
static guint hash_bytes(const uint8_t *bytes, size_t size)
{
    uint64_t hash = size, word;
    for (; size >= sizeof word; size -= sizeof word, bytes += sizeof word) {
        memcpy(&word, bytes, sizeof word);
        hash = (hash ^ hash >> 32 ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    }
    word = 0;
    memcpy(&word, bytes, size);
    return (guint)pks_hash64(hash, word);
}

static guint hash_body(const void *key)
{
    const known_body *body = key;
    return hash_bytes(body->bytes, body->size) + body->start;
}

static gboolean is_same_body(const void *left, const void *right)
{
    const known_body *a = left, *b = right;
    return a->start == b->start && a->size == b->size && !memcmp(a->bytes, b->bytes, a->size);
}

static guint hash_sums(const void *sums)
{
    return hash_bytes(g_bytes_get_data((GBytes *)sums, NULL), g_bytes_get_size((GBytes *)sums));
}

pks_payloads pks_payloads_make(GArray *bodies)
{
    return (pks_payloads){.bodies = bodies,
                          .known_bodies = g_hash_table_new_full(hash_body, is_same_body, g_free, NULL),
                          .tail_sums = g_hash_table_new(hash_sums, g_bytes_equal)};
}

void pks_payloads_clear(pks_payloads *payloads)
{
    g_hash_table_unref(payloads->known_bodies);
    g_hash_table_unref(payloads->tail_sums);
}

static void share_tail_sums(pks_payloads *payloads, pks_template *template)
{
    GBytes *known = g_hash_table_lookup(payloads->tail_sums, template->tail_sums);
    if (known) {
        g_bytes_unref(template->tail_sums);
        template->tail_sums = g_bytes_ref(known);
    } else {
        g_hash_table_add(payloads->tail_sums, template->tail_sums);
        payloads->used_bytes += g_bytes_get_size(template->tail_sums);
    }
}

static known_body body_of(const pks_frame *frame, uint32_t head_bytes)
{
    known_body body = {.start = head_bytes, .bytes = frame->bytes};
    if (frame->layout.size > head_bytes) {
        body.bytes += head_bytes;
        body.size = frame->layout.size - head_bytes;
    }
    while (body.size && !body.bytes[body.size - 1])
        body.size--;
    return body;
}

uint32_t pks_payloads_share(pks_payloads *payloads, const pks_frame *frame, pks_template *template)
{
    if (template->tail_sums)
        share_tail_sums(payloads, template);

    /* Deep fields leave their values behind in the buffer, so such a body is never shared. */
    bool may_share = !template->deep_fields->len;
    known_body own = body_of(frame, template->head_bytes);
    known_body *known = may_share ? g_hash_table_lookup(payloads->known_bodies, &own) : NULL;
    own.index = known ? known->index : g_array_set_size(payloads->bodies, payloads->bodies->len + 1)->len - 1;
    if (may_share && !known)
        g_hash_table_add(payloads->known_bodies, known = g_memdup2(&own, sizeof own));

    pks_body *body = &g_array_index(payloads->bodies, pks_body, own.index);
    uint32_t end = MAX(frame->layout.size, own.start);
    if (end > body->end) {
        payloads->used_bytes += end - body->end;
        g_free(body->bytes);
        *body = (pks_body){own.start, end, g_malloc0(end)};
        memcpy(body->bytes, frame->bytes, frame->layout.size);
    }
    if (known)
        known->bytes = body->bytes + own.start;
    return own.index;
}
