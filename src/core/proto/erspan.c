/* ERSPAN, a switch's mirror port over GRE (draft-foschiano-erspan). Type II is built; type III is read too.
 */
#include "proto/table.h"

enum {
    TYPE_II = 1, /* the versions */
    TYPE_III = 2,
    TYPE_II_BYTES = 8,
    TYPE_III_BYTES = 12,
    PLATFORM_BYTES = 8,
};

static const pks_field fields[] = {
    PKS_NUMBER("erspan.version", "Version", 0, 4, .default_text = "1"),
    PKS_NUMBER("erspan.vlan", "Original VLAN", 4, 12),
    PKS_NUMBER("erspan.cos", "Original priority", 16, 3),
    PKS_NUMBER("erspan.encap", "Original encapsulation", 19, 2),
    PKS_NUMBER("erspan.truncated", "Truncated", 21, 1),
    PKS_NUMBER("erspan.spanid", "Session", 22, 10, .default_text = "1"),
    PKS_NUMBER("erspan.index", "Port index", 44, 20),
};

static const pks_carried carried[] = {{&pks_proto_eth, 0}, {NULL, 0}};

static bool read_header(const uint8_t *at, uint32_t available, pks_header *header)
{
    header->next = &pks_proto_eth;
    if (at[0] >> 4 != TYPE_III || available < TYPE_III_BYTES)
        return at[0] >> 4 == TYPE_II;
    header->header_bytes = at[11] & 1 ? TYPE_III_BYTES + PLATFORM_BYTES : TYPE_III_BYTES;
    if (at[10] & 0x7c) /* the frame type */
        header->next = NULL;
    return true;
}

const pks_proto pks_proto_erspan = {
    .name = "erspan",
    .label = "ERSPAN",
    PKS_FIELDS(fields),
    .header_bytes = TYPE_II_BYTES,
    .carries = carried,
    .parent = &pks_proto_gre,
    .is_shim = true,
    .read = read_header,
    .outer_defaults = PKS_DEFAULTS("gre.sequence_number", "0"),
};
