/* Setting a port up. */
#include "agent/agent_state.h"

#include <sys/utsname.h>

#include "base/clock.h"
#include "host/doctor.h"
#include "host/privilege.h"
#include "plan/options.h"

enum {
    TICK_MS = 100,
    LINK_TIMEOUT_MS = 2500,
};

bool pks_agent_open(pks_agent_port *own, json_t *request, json_t *reply, GError **error)
{
    json_t *name;
    json_int_t speed_bps;
    if (!pks_message_read(request, error, "{s:o, s:I}", "port", &name, "link_speed_bps", &speed_bps))
        return false;
    g_free(own->name);
    own->name = pks_name_unpack(name);
    own->port = pks_port_open(own->name ? own->name : "", (uint64_t)speed_bps, error);
    if (!own->port)
        return false;
    struct utsname system = {0};
    uname(&system);
    json_object_set_new(reply, "host", pks_words_pack(system.nodename));
    json_object_set_new(reply, "kernel", pks_words_pack(system.release));
    json_object_set_new(reply, "info", pks_port_info_pack(pks_port_get_info(own->port)));
    return true;
}

/* The senders leave a CPU for each receiving thread on this machine. */
static bool add_sending_needs(pks_agent_port *own, json_t *request, uint32_t rx_threads,
                              pks_port_needs *needs, GError **error)
{
    json_int_t senders, receivers;
    if (!pks_message_read(request, error, "{s:I, s:I}", "senders_on_host", &senders, "receivers_on_host",
                          &receivers))
        return false;
    json_int_t cpus = pks_cpus_count(NULL, NULL);
    json_int_t limit = pks_plan_text(own->plan, "cpus")
                           ? PKS_MAX_THREADS
                           : (cpus - CLAMP(receivers, 0, cpus) * rx_threads) / MAX(senders, 1);
    pks_sender_options options;
    if (!pks_sender_options_from_plan(own->plan, own->program, pks_port_get_info(own->port),
                                      (uint32_t)CLAMP(limit, 1, PKS_MAX_THREADS), &options,
                                      own->agent->warnings, error))
        return false;
    *needs = pks_sender_port_needs(own->program, &options);
    own->threads = options.threads;
    return true;
}

bool pks_agent_start(pks_agent_port *own, json_t *request, json_t *reply, GError **error)
{
    const pks_port_info *info = pks_port_get_info(own->port);
    int receives, answers, resolves;
    json_int_t asked_threads, frame_bytes;
    pks_port_needs needs = {.tx_queues = 1, .is_slow = true};
    if (!pks_message_read(request, error, "{s:b, s:b, s:b, s:I, s:I}", "receives", &receives, "answers",
                          &answers, "resolves", &resolves, "rx_threads", &asked_threads, "max_frame_bytes",
                          &frame_bytes))
        return false;
    g_autofree char *rx_cpus = pks_name_unpack(json_object_get(request, "rx_cpus"));
    uint32_t rx_threads =
        pks_receiver_threads(info, (uint32_t)CLAMP(asked_threads, 0, PKS_MAX_THREADS + 1), rx_cpus);
    if ((rx_cpus && !pks_cpus_count(rx_cpus, error)) ||
        (own->program && !add_sending_needs(own, request, rx_threads, &needs, error)))
        return false;

    needs.max_frame_bytes = MAX(needs.max_frame_bytes, (uint32_t)CLAMP(frame_bytes, 0, PKS_MAX_RECORD_BYTES));
    if (answers && own->threads) {
        if (info->max_tx_queues < 2)
            return pks_fail_input(error,
                                  "%s has one queue, so it cannot both send and answer for an address; use a "
                                  "raw: port, or give the router a static neighbour entry",
                                  info->link.name);
        own->threads = MIN(own->threads, info->max_tx_queues - 1);
        needs.tx_queues = own->threads + 1;
    }
    needs.is_in_test = json_is_true(json_object_get(request, "is_in_test"));
    if (receives)
        pks_receiver_add_port_needs(&needs, rx_threads);
    if (receives || answers || resolves)
        pks_neighbour_add_port_needs(&needs);
    if (!pks_port_start(own->port, &needs, own->agent->warnings, error)) {
        g_clear_pointer(&own->port, pks_port_close);
        return false;
    }
    own->is_started = true;
    json_object_set_new(reply, "info", pks_port_info_pack(info));
    json_int_t senders = json_integer_value(json_object_get(request, "senders_on_host"));
    json_object_set_new(reply, "shares_cpu", json_boolean(senders > MAX(2, pks_cpus_count(NULL, NULL))));
    json_object_set_new(reply, "threads", json_integer(own->threads));
    return true;
}

/* Starting the port at the cable's other end may have reset the link, as taking an XDP program does on many
 * NICs. That is not the link's fault, so it is waited out and forgotten. */
