/* The product's stated limits, and the sizes that Ethernet fixes. */
#pragma once

enum {
    PKS_MAC_BYTES = 6,
    PKS_ETH_TYPE_OFFSET = 2 * PKS_MAC_BYTES,
    PKS_ETH_HEADER_BYTES = 14,
    PKS_VLAN_TAG_BYTES = 4,
    PKS_MIN_FRAME_BYTES = 60,
    PKS_FCS_BYTES = 4,
    PKS_WIRE_OVERHEAD_BYTES = 24, /* FCS, preamble and the minimum gap */
    PKS_SIGNATURE_BYTES = 18,
    PKS_BATCH_FRAMES = 64, /* the most that a worker hands to a port at once */

    PKS_MAX_FRAME_BYTES = 65535,   /* built or resized */
    PKS_MAX_RECORD_BYTES = 262144, /* in a capture; libpcap's own limit */
    PKS_MAX_LAYERS = 16,
    PKS_MAX_STREAMS = 10000,
    PKS_MAX_PORTS = 64,
    PKS_MAX_THREADS = 64,
    PKS_MAX_LIST_VALUES = 65536,
    PKS_MAX_PLAN_BYTES = 16 << 20,
    PKS_MAX_CONTENT_BYTES = 1 << 30, /* of the payloads and size lists that differ between streams */
};
