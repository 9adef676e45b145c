/* IPv4 and IPv6 addresses of hosts, as options give them. */
#pragma once

#include <stdint.h>
#include <string.h>

#include "base/error.h"

typedef struct {
    uint32_t size; /* 4 or 16; 0 for none */
    uint8_t bytes[16];
} pks_address;

bool pks_address_parse(const char *text, pks_address *address, GError **error);

/* Addresses with commas between, as pks_address; an empty array for NULL. */
GArray *pks_addresses_parse(const char *text, GError **error);

/* For option tables: such a list, with at least one address. */
bool pks_addresses_check(const char *text, GError **error);

static inline bool pks_address_equal(const pks_address *a, const pks_address *b)
{
    return a->size == b->size && memcmp(a->bytes, b->bytes, a->size) == 0;
}
