/* A port's part in a trial. A failure during a run is given as "failure" beside the counts. */
#include "agent/agent_state.h"

#include "base/clock.h"
#include "measure/transfer.h"

/* Slewing moves both clocks alike, so their difference changes only if the date is set or the machine sleeps.
 */
#define CLOCK_STEP_NS 20000

#define LINK_CHECK_NS (100 * PKS_NS_PER_MS)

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

static void add_ending(json_t *reply, const GError *failure, int64_t starting_offset_ns)
{
    json_object_set_new(reply, "clock_was_set",
                        json_boolean(llabs(utc_offset_ns() - starting_offset_ns) > CLOCK_STEP_NS));
    if (failure)
        json_object_set_new(reply, "failure", pks_words_pack(failure->message));
}

bool pks_agent_listen(pks_agent_port *own, json_t *request, G_GNUC_UNUSED json_t *reply, GError **error)
{
    pks_rx_setup setup, setups[PKS_MAX_PORTS];
    json_t *senders = json_object_get(request, "senders");
    if (!pks_rx_setup_unpack(json_object_get(request, "setup"), &setup, error))
        return false;
    own->heard_senders = (uint32_t)CLAMP(json_array_size(senders), 1, PKS_MAX_PORTS);
    for (uint32_t i = 0; i < own->heard_senders; i++) {
        setups[i] = setup;
        setups[i].run_id += i;
        setups[i].program =
            own->agent->ports[(uint64_t)json_integer_value(json_array_get(senders, i)) % PKS_MAX_PORTS]
                .program;
    }
    g_clear_pointer(&own->idle_receiver, pks_receiver_free);
    own->receiving_offset_ns = utc_offset_ns();
    own->receiver = pks_receiver_start(own->port, setups, own->heard_senders, own->responder,
                                       json_string_value(json_object_get(request, "cpus")), error);
    return own->receiver;
}

bool pks_agent_send(pks_agent_port *own, json_t *request, G_GNUC_UNUSED json_t *reply, GError **error)
{
    json_int_t run_id, kept_slip_ns, slower_ppm;
    int is_steady, shares_cpu;
    pks_sender_options options;
    if (!pks_message_read(request, error, "{s:I, s:b, s:b, s:I, s:I}", "run_id", &run_id, "shares_cpu",
                          &shares_cpu, "is_steady", &is_steady, "kept_slip_ns", &kept_slip_ns, "slower_ppm",
                          &slower_ppm) ||
        !pks_sender_options_from_plan(own->plan, own->program, pks_port_get_info(own->port), own->threads,
                                      &options, NULL, error))
        return false;
    options.threads = pks_program_single_worker_reason(own->program) ? 1 : own->threads;
    options.pacing = (pks_pacing){is_steady, (uint64_t)kept_slip_ns, (uint32_t)slower_ppm, shares_cpu};
    options.run_id = (uint32_t)run_id;
    options.utc_offset_ns = own->sending_offset_ns = utc_offset_ns();
    g_clear_pointer(&own->reserved_cpus, pks_cpu_claim_free);
    own->sender_threads = options.threads;
    own->sender = pks_sender_start(own->program, own->port, &options, error);
    return own->sender;
}

void pks_agent_stop_sending(pks_agent_port *own)
{
    if (own->sender && !pks_sender_wait(own->sender, 0))
        pks_sender_stop(own->sender);
}

static bool receiving_has_failed(pks_agent_port *own)
{
    uint64_t now_ns = pks_monotonic_ns();
    if (!own->sender && !own->link_failure && now_ns - own->link_checked_ns >= LINK_CHECK_NS) {
        own->link_checked_ns = now_ns;
        pks_port_check_link(own->port, &own->link_failure);
    }
    return own->link_failure || pks_receiver_wait(own->receiver, 0);
}

