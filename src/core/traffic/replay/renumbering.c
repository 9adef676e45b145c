#include "traffic/replay/renumbering.h"

#include "base/shuffle.h"
#include "frame/addresses.h"
#include "proto/table.h"

enum {
    MOVING_BITS = 24,
    NEIGHBOUR_BITS = 8,
    MAX_TRIED_STRIDE = 512,
};

bool pks_address_is_renumbered(const uint8_t *address, uint32_t bytes)
{
    /* A solicited node's group, and its MAC, end as the host's address does (RFC 4291, section 2.7.1). */
    static const uint8_t solicited[] = {0xff, 2, [11] = 1, 0xff}, solicited_mac[] = {0x33, 0x33, 0xff};
    if (bytes == PKS_MAC_BYTES)
        return memcmp(address, solicited_mac, sizeof solicited_mac) == 0;
    if (bytes == 4)
        return address[0] != 0 && address[0] < 224;
    if (address[0] == 0xff)
        return memcmp(address, solicited, sizeof solicited) == 0;
    return pks_load32(address + 8) || pks_load32(address + 12); /* or it is a prefix, or no address yet */
}

static bool is_ip(const pks_layer *layer)
{
    return layer->proto == &pks_proto_ip || layer->proto == &pks_proto_ipv6;
}

size_t pks_renumbering_first_layer(const pks_layout *layout, const uint8_t *bytes)
{
    size_t first = 0;
    bool has_ip = false;
    for (size_t i = 0; i < layout->layer_count && !layout->layers[i].proto->find_quote; i++) {
        const pks_layer *layer = &layout->layers[i];
        if (layer->proto == &pks_proto_eth || is_ip(layer)) {
            first = has_ip ? i : first;
            has_ip = is_ip(layer);
        }
        if (layer->proto == &pks_proto_fraghdr ||
            (layer->proto == &pks_proto_ip && pks_load16(bytes + layer->header.start + 6) & 0x3fff))
            break;
    }
    return first;
}

static uint64_t hash_of(uint64_t seed, pks_u128 value)
{
    return pks_hash64(pks_hash64(seed, (uint64_t)(value >> 64)), (uint64_t)value);
}

static void add_member(pks_renumbering *renumbering, uint64_t group, pks_u128 address)
{
    if (!renumbering->members)
        renumbering->members = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    uint64_t member = group << MOVING_BITS | ((uint32_t)address & PKS_RENUMBERED_MASK);
    if (!g_hash_table_contains(renumbering->members, &member))
        g_hash_table_add(renumbering->members, g_memdup2(&member, sizeof member));
}

typedef struct {
    pks_renumbering *renumbering;
    const uint8_t *bytes;
} visit;

static void add_neighbour(void *context, uint32_t offset, uint32_t bytes)
{
    const visit *v = context;
    if (bytes == PKS_MAC_BYTES || !pks_address_is_renumbered(v->bytes + offset, bytes))
        return;
    pks_u128 address = pks_bits_get(v->bytes + offset, (pks_place){0, bytes * 8});
    add_member(v->renumbering, hash_of(0, address >> NEIGHBOUR_BITS), address);
}

/* Neighbours are a group. So are the pairs of hosts that one offset could turn into each other. */
void pks_renumbering_add(pks_renumbering *renumbering, const pks_layout *layout, const uint8_t *bytes)
{
    size_t index = pks_renumbering_first_layer(layout, bytes);
    pks_layout_visit_addresses(layout, bytes, index,
                               &(pks_address_visitor){add_neighbour, &(visit){renumbering, bytes}});
    while (index < layout->layer_count && !is_ip(&layout->layers[index]))
        index++;
    if (index == layout->layer_count)
        return;
    const pks_proto *proto = layout->layers[index].proto;
    const uint8_t *header = bytes + layout->layers[index].header.start;
    pks_u128 source = pks_bits_get(header + proto->ends.first, (pks_place){0, proto->ends.bytes * 8u});
    pks_u128 destination = pks_bits_get(header + proto->ends.second, (pks_place){0, proto->ends.bytes * 8u});
    pks_u128 low = MIN(source, destination), high = MAX(source, destination);
    if (pks_address_is_renumbered(header + proto->ends.second, proto->ends.bytes))
        add_member(renumbering, hash_of(hash_of(1, low >> MOVING_BITS), high - low), low);
    else /* a group stays where it is */
        add_member(renumbering, hash_of(hash_of(2, source >> MOVING_BITS), destination), source);
}

static int compare_members(gconstpointer left, gconstpointer right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* The members are sorted, so each group's are together. */
static bool keeps_apart(const GArray *members, uint32_t stride)
{
    uint64_t last_group[MAX_TRIED_STRIDE] = {0}; /* plus one, of the member that last had each remainder */
    for (guint i = 0; i < members->len; i++) {
        uint64_t member = g_array_index(members, uint64_t, i), group = (member >> MOVING_BITS) + 1;
        uint64_t *last = &last_group[(member & PKS_RENUMBERED_MASK) % stride];
        if (*last == group)
            return false;
        *last = group;
    }
    return true;
}

static uint32_t widest_group(const GArray *members)
{
    uint64_t widest = 0, first = 0;
    for (guint i = 0; i < members->len; i++) {
        uint64_t member = g_array_index(members, uint64_t, i);
        first = i && first >> MOVING_BITS == member >> MOVING_BITS ? first : member;
        widest = MAX(widest, member - first);
    }
    return (uint32_t)widest;
}

uint32_t pks_renumbering_stride(const pks_renumbering *renumbering)
{
    g_autoptr(GArray) members = g_array_new(false, false, sizeof(uint64_t));
    GHashTableIter iterator;
    if (!renumbering->members)
        return 1;
    g_hash_table_iter_init(&iterator, renumbering->members);
    for (gpointer member; g_hash_table_iter_next(&iterator, &member, NULL);)
        g_array_append_vals(members, member, 1);
    g_array_sort(members, compare_members);
    for (uint32_t stride = 1; stride <= MAX_TRIED_STRIDE; stride++)
        if (keeps_apart(members, stride))
            return stride;
    return (widest_group(members) + 1) | 1;
}

void pks_renumbering_clear(pks_renumbering *renumbering)
{
    g_clear_pointer(&renumbering->members, g_hash_table_unref);
}
