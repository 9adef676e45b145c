#include "session/probe.h"

#include "base/clock.h"
#include "session/loop.h"

#define PATIENCE_NS (3 * PKS_NS_PER_S) /* longer than the 2 s between a spanning tree's hellos */
#define LONG_PATIENCE_NS (60 * PKS_NS_PER_S)
#define BARE_ROUND_NS (300 * PKS_NS_PER_MS)
#define ROUND_NS (1000 * PKS_NS_PER_MS)

enum {
    MAX_PROBED_STREAMS = 64,
    PROBES_PER_SECOND = 20,
};

bool pks_path_wait_goes_on(pks_path_wait *wait, pks_session *session)
{
    if (wait->began_ns == 0)
        wait->began_ns = pks_monotonic_ns();
    uint64_t waited_ns = pks_monotonic_ns() - wait->began_ns;
    bool has_bounced = false;
    PKS_FOR_EACH_END (end, &session->bed)
        has_bounced |= end->has_bounced;
    bool is_patient = has_bounced || wait->hears_spanning_tree;
    if (is_patient && !wait->has_told && waited_ns >= ROUND_NS) {
        pks_progress_tell(&session->progress,
                          "No frame gets through yet, and %s; waiting for up to a minute.",
                          wait->hears_spanning_tree ? "spanning tree is heard" : "the link has just come up");
        wait->has_told = true;
    }
    return waited_ns < (is_patient ? LONG_PATIENCE_NS : PATIENCE_NS) &&
           !session->progress.observer->should_stop();
}

/* Bare probes go where a stream's own frames would, and streams that are alike in that share one. The
 * stream's own are for a path that takes only the real thing, such as a router. */
static bool add_probes(pks_run *run, const pks_leg *leg, pks_load load, GError **error)
{
    g_autofree double *pps = g_new0(double, leg->from->config->stream_count);
    g_autoptr(GHashTable) seen =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    for (uint32_t i = 0, count = 0; i < leg->stream_count && count < MAX_PROBED_STREAMS; i++) {
        GBytes *header = leg->streams[i]->to ? pks_stream_link_header(leg->program, i) : NULL;
        if (!header || (!g_hash_table_add(seen, header) && load.is_bare))
            continue;
        pps[leg->streams[i] - pks_end_stream(run->bed, leg->from, 0)] = PROBES_PER_SECOND;
        count++;
        load.total_pps += load.is_bare ? PROBES_PER_SECOND : 0;
    }
    load.stream_pps = pps;
    load.frame_bytes = leg->load.frame_bytes;
    return pks_run_add(run, leg->from, &load, true, error);
}

typedef enum {
    BROKE_OFF,
    NONE_CAME,
    SOME_CAME,
    ALL_CAME,
} outcome;

typedef enum {
    BARE,
    OWN_FRAMES,
    WAY_BACK,
} probe_kind;

static outcome outcome_of(const pks_run *run)
{
    uint32_t heard = 0, streams = 0;
    PKS_FOR_EACH_LEG (leg, run)
        for (uint32_t i = 0; i < leg->stream_count; i++, streams++)
            heard += leg->rx->streams[i].counts.frames + leg->rx->streams[i].counts.corrupted > 0;
    return run->failure ? BROKE_OFF : heard == streams ? ALL_CAME : heard ? SOME_CAME : NONE_CAME;
}

static bool all_came(G_GNUC_UNUSED void *context, const pks_run *run, G_GNUC_UNUSED uint64_t waited_ns)
{
    return outcome_of(run) == ALL_CAME;
}

static outcome probe_round(pks_session *session, const pks_run *trial, probe_kind kind, pks_path_wait *wait,
                           GError **error)
{
    pks_load load = {.is_bare = kind == BARE, .duration_ns = kind == BARE ? BARE_ROUND_NS : ROUND_NS};
    g_auto(pks_run) run;
    pks_session_new_run(session, &run);
    PKS_FOR_EACH_LEG (leg, trial)
        if (pks_end_is_way_back(run.bed, leg->from) == (kind == WAY_BACK) &&
            !add_probes(&run, leg, load, error))
            return BROKE_OFF;
    if (run.count && !pks_session_run(session, &run, &(pks_loop){.is_over = all_came}, error))
        return BROKE_OFF;
    PKS_FOR_EACH_LEG (leg, &run)
        session->probe_frames += leg->tx->total.frames;
    pks_rx_port_counts_add(session->probed, run.received);
    wait->hears_spanning_tree |= run.received->bpdus > 0;
    if (run.failure)
        g_propagate_error(error, g_error_copy(run.failure));
    return outcome_of(&run);
}

bool pks_probe_paths(pks_session *session, const pks_load *load, GError **error)
{
    /* Without learning frames, the probes would be flooded. */
    g_auto(pks_run) trial;
    if (!pks_session_plan_run(session, load, &trial, error) || !pks_session_announce(session, &trial, error))
        return false;
    bool is_routed = false;
    PKS_FOR_EACH_LEG (leg, &trial)
        is_routed |= leg->from->config->gateways->len && !pks_end_is_way_back(trial.bed, leg->from);
    pks_path_wait wait = {0};
    outcome best = NONE_CAME, before;
    /* Where only some come: each named port gets the whole wait, and each VLAN, which may have its own tree,
     * a round. */
    do {
        before = best;
        if (!pks_path_wait_goes_on(&wait, session))
            return true;
        best = is_routed ? NONE_CAME : probe_round(session, &trial, BARE, &wait, error);
        if (best == NONE_CAME || best == SOME_CAME)
            best = probe_round(session, &trial, OWN_FRAMES, &wait, error);
    } while (best == NONE_CAME || (best == SOME_CAME && (session->config->has_named_ports ||
                                                         (before == NONE_CAME && wait.has_told))));
    if (best != BROKE_OFF && wait.has_told)
        pks_warn(session->warnings, "the path began to forward after %s",
                 pks_format_duration((double)(pks_monotonic_ns() - wait.began_ns)).text);
    if (best != BROKE_OFF && is_routed && session->config->is_bidirectional) {
        best = probe_round(session, &trial, WAY_BACK, &wait, error);
        session->takes_only_replies = best != ALL_CAME;
    }
    return best != BROKE_OFF;
}
