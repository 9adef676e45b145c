#include "plan/config/socket_config.h"

#include <math.h>
#include <netdb.h>

#include "base/clock.h"
#include "plan/config/config_parts.h"

#define STAMP_MAX_BPS 100e6 /* what the default-route guard lets pass */

enum {
    MAX_DSCP = 63,
    ETHERNET_AND_UDP_BYTES = 14 + 8,
    TLV_HEADER_BYTES = 4,
};

bool pks_socket_address_find(const char *host, uint16_t port, int family, pks_socket_address *address,
                             GError **error)
{
    struct addrinfo *found;
    int status =
        getaddrinfo(host, NULL, &(struct addrinfo){.ai_family = family, .ai_socktype = SOCK_STREAM}, &found);
    if (status && g_regex_match_simple("^([^:]+|\\[.*\\]):[0-9]+$", host, G_REGEX_RAW, 0))
        return pks_fail_input(error, "'%s' has a port; give the address alone, and the port with --to-port",
                              host);
    if (status == EAI_ADDRFAMILY)
        return pks_fail_input(error, "'%s' has no IPv%d address, as --from has; give two of one kind", host,
                              family == AF_INET6 ? 6 : 4);
    if (status)
        return pks_fail_input(error, "'%s': %s; give an address such as %s", host, gai_strerror(status),
                              family == AF_INET6 ? "2001:2::2" : "198.19.0.2");
    *address = (pks_socket_address){0};
    memcpy(address, found->ai_addr, MIN(found->ai_addrlen, sizeof *address));
    freeaddrinfo(found);
    if (address->any.sa_family == AF_INET6 && IN6_IS_ADDR_V4MAPPED(&address->v6.sin6_addr))
        *address = (pks_socket_address){
            .v4 = {.sin_family = AF_INET, .sin_addr = {address->v6.sin6_addr.s6_addr32[3]}}};
    address->v4.sin_port = htons(port);
    uint32_t v4 = ntohl(address->v4.sin_addr.s_addr);
    bool is_one_host = address->any.sa_family == AF_INET
                           ? v4 && !IN_MULTICAST(v4) && v4 != INADDR_BROADCAST
                           : !IN6_IS_ADDR_MULTICAST(&address->v6.sin6_addr) &&
                                 !IN6_IS_ADDR_UNSPECIFIED(&address->v6.sin6_addr);
    return is_one_host || pks_fail_input(error, "'%s' is not one host; give a unicast address", host);
}

pks_host_text pks_socket_address_text(const pks_socket_address *address)
{
    pks_host_text host = {""};
    getnameinfo(&address->any, sizeof *address, host.text, sizeof host.text, NULL, 0, NI_NUMERICHOST);
    return host;
}

bool pks_plan_is_draft(const pks_plan *plan)
{
    return pks_entries_get(plan->options, "save-plan");
}

bool pks_socket_plan_check(const pks_plan *plan, GError **error)
{
    const GPtrArray *extra = plan->streams->len ? plan->streams : plan->ports;
    return !(pks_plan_kind(plan) & PKS_FOR_SOCKETS) || extra->len == 0 ||
           pks_fail_input(error, "%s takes no streams or ports, such as '%s'; name the far end with --to",
                          pks_plan_text(plan, "command"), ((const pks_stream *)extra->pdata[0])->source);
}

bool pks_plan_check_range(const pks_plan *plan, const char *name, uint64_t least, uint64_t most,
                          const char *remedy, GError **error)
{
    uint64_t value = pks_plan_whole(plan, name);
    return !pks_plan_text(plan, name) || (value >= least && value <= most) ||
           pks_fail_input(error, "--%s: '%s' is out of range; give %s", name, pks_plan_text(plan, name),
                          remedy);
}

static bool read_address(const pks_plan *plan, const char *name, uint16_t port, int family,
                         pks_socket_address *address, GError **error)
{
    const char *host = pks_plan_text(plan, name);
    bool is_draft = pks_plan_is_draft(plan);
    if (!host || (is_draft && !g_hostname_is_ip_address(host)))
        return true;
    if (pks_socket_address_find(host, port, family, address, error))
        return true;
    g_prefix_error(error, "--%s: ", name);
    return false;
}