static bool await_link(pks_port *port, bool *has_bounced, GError **error)
{
    for (int waited_ms = 0; waited_ms < LINK_TIMEOUT_MS; waited_ms += TICK_MS) {
        if (pks_port_check_link(port, NULL))
            return true;
        *has_bounced = true;
        pks_sleep_ns(TICK_MS * PKS_NS_PER_MS);
    }
    return pks_port_check_link(port, error);
}

/* Comes once every port of the test is started. */
bool pks_agent_get_ready(pks_agent_port *own, json_t *request, json_t *reply, GError **error)
{
    const char *addresses = json_string_value(json_object_get(request, "addresses"));
    pks_privilege_drop();
    bool has_bounced = pks_port_get_info(own->port)->has_bounced;
    if (!await_link(own->port, &has_bounced, error))
        return false;
    json_object_set_new(reply, "has_bounced", json_boolean(has_bounced));
    if (!addresses || own->responder)
        return true;
    if (pks_port_rx_queue_count(own->port) == 0 || pks_port_tx_queue_count(own->port) <= own->threads)
        return pks_fail_system(error, "the port was not started to answer for addresses");
    own->responder = pks_responder_new(own->port, own->threads, addresses, error);
    return own->responder;
}

bool pks_agent_resolve(pks_agent_port *own, G_GNUC_UNUSED json_t *request, json_t *reply, GError **error)
{
    g_autoptr(GArray) gateways = pks_plan_gateways(own->plan, error);
    g_clear_pointer(&own->idle_receiver, pks_receiver_free);
    if (!gateways)
        return false;
    g_autoptr(GError) silence = NULL;
    bool hears_spanning_tree = false;
    if (!pks_gateways_apply(gateways, own->program, own->port, &hears_spanning_tree, &silence))
        json_object_set_new(reply, "silence", pks_words_pack(silence->message));
    json_object_set_new(reply, "hears_spanning_tree", json_boolean(hears_spanning_tree));
    json_t *macs = json_array();
    for (uint32_t i = 0; i < pks_program_stream_count(own->program); i++) {
        const uint8_t *mac = pks_program_destination(own->program, i);
        json_array_append_new(macs, mac ? json_string(pks_format_mac(mac).text) : json_null());
    }
    json_object_set_new(reply, "macs", macs);
    return true;
}

bool pks_agent_announce(pks_agent_port *own, json_t *request, G_GNUC_UNUSED json_t *reply, GError **error)
{
    const json_t *stacks = json_object_get(request, "vlans");
    g_autoptr(GArray) vlans = g_array_new(false, true, sizeof(pks_vlans));
    for (size_t i = 0; i < json_array_size(stacks); i++) {
        const json_t *tags = json_array_get(stacks, i);
        pks_vlans stack = {.count = (uint32_t)MIN(json_array_size(tags), PKS_MAX_VLAN_TAGS)};
        for (uint32_t k = 0; k < stack.count; k++)
            stack.tags[k] = (uint32_t)json_integer_value(json_array_get(tags, k));
        g_array_append_val(vlans, stack);
    }
    g_clear_pointer(&own->idle_receiver, pks_receiver_free);
    g_clear_pointer(&own->vlans, g_array_unref);
    own->vlans = g_array_ref(vlans);
    own->announced_ns = pks_monotonic_ns();
    return pks_neighbour_announce(own->port, vlans, json_string_value(json_object_get(request, "addresses")),
                                  error);
}

bool pks_agent_examine(pks_agent_port *own, json_t *request, json_t *reply, GError **error)
{
    json_int_t rate_bps, frame_bytes;
    if (!pks_message_read(request, error, "{s:I, s:I}", "rate_bps", &rate_bps, "frame_bytes", &frame_bytes))
        return false;
    pks_doctor_request asked = {.port = own->name,
                                .rate_bps = (uint64_t)rate_bps,
                                .frame_bytes = (uint32_t)frame_bytes,
                                .cpus = own->plan ? pks_plan_text(own->plan, "cpus") : NULL};
    g_autoptr(pks_diagnosis) diagnosis = pks_doctor_examine(&asked, NULL);
    json_t *findings = json_array();
    for (guint i = 0; diagnosis && i < diagnosis->checks->len; i++) {
        const pks_check *check = &g_array_index(diagnosis->checks, pks_check, i);
        if (check->status >= PKS_CHECK_WARN)
            json_array_append_new(findings,
                                  json_pack("{s:s, s:s, s:o, s:o, s:o}", "name", check->name, "status",
                                            pks_check_status_name(check->status), "found",
                                            pks_words_pack(check->found), "why", pks_words_pack(check->why),
                                            "advice", pks_words_pack(check->advice)));
    }
    json_object_set_new(reply, "findings", findings);
    return true;
}
