/* A host's part in a run. */
#include "agent/local.h"
#include "base/clock.h"

/* Slewing moves both clocks alike, so their difference changes only if the date is set or the machine sleeps.
 */
#define CLOCK_STEP_NS 20000

#define MOSTLY_ASLEEP_PPS 5000

static int64_t utc_offset_ns(void)
{
    uint64_t narrowest_ns = PKS_FOREVER;
    int64_t offset_ns = 0;
    for (int attempt = 0; attempt < 8; attempt++) {
        uint64_t before_ns = pks_monotonic_ns(), utc_ns = pks_utc_ns(),
                 width_ns = pks_monotonic_ns() - before_ns;
        if (width_ns < narrowest_ns) {
            narrowest_ns = width_ns;
            offset_ns = (int64_t)(utc_ns - before_ns - width_ns / 2);
        }
    }
    return offset_ns;
}

static int compare_vlans(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(pks_vlans));
}

static void add_distinct(GArray *all, const GArray *more)
{
    for (guint i = 0, known = all->len; i < more->len; i++)
        if (!known ||
            !bsearch(&g_array_index(more, pks_vlans, i), all->data, known, sizeof(pks_vlans), compare_vlans))
            g_array_append_val(all, g_array_index(more, pks_vlans, i));
    g_array_sort(all, compare_vlans);
}

static void find_vlans(pks_local_agent *agent, const pks_run *run)
{
    PKS_FOR_EACH_OWN_END (end, &agent->base) {
        GArray *vlans = g_array_set_size(agent->ports[end->index].vlans, 0);
        if (!run->count && agent->ports[end->index].responder)
            g_array_append_val(vlans, (pks_vlans){0});
    }
    PKS_FOR_EACH_LEG (leg, run) {
        pks_port_set reached = 0;
        for (uint32_t i = 0; i < leg->stream_count && run->bed->config->sending.is_test; i++)
            reached |= leg->streams[i]->to & agent->base.ports;
        g_autoptr(GArray) vlans = reached ? pks_program_vlans(leg->program) : NULL;
        for (; reached; reached &= reached - 1)
            add_distinct(agent->ports[__builtin_ctzll(reached)].vlans, vlans);
    }
}

/* Each receiving port sends learning frames on the VLANs that it should get frames by. */
static bool announce(pks_local_agent *agent, const pks_run *run, GError **error)
{
    bool ok = pks_local_check_guard(agent, run, error);
    find_vlans(agent, run);
    g_clear_pointer(&agent->answerer, pks_receiver_free);
    PKS_FOR_EACH_OWN_END (end, &agent->base) {
        pks_local_port *own = &agent->ports[end->index];
        own->announced_ns = pks_monotonic_ns();
        ok = ok && (!own->vlans->len ||
                    pks_neighbour_announce(own->port, own->vlans, end->config->addresses, error));
    }
    pks_local_answer(agent, 0);
    return ok;
}

/* Paced senders get a higher priority, and their receivers with them, so long as that leaves the host a CPU.
 */
static bool is_favoured(const pks_local_agent *agent, const pks_run *run)
{
    uint32_t busy_threads = 0;
    double pps = 0;
    PKS_FOR_EACH_LEG (leg, run) {
        if (!(agent->base.ports & pks_port_set_of(leg->from->index)))
            continue;
        if (pks_program_intended_load(leg->program)->is_flat_out)
            return false;
        pps += pks_program_intended_load(leg->program)->pps;
        busy_threads += leg->from->threads;
    }
    return run->count && (MIN(busy_threads, agent->max_tx_threads) < pks_cpus_count(NULL, NULL) ||
                          (pps <= MOSTLY_ASLEEP_PPS && !run->bed->config->sending.is_steerable));
}

static bool start_receiving(pks_local_agent *agent, const pks_run *run, GError **error)
{
    pks_receiving_port ports[PKS_MAX_PORTS];
    uint32_t count = 0;
    pks_port_set receiving = 0;
    agent->run = run;
    agent->utc_offset_ns = utc_offset_ns();
    agent->has_sent_all = agent->is_done = false;
    PKS_FOR_EACH_OWN_END (end, &agent->base) {
        pks_local_port *own = &agent->ports[end->index];
        g_array_set_size(own->events, 0);
        if (agent->listener)
            return agent->is_listening = agent->listener->start(agent->listener->context, own->port, error);
        if (!end->config->receives)
            continue;
        receiving |= pks_port_set_of(end->index);
        own->receiver_index = count;
        ports[count++] =
            (pks_receiving_port){own->port, own->responder, end->config->rx_cpus,
                                 is_favoured(agent, run) && !g_str_equal(end->info.backend, "dpdk"),
                                 run->outlasts_link && run->count};
    }
    pks_rx_setup setups[PKS_MAX_PORTS] = {run->receiving};
    for (uint32_t i = 0; i < run->count; i++) {
        setups[i] = run->receiving;
        setups[i].run_id += i;
        setups[i].shares_clock |= (agent->base.ports & pks_port_set_of(run->legs[i].from->index)) != 0;
        setups[i].program = run->legs[i].program;
    }
    if (count)
        pks_local_answer(agent, receiving);
    return !count || (agent->receiver = pks_receiver_start(ports, count, setups, MAX(run->count, 1),
                                                           agent->max_rx_threads, error));
}

