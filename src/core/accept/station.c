/* Setting a port up, and the dispatch of requests. */
#include "accept/station_state.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "accept/channel.h"
#include "base/clock.h"
#include "host/doctor.h"
#include "host/privilege.h"
#include "plan/options.h"

enum {
    TICK_MS = 100,
    SILENCE_LIMIT_MS = 10000, /* a test asks ten times a second, so its connection has gone */
    WRITE_TIMEOUT_MS = 60000,
    LINK_TIMEOUT_MS = 2500,
};

static bool open_port(pks_station *station, json_t *request, json_t *reply, GError **error)
{
    json_t *name;
    json_int_t speed_bps;
    if (!pks_message_read(request, error, "{s:o, s:I}", "port", &name, "link_speed_bps", &speed_bps))
        return false;
    g_free(station->port_name);
    station->port_name = pks_name_unpack(name);
    station->port = pks_port_open(station->port_name ? station->port_name : "", (uint64_t)speed_bps, error);
    if (!station->port)
        return false;
    struct utsname system = {0};
    uname(&system);
    json_object_set_new(reply, "host", pks_words_pack(system.nodename));
    json_object_set_new(reply, "kernel", pks_words_pack(system.release));
    json_object_set_new(reply, "info", pks_port_info_pack(pks_port_get_info(station->port)));
    return true;
}

/* A capture or a payload, in pieces. It is kept in memory, so nothing is left behind. */
static bool attach(pks_station *station, json_t *request, json_t *reply, GError **error)
{
    int is_first;
    const char *text;
    if (!pks_message_read(request, error, "{s:b, s:s}", "first", &is_first, "base64", &text))
        return false;
    GArray *files = station->attachments;
    if (is_first || files->len == 0) {
        int added = memfd_create("attachment", MFD_CLOEXEC);
        if (added < 0)
            return pks_fail_system(error, "cannot hold a file: %s", g_strerror(errno));
        g_array_append_val(files, added);
    }
    int file = g_array_index(files, int, files->len - 1);
    gsize size;
    g_autofree guchar *bytes = g_base64_decode(text, &size);
    if (write(file, bytes, size) != (ssize_t)size)
        return pks_fail_system(error, "there is no memory left to hold a file; use a smaller one");
    json_object_set_new(reply, "path", json_sprintf("/proc/self/fd/%d", file));
    return true;
}

static bool compile(pks_station *station, GError **error)
{
    const pks_port_info *info = pks_port_get_info(station->port);
    g_clear_pointer(&station->program, pks_program_free);
    /* The test has compiled the same plan, and has given its warnings. */
    g_autoptr(pks_program) program = pks_program_compile(station->plan, &info->link, NULL, error);
    if (!program || (!pks_plan_flag(station->plan, "force") && !pks_sender_check_guard(program, info, error)))
        return false;
    station->program = g_steal_pointer(&program);
    return true;
}

static bool load(pks_station *station, json_t *request, G_GNUC_UNUSED json_t *reply, GError **error)
{
    g_autoptr(pks_plan) plan = pks_plan_unpack(json_object_get(request, "plan"), error);
    if (!plan || !pks_plan_check_options(plan, error))
        return false;
    g_clear_pointer(&station->program, pks_program_free);
    pks_plan_free(station->plan);
    station->plan = g_steal_pointer(&plan);

    if (station->threads && !station->reserved_cpus)
        station->reserved_cpus = pks_cpus_claim(pks_plan_text(station->plan, "cpus"), station->threads,
                                                pks_port_get_info(station->port)->numa_node, NULL);
    return compile(station, error);
}

/* The senders leave a CPU for each receiving thread on this machine. */
static bool add_sending_needs(pks_station *station, json_t *request, uint32_t rx_threads,
                              pks_port_needs *needs, GError **error)
{
    json_int_t senders, receivers;
    if (!pks_message_read(request, error, "{s:I, s:I}", "senders_on_host", &senders, "receivers_on_host",
                          &receivers))
        return false;
    json_int_t cpus = pks_cpus_count(NULL, NULL);
    json_int_t limit = pks_plan_text(station->plan, "cpus")
                           ? PKS_MAX_THREADS
                           : (cpus - CLAMP(receivers, 0, cpus) * rx_threads) / MAX(senders, 1);
    pks_sender_options options;
    if (!pks_sender_options_from_plan(station->plan, station->program, pks_port_get_info(station->port),
                                      (uint32_t)CLAMP(limit, 1, PKS_MAX_THREADS), &options, station->warnings,
                                      error))
        return false;
    *needs = pks_sender_port_needs(station->program, &options);
    station->threads = options.threads;
    return true;
}

