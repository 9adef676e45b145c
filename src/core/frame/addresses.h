/* The MAC and IP addresses in a frame, wherever they stand, and the rules of map= that rewrite them. */
#pragma once

#include "frame/layout.h"

/* Visits each address once, from layer `first_layer` on. */
void pks_layout_visit_addresses(const pks_layout *layout, const uint8_t *bytes, size_t first_layer,
                                const pks_address_visitor *visitor);

/* The outer address that layer `index` decides, as a group decides a MAC; false if the frame has none. */
bool pks_layout_find_steered(const pks_layout *layout, const uint8_t *bytes, size_t index, pks_place *place);

/* Of IPv4, IPv6 or MAC addresses, or of ports. */
typedef struct {
    uint32_t address_bytes;
    pks_u128 mask, bits;
} pks_prefix;

/* With no /LENGTH, it is one address. */
bool pks_prefix_parse(const char *text, pks_prefix *prefix, GError **error);

static inline bool pks_prefix_holds(const pks_prefix *prefix, pks_u128 address, uint32_t address_bytes)
{
    return prefix->address_bytes == address_bytes && (address & prefix->mask) == prefix->bits;
}

enum {
    PKS_MAX_MAP_RULES = 1024
};

typedef struct {
    char *old_text;
    pks_prefix old;
    pks_u128 new_bits;
} pks_map_rule;

typedef struct {
    size_t count;
    pks_map_rule rules[]; /* the longest prefixes first */
} pks_address_map;

/* OLD=NEW,... where each is an address, a prefix or a port. */
pks_address_map *pks_address_map_parse(const char *text, GError **error);
void pks_address_map_free(pks_address_map *map);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_address_map, pks_address_map_free)

/* Leaves the checksums alone. Sets a bit in *met_rules for each of the first 64 rules that an address met,
 * and returns whether any did. */
bool pks_address_map_apply(const pks_address_map *map, const pks_layout *layout, uint8_t *bytes,
                           uint64_t *met_rules);
