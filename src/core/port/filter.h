/* Decides which frames reach a raw port's ring, and how much of each.
 *
 * An expression sees a frame as it was on the wire, as it would in a capture file. The kernel has taken the
 * outer VLAN tag out before its filter runs, so tagged frames are judged here, once the tag is back. */
#pragma once

#include "port/port.h"

typedef struct pks_filter pks_filter;

/* `expression` may be NULL. */
pks_filter *pks_filter_new(const char *expression, pks_rx_direction direction, uint32_t snap_bytes,
                           GError **error);
void pks_filter_free(pks_filter *filter);

/* A NULL filter lets nothing through. False, with errno, on failure. */
bool pks_filter_attach(const pks_filter *filter, int socket);

/* Judges a frame here, not in the kernel. */
bool pks_filter_accepts(const pks_filter *filter, const pks_rx_frame *frame);
