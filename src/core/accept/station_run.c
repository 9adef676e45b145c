/* The station's part in a trial. A failure during a run is given as "failure" beside the counts. */
#include "accept/station_state.h"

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

bool pks_station_listen(pks_station *station, json_t *request, G_GNUC_UNUSED json_t *reply, GError **error)
{
    g_autoptr(pks_rx_setup) setup = pks_rx_setup_unpack(json_object_get(request, "setup"), error);
    if (!setup)
        return false;
    g_clear_pointer(&station->idle_receiver, pks_receiver_free);
    station->receiving_offset_ns = utc_offset_ns();
    station->receiver = pks_receiver_start(station->port, setup, station->responder,
                                           json_string_value(json_object_get(request, "cpus")), error);
    return station->receiver;
}

bool pks_station_send(pks_station *station, json_t *request, G_GNUC_UNUSED json_t *reply, GError **error)
{
    json_int_t run_id;
    pks_sender_options options;
    if (!pks_message_read(request, error, "{s:I}", "run_id", &run_id) ||
        !pks_sender_options_from_plan(station->plan, station->program, pks_port_get_info(station->port),
                                      station->threads, &options, NULL, error))
        return false;
    options.threads = pks_program_single_worker_reason(station->program) ? 1 : station->threads;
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

bool pks_station_poll(pks_station *station, json_t *request, json_t *reply, G_GNUC_UNUSED GError **error)
{
    bool wants_counts = json_is_true(json_object_get(request, "counts"));
    if (json_is_true(json_object_get(request, "stop")))
        pks_station_stop_sending(station);
    if (station->sender) {
        json_object_set_new(reply, "is_sending", json_boolean(!pks_sender_wait(station->sender, 0)));
        if (wants_counts)
            json_object_set_new(reply, "tx", pks_tx_totals_pack(pks_sender_totals(station->sender)));
    }
    if (station->receiver) {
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
    g_autoptr(pks_sent) sent = pks_sent_from_sender(sender, station->sender_threads);
    json_object_set_new(reply, "tx", pks_tx_totals_pack(pks_sender_totals(sender)));
    json_object_set_new(reply, "sent", pks_sent_pack(sent));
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
