/* Makes the plans that the ends send from the plan that the user wrote. */
#pragma once

#include "traffic/program.h"

/* What one trial changes in the streams. Zeroed, it changes nothing. */
typedef struct {
    uint32_t frame_bytes;     /* for every stream, without the FCS */
    double total_pps;         /* shared by weight */
    const double *stream_pps; /* one for each stream; 0 leaves it out */
    uint64_t duration_ns, count;
    bool never_catches_up;
} pks_load;

/* A copy with only the enabled streams, and only the options that shape sending. It refuses a source that
 * cannot be read more than once. */
pks_plan *pks_sending_plan_new(const pks_plan *plan, GError **error);

/* `first_stream` is the place of the plan's first in `stream_pps`. */
pks_plan *pks_load_apply(const pks_load *load, const pks_plan *plan, uint32_t first_stream);

/* The key among rate, data-rate, gap and ipg that a stream gives, or NULL. */
const char *pks_stream_pace_key(const pks_stream *stream);

/* Where a direction's frames come from and go to. Any member may be NULL. */
typedef struct {
    const uint8_t *source_mac, *destination_mac;
    const char *source_addresses, *destination_addresses; /* IPv4 and IPv6, with commas between */
} pks_route;

/* The streams of a test that names none. Their source addresses give way to a route's. */
#define PKS_TEST_SOURCES "198.18.0.2..198.18.0.129"
#define PKS_TEST_STREAM "eth/ip/udp ip.src=" PKS_TEST_SOURCES

/* Fills in the addresses that a stream leaves open. `program` was compiled from its plan. */
void pks_load_address_stream(pks_stream *stream, const pks_program *program, uint32_t index,
                             const pks_route *route);

/* For a routed stream: refuses one that is left to go to an address of the other IP version. */
bool pks_load_check_family(const pks_program *program, uint32_t index, const pks_route *route,
                           GError **error);

/* Gives the streams that name no eth.src one that is not `mac`, for a card that discards its own frames. */
void pks_plan_avoid_source(pks_plan *plan, const pks_program *program, const uint8_t *mac);

/* Turns the streams round: IP addresses change places, and so do MAC addresses if the user gave both. */
void pks_plan_reverse(pks_plan *plan, const pks_program *program, const pks_route *route_back);

/* For streams that were turned round and go through a router: refuses those with no address to go back to. */
bool pks_plan_check_way_back(const pks_plan *reversed, const pks_program *program, GError **error);
