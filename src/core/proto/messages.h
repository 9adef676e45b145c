/* Control messages built by libnet, without the layers around them. Each gives NULL if libnet fails. */
#pragma once

#include <glib.h>
#include <stdint.h>

enum {
    PKS_ARP_BYTES = 28
};

/* MAC addresses are 6 bytes and IPv4 addresses 4, as they lie in a frame. */
GBytes *pks_message_arp_request(const uint8_t *sender_mac, const uint8_t *sender_ip,
                                const uint8_t *target_ip);
GBytes *pks_message_arp_reply(const uint8_t *sender_mac, const uint8_t *sender_ip, const uint8_t *target_mac,
                              const uint8_t *target_ip);

/* Each is what its layer holds when no field is set, as the defaults in the layer's table say. */
GBytes *pks_message_dhcp_discover(void);
GBytes *pks_message_dns_query(void);
GBytes *pks_message_ntp_request(void);
GBytes *pks_message_stp_configuration(void);
