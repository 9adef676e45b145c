/* The run options of the tests that use the kernel's sockets in place of ports. */
#include "plan/socket_config.h"

const pks_option pks_socket_options[] = {
    {"to", 0, PKS_VALUE_TEXT, PKS_FOR_SOCKETS, "ADDRESS", NULL, "Far end", "the far end's IP address or name",
     NULL},
    {"to-port", 0, PKS_VALUE_COUNT, PKS_FOR_STAMP, "N", "862", "Far port", "the reflector's UDP port", NULL},
    {"from", 0, PKS_VALUE_TEXT, PKS_FOR_SOCKETS, "ADDRESS", NULL, "Own address",
     "send from this address of this host, in place of the route's", NULL},
    {"dscp", 0, PKS_VALUE_COUNT, PKS_FOR_SOCKETS, "N", "0", "DSCP", "the DSCP of the test's packets", NULL},
    {"duration", 0, PKS_VALUE_DURATION, PKS_FOR_STAMP, "TIME", "10s", "Duration", "send for this time", NULL},
    {"count", 0, PKS_VALUE_COUNT, PKS_FOR_STAMP, "N", NULL, "Total frames", "send this many packets", NULL},
    {"rate", 0, PKS_VALUE_RATE, PKS_FOR_STAMP, "RATE", "10pps", "Total rate",
     "up to 10kpps and 100M; a router may drop what is over its reflector's own limit", NULL},
    {"length", 0, PKS_VALUE_BYTES, PKS_FOR_STAMP, "BYTES", "44", "Payload bytes",
     "the UDP payload of a packet: 44, or from 48 up with padding", NULL},
    {0},
};
