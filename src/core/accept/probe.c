#include "accept/probe.h"

#include "base/clock.h"
#include "engine/neighbour.h"
#include "traffic/originals.h"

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

bool pks_path_wait_goes_on(pks_path_wait *wait, pks_rig *rig)
{
    if (wait->began_ns == 0)
        wait->began_ns = pks_monotonic_ns();
    uint64_t waited_ns = pks_monotonic_ns() - wait->began_ns;
    bool has_bounced = pks_end_get_facts(rig->tx)->has_bounced || pks_end_get_facts(rig->rx)->has_bounced;
    bool is_patient = has_bounced || wait->hears_spanning_tree;
    if (is_patient && !wait->has_told && waited_ns >= ROUND_NS) {
        pks_progress_tell(&rig->progress, "No frame gets through yet, and %s; waiting for up to a minute.",
                          wait->hears_spanning_tree ? "spanning tree is heard" : "the link has just come up");
        wait->has_told = true;
    }
    return waited_ns < (is_patient ? LONG_PATIENCE_NS : PATIENCE_NS) &&
           !rig->progress.observer->should_stop();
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

/* The streams' addresses and tags around the EtherType for experiments. These take nothing from a policer of
 * the streams' own traffic, and no host answers them. */
static pks_plan *bare_probes(const pks_plan *plan, const pks_program *program)
{
    pks_plan *probes = plan_with_no_streams(plan);
    g_autoptr(pks_originals) originals = pks_originals_new(program);
    g_autofree uint8_t *frame = g_malloc0(PKS_MAX_FRAME_BYTES);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (uint32_t i = 0; i < plan->streams->len && probes->streams->len < MAX_PROBED_STREAMS; i++) {
        pks_original first = pks_original_get(originals, i, 0, 0);
        if (first.size == 0)
            continue;
        pks_original_copy(&first, frame);
        uint32_t head_bytes =
            PKS_ETH_TYPE_OFFSET + pks_vlans_of_frame(frame, first.size).count * PKS_VLAN_TAG_BYTES;
        g_autofree char *head = pks_hex_format(frame, head_bytes);
        if (!g_hash_table_add(seen, g_strdup(head)))
            continue;
        pks_store16(frame + head_bytes, EXPERIMENTAL_ETHERTYPE);
        g_autofree char *tags =
            pks_hex_format(frame + PKS_ETH_HEADER_BYTES, head_bytes - PKS_ETH_TYPE_OFFSET);
        g_autofree char *payload = g_strconcat("hex:", tags, "00", NULL);
        g_autofree char *type = g_strdup_printf("%u", pks_load16(frame + PKS_ETH_TYPE_OFFSET));
        GPtrArray *settings =
            pks_plan_add_stream(probes, ((const pks_stream *)plan->streams->pdata[i])->name, "eth")->settings;
        pks_entries_set(settings, "eth.dst", pks_format_mac(frame).text);
        pks_entries_set(settings, "eth.src", pks_format_mac(frame + PKS_MAC_BYTES).text);
        pks_entries_set(settings, "eth.type", type);
        pks_entries_set(settings, "payload", payload);
        pks_entries_set(settings, "size", "60");
    }
    return probes;
}

/* For a path that takes only the real thing, such as a router. */
static pks_plan *own_probes(const pks_plan *plan, const pks_load *load)
{
    static const char *const timing_keys[] = {"count", "start", "burst", "burst-gap", "speed", "weight"};
    pks_plan *probes = plan_with_no_streams(plan);
    g_autoptr(pks_plan) loaded = pks_load_apply(load, plan);
    while (loaded->streams->len && probes->streams->len < MAX_PROBED_STREAMS) {
        pks_stream *stream = g_ptr_array_steal_index(loaded->streams, 0);
        for (size_t i = 0; i < G_N_ELEMENTS(timing_keys); i++)
            pks_entries_set(stream->settings, timing_keys[i], NULL);
        g_ptr_array_add(probes->streams, stream);
    }
    return probes;
}

static uint32_t streams_heard(const pks_rx_results *rx)
{
    uint32_t heard = 0;
    for (uint32_t i = 0; i < rx->stream_count; i++)
        heard += rx->streams[i].counts.frames + rx->streams[i].counts.corrupted > 0;
    return heard;
}

static bool await_probes(pks_rig *rig, const pks_direction *direction, uint64_t round_ns,
                         pks_end_status *receiving, GError **error)
{
    for (uint64_t end_ns = pks_monotonic_ns() + round_ns;
         pks_monotonic_ns() < end_ns && !rig->progress.observer->should_stop();) {
        pks_sleep_ns(POLL_NS);
        if (!pks_end_poll(direction->to, true, false, receiving, error))
            return false;
        if (receiving->rx && streams_heard(receiving->rx) == receiving->rx->stream_count)
            break;
    }
    return true;
}

typedef enum {
    BROKE_OFF,
    NONE_CAME,
    SOME_CAME,
    ALL_CAME,
} outcome;

static outcome probe_round(pks_rig *rig, const pks_direction *direction, const pks_plan *probes,
                           uint64_t round_ns, pks_path_wait *wait, GError **error)
{
    if (probes->streams->len == 0)
        return ALL_CAME;
    pks_load load = {.total_pps = PROBES_PER_SECOND * probes->streams->len, .duration_ns = round_ns};
    g_autoptr(pks_plan) plan = pks_load_apply(&load, probes);
    pks_rx_setup setup = pks_rig_next_run(rig);
    pks_end_status sending = {0}, receiving = {0};
    bool ok = pks_end_load(direction->from, plan, error) &&
              pks_end_expect(direction->to, plan, direction->from, error) &&
              pks_end_listen(direction->to, &setup, NULL, error) &&
              pks_end_send(direction->from, setup.run_id, &(pks_pacing){.is_steady = true}, error) &&
              await_probes(rig, direction, round_ns, &receiving, error) &&
              pks_end_finish_sending(direction->from, &sending, error) &&
              pks_end_finish_receiving(direction->to, NULL, &receiving, error);
    uint32_t heard = ok ? streams_heard(receiving.rx) : 0;
    rig->probe_frames += sending.tx ? sending.tx->total.frames : 0;
    wait->hears_spanning_tree |= ok && receiving.rx->bpdus;
    pks_end_status_clear(&sending);
    pks_end_status_clear(&receiving);
    return !ok ? BROKE_OFF : heard == probes->streams->len ? ALL_CAME : heard ? SOME_CAME : NONE_CAME;
}

bool pks_probe_path(pks_rig *rig, const pks_direction *direction, const pks_load *load,
                    const pks_program *program, GError **error)
{
    g_autoptr(pks_plan) own = own_probes(direction->plan, load);
    g_autoptr(pks_plan) loaded = pks_load_apply(load, direction->plan);
    g_autoptr(pks_plan) bare = bare_probes(loaded, program);
    bool is_routed = pks_entries_get(direction->plan->options, "gateway");
    pks_path_wait wait = {0};
    outcome best = NONE_CAME, before;
    /* Each VLAN may have a tree of its own, so where only some streams come, the others get one more round.
     */
    do {
        before = best;
        if (!pks_path_wait_goes_on(&wait, rig))
            return true;
        best = is_routed ? NONE_CAME : probe_round(rig, direction, bare, BARE_ROUND_NS, &wait, error);
        if (best == NONE_CAME || best == SOME_CAME)
            best = probe_round(rig, direction, own, ROUND_NS, &wait, error);
    } while (best == NONE_CAME || (best == SOME_CAME && before == NONE_CAME && wait.has_told));
    if (best != BROKE_OFF && wait.has_told)
        pks_warn(rig->warnings, "the path began to forward after %s",
                 pks_format_duration((double)(pks_monotonic_ns() - wait.began_ns)).text);
    return best != BROKE_OFF;
}
