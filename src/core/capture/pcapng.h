/* Reads pcapng (draft-ietf-opsawg-pcapng). libpcap refuses a file whose interfaces differ in link type or
 * snap length, and ignores what a file says of the FCS. */
#pragma once

#include <stdio.h>

#include "capture/packet.h"

enum {
    PKS_PCAPNG_FIRST_BYTE = 0x0a /* which starts no other kind of capture */
};

typedef struct pks_pcapng pks_pcapng;

/* `stream` outlives it. */
pks_pcapng *pks_pcapng_new(FILE *stream);
void pks_pcapng_free(pks_pcapng *file);

/* Reads the header of the first section. */
bool pks_pcapng_start(pks_pcapng *file);

/* The packet is valid until the next call. */
pks_read_status pks_pcapng_next(pks_pcapng *file, pks_packet *packet);

/* Why the last call failed. */
const char *pks_pcapng_cause(const pks_pcapng *file);
