/* What follows a frame's last known layer is either plain data, or opaque: it may have lengths and checksums
 * of its own, which no edit can mend. */
#pragma once

#include "frame/dissect.h"
#include "frame/frame.h"

bool pks_payload_is_opaque(const pks_frame *frame, const pks_reach *reach);

/* Where an IP packet starts that an unknown layer carries in the payload; 0 if there is none. */
uint32_t pks_find_hidden_packet(const pks_frame *frame);

/* Whether the payload has a checksum over the IP addresses that is not among the layout's sums. */
bool pks_payload_sums_addresses(const pks_frame *frame, const pks_reach *reach,
                                const pks_addresses *addresses);

/* Whether the payload has a checksum of its own over these bytes. */
bool pks_payload_sums_place(const pks_frame *frame, const pks_reach *reach, pks_place place);

bool pks_payload_is_uniform(const pks_frame *frame);

/* Fails with `effect` ("size=100 would cut"), the name of what is opaque, and the ways out. */
bool pks_refuse_opaque(const pks_frame *frame, const pks_reach *reach, const char *effect, GError **error);
