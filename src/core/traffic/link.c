#include "traffic/link.h"

#include <net/ethernet.h>

#include "base/bits.h"
#include "base/limits.h"

static uint32_t bytes_outside_mtu(const pks_link *link, const uint8_t *frame)
{
    bool tagged = pks_load16(frame + offsetof(struct ether_header, ether_type)) == ETHERTYPE_VLAN;
    return PKS_ETH_HEADER_BYTES + (link->allows_tag && tagged ? PKS_VLAN_TAG_BYTES : 0);
}

uint32_t pks_link_max_frame_bytes(const pks_link *link, const uint8_t *frame)
{
    return link->mtu ? link->mtu + bytes_outside_mtu(link, frame) : PKS_MAX_RECORD_BYTES;
}

bool pks_link_refuse_oversize(const pks_link *link, const char *what, const uint8_t *frame, uint32_t size,
                              bool may_segment, GError **error)
{
    uint32_t needed_mtu = size - bytes_outside_mtu(link, frame);
    g_autofree char *remedy =
        link->is_kernel && needed_mtu <= ETH_MAX_MTU
            ? g_strdup_printf("raise the MTU (ip link set %s mtu %u)", link->name, needed_mtu)
            : g_strdup("use smaller frames");
    return pks_fail_input(error, "%s is %u bytes but %s carries %u; %s or add oversize=skip%s", what, size,
                          link->name, pks_link_max_frame_bytes(link, frame), remedy,
                          may_segment ? ", or oversize=segment to cut up TCP and UDP super-frames" : "");
}
