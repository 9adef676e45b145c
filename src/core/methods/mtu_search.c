/* Measuring one path. A size passes once each flow has delivered it, since the members of a bundle may
 * differ, and a lost frame proves nothing by itself. */
#include <net/ethernet.h>

#include "agent/probe_frames.h"
#include "base/clock.h"
#include "methods/mtu.h"
#include "methods/probing.h"

#define TOP_PPS 1000.0
#define TOP_BPS 50e6
#define LEAST_BPS 250e3
#define LEAST_SLACK_NS (50 * PKS_NS_PER_MS)
#define MOST_SLACK_NS (2 * PKS_NS_PER_S)
#define LONG_PATIENCE_NS (400 * PKS_NS_PER_MS)

enum {
    ROUND_FRAMES = 64, /* so that a uint64_t has a bit for each of their flows */
    MAX_ROUNDS = 10,
    MAX_SEARCHES = 3,
    SLOWING = 4,
    QUIET_FRAMES = 4,
};

void pks_size_search_guess(pks_size_search *search, uint32_t bytes)
{
    bool is_new = bytes >= search->passed && bytes < search->failed;
    for (uint32_t i = 0; i < search->guess_count; i++)
        is_new &= search->guesses[i] != bytes;
    if (is_new && search->guess_count < G_N_ELEMENTS(search->guesses))
        search->guesses[search->guess_count++] = bytes;
}

uint32_t pks_size_search_next(const pks_size_search *search)
{
    if (search->failed <= search->passed + 1)
        return 0;
    for (uint32_t i = search->guess_count; i-- > 0;)
        if (search->guesses[i] >= search->passed && search->guesses[i] < search->failed)
            return MAX(search->guesses[i], search->passed + 1);
    return search->passed + (search->failed - search->passed) / 2;
}

typedef enum {
    ENDED, /* by a stop or a failure */
    UNCLEAR,
    STOPPED,
    CARRIED,
} outcome;

typedef struct {
    pks_procedure *procedure;
    pks_session *session;
    pks_mtu_path *path;
    pks_size_search search;
    double slowness; /* what the rate is divided by, for a policer */
    uint64_t patience_ns, slack_ns;
    uint64_t dead_flows;   /* that carry nothing at any size */
    uint64_t narrow_flows; /* that have stopped a size which others carried */
    bool is_routed;
    char *doubt;      /* the judge's, about the last round that the tester spoilt */
    pks_trial *trial; /* the last round */
} prober;

