/* The IANA numbers that several protocols share. The commonest come first, for the dissector's sake. */
#include "proto/table.h"

/* clang-format off */
#define ETHERTYPES \
    {&pks_proto_ip, 0x0800}, {&pks_proto_ipv6, 0x86dd}, \
    {&pks_proto_vlan, 0x8100}, {&pks_proto_vlan, 0x88a8}, {&pks_proto_vlan, 0x9100}, \
    {&pks_proto_vlan, 0x9200}, {&pks_proto_vlan, 0x9300}, \
    {&pks_proto_mpls, 0x8847}, {&pks_proto_mpls, 0x8848}, \
    {&pks_proto_pppoe, 0x8864}, {&pks_proto_pppoe, 0x8863}, \
    {&pks_proto_arp, 0x0806}, {&pks_proto_arp, 0x8035}, \
    {&pks_proto_macc, 0x8808}, {&pks_proto_lldp, 0x88cc}, {&pks_proto_lacp, 0x8809}, \
    {&pks_proto_nsh, 0x894f}, {&pks_proto_eth, 0x6558}, {&pks_proto_llc, 0}
/* clang-format on */

enum {
    LOCAL_EXPERIMENTS = 0x88b5 /* IEEE 802 */
};

const pks_carried pks_ethertypes[] = {ETHERTYPES, {NULL, LOCAL_EXPERIMENTS}};

const pks_carried pks_gre_protocols[] = {
    ETHERTYPES,
    {&pks_proto_erspan, 0x88be},
    {&pks_proto_erspan, 0x22eb},
    {NULL, LOCAL_EXPERIMENTS},
};

const pks_carried pks_overlay_protocols[] = {
    {&pks_proto_ip, 1},  {&pks_proto_ipv6, 2}, {&pks_proto_eth, 3},
    {&pks_proto_nsh, 4}, {&pks_proto_mpls, 5}, {NULL, 0xfe}, /* for experiments (RFC 8300) */
};

const pks_named_value pks_ethertype_names[] = {
    {"ip", 0x0800},     {"arp", 0x0806},    {"eth", 0x6558},   {"vlan", 0x8100},   {"ipv6", 0x86dd},
    {"macc", 0x8808},   {"mpls", 0x8847},   {"qinq", 0x88a8},  {"lldp", 0x88cc},   {"slow", 0x8809},
    {"pppoed", 0x8863}, {"pppoes", 0x8864}, {"eapol", 0x888e}, {"macsec", 0x88e5}, {"ptp", 0x88f7},
    {"nsh", 0x894f},    {NULL, 0},
};

const pks_carried pks_ip_protocols[] = {
    {&pks_proto_udp, 17},     {&pks_proto_tcp, 6},       {&pks_proto_icmp, 1},
    {&pks_proto_icmpv6, 58},  {&pks_proto_hopopts, 0},   {&pks_proto_routing, 43},
    {&pks_proto_fraghdr, 44}, {&pks_proto_dstopts, 60},  {&pks_proto_ip, 4},
    {&pks_proto_ipv6, 41},    {&pks_proto_gre, 47},      {&pks_proto_sctp, 132},
    {&pks_proto_igmp, 2},     {&pks_proto_vrrp, 112},    {&pks_proto_mpls, 137},
    {&pks_proto_ah, 51},      {&pks_proto_ospf, 89},     {&pks_proto_pim, 103},
    {&pks_proto_dccp, 33},    {&pks_proto_udplite, 136}, {&pks_proto_mobility, 135},
    {&pks_proto_hip, 139},    {&pks_proto_eth, 143},     {NULL, 253}, /* for experiments (RFC 3692) */
};

const pks_named_value pks_ip_protocol_names[] = {
    {"hopopts", 0}, {"icmp", 1},     {"igmp", 2},     {"ip", 4},     {"tcp", 6},    {"udp", 17},
    {"ipv6", 41},   {"routing", 43}, {"fraghdr", 44}, {"gre", 47},   {"esp", 50},   {"ah", 51},
    {"icmpv6", 58}, {"none", 59},    {"dstopts", 60}, {"ospf", 89},  {"vrrp", 112}, {"sctp", 132},
    {"rsvp", 46},   {"eigrp", 88},   {"pim", 103},    {"l2tp", 115}, {"eth", 143},  {NULL, 0},
};

const pks_named_value pks_dscp_names[] = {
    {"cs0", 0},   {"le", 1},    {"cs1", 8},   {"af11", 10}, {"af12", 12}, {"af13", 14},
    {"cs2", 16},  {"af21", 18}, {"af22", 20}, {"af23", 22}, {"cs3", 24},  {"af31", 26},
    {"af32", 28}, {"af33", 30}, {"cs4", 32},  {"af41", 34}, {"af42", 36}, {"af43", 38},
    {"cs5", 40},  {"va", 44},   {"ef", 46},   {"cs6", 48},  {"cs7", 56},  {NULL, 0},
};

const pks_named_value pks_ecn_names[] = {{"not-ect", 0}, {"ect1", 1}, {"ect0", 2}, {"ce", 3}, {NULL, 0}};
