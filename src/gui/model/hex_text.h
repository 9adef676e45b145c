/* Bytes as people paste and read them. */
#pragma once

#include <glib.h>

/* Plain digits, with any spaces, colons, commas, 0x or \x among them; or a dump with offsets, as Wireshark,
 * tcpdump, xxd and hexdump -C print it. */
GBytes *gui_hex_parse(const char *text, GError **error);

/* Pairs of digits, with `row_bytes` of them on a line. */
char *gui_hex_format(const guint8 *bytes, gsize size, gsize row_bytes);