/* Both halves of a split capture are on this host. A run may leave one out. */
static bool pair_halves(const pks_agent *agent, const pks_run *run, bool *has_halves, GError **error)
{
    PKS_FOR_EACH_LEG (leg, run) {
        for (uint32_t i = 0; agent->ports & pks_port_set_of(leg->from->index) && i < leg->stream_count; i++) {
            if (pks_program_stream_spec(leg->program, i)->side != PKS_CLIENTS)
                continue;
            *has_halves = true;
            const pks_leg *back =
                pks_run_leg_from(run, &run->bed->ends[__builtin_ctzll(leg->streams[i]->to)]);
            for (uint32_t k = 0; back && k < back->stream_count; k++)
                if (back->streams[k]->written == leg->streams[i]->written &&
                    !pks_program_pair_halves(leg->program, i, back->program, k, error))
                    return false;
        }
    }
    return true;
}

static bool start_sending(pks_local_agent *agent, const pks_run *run, GError **error)
{
    pks_sender *senders[PKS_MAX_PORTS];
    uint32_t count = 0;
    bool has_halves = false;
    if (!pair_halves(&agent->base, run, &has_halves, error))
        return false;
    PKS_FOR_EACH_OWN_END (end, &agent->base) {
        pks_local_port *own = &agent->ports[end->index];
        const pks_leg *leg = pks_run_leg_from(run, end);
        if (!leg)
            continue;
        pks_sender_options options = {
            .threads = pks_program_single_worker_reason(leg->program) ? 1 : MAX(end->threads, 1),
            .cpus = own->cpus,
            .is_favoured = is_favoured(agent, run) && !end->info.link.is_offline,
            .outlasts_link = run->outlasts_link,
            .may_be_refused =
                leg->load.probe.kind == PKS_PROBE_WHOLE || leg->load.probe.kind == PKS_PROBE_FRAGMENTABLE,
            .pacing = leg->pacing,
            .run_id = end->info.link.is_offline ? (uint32_t)run->bed->config->sending.seed
                                                : run->receiving.run_id + (uint32_t)(leg - run->legs),
            .utc_offset_ns = agent->utc_offset_ns,
        };
        options.pacing.shares_cpu = agent->shares_cpus;
        senders[count++] = own->sender = pks_sender_new(leg->program, own->port, &options);
    }
    /* Halves take turns, which costs nothing on one thread. */
    uint32_t threads = has_halves && count == 2 ? 1 : agent->max_tx_threads;
    if (count && !(agent->senders = pks_tx_pool_start(senders, count, threads, error)))
        return false;
    agent->began_ns = pks_monotonic_ns();
    return pks_local_watch_begin(agent, error);
}

static bool start(pks_agent *base, pks_duty duty, const pks_run *run, GError **error)
{
    return (duty == PKS_ANNOUNCING  ? announce
            : duty == PKS_RECEIVING ? start_receiving
                                    : start_sending)((pks_local_agent *)base, run, error);
}

/* For each leg, its sender's counts of the streams that are meant for this port; NULL if unknown. */
static GPtrArray *sent_to(const pks_run *run, const pks_end *end)
{
    GPtrArray *all = g_ptr_array_new_with_free_func((GDestroyNotify)pks_sent_free);
    PKS_FOR_EACH_LEG (leg, run) {
        const pks_sent *whole = leg->from->snapshot.sent;
        pks_sent *part = whole ? pks_sent_new(whole->stream_count, whole->workers) : NULL;
        for (uint32_t i = 0; part && i < part->stream_count; i++) {
            if (!(leg->streams[i]->to & pks_port_set_of(end->index)))
                continue;
            memcpy(part->frames + i * part->workers, whole->frames + i * part->workers,
                   part->workers * sizeof *part->frames);
            part->failed[i] = whole->failed[i];
            part->elapsed_ns = whole->elapsed_ns;
            part->stalled_ns = whole->stalled_ns;
        }
        g_ptr_array_add(all, part);
    }
    if (!run->count)
        g_ptr_array_add(all, NULL);
    return all;
}

