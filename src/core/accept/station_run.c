/* The station's part in a trial. A failure during a run is given as "failure" beside the counts. */
#include "accept/station_state.h"

#include "base/clock.h"
#include "measure/transfer.h"
#include "plan/options.h"
#include "traffic/originals.h"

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

/* The same plan on the same link makes the same frames. */
bool pks_station_expect(pks_station *station, json_t *request, G_GNUC_UNUSED json_t *reply, GError **error)
{
    pks_port_info sender;
    g_autoptr(pks_plan) plan = pks_plan_unpack(json_object_get(request, "plan"), error);
    if (!plan || !pks_plan_check_options(plan, error) ||
        !pks_port_info_unpack(json_object_get(request, "sender"), station->strings, &sender, error))
        return false;
    g_clear_pointer(&station->expected, pks_program_free);
    g_autoptr(pks_program) program = pks_program_compile(plan, &sender.link, NULL, error);
    if (!program || !pks_originals_prepare(program, error))
        return false;
    station->expected = g_steal_pointer(&program);
    return true;
}

bool pks_station_listen(pks_station *station, json_t *request, G_GNUC_UNUSED json_t *reply, GError **error)
{
    pks_rx_setup setup;
    if (!pks_rx_setup_unpack(json_object_get(request, "setup"), &setup, error))
        return false;
    setup.program = station->expected;
    g_clear_pointer(&station->idle_receiver, pks_receiver_free);
    station->receiving_offset_ns = utc_offset_ns();
    station->receiver = pks_receiver_start(station->port, &setup, station->responder,
                                           json_string_value(json_object_get(request, "cpus")), error);
    return station->receiver;
}

bool pks_station_send(pks_station *station, json_t *request, G_GNUC_UNUSED json_t *reply, GError **error)
{
    json_int_t run_id, kept_slip_ns, slower_ppm;
    int is_steady;
    pks_sender_options options;
    if (!pks_message_read(request, error, "{s:I, s:b, s:I, s:I}", "run_id", &run_id, "is_steady", &is_steady,
                          "kept_slip_ns", &kept_slip_ns, "slower_ppm", &slower_ppm) ||
        !pks_sender_options_from_plan(station->plan, station->program, pks_port_get_info(station->port),
                                      station->threads, &options, NULL, error))
        return false;
    options.threads = pks_program_single_worker_reason(station->program) ? 1 : station->threads;
    options.pacing = (pks_pacing){is_steady, (uint64_t)kept_slip_ns, (uint32_t)slower_ppm};
    options.run_id = (uint32_t)run_id;
    options.utc_offset_ns = station->sending_offset_ns = utc_offset_ns();
    g_clear_pointer(&station->reserved_cpus, pks_cpu_claim_free);
    station->sender_threads = options.threads;
    station->sender = pks_sender_start(station->program, station->port, &options, error);
    return station->sender;
}

void pks_station_stop_sending(pks_station *station)
{
    if (station->sender && !pks_sender_wait(station->sender, 0))
        pks_sender_stop(station->sender);
}

static bool receiving_has_failed(pks_station *station)
{
    uint64_t now_ns = pks_monotonic_ns();
    if (!station->sender && !station->link_failure && now_ns - station->link_checked_ns >= LINK_CHECK_NS) {
        station->link_checked_ns = now_ns;
        pks_port_check_link(station->port, &station->link_failure);
    }
    return station->link_failure || pks_receiver_wait(station->receiver, 0);
}

/* A switch forgets a port that only receives, and then floods the load to all its ports. */
static void keep_address_learnt(pks_station *station)
{
    uint64_t now_ns = pks_monotonic_ns();
    if (station->sender || !station->vlans ||
        now_ns - station->announced_ns < pks_relearning_period_ns(station->vlans))
        return;
    station->announced_ns = now_ns;
    pks_neighbour_remind(station->port, station->responder, station->vlans);
}

static void add_sender_counts(const pks_station *station, pks_sender *sender, json_t *reply)
{
    g_autoptr(pks_sent) sent = pks_sent_from_sender(sender, station->sender_threads);
    json_object_set_new(reply, "tx", pks_tx_totals_pack(pks_sender_totals(sender)));
    json_object_set_new(reply, "sent", pks_sent_pack(sent));
}

bool pks_station_poll(pks_station *station, json_t *request, json_t *reply, G_GNUC_UNUSED GError **error)
{
    bool wants_counts = json_is_true(json_object_get(request, "counts"));
    if (json_is_true(json_object_get(request, "stop")))
        pks_station_stop_sending(station);
    if (station->sender) {
        json_object_set_new(reply, "is_sending", json_boolean(!pks_sender_wait(station->sender, 0)));
        if (wants_counts)
            add_sender_counts(station, station->sender, reply);
    }
    if (station->receiver) {
        g_autoptr(pks_sent) sent = pks_sent_unpack(json_object_get(request, "sent"), NULL);
        keep_address_learnt(station);
        if (sent)
            pks_receiver_note_sent(station->receiver, sent);
        json_object_set_new(reply, "has_failed", json_boolean(receiving_has_failed(station)));
        json_object_set_new(reply, "arrived",
                            json_integer((json_int_t)pks_receiver_arrived(station->receiver)));
        g_autoptr(pks_rx_results) results = wants_counts ? pks_receiver_results(station->receiver) : NULL;
        if (results)
            json_object_set_new(reply, "rx", pks_rx_results_pack(results));
    }
    return true;
}

bool pks_station_finish_sending(pks_station *station, G_GNUC_UNUSED json_t *request, json_t *reply,
                                G_GNUC_UNUSED GError **error)
{
    g_autoptr(GError) failure = NULL;
    pks_station_stop_sending(station);
    g_autoptr(pks_sender) sender = g_steal_pointer(&station->sender);
    pks_sender_finish(sender, station->warnings, &failure);
    add_sender_counts(station, sender, reply);
    add_ending(reply, failure, station->sending_offset_ns);
    return true;
}

bool pks_station_finish_receiving(pks_station *station, json_t *request, json_t *reply, GError **error)
{
    json_t *packed = json_object_get(request, "sent");
    g_autoptr(pks_sent) sent = packed ? pks_sent_unpack(packed, error) : NULL;
    if (packed && !sent)
        return false;
    g_autoptr(GError) failure = g_steal_pointer(&station->link_failure);
    g_autoptr(pks_receiver) receiver = g_steal_pointer(&station->receiver);
    g_autoptr(pks_rx_results) results = pks_receiver_finish(receiver, sent, failure ? NULL : &failure);
    if (!failure)
        pks_port_check_link(station->port, &failure);
    json_object_set_new(reply, "rx", pks_rx_results_pack(results));
    add_ending(reply, failure, station->receiving_offset_ns);
    return true;
}
