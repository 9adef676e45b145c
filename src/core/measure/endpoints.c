#include "measure/endpoints.h"

#include "frame/dissect.h"

void pks_endpoint_fields(const pks_layout *layout, const char *names[4])
{
    static const char *const fields[][3] = {{"ip", "ip.src", "ip.dst"},
                                            {"ipv6", "ipv6.src", "ipv6.dst"},
                                            {"udp", "udp.srcport", "udp.dstport"},
                                            {"tcp", "tcp.srcport", "tcp.dstport"},
                                            {"icmp", "icmp.ident", "icmp.ident"},
                                            {"icmpv6", "icmpv6.echo.identifier", "icmpv6.echo.identifier"}};
    memset((void *)names, 0, 4 * sizeof *names);
    for (size_t i = layout->layer_count; i-- > 0;)
        for (size_t k = 0; k < G_N_ELEMENTS(fields); k++)
            if (g_str_equal(layout->layers[i].proto->name, fields[k][0]))
                memcpy((void *)&names[k < 2 ? 0 : 2], (const void *)&fields[k][1], 2 * sizeof *names);
}

bool pks_endpoints_read(const uint8_t *frame, uint32_t size, pks_endpoints *endpoints)
{
    pks_layout layout;
    const char *names[4];
    pks_u128 values[4] = {0};
    pks_dissect(frame, size, &layout);
    pks_endpoint_fields(&layout, names);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        pks_place place;
        if (names[i] &&
            pks_layout_locate(&layout, frame, &(pks_field_ref){.field = pks_field_find(names[i]), .nth = 1},
                              &place))
            values[i] = pks_bits_get(frame, place);
    }
    *endpoints = (pks_endpoints){endpoints->stream,
                                 endpoints->frame_number,
                                 {(uint64_t)(values[0] >> 64), (uint64_t)values[0]},
                                 {(uint64_t)(values[1] >> 64), (uint64_t)values[1]},
                                 (uint64_t)values[2],
                                 (uint64_t)values[3]};
    return names[0];
}
