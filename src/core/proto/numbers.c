/* The IANA numbers that several protocols share. The commonest come first, for the dissector's sake. */
#include "proto/table.h"

const pks_carried pks_ethertypes[] = {
    {&pks_proto_ip, 0x0800},   {&pks_proto_ipv6, 0x86dd},
    {&pks_proto_vlan, 0x8100}, {&pks_proto_vlan, 0x88a8},
    {&pks_proto_vlan, 0x9100}, {&pks_proto_vlan, 0x9200},
    {&pks_proto_vlan, 0x9300}, {&pks_proto_mpls, 0x8847},
    {&pks_proto_mpls, 0x8848}, {&pks_proto_arp, 0x0806},
    {&pks_proto_macc, 0x8808}, {&pks_proto_eth, 0x6558},
    {&pks_proto_llc, 0},       {NULL, 0x88b5}, /* for local experiments (IEEE 802) */
};

const pks_named_value pks_ethertype_names[] = {
    {"ip", 0x0800},   {"arp", 0x0806},  {"eth", 0x6558},  {"vlan", 0x8100}, {"ipv6", 0x86dd},
    {"macc", 0x8808}, {"mpls", 0x8847}, {"qinq", 0x88a8}, {"lldp", 0x88cc}, {NULL, 0},
};

const pks_carried pks_ip_protocols[] = {
    {&pks_proto_udp, 17},      {&pks_proto_tcp, 6},
    {&pks_proto_icmp, 1},      {&pks_proto_icmpv6, 58},
    {&pks_proto_hopopts, 0},   {&pks_proto_routing, 43},
    {&pks_proto_fraghdr, 44},  {&pks_proto_dstopts, 60},
    {&pks_proto_ip, 4},        {&pks_proto_ipv6, 41},
    {&pks_proto_gre, 47},      {&pks_proto_igmp, 2},
    {&pks_proto_vrrp, 112},    {&pks_proto_mpls, 137},
    {&pks_proto_ah, 51},       {&pks_proto_ospf, 89},
    {&pks_proto_pim, 103},     {&pks_proto_dccp, 33},
    {&pks_proto_udplite, 136}, {&pks_proto_mobility, 135},
    {&pks_proto_hip, 139},     {NULL, 253}, /* for experiments (RFC 3692) */
};

const pks_named_value pks_ip_protocol_names[] = {
    {"hopopts", 0},  {"icmp", 1},     {"igmp", 2},   {"ip", 4},     {"tcp", 6}, {"udp", 17},    {"ipv6", 41},
    {"routing", 43}, {"fraghdr", 44}, {"gre", 47},   {"esp", 50},   {"ah", 51}, {"icmpv6", 58}, {"none", 59},
    {"dstopts", 60}, {"ospf", 89},    {"vrrp", 112}, {"sctp", 132}, {NULL, 0},
};

const pks_named_value pks_dscp_names[] = {
    {"cs0", 0},   {"le", 1},    {"cs1", 8},   {"af11", 10}, {"af12", 12}, {"af13", 14},
    {"cs2", 16},  {"af21", 18}, {"af22", 20}, {"af23", 22}, {"cs3", 24},  {"af31", 26},
    {"af32", 28}, {"af33", 30}, {"cs4", 32},  {"af41", 34}, {"af42", 36}, {"af43", 38},
    {"cs5", 40},  {"va", 44},   {"ef", 46},   {"cs6", 48},  {"cs7", 56},  {NULL, 0},
};

const pks_named_value pks_ecn_names[] = {{"not-ect", 0}, {"ect1", 1}, {"ect0", 2}, {"ce", 3}, {NULL, 0}};
