/* The records of a pcap or pcapng file, compressed or not, and what to do about one that cannot be read. */
#pragma once

#include "base/error.h"
#include "capture/packet.h"

typedef struct pks_packet_file pks_packet_file;

/* As pks_input_open. */
pks_packet_file *pks_packet_file_open(const char *path, const char *name, int copy_fd, GError **error);

/* False at the end, and on an error, which sets *error. */
bool pks_packet_file_next(pks_packet_file *file, pks_packet *packet, GError **error);

/* Whether the file ended inside a record, after whole ones. That is no error. */
bool pks_packet_file_is_cut_off(const pks_packet_file *file);

/* The link type of all its records; false if each has its own. */
bool pks_packet_file_get_dlt(const pks_packet_file *file, int *dlt);

uint64_t pks_packet_file_position(const pks_packet_file *file);

void pks_packet_file_close(pks_packet_file *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_packet_file, pks_packet_file_close)

/* Whether a plain file is compressed or starts as a capture does, however damaged it is after that. */
bool pks_packet_file_seems_at(const char *path);
