/* Keeps one copy of each payload that a program's streams send, and of the sums that go with it. */
#pragma once

#include "traffic/compiled.h"

typedef struct {
    GArray *bodies;
    GHashTable *known_bodies, *tail_sums;
    uint64_t used_bytes;
} pks_payloads;

/* It adds to `bodies`, which outlives it. */
pks_payloads pks_payloads_make(GArray *bodies);
void pks_payloads_clear(pks_payloads *payloads);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(pks_payloads, pks_payloads_clear)

/* Gives the index of the frame's body. The template, which was made from it, may get another's tail sums. */
uint32_t pks_payloads_share(pks_payloads *payloads, const pks_frame *frame, pks_template *template);
