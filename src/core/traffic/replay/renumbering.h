/* unique=yes: each pass adds one stride to the hosts' addresses. The stride is the least with which no pass
 * repeats a conversation, nor a neighbour's address, of another pass; so hosts stay in their subnets for as
 * long as can be. */
#pragma once

#include "frame/layout.h"

enum {
    PKS_RENUMBERED_MASK = 0xffffff /* the bits that move; the rest keep an address's kind */
};

bool pks_address_is_renumbered(const uint8_t *address, uint32_t bytes);

/* Where the innermost packet or frame starts. A tunnel around it keeps its ends, unless it is in fragments.
 */
size_t pks_renumbering_first_layer(const pks_layout *layout, const uint8_t *bytes);

typedef struct {
    GHashTable
        *members; /* a group's number, then the moving bits of an address that must not meet its others */
} pks_renumbering;

void pks_renumbering_add(pks_renumbering *renumbering, const pks_layout *layout, const uint8_t *bytes);
uint32_t pks_renumbering_stride(const pks_renumbering *renumbering);
void pks_renumbering_clear(pks_renumbering *renumbering);