static bool update(pks_agent *base, const pks_steering *change, GError **error)
{
    pks_local_agent *agent = (pks_local_agent *)base;
    if (change)
        return (agent->senders && agent->ports[change->port].sender)
                   ? pks_sender_steer(agent->ports[change->port].sender, change, error)
                   : pks_fail_input(error, "the stream has ended");
    PKS_FOR_EACH_OWN_END (end, base) {
        g_autoptr(GPtrArray) sent =
            agent->receiver && end->config->receives ? sent_to(agent->run, end) : NULL;
        for (guint i = 0; sent && i < sent->len; i++)
            if (sent->pdata[i])
                pks_receiver_note_sent(agent->receiver, agent->ports[end->index].receiver_index, i,
                                       sent->pdata[i]);
    }
    return true;
}

static void read_sender(pks_sender *sender, pks_snapshot *snapshot)
{
    g_free(snapshot->tx);
    pks_sent_free(snapshot->sent);
    snapshot->sent = pks_sender_sent(sender);
    snapshot->tx = pks_tx_totals_copy(pks_sender_totals(sender));
}

static void set_results(pks_snapshot *snapshot, GPtrArray *results)
{
    g_clear_pointer(&snapshot->rx, g_ptr_array_unref);
    snapshot->rx = results;
}

static void read_watch(pks_local_agent *agent, pks_end *end)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&agent->lock);
    const GArray *events = agent->ports[end->index].events;
    pks_snapshot *snapshot = &end->snapshot;
    snapshot->is_done = agent->is_done || (agent->link_failure && !agent->run->outlasts_link);
    snapshot->events = snapshot->events ?: pks_events_new();
    while (snapshot->events->len < events->len) {
        const pks_event *event = &g_array_index(events, pks_event, snapshot->events->len);
        g_array_append_val(snapshot->events, ((pks_event){event->time_ns, g_strdup(event->what)}));
    }
}

/* A switch forgets a port that only receives, and then floods the load to all its ports. */
static void keep_address_learnt(pks_local_port *own)
{
    uint64_t now_ns = pks_monotonic_ns();
    if (own->sender || !own->vlans->len || now_ns - own->announced_ns < pks_relearning_period_ns(own->vlans))
        return;
    own->announced_ns = now_ns;
    pks_neighbour_remind(own->port, own->responder, own->vlans);
}

static void await_end(pks_local_agent *agent, uint64_t wait_ns)
{
    bool awaits_senders = agent->senders && !agent->has_sent_all;
    if (awaits_senders)
        agent->has_sent_all = pks_tx_pool_wait(agent->senders, wait_ns);
    if (agent->is_listening)
        agent->is_done = agent->listener->wait(agent->listener->context, wait_ns);
    else if (agent->receiver && !agent->is_done)
        agent->is_done = pks_receiver_wait(agent->receiver, awaits_senders ? 0 : wait_ns);
    else if (!awaits_senders && wait_ns)
        pks_sleep_ns(wait_ns);
}

static bool snapshot(pks_agent *base, uint64_t wait_ns, bool with_counts, G_GNUC_UNUSED GError **error)
{
    pks_local_agent *agent = (pks_local_agent *)base;
    await_end(agent, wait_ns);
    PKS_FOR_EACH_OWN_END (end, base) {
        pks_local_port *own = &agent->ports[end->index];
        read_watch(agent, end);
        end->snapshot.is_sending = own->sender && agent->senders && !agent->has_sent_all;
        if (with_counts && own->sender && agent->senders)
            read_sender(own->sender, &end->snapshot);
        if (!agent->receiver || !end->config->receives)
            continue;
        keep_address_learnt(own);
        for (uint32_t i = 0; i < MAX(agent->run->count, 1); i++)
            end->snapshot.arrived[i] = pks_receiver_arrived(agent->receiver, own->receiver_index, i);
        if (with_counts)
            set_results(&end->snapshot, pks_receiver_results(agent->receiver, own->receiver_index));
    }
    return true;
}