static bool start(pks_station *station, json_t *request, json_t *reply, GError **error)
{
    const pks_port_info *info = pks_port_get_info(station->port);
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
        (station->program && !add_sending_needs(station, request, rx_threads, &needs, error)))
        return false;

    needs.max_frame_bytes = MAX(needs.max_frame_bytes, (uint32_t)CLAMP(frame_bytes, 0, PKS_MAX_RECORD_BYTES));
    if (answers && station->threads) {
        if (info->max_tx_queues < 2)
            return pks_fail_input(error,
                                  "%s has one queue, so it cannot both send and answer for an address; use a "
                                  "raw: port, or give the router a static neighbour entry",
                                  info->link.name);
        station->threads = MIN(station->threads, info->max_tx_queues - 1);
        needs.tx_queues = station->threads + 1;
    }
    needs.is_in_test = json_is_true(json_object_get(request, "is_in_test"));
    if (receives)
        pks_receiver_add_port_needs(&needs, rx_threads);
    if (receives || answers || resolves)
        pks_neighbour_add_port_needs(&needs);
    if (!pks_port_start(station->port, &needs, station->warnings, error)) {
        g_clear_pointer(&station->port, pks_port_close);
        return false;
    }
    station->is_started = true;
    json_object_set_new(reply, "info", pks_port_info_pack(info));
    json_object_set_new(reply, "threads", json_integer(station->threads));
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
static bool get_ready(pks_station *station, json_t *request, json_t *reply, GError **error)
{
    const char *addresses = json_string_value(json_object_get(request, "addresses"));
    pks_privilege_drop();
    bool has_bounced = pks_port_get_info(station->port)->has_bounced;
    if (!await_link(station->port, &has_bounced, error))
        return false;
    json_object_set_new(reply, "has_bounced", json_boolean(has_bounced));
    if (!addresses || station->responder)
        return true;
    if (pks_port_rx_queue_count(station->port) == 0 ||
        pks_port_tx_queue_count(station->port) <= station->threads)
        return pks_fail_system(error, "the port was not started to answer for addresses");
    station->responder = pks_responder_new(station->port, station->threads, addresses, error);
    return station->responder;
}

static bool resolve(pks_station *station, G_GNUC_UNUSED json_t *request, json_t *reply, GError **error)
{
    g_autoptr(GArray) gateways = pks_plan_gateways(station->plan, error);
    g_clear_pointer(&station->idle_receiver, pks_receiver_free);
    if (!gateways)
        return false;
    g_autoptr(GError) silence = NULL;
    bool hears_spanning_tree = false;
    if (!pks_gateways_apply(gateways, station->program, station->port, &hears_spanning_tree, &silence))
        json_object_set_new(reply, "silence", pks_words_pack(silence->message));
    json_object_set_new(reply, "hears_spanning_tree", json_boolean(hears_spanning_tree));
    json_t *macs = json_array();
    for (uint32_t i = 0; i < pks_program_stream_count(station->program); i++) {
        const uint8_t *mac = pks_program_destination(station->program, i);
        json_array_append_new(macs, mac ? json_string(pks_format_mac(mac).text) : json_null());
    }
    json_object_set_new(reply, "macs", macs);
    return true;
}

static bool announce(pks_station *station, json_t *request, G_GNUC_UNUSED json_t *reply, GError **error)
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
    g_clear_pointer(&station->idle_receiver, pks_receiver_free);
    g_clear_pointer(&station->vlans, g_array_unref);
    station->vlans = g_array_ref(vlans);
    station->announced_ns = pks_monotonic_ns();
    return pks_neighbour_announce(station->port, vlans,
                                  json_string_value(json_object_get(request, "addresses")), error);
}

