/* One entry of an MPLS label stack (RFC 3032), and an Ethernet pseudowire's control word (RFC 4448). */
#include "base/limits.h"
#include "proto/table.h"

static const pks_field fields[] = {
    PKS_NUMBER("mpls.label", "Label", 0, 20, .default_text = "16"),
    PKS_NUMBER("mpls.exp", "Traffic class", 20, 3),
    PKS_NUMBER("mpls.bottom", "Bottom of stack", 23, 1, .role = PKS_ROLE_NEXT_PROTOCOL),
    PKS_NUMBER("mpls.ttl", "Time to live", 24, 8, .default_text = "64"),
};

static const pks_carried carried[] = {
    {&pks_proto_mpls, 0}, {&pks_proto_ip, 1},      {&pks_proto_ipv6, 1},
    {&pks_proto_eth, 1},  {&pks_proto_pwethcw, 1}, {NULL, 1},
};

typedef enum {
    NO_FRAME,
    LIKELY_FRAME,  /* it has a known EtherType, and nothing speaks against that */
    EVIDENT_FRAME, /* what that announces is there */
} frame_evidence;

static frame_evidence weigh_ethernet(const uint8_t *at, uint32_t available)
{
    const pks_proto *next = &pks_proto_vlan;
    uint32_t end = PKS_ETH_HEADER_BYTES - PKS_VLAN_TAG_BYTES;
    while (next == &pks_proto_vlan && (end += PKS_VLAN_TAG_BYTES) <= available)
        next = pks_carried_by_ethertype(pks_load16(at + end - 2));
    if (end > available)
        return NO_FRAME;
    if (next && next->is_evident)
        return next->is_evident(at + end, available - end) ? EVIDENT_FRAME : NO_FRAME;
    return next || end > PKS_ETH_HEADER_BYTES ? LIKELY_FRAME : NO_FRAME;
}

/* Nothing in the frame says what the last label carries, and a MAC address may start as an IP header or a
 * control word does. So the best evidence wins, and with none it is payload. */
static const pks_proto *find_carried(const uint8_t *at, uint32_t available)
{
    if (available < PKS_ETH_HEADER_BYTES)
        return NULL;
    frame_evidence bare = pks_load32(at) ? weigh_ethernet(at, available) : NO_FRAME;
    frame_evidence behind_word = pks_load16(at) >> 12 == 0 ? weigh_ethernet(at + 4, available - 4) : NO_FRAME;
    if (MAX(bare, behind_word) < EVIDENT_FRAME && pks_proto_ip.is_evident(at, available))
        return &pks_proto_ip;
    if (MAX(bare, behind_word) < EVIDENT_FRAME && pks_proto_ipv6.is_evident(at, available))
        return &pks_proto_ipv6;
    if (behind_word > bare)
        return &pks_proto_pwethcw;
    return bare != NO_FRAME ? &pks_proto_eth : NULL;
}

static bool read_header(const uint8_t *at, uint32_t available, pks_header *header)
{
    header->next = at[2] & 1 ? find_carried(at + 4, available - 4) : &pks_proto_mpls;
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

static const pks_field word_fields[] = {
    PKS_NUMBER("pweth.cw.sequence_number", "Sequence number", 16, 16),
};

static const pks_carried ethernet[] = {{&pks_proto_eth, 0}, {NULL, 0}};

static bool read_word(const uint8_t *at G_GNUC_UNUSED, uint32_t available G_GNUC_UNUSED, pks_header *header)
{
    header->next = &pks_proto_eth;
    return true;
}

const pks_proto pks_proto_pwethcw = {
    .name = "pwethcw",
    .label = "Ethernet pseudowire control word",
    PKS_FIELDS(word_fields),
    .header_bytes = 4,
    .carries = ethernet,
    .is_shim = true,
    .read = read_word,
};
