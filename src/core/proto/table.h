/* For the files that define a protocol. To add one, write its file, name it in PKS_PROTOS and give it a row
 * in the `carries` table of each protocol that may carry it. */
#pragma once

#include <stdio.h>

#include "proto/proto.h"

/* clang-format off */
#define PKS_PROTOS(X) \
    X(eth) X(vlan) X(llc) X(snap) X(mpls) X(pwethcw) X(pppoe) X(ppp) \
    X(arp) X(macc) X(pause) X(pfc) X(lldp) X(lacp) \
    X(ip) X(ipv6) X(hopopts) X(routing) X(fraghdr) X(dstopts) X(ah) \
    X(udp) X(tcp) X(sctp) X(icmp) X(igmp) X(icmpv6) \
    X(ns) X(na) X(rs) X(ra) X(redirect) X(srclink) X(targetlink) X(prefix) X(mtu) \
    X(gre) X(erspan) X(vxlan) X(geneve) X(gtp) X(nsh) X(rtp) X(rtpext) \
    X(dhcp) X(dns) X(ntp) X(stp) X(vrrp) X(ospf)
#define PKS_CHECKSUM_ONLY_PROTOS(X) X(dccp) X(udplite) X(pim) X(mobility) X(hip)
/* clang-format on */

#define PKS_DECLARE_PROTO(name) extern const pks_proto pks_proto_##name;
PKS_PROTOS(PKS_DECLARE_PROTO)
PKS_CHECKSUM_ONLY_PROTOS(PKS_DECLARE_PROTO)

/* Rows: name, label, bit offset, bit width where the kind does not fix it, then any other members. */
#define PKS_ROW(kind_, name_, label_, offset_, width_, ...)                                                  \
    {                                                                                                        \
        .name = (name_), .label = (label_), .bit_offset = (offset_), .bit_width = (width_), .kind = (kind_), \
        __VA_ARGS__                                                                                          \
    }
#define PKS_NUMBER(...) PKS_ROW(PKS_KIND_NUMBER, __VA_ARGS__)
#define PKS_HEX(...) PKS_ROW(PKS_KIND_HEX, __VA_ARGS__)
#define PKS_MAC(name, label, offset, ...) PKS_ROW(PKS_KIND_MAC, name, label, offset, 48, __VA_ARGS__)
#define PKS_IPV4(name, label, offset, ...) PKS_ROW(PKS_KIND_IPV4, name, label, offset, 32, __VA_ARGS__)
#define PKS_IPV6(name, label, offset, ...) PKS_ROW(PKS_KIND_IPV6, name, label, offset, 128, __VA_ARGS__)
#define PKS_BYTES(name, label, offset, ...) PKS_ROW(PKS_KIND_BYTES, name, label, offset, 0, __VA_ARGS__)
#define PKS_FLAG(name, label, offset, ...) PKS_NUMBER(name, label, offset, 1, .is_part = true, __VA_ARGS__)
#define PKS_CHECKSUM(name, offset, ...)                                                                      \
    PKS_HEX(name, "Checksum", offset, 16, .role = PKS_ROLE_CHECKSUM, __VA_ARGS__)

#define PKS_FIELDS(table) .fields = (table), .field_count = G_N_ELEMENTS(table)
#define PKS_DEFAULTS(...) ((const char *const[]){__VA_ARGS__, NULL})

enum {
    PKS_MAX_FIELDS = 32, /* of one protocol */
    PKS_PORT_BYTES = 2,
    PKS_MAX_8023_LENGTH = 1500,
};

extern const pks_carried pks_ethertypes[];
extern const pks_carried pks_gre_protocols[];
extern const pks_carried pks_ip_protocols[];
extern const pks_carried pks_overlay_protocols[]; /* of NSH and VXLAN-GPE */
extern const pks_named_value pks_ethertype_names[];
extern const pks_named_value pks_ip_protocol_names[];
extern const pks_named_value pks_dscp_names[];
extern const pks_named_value pks_ecn_names[];

/* The one field that lies outside its header: what follows the payload. */
extern const pks_field *const pks_padding_field;

bool pks_always_data(const uint8_t *header);

/* Where the first TCP option of a kind starts in a header of `size` bytes; 0 if there is none. */
uint32_t pks_tcp_find_option(const uint8_t *header, uint32_t size, uint8_t kind);

/* Visits whole addresses from `start` until `end` leaves no room for another. */
void pks_visit_list(const pks_address_visitor *visitor, uint32_t start, uint32_t end, uint32_t address_bytes);

/* The group records of an IGMPv3 or MLDv2 report that starts at `start`. */
void pks_visit_group_records(const pks_address_visitor *visitor, const uint8_t *frame, uint32_t start,
                             uint32_t end, uint32_t address_bytes);

/* Finds the end of an ICMP or ICMPv6 error's quote, whose length field says `stated_bytes`. */
void pks_measure_quote(const uint8_t *at, uint32_t available, uint32_t stated_bytes, pks_quote *quote);

static inline const pks_proto *pks_carried_find(const pks_carried *table, uint32_t number)
{
    while (table->proto && table->number != number)
        table++;
    return table->proto;
}

/* For a field that is never an 802.3 length. */
static inline const pks_proto *pks_carried_by_ethertype(uint16_t type)
{
    return type ? pks_carried_find(pks_ethertypes, type) : NULL;
}

/* Reads the EtherType or IEEE 802.3 length that ends an Ethernet header or a tag. */
static inline void pks_read_ethertype(const uint8_t *at, pks_header *header)
{
    uint16_t type = pks_load16(at + header->header_bytes - 2);
    if (type == 0)
        return;
    if (type <= PKS_MAX_8023_LENGTH)
        header->claimed_bytes = header->header_bytes + type;
    header->next = pks_carried_find(pks_ethertypes, type <= PKS_MAX_8023_LENGTH ? 0 : type);
}