/* A switch forgets a port that only receives, and then floods the load to all its ports. */
static void keep_address_learnt(pks_agent_port *own)
{
    uint64_t now_ns = pks_monotonic_ns();
    if (own->sender || !own->vlans || now_ns - own->announced_ns < pks_relearning_period_ns(own->vlans))
        return;
    own->announced_ns = now_ns;
    pks_neighbour_remind(own->port, own->responder, own->vlans);
}

static void add_sender_counts(const pks_agent_port *own, pks_sender *sender, json_t *reply)
{
    g_autoptr(pks_sent) sent = pks_sent_from_sender(sender, own->sender_threads);
    json_object_set_new(reply, "tx", pks_tx_totals_pack(pks_sender_totals(sender)));
    json_object_set_new(reply, "sent", pks_sent_pack(sent));
}

/* Takes `results` over. */
static void add_results(json_t *reply, GPtrArray *results)
{
    json_t *list = json_array();
    for (guint i = 0; i < results->len; i++)
        json_array_append_new(list, pks_rx_results_pack(results->pdata[i]));
    json_object_set_new(reply, "rx", list);
    g_ptr_array_unref(results);
}

bool pks_agent_poll(pks_agent_port *own, json_t *request, json_t *reply, G_GNUC_UNUSED GError **error)
{
    bool wants_counts = json_is_true(json_object_get(request, "counts"));
    if (json_is_true(json_object_get(request, "stop")))
        pks_agent_stop_sending(own);
    if (own->sender) {
        json_object_set_new(reply, "is_sending", json_boolean(!pks_sender_wait(own->sender, 0)));
        if (wants_counts)
            add_sender_counts(own, own->sender, reply);
    }
    if (!own->receiver)
        return true;
    keep_address_learnt(own);
    json_t *arrived = json_array();
    for (uint32_t i = 0; i < own->heard_senders; i++) {
        g_autoptr(pks_sent) sent = pks_sent_unpack(json_array_get(json_object_get(request, "sent"), i), NULL);
        if (sent)
            pks_receiver_note_sent(own->receiver, i, sent);
        json_array_append_new(arrived, json_integer((json_int_t)pks_receiver_arrived(own->receiver, i)));
    }
    json_object_set_new(reply, "arrived", arrived);
    json_object_set_new(reply, "has_failed", json_boolean(receiving_has_failed(own)));
    if (wants_counts)
        add_results(reply, pks_receiver_results(own->receiver));
    return true;
}

bool pks_agent_finish_sending(pks_agent_port *own, G_GNUC_UNUSED json_t *request, json_t *reply,
                              G_GNUC_UNUSED GError **error)
{
    g_autoptr(GError) failure = NULL;
    pks_agent_stop_sending(own);
    g_autoptr(pks_sender) sender = g_steal_pointer(&own->sender);
    pks_sender_finish(sender, own->agent->warnings, &failure);
    add_sender_counts(own, sender, reply);
    add_ending(reply, failure, own->sending_offset_ns);
    return true;
}

bool pks_agent_finish_receiving(pks_agent_port *own, json_t *request, json_t *reply, GError **error)
{
    g_autoptr(GPtrArray) sent = g_ptr_array_new_with_free_func((GDestroyNotify)pks_sent_free);
    for (uint32_t i = 0; i < own->heard_senders; i++) {
        json_t *packed = json_array_get(json_object_get(request, "sent"), i);
        g_ptr_array_add(sent, json_is_object(packed) ? pks_sent_unpack(packed, error) : NULL);
        if (json_is_object(packed) && !sent->pdata[i])
            return false;
    }
    g_autoptr(GError) failure = g_steal_pointer(&own->link_failure);
    g_autoptr(pks_receiver) receiver = g_steal_pointer(&own->receiver);
    add_results(reply, pks_receiver_finish(receiver, (const pks_sent *const *)sent->pdata,
                                           failure ? NULL : &failure));
    if (!failure)
        pks_port_check_link(own->port, &failure);
    add_ending(reply, failure, own->receiving_offset_ns);
    return true;
}
