/* raw:NAME, on AF_PACKET sockets. CAP_NET_RAW is all that it needs. */
#pragma once

#include "port/backend.h"

extern const pks_backend pks_raw_backend;

/* The same, with a warning that it stands in for xdp: on a device that stands on others. */
extern const pks_backend pks_raw_for_xdp_backend;
