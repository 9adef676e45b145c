/* The XDP program that hands a queue's frames to its socket, and those of other queues to the kernel.
 * It is attached through a BPF link, which the kernel removes however the process ends. */
#pragma once

#include "host/interface.h"

typedef struct pks_xdp_program pks_xdp_program;

/* `socket_fds` has the receiving socket of each of the first `socket_count` queues. With none, the program
 * passes everything, which is what zero-copy drivers need in order to send. NULL, with errno, on failure. */
pks_xdp_program *pks_xdp_program_attach(const pks_interface *interface, const int *socket_fds,
                                        uint32_t socket_count, bool needs_driver_mode);

/* Whether the driver would not take it, so that it runs in the kernel's stack, which is slower than raw:. */
bool pks_xdp_program_is_generic(const pks_xdp_program *program);
void pks_xdp_program_detach(pks_xdp_program *program);