static void prober_clear(prober *p)
{
    g_free(p->doubt);
    pks_trial_free(p->trial);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(prober, prober_clear)

static const pks_rx_stream *arrivals(const prober *p)
{
    return p->trial->run.legs->rx->streams;
}

/* Of the last round. */
static uint64_t lost_flows(const prober *p)
{
    const pks_rx_stream *rx = arrivals(p);
    uint64_t flows = 0;
    for (uint32_t i = 0; i < MIN(rx->flow_count, ROUND_FRAMES); i++)
        flows |= (uint64_t)(rx->flows[i].lost >= rx->flows[i].sent) << i;
    return flows & ~p->dead_flows;
}

/* A router sends few errors a second, so one that names this limit is kept from any round. */
static void hear_answer(prober *p, uint32_t bytes)
{
    const pks_snapshot *snapshot = &p->path->from->snapshot;
    const pks_rx_results *heard = snapshot->rx ? snapshot->rx->pdata[0] : NULL;
    pks_mtu_path *path = p->path;
    if (!heard || !heard->icmp_error || (!heard->icmp_mtu && bytes != path->least_bytes))
        return;
    if (bytes != p->search.passed + 1 && path->icmp_mtu && path->icmp_mtu <= heard->icmp_mtu)
        return;
    g_free(path->icmp_error);
    path->icmp_error = g_strdup(heard->icmp_error);
    path->icmp_mtu = (uint32_t)MIN(heard->icmp_mtu, PKS_MAX_FRAME_BYTES);
    pks_size_search_guess(&p->search, path->icmp_mtu + path->header_bytes);
}

static double round_pps(const prober *p, uint32_t bytes)
{
    double bits = 8.0 * (bytes + PKS_WIRE_OVERHEAD_BYTES), bps = MIN(TOP_BPS, TOP_PPS * bits);
    bps = MAX(bps / p->slowness, MIN(bps, LEAST_BPS));
    return (p->session->line_bps ? MIN(bps, (double)p->session->line_bps / 2) : bps) / bits;
}

static bool send_round(prober *p, pks_probe_kind kind, uint32_t bytes, uint64_t patience_ns)
{
    g_autofree char *phase = g_strdup_printf("Stream %s, %u bytes", p->path->stream->spec->name, bytes);
    pks_probing probing = {.phase = phase,
                           .stream = (uint32_t)(p->path->stream - pks_config_stream(p->session->config, 0)),
                           .probe = {kind, bytes},
                           .frames = ROUND_FRAMES,
                           .pps = round_pps(p, bytes),
                           .slack_ns = p->slack_ns,
                           .patience_ns = patience_ns};
    pks_trial_free(p->trial);
    if ((p->trial = pks_procedure_probe(p->procedure, p->session, &probing)))
        hear_answer(p, bytes);
    return p->trial;
}

/* A virtual wire refuses a frame that its other end is too small for, and that is an answer. */
static bool is_spoilt(prober *p)
{
    const pks_leg *leg = p->trial->run.legs;
    bool is_refused = !leg->tx->total.frames && (leg->tx->port_full_ns || leg->tx->total.failed);
    if (is_refused || (leg->tx->total.frames && !(p->trial->findings & PKS_FOUND_TESTER_DROPS)))
        return false;
    g_free(p->doubt);
    p->doubt = g_strdup(p->trial->reasons->len ? p->trial->reasons->pdata[p->trial->reasons->len - 1] : NULL);
    return true;
}

/* The first frames came, from a full bucket, and most of the last did not. */
static bool looks_policed(uint64_t lost)
{
    return !(lost & 0xff) && __builtin_popcountll(lost >> 48) >= 12;
}

typedef struct {
    uint64_t frames, damaged, lost_flows;
} arrived;

/* Chance and a policer take other flows at each rate; a narrow member of a bundle takes the same ones. So a
 * round that loses some is followed by a slower one, for as long as that helps. */
static outcome try_size(prober *p, uint32_t bytes, uint64_t patience_ns)
{
    uint64_t unproven = UINT64_MAX;
    arrived before = {0};
    bool has_slowed = false, may_slow = true;
    g_clear_pointer(&p->doubt, g_free);
    for (int round = 0; round < MAX_ROUNDS; round++) {
        if (!send_round(p, PKS_PROBE_WHOLE, bytes, patience_ns))
            return ENDED;
        arrived now = {arrivals(p)->counts.frames, arrivals(p)->counts.corrupted, lost_flows(p)};
        uint64_t sent = p->trial->run.legs->tx->total.frames;
        if (!patience_ns && now.frames)
            patience_ns = pks_probing_patience_ns(p->session, p->trial);
        if (sent && sent < ROUND_FRAMES && now.frames) {
            p->slack_ns = MIN(SLOWING * p->slack_ns, MOST_SLACK_NS);
            continue;
        }
        bool is_carried = now.frames && !now.damaged && !(unproven &= now.lost_flows);
        if (!is_carried && is_spoilt(p))
            continue;
        if (has_slowed && now.frames <= before.frames + before.frames / 3 && !looks_policed(now.lost_flows)) {
            p->slowness /= SLOWING;
            may_slow = false;
        }
        if (is_carried)
            return CARRIED;
        if (!now.frames && !before.frames)
            return STOPPED;
        bool is_as_before = now.damaged ? now.damaged == before.damaged : now.lost_flows == before.lost_flows;
        if (now.frames && (now.damaged || unproven == now.lost_flows) &&
            ((is_as_before && !may_slow) || (now.lost_flows && now.lost_flows == p->narrow_flows))) {
            p->narrow_flows = now.lost_flows;
            return STOPPED;
        }
        has_slowed = may_slow || round == MAX_ROUNDS / 2;
        p->slowness *= has_slowed ? SLOWING : 1;
        before = now.frames ? now : before;
    }
    return UNCLEAR;
}

static char *give_up(prober *p, outcome result, uint32_t bytes)
{
    if (result == ENDED)
        return NULL;
    return p->doubt ? g_strdup_printf("at %u bytes %s", bytes, p->doubt)
                    : g_strdup_printf("frames of %u bytes are lost too often to tell whether they fit; run "
                                      "pktsmith test to see the loss",
                                      bytes);
}

static outcome try_smallest(prober *p)
{
    pks_mtu_path *path = p->path;
    outcome result = try_size(p, path->least_bytes, 0);
    if (result == STOPPED && p->narrow_flows) {
        p->dead_flows = p->narrow_flows;
        p->narrow_flows = 0;
        pks_warn(p->session->warnings,
                 "stream %s: %d of %u flows carry no frame of any size, and were left out; run pktsmith test "
                 "to see which",
                 path->stream->spec->name, __builtin_popcountll(p->dead_flows), path->flows);
        result = CARRIED;
    }
    if (result != CARRIED)
        return result;
    p->patience_ns = pks_probing_patience_ns(p->session, p->trial);
    for (uint32_t i = 0; i < arrivals(p)->change_count; i++)
        p->is_routed |= g_strv_contains((const char *const[]){"ip.ttl", "ipv6.hlim", NULL},
                                        arrivals(p)->changes[i].field);
    return CARRIED;
}

static bool came_in_pieces(const prober *p)
{
    const pks_leg *leg = p->trial->run.legs;
    return leg->rx->fragments &&
           2 * leg->rx->fragments + leg->rx->streams->counts.frames >= leg->tx->total.frames;
}

/* From a round of frames that were one byte too large. */
static void read_fate(prober *p, bool is_answered)
{
    pks_mtu_path *path = p->path;
    path->narrow_flows = arrivals(p)->counts.frames && lost_flows(p)
                             ? (uint32_t)__builtin_popcountll(lost_flows(p))
                             : path->flows;
    path->fate = came_in_pieces(p)                                     ? PKS_FATE_FRAGMENTED
                 : is_answered                                         ? PKS_FATE_ANSWERED
                 : arrivals(p)->counts.corrupted                       ? PKS_FATE_DAMAGED
                 : p->is_routed && !path->from->config->addresses->len ? PKS_FATE_UNHEARD
                                                                       : PKS_FATE_BLACK_HOLE;
    path->fragments_if_allowed = path->fate == PKS_FATE_FRAGMENTED;
}

/* The search waits briefly and trusts a silence, so its answer is tried again: one byte more with patience,
 * and then the size itself, which shows that the path was still up. UNCLEAR with `*bytes` at 0 asks for a new
 * search. */
static outcome confirm(prober *p, uint32_t *bytes)
{
    pks_mtu_path *path = p->path;
    uint32_t passed = p->search.passed;
    uint64_t patience_ns = MIN(MAX(2 * p->patience_ns, LONG_PATIENCE_NS), p->session->config->settle_ns);
    outcome result = try_size(p, *bytes = passed + 1, patience_ns);
    if (result == CARRIED) {
        p->search.passed++;
        p->patience_ns = patience_ns;
        *bytes = 0;
    }
    if (result != STOPPED)
        return MIN(result, UNCLEAR);
    const GPtrArray *heard = path->from->snapshot.rx;
    read_fate(p, (heard && ((const pks_rx_results *)heard->pdata[0])->icmp_mtu) ||
                     (path->icmp_mtu && path->icmp_mtu + path->header_bytes == passed));
    const pks_leg *leg = p->trial->run.legs;
    bool came_unsigned = path->fate <= PKS_FATE_UNHEARD && leg->rx->foreign >= ROUND_FRAMES;
    if (!path->fragments_if_allowed && pks_probe_may_be_fragmented(path->stream->spec)) {
        if (!send_round(p, PKS_PROBE_FRAGMENTABLE, passed + 1, p->patience_ns))
            return ENDED;
        path->fragments_if_allowed = came_in_pieces(p);
    }
    result = try_size(p, *bytes = passed, patience_ns);
    /* A frame that is cut short loses its signature, and only a quiet path tells it from other traffic. */
    if (result == CARRIED && came_unsigned && p->trial->run.legs->rx->foreign < QUIET_FRAMES)
        path->fate = PKS_FATE_DAMAGED;
    if (result != STOPPED)
        return result;
    p->search.passed = path->least_bytes;
    *bytes = 0;
    return UNCLEAR;
}

static outcome narrow_down(prober *p, uint32_t *bytes)
{
    while ((*bytes = pks_size_search_next(&p->search))) {
        outcome result = try_size(p, *bytes, p->patience_ns);
        if (result < STOPPED)
            return result;
        *(result == CARRIED ? &p->search.passed : &p->search.failed) = *bytes;
        pks_progress_tell(&p->session->progress, "Stream %s%s, %u bytes: %s", p->path->stream->spec->name,
                          pks_end_is_way_back(&p->session->bed, p->path->from) ? ", reverse" : "", *bytes,
                          result == CARRIED ? "carried" : "not carried");
    }
    return p->search.passed == p->path->top_bytes ? CARRIED : confirm(p, bytes);
}

char *pks_mtu_measure(pks_procedure *procedure, pks_session *session, pks_mtu_path *path,
                      uint32_t likely_bytes)
{
    g_auto(prober) p = {.procedure = procedure,
                        .session = session,
                        .path = path,
                        .slowness = 1,
                        .slack_ns = LEAST_SLACK_NS,
                        .is_routed = path->from->config->gateways->len};
    uint32_t bytes = path->least_bytes;
    outcome result = try_smallest(&p);
    if (result == STOPPED) {
        path->verdict = PKS_FAIL;
        const char *answer = path->icmp_error ?: session->probed->icmp_error;
        return answer
                   ? g_strdup_printf("no frame of %u bytes arrived: %s", bytes, answer)
                   : g_strdup_printf("no frame of %u bytes arrived; check the cabling, the VLAN and, through "
                                     "a router, --gateway and --rx-address",
                                     bytes);
    }
    if (result != CARRIED)
        return give_up(&p, result, bytes);
    p.search.passed = path->least_bytes;
    for (int attempt = 0; attempt < MAX_SEARCHES; attempt++) {
        p.search = (pks_size_search){.passed = p.search.passed, .failed = path->top_bytes + 1};
        pks_size_search_guess(&p.search, ETH_DATA_LEN + path->header_bytes);
        pks_size_search_guess(&p.search, path->top_bytes);
        pks_size_search_guess(&p.search, likely_bytes);
        if ((result = narrow_down(&p, &bytes)) == CARRIED) {
            path->max_frame_bytes = p.search.passed;
            path->limit = p.search.passed < path->top_bytes ? PKS_MTU_OF_LINK
                          : path->narrowest                 ? PKS_MTU_OF_TESTER
                                                            : PKS_MTU_OF_OPTION;
            return NULL;
        }
        if (result == ENDED || bytes)
            return give_up(&p, result, bytes);
    }
    return g_strdup("the sizes that got through kept changing; run pktsmith test to see whether the path is "
                    "steady");
}