static void stop_sending(pks_local_agent *agent, GError **failure)
{
    if (!agent->senders)
        return;
    g_clear_pointer(&agent->senders, pks_tx_pool_free);
    pks_local_watch_links(agent);
    PKS_FOR_EACH_OWN_END (end, &agent->base) {
        pks_local_port *own = &agent->ports[end->index];
        if (!own->sender)
            continue;
        bool is_well = pks_sender_finish(own->sender, agent->warnings, *failure ? NULL : failure);
        read_sender(own->sender, &end->snapshot);
        end->snapshot.is_sending = false;
        if (is_well && end->snapshot.tx->was_stopped && agent->base.bed->config->must_complete)
            pks_fail_system(*failure ? NULL : failure, "stopped before the end, so %s was not written",
                            end->info.link.name);
        else if (is_well)
            pks_port_commit(own->port, *failure ? NULL : failure);
    }
}

static void stop_receiving(pks_local_agent *agent, GError **failure)
{
    if (agent->is_listening)
        agent->listener->stop(agent->listener->context, failure);
    if (agent->receiver)
        pks_receiver_stop(agent->receiver, agent->run->count && agent->run->legs->from->snapshot.sent,
                          failure);
    pks_local_watch_end(agent);
    if (agent->receiver || agent->is_listening)
        pks_local_watch_links(agent);
    PKS_FOR_EACH_OWN_END (end, &agent->base) {
        pks_local_port *own = &agent->ports[end->index];
        g_clear_pointer(&own->sender, pks_sender_free);
        g_autoptr(GPtrArray) sent =
            agent->receiver && end->config->receives ? sent_to(agent->run, end) : NULL;
        if (sent)
            set_results(&end->snapshot, pks_receiver_finish(agent->receiver, own->receiver_index,
                                                            (const pks_sent *const *)sent->pdata));
    }
    agent->is_listening = false;
    g_clear_pointer(&agent->receiver, pks_receiver_free);
    pks_local_answer(agent, 0);
}

static bool stop(pks_agent *base, pks_duty duty, GError **error)
{
    pks_local_agent *agent = (pks_local_agent *)base;
    g_autoptr(GError) failure = NULL;
    if (!agent->run)
        return true;
    (duty == PKS_SENDING ? stop_sending : stop_receiving)(agent, &failure);
    PKS_FOR_EACH_OWN_END (end, base) {
        read_watch(agent, end);
        end->snapshot.clock_was_set = llabs(utc_offset_ns() - agent->utc_offset_ns) > CLOCK_STEP_NS;
    }
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&agent->lock);
    /* A lost link explains whatever the workers then ran into. */
    const GError *cause = agent->link_failure && !agent->run->outlasts_link ? agent->link_failure : failure;
    bool ok = !cause || pks_fail_system(error, "%s", cause->message);
    if (duty == PKS_RECEIVING) {
        if (agent->link_failure && ok && !agent->run->count)
            pks_warn(agent->warnings, "%s", agent->link_failure->message);
        g_clear_error(&agent->link_failure);
        agent->run = NULL;
    }
    return ok;
}

static void free_agent(pks_agent *base)
{
    pks_local_agent *agent = (pks_local_agent *)base;
    pks_local_watch_end(agent);
    pks_tx_pool_free(agent->senders);
    pks_receiver_free(agent->receiver);
    pks_receiver_free(agent->answerer);
    for (size_t i = PKS_MAX_PORTS; i-- > 0;) {
        pks_local_port *own = &agent->ports[i];
        pks_sender_free(own->sender);
        pks_responder_free(own->responder);
        g_clear_pointer(&own->cpus, pks_cpu_claim_free);
        g_clear_pointer(&own->vlans, g_array_unref);
        g_clear_pointer(&own->events, g_array_unref);
        pks_port_close(own->port);
    }
    g_clear_error(&agent->link_failure);
    g_mutex_clear(&agent->lock);
    g_cond_clear(&agent->watch_is_over);
    g_free(agent);
}

pks_agent *pks_local_agent_new(pks_testbed *bed, pks_port_set ports, const pks_listener *listener,
                               bool (*should_stop)(void), GPtrArray *warnings)
{
    static const pks_agent_ops ops = {pks_local_configure, start, update, stop, snapshot, free_agent};
    pks_local_agent *agent = g_new(pks_local_agent, 1);
    *agent = (pks_local_agent){
        .base = {&ops, bed, ports}, .listener = listener, .should_stop = should_stop, .warnings = warnings};
    g_mutex_init(&agent->lock);
    g_cond_init(&agent->watch_is_over);
    PKS_FOR_EACH_OWN_END (end, &agent->base) {
        agent->ports[end->index].vlans = g_array_new(false, false, sizeof(pks_vlans));
        agent->ports[end->index].events = pks_events_new();
    }
    return &agent->base;
}
