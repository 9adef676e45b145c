/* A plan compiled for one link. It is immutable, so workers share it. */
#pragma once

#include "plan/spec.h"
#include "traffic/link.h"

typedef struct pks_program pks_program;

/* What a stream, or the whole program, asks for. */
typedef struct {
    double pps, data_bps, wire_bps; /* the mean while it runs, of the paced streams; a ramp's top step */
    bool is_flat_out;               /* it, or one of its streams, has no rate */
    uint64_t frames;                /* at most this many; PKS_FOREVER if only time or the user ends it */
    uint64_t duration_ns;           /* expected; PKS_FOREVER if endless, 0 if it depends on the sender */
    uint32_t max_frame_bytes;
} pks_demand;

/* Uses the run options count, duration, rate, order, seed and gateway. Disabled streams are left out. */
pks_program *pks_program_compile(const pks_plan *plan, const pks_link *link, GPtrArray *warnings,
                                 GError **error);
void pks_program_free(pks_program *program);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_program, pks_program_free)

/* Gives a stream's frames this eth.dst, for a next hop that can be asked only once the port is started. No
 * checksum covers it. Call it before any worker runs, and not for a stream that sets eth.dst itself. */
void pks_program_set_destination(pks_program *program, uint32_t stream, const uint8_t *mac);
const uint8_t *pks_program_destination(const pks_program *program, uint32_t stream); /* NULL unless set so */

const pks_demand *pks_program_demand(const pks_program *program);
uint64_t pks_program_seed(const pks_program *program);

/* Why the program must run on one worker, or NULL if it need not. */
const char *pks_program_single_worker_reason(const pks_program *program);

uint32_t pks_program_stream_count(const pks_program *program);
const pks_stream_spec *pks_program_stream_spec(const pks_program *program, uint32_t stream);
const pks_demand *pks_program_stream_demand(const pks_program *program, uint32_t stream);

/* A stream's first frame with its layout, less any signature; NULL for a replay. For one thread only. */
const pks_frame *pks_program_stream_frame(const pks_program *program, uint32_t stream);

/* Whether the stream is a replay, and any of its frames has an IP header of this family. */
bool pks_program_stream_replays_ip(const pks_program *program, uint32_t stream, bool is_ipv6);

/* The value that spec->fields[field] has in frame `frame_number` (from 0) of a stream. */
pks_u128 pks_program_field_value(const pks_program *program, uint32_t stream, size_t field,
                                 uint64_t frame_number);

/* Of `workers` workers, the one that sends this frame. Each sends its share of a stream in order. */
static inline uint32_t pks_program_worker_of(uint32_t stream, uint64_t frame_number, uint32_t workers)
{
    return (uint32_t)((frame_number + stream) % workers);
}

/* The share by which a run may fall short of its rate. */
double pks_program_rate_tolerance(const pks_program *program);
