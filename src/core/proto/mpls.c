/* One entry of an MPLS label stack (RFC 3032). */
#include "proto/table.h"

static const pks_field fields[] = {
    PKS_NUMBER("mpls.label", "Label", 0, 20, .default_text = "16"),
    PKS_NUMBER("mpls.exp", "Traffic class", 20, 3),
    PKS_NUMBER("mpls.bottom", "Bottom of stack", 23, 1, .role = PKS_ROLE_NEXT_PROTOCOL),
    PKS_NUMBER("mpls.ttl", "Time to live", 24, 8, .default_text = "64"),
};

static const pks_carried carried[] = {
    {&pks_proto_mpls, 0}, {&pks_proto_ip, 1}, {&pks_proto_ipv6, 1}, {&pks_proto_eth, 1}, {NULL, 1},
};

/* Nothing in the frame says what the last label carries, so go by its look, as routers do to hash it. */
static const pks_proto *guess_carried(const uint8_t *at, uint32_t available)
{
    if (available < pks_proto_eth.header_bytes)
        return NULL;
    if (at[0] >> 4 == 4 || at[0] >> 4 == 6)
        return at[0] >> 4 == 4 ? &pks_proto_ip : &pks_proto_ipv6;
    return pks_carried_by_ethertype(pks_load16(at + 12)) ? &pks_proto_eth : NULL;
}

static bool read_header(const uint8_t *at, uint32_t available, pks_header *header)
{
    header->next = at[2] & 1 ? guess_carried(at + 4, available - 4) : &pks_proto_mpls;
    return true;
}

static void summarise(const uint8_t *header, uint32_t size G_GNUC_UNUSED, char *text, size_t text_size)
{
    snprintf(text, text_size, "label %u", pks_load32(header) >> 12);
}

const pks_proto pks_proto_mpls = {
    .name = "mpls",
    .label = "MPLS label",
    PKS_FIELDS(fields),
    .header_bytes = 4,
    .carries = carried,
    .next_field = "mpls.bottom",
    .read = read_header,
    /* Decoders tell Ethernet from a control word by a registered address, so these are IANA's examples
     * (RFC 7042, section 2.1.2). */
    .inner_defaults = PKS_DEFAULTS("eth.dst", "00:00:5e:00:53:02", "eth.src", "00:00:5e:00:53:01"),
    .summarise = summarise,
};
