/* The layer 2 control protocols that a service may carry or stop (MEF 45.1), each with a message that asks
 * nothing of whoever hears it. */
#pragma once

#include <stdint.h>

#include "base/error.h"

typedef struct {
    const char *name;
    uint64_t destination;   /* the MAC */
    const char *message;    /* in hex, from the EtherType or length on */
    uint32_t message_bytes; /* zeros fill it up to this */
} pks_control_protocol;

enum {
    PKS_CONTROL_PROTOCOLS = 13
};

extern const pks_control_protocol pks_control_protocols[PKS_CONTROL_PROTOCOLS];

/* A list such as stp,lacp, or `all`, as a bit for each. NULL is the empty list. */
bool pks_parse_control_protocols(const char *text, unsigned *set, GError **error);
