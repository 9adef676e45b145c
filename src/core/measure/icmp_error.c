#include "measure/icmp_error.h"

#include <arpa/inet.h>

#include "frame/dissect.h"
#include "proto/table.h"

enum {
    ICMP_HEADER_BYTES = 8,
    MAX_QUOTE_BYTES = 1280, /* RFC 4443; RFC 1812 allows less */
    ANY_CODE = -1,
};

static const struct {
    bool is_ipv6;
    uint8_t type;
    int code;
    const char *words;
} kinds[] = {
    {false, 3, 0, "network unreachable"},
    {false, 3, 1, "host unreachable"},
    {false, 3, 2, "protocol unreachable"},
    {false, 3, 3, "port unreachable"},
    {false, 3, 4, "fragmentation needed"},
    {false, 3, 13, "administratively prohibited"},
    {false, 3, ANY_CODE, "destination unreachable"},
    {false, 4, ANY_CODE, "source quench"},
    {false, 5, ANY_CODE, "redirect"},
    {false, 11, ANY_CODE, "time exceeded"},
    {false, 12, ANY_CODE, "parameter problem"},
    {true, 1, 0, "network unreachable"},
    {true, 1, 1, "administratively prohibited"},
    {true, 1, 3, "address unreachable"},
    {true, 1, 4, "port unreachable"},
    {true, 1, ANY_CODE, "destination unreachable"},
    {true, 2, ANY_CODE, "packet too big"},
    {true, 3, ANY_CODE, "time exceeded"},
    {true, 4, ANY_CODE, "parameter problem"},
    {true, 137, ANY_CODE, "redirect"},
};

static bool is_ipv6(const pks_icmp_error *error)
{
    return error->sender.size == sizeof(struct in6_addr);
}

static const char *words_for(const pks_icmp_error *error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (kinds[i].is_ipv6 == is_ipv6(error) && kinds[i].type == error->type &&
            (kinds[i].code == ANY_CODE || kinds[i].code == error->code))
            return kinds[i].words;
    return NULL;
}

/* A neighbour discovery redirect has its quote in an option. */
static uint32_t find_redirected(const uint8_t *frame, uint32_t size, uint32_t start)
{
    const uint32_t message_bytes = 40, option_unit = 8, redirected_header = 4;
    uint32_t at = start + message_bytes;
    while (at + 2 <= size && frame[at] != redirected_header && frame[at + 1])
        at += frame[at + 1] * option_unit;
    return MIN(at + option_unit, size);
}

bool pks_icmp_error_read(const uint8_t *frame, uint32_t size, pks_icmp_error *error)
{
    pks_layout layout;
    pks_addresses addresses = {0};
    size_t fragmented;
    pks_dissect_layers(frame, size, &layout, &fragmented);
    for (const pks_layer *layer = layout.layers; layer < layout.layers + layout.layer_count; layer++) {
        if (layer->proto->find_addresses)
            layer->proto->find_addresses(frame, layer->header, &addresses);
        uint32_t start = layer->header.start;
        if ((layer->proto != &pks_proto_icmp && layer->proto != &pks_proto_icmpv6) ||
            start + ICMP_HEADER_BYTES > size)
            continue;
        *error = (pks_icmp_error){
            .type = frame[start], .code = frame[start + 1], .quote_offset = start + ICMP_HEADER_BYTES};
        error->sender.size = addresses.source.end - addresses.source.start;
        memcpy(error->sender.bytes, frame + addresses.source.start, error->sender.size);
        if (is_ipv6(error) ? error->type == 2 : error->type == 3 && error->code == 4)
            error->mtu = pks_load16(frame + start + 6);
        if (error->type == 137)
            error->quote_offset = find_redirected(frame, size, start);
        return words_for(error) != NULL;
    }
    return false;
}

bool pks_icmp_error_quotes_whole_packet(const pks_icmp_error *error, const uint8_t *frame, uint32_t size)
{
    uint8_t quoted[PKS_ETH_HEADER_BYTES + MAX_QUOTE_BYTES] = {0};
    if (size <= error->quote_offset || size - error->quote_offset > MAX_QUOTE_BYTES)
        return false;
    uint32_t end = PKS_ETH_HEADER_BYTES + size - error->quote_offset;
    pks_store16(quoted + PKS_ETH_TYPE_OFFSET, is_ipv6(error) ? 0x86dd : 0x0800);
    memcpy(quoted + PKS_ETH_HEADER_BYTES, frame + error->quote_offset, end - PKS_ETH_HEADER_BYTES);
    pks_layout layout;
    pks_dissect(quoted, end, &layout);
    /* A router quotes the header as it holds it, maybe with a new TTL and the old checksum. */
    for (const pks_sum *sum = layout.sums; sum < layout.sums + layout.sum_count; sum++)
        if (sum->covered.end == end && !pks_sum_is_right(sum, quoted))
            return false;
    return layout.length_count > 0 && layout.payload.end == end &&
           end - layout.payload.start >= PKS_SIGNATURE_BYTES;
}

char *pks_icmp_error_describe(const pks_icmp_error *error)
{
    char sender[INET6_ADDRSTRLEN];
    inet_ntop(is_ipv6(error) ? AF_INET6 : AF_INET, error->sender.bytes, sender, sizeof sender);
    return error->mtu ? g_strdup_printf("%s (MTU %u) from %s", words_for(error), error->mtu, sender)
                      : g_strdup_printf("%s from %s", words_for(error), sender);
}