bool pks_socket_config_read(const pks_plan *plan, uint16_t usual_port, pks_socket_config *config,
                            GError **error)
{
    *config = (pks_socket_config){.plan = plan,
                                  .dscp = (uint8_t)pks_plan_whole(plan, "dscp"),
                                  .interval_ns = pks_plan_whole(plan, "interval")};
    if (!pks_plan_text(plan, "to") && !pks_plan_is_draft(plan))
        return pks_fail_input(error, "no far end is named; add --to ADDRESS");
    return pks_plan_check_range(plan, "to-port", 1, UINT16_MAX, "1 to 65535", error) &&
           pks_plan_check_range(plan, "dscp", 0, MAX_DSCP, "0 to 63", error) &&
           read_address(plan, "from", 0, AF_UNSPEC, &config->from, error) &&
           read_address(plan, "to", (uint16_t)pks_plan_whole(plan, "to-port") ?: usual_port,
                        config->from.any.sa_family, &config->to, error);
}

static bool read_pace(const pks_plan *plan, pks_stamp_config *config, GError **error)
{
    pks_rate rate;
    if (!pks_parse_rate(pks_plan_text(plan, "rate"), &rate, error))
        return false;
    double wire_bits = 8.0 * (config->frame_bytes + PKS_WIRE_OVERHEAD_BYTES);
    double pps = (double)rate.millionths / PKS_RATE_SCALE / (rate.unit == PKS_RATE_BITS ? wire_bits : 1);
    if (rate.unit > PKS_RATE_FRAMES || pps > PKS_STAMP_MAX_PPS || pps * wire_bits > STAMP_MAX_BPS + 1 ||
        pps < 0.001)
        return pks_fail_input(
            error,
            "--rate: '%s' is out of range; give 0.001pps to 10kpps and at most 100M, or load "
            "the link with pktsmith test",
            pks_plan_text(plan, "rate"));
    config->gap_ns = (uint64_t)llround(PKS_NS_PER_S / pps);
    double count = (double)pks_plan_whole(plan, "count");
    double in_time = ceil((double)pks_plan_whole(plan, "duration") * pps / PKS_NS_PER_S - 1e-6);
    if (count == 0 || pks_entries_get(plan->options, "duration"))
        count = count == 0 ? in_time : MIN(count, in_time);
    config->count = (uint32_t)CLAMP(count, 1, INT32_MAX);
    return count <= INT32_MAX ||
           pks_fail_input(error, "that is over 2 billion packets; lower --duration, --count or --rate");
}

bool pks_stamp_config_read(const pks_plan *plan, pks_stamp_config *config, GError **error)
{
    *config = (pks_stamp_config){.payload_bytes = (uint32_t)pks_plan_whole(plan, "length"),
                                 .settle_ns = pks_plan_whole(plan, "settle"),
                                 .limits = {.latency_ns = PKS_FOREVER, .jitter_ns = PKS_FOREVER},
                                 .percentile = pks_percentile_of(plan)};
    if (!pks_socket_config_read(plan, 0, &config->socket, error))
        return false;
    config->frame_bytes =
        config->payload_bytes + ETHERNET_AND_UDP_BYTES + pks_socket_address_header_bytes(&config->socket.to);
    return (pks_plan_whole(plan, "length") == PKS_STAMP_BYTES ||
            pks_plan_check_range(plan, "length", PKS_STAMP_BYTES + TLV_HEADER_BYTES, PKS_STAMP_MAX_BYTES,
                                 "44, or 48 to 65507", error)) &&
           pks_plan_check_range(plan, "count", 1, UINT64_MAX, "1 or more", error) &&
           pks_plan_check_range(plan, "duration", 1, UINT64_MAX, "a time such as 10s", error) &&
           pks_limits_read(plan->options, &config->limits, error) && read_pace(plan, config, error);
}
