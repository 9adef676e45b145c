/* The one file that includes libnet, whose header clashes with the kernel's. */
#include "proto/messages.h"

#include <libnet.h>

enum {
    MIN_BOOTP_BYTES = 300, /* RFC 1542, section 2.1 */
    DNS_RECURSION_DESIRED = 0x0100,
};

static const uint8_t NO_MAC[6];

/* A context with no device needs no privilege. Each message has its own, so threads share nothing. */
static libnet_t *begin(void)
{
    char reason[LIBNET_ERRBUF_SIZE];
    return libnet_init(LIBNET_NONE, NULL, reason);
}

/* libnet_adv_cull_packet refuses a context with no device, so this calls what that would. */
static GBytes *finish(libnet_t *context, libnet_ptag_t tag)
{
    GBytes *message = NULL;
    uint8_t *bytes;
    uint32_t size;
    if (tag != -1) {
        /* The sum is written with the frame's others; libnet would look for an IP header. */
        libnet_toggle_checksum(context, tag, LIBNET_OFF);
        if (libnet_pblock_coalesce(context, &bytes, &size) != -1)
            message = g_bytes_new_with_free_func(bytes, size, free, bytes);
    }
    if (context)
        libnet_destroy(context);
    return message;
}

static GBytes *arp(uint16_t opcode, const uint8_t *sender_mac, const uint8_t *sender_ip,
                   const uint8_t *target_mac, const uint8_t *target_ip)
{
    libnet_t *context = begin();
    return finish(context, libnet_build_arp(ARPHRD_ETHER, ETHERTYPE_IP, 6, 4, opcode, sender_mac, sender_ip,
                                            target_mac, target_ip, NULL, 0, context, 0));
}

GBytes *pks_message_arp_request(const uint8_t *sender_mac, const uint8_t *sender_ip, const uint8_t *target_ip)
{
    return arp(ARPOP_REQUEST, sender_mac, sender_ip, NO_MAC, target_ip);
}

GBytes *pks_message_arp_reply(const uint8_t *sender_mac, const uint8_t *sender_ip, const uint8_t *target_mac,
                              const uint8_t *target_ip)
{
    return arp(ARPOP_REPLY, sender_mac, sender_ip, target_mac, target_ip);
}

GBytes *pks_message_dhcp_discover(void)
{
    /* clang-format off */
    static const uint8_t options[MIN_BOOTP_BYTES - LIBNET_DHCPV4_H] = {
        LIBNET_DHCP_MESSAGETYPE, 1, LIBNET_DHCP_MSGDISCOVER,
        LIBNET_DHCP_PARAMREQUEST, 3, LIBNET_DHCP_SUBNETMASK, LIBNET_DHCP_ROUTER, LIBNET_DHCP_DNS,
        LIBNET_DHCP_END,
    };
    /* clang-format on */
    libnet_t *context = begin();
    return finish(context, libnet_build_dhcpv4(LIBNET_DHCP_REQUEST, ARPHRD_ETHER, 6, 0, 1, 0, 0, 0, 0, 0, 0,
                                               NO_MAC, NULL, NULL, options, sizeof options, context, 0));
}

GBytes *pks_message_dns_query(void)
{
    static const uint8_t question[] = "\7example\3com\0\0\1\0\1"; /* type A, class IN */
    libnet_t *context = begin();
    return finish(context, libnet_build_dnsv4(LIBNET_UDP_DNSV4_H, 1, DNS_RECURSION_DESIRED, 1, 0, 0, 0,
                                              question, sizeof question - 1, context, 0));
}

GBytes *pks_message_ntp_request(void)
{
    libnet_t *context = begin();
    return finish(context, libnet_build_ntp(LIBNET_NTP_LI_NW, LIBNET_NTP_VN_4, LIBNET_NTP_MODE_C, 0, 6, 0, 0,
                                            0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, NULL, 0, context, 0));
}

GBytes *pks_message_stp_configuration(void)
{
    /* libnet takes the times in seconds. */
    static const uint8_t bridge[8] = {0x80};
    libnet_t *context = begin();
    return finish(context, libnet_build_stp_conf(0, 0, 0, 0, bridge, 0, bridge, 0x8001, 0, 20, 2, 15, NULL, 0,
                                                 context, 0));
}
