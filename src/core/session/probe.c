#include "session/probe.h"

#include "base/clock.h"
#include "engine/neighbour.h"
#include "traffic/render/originals.h"

#define PATIENCE_NS (3 * PKS_NS_PER_S) /* longer than the 2 s between a spanning tree's hellos */
#define LONG_PATIENCE_NS (60 * PKS_NS_PER_S)
#define BARE_ROUND_NS (300 * PKS_NS_PER_MS)
#define ROUND_NS (1000 * PKS_NS_PER_MS)
#define POLL_NS PKS_NS_PER_MS

enum {
    MAX_PROBED_STREAMS = 64,
    PROBES_PER_SECOND = 20,
    EXPERIMENTAL_ETHERTYPE = 0x88b5,
};

bool pks_path_wait_goes_on(pks_path_wait *wait, pks_session *session)
{
    if (wait->began_ns == 0)
        wait->began_ns = pks_monotonic_ns();
    uint64_t waited_ns = pks_monotonic_ns() - wait->began_ns;
    bool has_bounced = false;
    for (uint32_t i = 0; i < session->end_count; i++)
        has_bounced |= session->ends[i].has_bounced;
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

static pks_plan *plan_with_no_streams(const pks_plan *plan)
{
    pks_plan *probes = pks_plan_new();
    probes->base_dir = g_strdup(plan->base_dir);
    for (const char *const *key = (const char *const[]){"command", "force", "cpus", "seed", NULL}; *key;
         key++)
        pks_entries_set(probes->options, *key, pks_entries_get(plan->options, *key));
    return probes;
}

/* The stream's addresses and tags around the EtherType for experiments. These take nothing from a policer of
 * its own traffic, and no host answers them. Streams that are alike in these share one. */
static void add_bare_probe(pks_plan *probes, const pks_stream *stream, pks_original first, GHashTable *seen)
{
    uint8_t frame[PKS_ETH_HEADER_BYTES + PKS_MAX_VLAN_TAGS * PKS_VLAN_TAG_BYTES];
    uint32_t head_bytes =
        PKS_ETH_TYPE_OFFSET +
        pks_vlans_of_frame(first.head, MIN(first.size, first.head_bytes)).count * PKS_VLAN_TAG_BYTES;
    if (!g_hash_table_add(seen, pks_hex_format(first.head, head_bytes)))
        return;
    memcpy(frame, first.head, head_bytes);
    pks_store16(frame + head_bytes, EXPERIMENTAL_ETHERTYPE);
    g_autofree char *tags = pks_hex_format(frame + PKS_ETH_HEADER_BYTES, head_bytes - PKS_ETH_TYPE_OFFSET);
    g_autofree char *payload = g_strconcat("hex:", tags, "00", NULL);
    g_autofree char *type = g_strdup_printf("%u", pks_load16(frame + PKS_ETH_TYPE_OFFSET));
    pks_stream *probe = pks_plan_add_stream(probes, stream->name, "eth");
    pks_entries_set(probe->settings, "eth.dst", pks_format_mac(frame).text);
    pks_entries_set(probe->settings, "eth.src", pks_format_mac(frame + PKS_MAC_BYTES).text);
    pks_entries_set(probe->settings, "eth.type", type);
    pks_entries_set(probe->settings, "payload", payload);
    pks_entries_set(probe->settings, "size", "60");
}

/* For a path that takes only the real thing, such as a router. */
static void add_own_probe(pks_plan *probes, const pks_stream *stream)
{
    static const char *const timing_keys[] = {"count", "start", "burst", "burst-gap", "speed", "weight"};
    pks_stream *probe = pks_stream_copy(stream);
    for (size_t i = 0; i < G_N_ELEMENTS(timing_keys); i++)
        pks_entries_set(probe->settings, timing_keys[i], NULL);
    g_ptr_array_add(probes->streams, probe);
}

static bool add_probes(pks_legs *run, const pks_leg *leg, bool is_bare, uint64_t round_ns, GError **error)
{
    g_autoptr(pks_plan) probes = plan_with_no_streams(leg->plan);
    g_autoptr(pks_originals) originals = pks_originals_new(leg->program);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    uint32_t *origins = g_new(uint32_t, MAX_PROBED_STREAMS);
    for (uint32_t i = 0; i < leg->plan->streams->len && probes->streams->len < MAX_PROBED_STREAMS; i++) {
        pks_original first = pks_original_get(originals, i, 0, 0);
        origins[probes->streams->len] = leg->origins[i];
        if (first.size == 0 || pks_leg_destinations(leg, i) == 0)
            continue;
        if (is_bare)
            add_bare_probe(probes, leg->plan->streams->pdata[i], first, seen);
        else
            add_own_probe(probes, leg->plan->streams->pdata[i]);
    }
    pks_load load = {.total_pps = PROBES_PER_SECOND * probes->streams->len, .duration_ns = round_ns};
    return pks_legs_add(run, leg->direction, pks_load_apply(&load, probes, 0), origins, error);
}

typedef enum {
    BROKE_OFF,
    NONE_CAME,
    SOME_CAME,
    ALL_CAME,
} outcome;

static outcome outcome_of(const pks_legs *run)
{
    uint32_t heard = 0, streams = 0;
    for (const pks_leg *leg = run->legs; leg < run->legs + run->count; leg++)
        for (uint32_t i = 0; i < leg->rx->stream_count; i++, streams++)
            heard += leg->rx->streams[i].counts.frames + leg->rx->streams[i].counts.corrupted > 0;
    return run->failure ? BROKE_OFF : heard == streams ? ALL_CAME : heard ? SOME_CAME : NONE_CAME;
}

static outcome probe_round(const pks_legs *trial, bool is_bare, pks_path_wait *wait, GError **error)
{
    pks_session *session = trial->session;
    uint64_t round_ns = is_bare ? BARE_ROUND_NS : ROUND_NS;
    g_auto(pks_legs) run;
    pks_legs_init(&run, session);
    for (const pks_leg *leg = trial->legs; leg < trial->legs + trial->count; leg++)
        if (leg->direction < session->directions + session->written_directions &&
            !add_probes(&run, leg, is_bare, round_ns, error))
            return BROKE_OFF;
    if (run.count == 0)
        return ALL_CAME;
    if (!pks_legs_load(&run, error))
        return BROKE_OFF;

    pks_legs_start(&run, (pks_rx_setup){0});
    for (uint64_t end_ns = pks_monotonic_ns() + round_ns;
         pks_monotonic_ns() < end_ns && !session->progress.observer->should_stop();) {
        pks_sleep_ns(POLL_NS);
        pks_legs_poll(&run, true, false);
        if (outcome_of(&run) == ALL_CAME || run.failure)
            break;
    }
    pks_legs_finish_sending(&run);
    pks_legs_finish_receiving(&run, false);
    for (uint32_t i = 0; i < run.count; i++)
        session->probe_frames += run.legs[i].tx->total.frames;
    pks_rx_port_counts_add(session->probed, run.received);
    wait->hears_spanning_tree |= run.received->bpdus > 0;
    if (run.failure)
        g_propagate_error(error, g_error_copy(run.failure));
    return outcome_of(&run);
}

bool pks_probe_paths(const pks_legs *trial, GError **error)
{
    pks_session *session = trial->session;
    bool is_routed = false;
    for (uint32_t i = 0; i < session->written_directions; i++)
        is_routed |= session->directions[i].from->gateway != NULL;
    pks_path_wait wait = {0};
    outcome best = NONE_CAME, before;
    /* Where only some come: each named port gets the whole wait, and each VLAN, which may have its own tree,
     * a round. */
    do {
        before = best;
        if (!pks_path_wait_goes_on(&wait, session))
            return true;
        best = is_routed ? NONE_CAME : probe_round(trial, true, &wait, error);
        if (best == NONE_CAME || best == SOME_CAME)
            best = probe_round(trial, false, &wait, error);
    } while (best == NONE_CAME ||
             (best == SOME_CAME && (session->has_named_ports || (before == NONE_CAME && wait.has_told))));
    if (best != BROKE_OFF && wait.has_told)
        pks_warn(session->warnings, "the path began to forward after %s",
                 pks_format_duration((double)(pks_monotonic_ns() - wait.began_ns)).text);
    return best != BROKE_OFF;
}