static bool examine(pks_station *station, json_t *request, json_t *reply, GError **error)
{
    json_int_t rate_bps, frame_bytes;
    if (!pks_message_read(request, error, "{s:I, s:I}", "rate_bps", &rate_bps, "frame_bytes", &frame_bytes))
        return false;
    pks_doctor_request asked = {.port = station->port_name,
                                .rate_bps = (uint64_t)rate_bps,
                                .frame_bytes = (uint32_t)frame_bytes,
                                .cpus = station->plan ? pks_plan_text(station->plan, "cpus") : NULL};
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

enum {
    OPEN = 1 << 0,
    STARTED = 1 << 1,
    LOADED = 1 << 2,
    SENDING = 1 << 3,
    RECEIVING = 1 << 4,
    CAN_SEND = 1 << 5,
    CAN_RECEIVE = 1 << 6,
    EXPECTING = 1 << 7,
};

static const struct {
    const char *name;
    pks_station_verb *run;
    unsigned needed, barred;
} verbs[] = {
    {"open", open_port, 0, OPEN | LOADED},
    {"attach", attach, 0, 0},
    {"load", load, OPEN, SENDING},
    {"start", start, OPEN, STARTED},
    {"ready", get_ready, STARTED, SENDING | RECEIVING},
    {"resolve", resolve, LOADED | CAN_RECEIVE, SENDING | RECEIVING},
    {"announce", announce, STARTED, SENDING | RECEIVING},
    {"examine", examine, OPEN, 0},
    {"expect", pks_station_expect, OPEN, RECEIVING},
    {"listen", pks_station_listen, CAN_RECEIVE | EXPECTING, RECEIVING},
    {"send", pks_station_send, LOADED | CAN_SEND, SENDING},
    {"poll", pks_station_poll, STARTED, 0},
    {"finish-sending", pks_station_finish_sending, SENDING, 0},
    {"finish-receiving", pks_station_finish_receiving, RECEIVING, 0},
};

static unsigned state_of(const pks_station *station)
{
    bool started = station->is_started;
    return (station->port ? OPEN : 0) | (started ? STARTED : 0) | (station->program ? LOADED : 0) |
           (station->sender ? SENDING : 0) | (station->receiver ? RECEIVING : 0) |
           (station->expected ? EXPECTING : 0) | (started && station->threads ? CAN_SEND : 0) |
           (started && pks_port_rx_queue_count(station->port) ? CAN_RECEIVE : 0);
}

static bool dispatch(pks_station *station, json_t *request, json_t *reply, GError **error)
{
    const char *name = json_string_value(json_object_get(request, "do"));
    unsigned state = state_of(station);
    for (size_t i = 0; name && i < G_N_ELEMENTS(verbs); i++) {
        if (!g_str_equal(name, verbs[i].name))
            continue;
        if ((state & verbs[i].needed) != verbs[i].needed || state & verbs[i].barred)
            return pks_fail_system(error, "the request '%s' came out of turn", name);
        return verbs[i].run(station, request, reply, error);
    }
    return pks_fail_system(error, "the request is not one that this pktsmith knows");
}

static void keep_answering(pks_station *station)
{
    if (!station->responder || station->receiver || station->idle_receiver)
        return;
    station->idle_receiver =
        pks_receiver_start(station->port, &(pks_rx_setup){0}, station->responder, NULL, NULL);
}

json_t *pks_station_handle(pks_station *station, json_t *request)
{
    json_auto_t *reply = json_object();
    g_autoptr(GError) error = NULL;
    bool ok = dispatch(station, request, reply, &error);
    keep_answering(station);
    if (!ok)
        return pks_error_pack(error);
    if (station->warnings->len)
        json_object_set_new(reply, "warnings", pks_warnings_pack(station->warnings));
    g_ptr_array_set_size(station->warnings, 0);
    return json_incref(reply);
}

pks_station *pks_station_new(void)
{
    pks_station *station = g_new0(pks_station, 1);
    station->attachments = g_array_new(false, false, sizeof(int));
    station->strings = g_string_chunk_new(256);
    station->warnings = g_ptr_array_new_with_free_func(g_free);
    return station;
}

void pks_station_free(pks_station *station)
{
    if (!station)
        return;
    g_clear_pointer(&station->sender, pks_sender_free);
    g_clear_pointer(&station->receiver, pks_receiver_free);
    g_clear_pointer(&station->idle_receiver, pks_receiver_free);
    g_clear_pointer(&station->responder, pks_responder_free);
    g_clear_pointer(&station->reserved_cpus, pks_cpu_claim_free);
    g_clear_pointer(&station->expected, pks_program_free);
    g_clear_pointer(&station->program, pks_program_free);
    pks_plan_free(station->plan);
    pks_port_close(station->port);
    for (guint i = 0; i < station->attachments->len; i++)
        close(g_array_index(station->attachments, int, i));
    g_array_unref(station->attachments);
    g_clear_pointer(&station->vlans, g_array_unref);
    g_ptr_array_unref(station->warnings);
    g_string_chunk_free(station->strings);
    g_clear_error(&station->link_failure);
    g_free(station->port_name);
    g_free(station);
}

void pks_station_serve(int in, int out, bool (*should_stop)(void))
{
    g_autoptr(pks_station) station = pks_station_new();
    pks_channel channel;
    pks_channel_init(&channel, in, out);
    json_auto_t *greeting = pks_greeting_new();
    /* The newline ends whatever a login script left unfinished. */
    bool connected = write(out, "\n", 1) == 1 && pks_channel_write(&channel, greeting, WRITE_TIMEOUT_MS);
    for (int silent_ms = 0; connected && !should_stop();) {
        json_auto_t *request = NULL;
        pks_channel_state state = pks_channel_read(&channel, TICK_MS, &request);
        json_auto_t *reply = state == PKS_CHANNEL_LINE ? pks_station_handle(station, request) : NULL;
        connected = reply ? pks_channel_write(&channel, reply, WRITE_TIMEOUT_MS) : state == PKS_CHANNEL_QUIET;
        silent_ms = reply ? 0 : MIN(silent_ms + TICK_MS, SILENCE_LIMIT_MS);
        if (silent_ms == SILENCE_LIMIT_MS)
            pks_station_stop_sending(station);
    }
    pks_channel_clear(&channel);
}
