/* The decisions that come before a run: how many workers, what kind of port, and whether it is safe. */
#include "engine/sender.h"

#include <math.h>

#include "base/clock.h"
#include "plan/spec_edit.h"
#include "traffic/compiled.h"

/* Up to this, a run is slow: it stays visible to local captures and passes the default-route guard. */
static const double SLOW_BPS = 100e6;

enum {
    FLOOD_FRAMES = 10000,    /* fewer are over in a moment */
    HANDFUL_OF_FRAMES = 100, /* too few to matter, however fast they go */
    SHORT_RUN_FRAMES = 1000,
    /* Several workers give up the order between flows, which a shorter run is not worth. */
    MIN_FRAMES_FOR_WORKERS = 10000000,
    MAX_AUTO_THREADS = 8,
};

/* Cautious guesses at one worker's cost for a frame, which leave room to catch up. */
static double cores_needed(const pks_intended_load *intended, const pks_link *link)
{
    double frame_ns = link->is_kernel ? 2000 : 25;
    double byte_ns = link->is_kernel ? 0.25 : 0;
    return (intended->pps * frame_ns + intended->data_bps / 8 * byte_ns) / (double)PKS_NS_PER_S;
}

static uint32_t auto_threads(const pks_program *program, const pks_port_info *port, uint32_t limit)
{
    const pks_intended_load *intended = &program->intended;
    limit = MIN(MIN(limit, MAX_AUTO_THREADS), MIN(port->useful_tx_queues, pks_cpus_count(NULL, NULL)));
    if (intended->frames < MIN_FRAMES_FOR_WORKERS)
        return 1;
    double wanted = intended->is_flat_out ? limit : ceil(cores_needed(intended, &port->link));
    return (uint32_t)MAX(1, MIN(wanted, limit));
}

uint32_t pks_sender_threads(const pks_program *program, const pks_port_info *port, const char *cpus,
                            uint32_t limit, GPtrArray *warnings, GError **error)
{
    uint32_t asked = program->options.threads, listed = cpus ? pks_cpus_count(cpus, error) : 0;
    if (cpus && !listed)
        return 0;
    uint32_t wanted = asked ?: listed ?: auto_threads(program, port, limit);
    const char *reason = pks_program_single_worker_reason(program);
    uint32_t queues = MIN(port->max_tx_queues, PKS_MAX_THREADS);
    uint32_t threads = reason ? 1 : MIN(wanted, MIN(queues, pks_program_max_workers(program)));
    if (threads >= asked || port->link.is_offline)
        return threads;
    if (reason)
        pks_warn(warnings, "sending on one thread, because %s", reason);
    else if (threads < queues)
        pks_warn(warnings,
                 "sending on %u of the %u threads asked for, because a replay gives each whole flows, and "
                 "has no more",
                 threads, asked);
    else
        pks_warn(warnings, "sending on %u of the %u threads asked for, because %s has no more queues",
                 threads, asked, port->link.name);
    return threads;
}

static bool is_slow(const pks_intended_load *intended)
{
    return !intended->is_flat_out && intended->wire_bps <= SLOW_BPS * (1 + 1e-9);
}

pks_port_needs pks_sender_port_needs(const pks_program *program, uint32_t threads)
{
    return (pks_port_needs){
        .tx_queues = threads,
        .max_frame_bytes = MAX(program->intended.max_frame_bytes, PKS_MIN_FRAME_BYTES),
        .is_slow = is_slow(&program->intended) || program->intended.frames <= SHORT_RUN_FRAMES,
    };
}

bool pks_sender_check_guard(const pks_program *program, const pks_port_info *port, GError **error)
{
    const pks_intended_load *intended = &program->intended;
    bool has_own_rate = false;
    for (uint32_t i = 0; i < program->stream_count; i++)
        has_own_rate |= program->streams[i].spec->pace != PKS_PACE_UNSET;
    bool is_endless = intended->frames == PKS_FOREVER && intended->duration_ns == PKS_FOREVER;
    bool is_mild = is_slow(intended) ||
                   (!has_own_rate && intended->is_flat_out && intended->frames <= HANDFUL_OF_FRAMES);
    if (!port->holds_default_route || (is_mild && !is_endless))
        return true;
    return pks_fail(error, PKS_ERROR_GUARD,
                    "%s holds the default route, and a run %s could cut this machine off; %s, or add --force",
                    port->link.name, is_endless ? "with no end" : "above 100 Mbit/s",
                    is_endless ? "limit it with --duration or --count" : "lower the rate");
}

bool pks_sender_check_new_rate(const pks_program *program, const pks_port_info *port, double wire_bps,
                               bool is_flat_out, GError **error)
{
    const pks_link *link = &port->link;
    if (program->options.is_forced)
        return true;
    if (port->holds_default_route &&
        !is_slow(&(pks_intended_load){.wire_bps = wire_bps, .is_flat_out = is_flat_out}))
        return pks_fail(
            error, PKS_ERROR_GUARD,
            "%s holds the default route, and a run above 100 Mbit/s could cut this machine off; ask "
            "for less, or start it with --force",
            link->name);
    return !link->speed_bps || link->speed_is_nominal || wire_bps <= (double)link->speed_bps * (1 + 1e-9) ||
           pks_fail_input(
               error, "the streams would ask for %s, which is above the link speed of %s, %s; ask for less",
               pks_format_bps(wire_bps).text, link->name, pks_format_bps((double)link->speed_bps).text);
}

void pks_sender_warn_of_flooding(const pks_program *program, GPtrArray *warnings)
{
    const pks_field *destination = pks_field_find("eth.dst");
    pks_u128 default_mac;
    if (program->link.is_offline || program->has_gateway || is_slow(&program->intended) ||
        program->intended.frames <= FLOOD_FRAMES ||
        !pks_field_parse(destination, destination->default_text, &default_mac, NULL))
        return;
    for (uint32_t i = 0; i < program->stream_count; i++) {
        const pks_frame *frame = pks_program_stream_frame(program, i);
        if (frame && pks_bits_get(frame->bytes, (pks_place){0, 48}) == default_mac &&
            !pks_spec_field(program->streams[i].spec, "eth.dst", 1)) {
            pks_warn(warnings,
                     "frames go to the default address %s, which a switch floods to all its ports; set "
                     "eth.dst to the far end's, or name a gateway",
                     destination->default_text);
            return;
        }
    }
}
