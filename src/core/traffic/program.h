/* A port's streams, compiled for its link. It is immutable, so workers share it. */
#pragma once

#include "plan/config/config.h"
#include "traffic/link.h"

typedef struct pks_program pks_program;

/* What a stream, or the whole program, asks for. */
typedef struct {
    double pps, data_bps, wire_bps; /* the mean while it runs, of the paced streams; a ramp's top step */
    bool is_flat_out;               /* it, or one of its streams, has no rate */
    uint64_t frames;                /* at most this many; PKS_FOREVER if only time or the user ends it */
    uint64_t duration_ns;           /* expected; PKS_FOREVER if endless, 0 if it depends on the sender */
    uint32_t max_frame_bytes;
} pks_intended_load;

/* In `stream_pps`: the stream keeps its own pace, or takes its share of `total_pps`. */
#define PKS_AS_WRITTEN (-1.0)

typedef enum {
    PKS_NO_PROBE,
    PKS_PROBE_OWN,          /* the stream's frames as they are */
    PKS_PROBE_WHOLE,        /* the same at a size, with IPv4's DF flag set */
    PKS_PROBE_FRAGMENTABLE, /* and with it clear */
    PKS_PROBE_CONTROL,      /* a control protocol's message, with the stream's source and tags */
} pks_probe_kind;

/* What one stream sends, in one direction, to try its path. */
typedef struct {
    pks_probe_kind kind;
    uint32_t value; /* the size, or a place in pks_control_protocols */
} pks_probe;

/* What one run changes in a port's streams. Zeroed, it changes nothing. Where it gives rates, they take the
 * place of the config's rate, count and order. */
typedef struct {
    uint32_t frame_bytes;     /* for every stream, without the FCS */
    bool is_bare;             /* only each stream's Ethernet header and tags, to probe its path */
    double total_pps;         /* shared by weight */
    const double *stream_pps; /* one for each stream; 0 leaves it out */
    uint64_t fill_bps;        /* shared by the streams that have no pace */
    uint64_t duration_ns, count;
    bool halves_rate; /* half way through */
    bool never_catches_up;
    pks_probe probe;
} pks_load;

/* What the streams (pks_stream_spec) send, but not when: a program to make others from, which does not run.
 * The specs outlive them all, unchanged. */
pks_program *pks_program_compile_content(const GPtrArray *specs, const pks_send_options *options,
                                         bool has_gateway, const pks_link *link, GPtrArray *warnings,
                                         GError **error);

/* Gives content its timing, and shares all else with it. Of the load, it leaves out what changes content. */
pks_program *pks_program_time(pks_program *content, const pks_load *load, const pks_link *link,
                              GError **error);

/* Adds what is doubtful about its timing. */
void pks_program_warn(const pks_program *program, GPtrArray *warnings);

/* Both steps, for a look at all of a plan's streams as they are written. */
pks_program *pks_program_compile(const pks_plan *plan, const pks_link *link, GPtrArray *warnings,
                                 GError **error);
void pks_program_free(pks_program *program);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_program, pks_program_free)

/* Gives a stream's frames this eth.dst, for a next hop that can be asked only once the port is started. No
 * checksum covers it. Call it on content that has no program, and not for a stream that sets eth.dst. */
void pks_program_set_destination(pks_program *program, uint32_t stream, const uint8_t *mac);
const uint8_t *pks_program_destination(const pks_program *program, uint32_t stream); /* NULL unless set so */

/* Makes the two halves of a split capture take turns in their next run. */
bool pks_program_pair_halves(pks_program *program, uint32_t stream, pks_program *other, uint32_t other_stream,
                             GError **error);

const pks_intended_load *pks_program_intended_load(const pks_program *program);
const pks_send_options *pks_program_options(const pks_program *program);

/* Why the program must run on one worker, or NULL if it need not. */
const char *pks_program_single_worker_reason(const pks_program *program);

/* More would have nothing to send, since each flow of a replay has one. */
uint32_t pks_program_max_workers(const pks_program *program);

uint32_t pks_program_stream_count(const pks_program *program);
const pks_stream_spec *pks_program_stream_spec(const pks_program *program, uint32_t stream);
const pks_intended_load *pks_program_stream_intended_load(const pks_program *program, uint32_t stream);

/* A stream's first frame with its layout, less any signature; NULL for a replay. For one thread only. */
const pks_frame *pks_program_stream_frame(const pks_program *program, uint32_t stream);

/* Whether the stream is a replay, and any of its frames has an IP header of this family. */
bool pks_program_stream_replays_ip(const pks_program *program, uint32_t stream, bool is_ipv6);

/* The value that spec->fields[field] has in frame `frame_number` (from 0) of a stream. */
pks_u128 pks_program_field_value(const pks_program *program, uint32_t stream, size_t field,
                                 uint64_t frame_number);

/* Of `workers` workers, the one that sends this frame of a template. Each sends its share in order. */
static inline uint32_t pks_program_worker_of(uint32_t stream, uint64_t frame_number, uint32_t workers)
{
    return (uint32_t)((frame_number + stream) % workers);
}

/* The other way round: the number of a worker's frame `sequence`. */
static inline uint64_t pks_program_frame_of(uint32_t stream, uint32_t worker, uint32_t workers,
                                            uint64_t sequence)
{
    return workers == 1 ? sequence : sequence * workers + (worker + workers - stream % workers) % workers;
}
