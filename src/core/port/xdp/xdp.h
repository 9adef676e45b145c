/* Ports on AF_XDP sockets. */
#pragma once

#include "port/backend.h"

/* xdp:NAME. It attaches an XDP program to receive and for zero-copy, which lasts only as long as the port,
 * and waits up to 1 s for a queue that another socket holds. On a device that stands on others, such as a
 * bond, the port becomes a raw one. */
extern const pks_backend pks_xdp_backend;

/* For a bare interface name. It attaches nothing, so it only sends, in copy mode, and it waits for a busy
 * queue only as long as the kernel takes to release one. After a failed start, close it and use raw. */
extern const pks_backend pks_xdp_unattached_backend;
