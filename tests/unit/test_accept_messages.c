#include "agent/remote/message.h"
#include "agent/remote/server.h"
#include "agent/remote/transfer.h"
#include "config.h"
#include "plan/remote_port.h"

static void expect_command(const char *name, const char *program, bool sudo, const char *port,
                           const char *tail)
{
    g_autoptr(pks_remote_port) remote = pks_remote_port_parse(name, NULL);
    g_assert_cmpstr(remote->port, ==, port);
    g_auto(GStrv) words = pks_remote_port_command(remote, program, sudo);
    g_autofree char *line = g_strjoinv("|", words);
    g_assert_cmpstr(strstr(line, "RemoteCommand=none|") + strlen("RemoteCommand=none|"), ==, tail);
}

static void test_ssh_commands(void)
{
    expect_command("ssh://far/eth1", "pktsmith", false, "eth1", "--|far|'pktsmith' far-end");
    expect_command("SSH://me@far:2222/dpdk:0000:03:00.0", "~/bin/p", true, "dpdk:0000:03:00.0",
                   "-l|me|-p|2222|--|far|sudo -n -- './bin/p' far-end");
    expect_command("ssh://[2001:2::1]:22/file:/tmp/a", "a b';c", false, "file:/tmp/a",
                   "-p|22|--|2001:2::1|'a b'\\'';c' far-end");
}

static void test_refused_names(void)
{
    static const char *const names[] = {
        "ssh://far",         "ssh://far/",           "ssh:///eth1",          "ssh://-oProxyCommand=x/eth1",
        "ssh://-l@far/eth1", "ssh://a;b/eth1",       "ssh://$(x)/eth1",      "ssh://a b/eth1",
        "ssh://far:0/eth1",  "ssh://far:65536/eth1", "ssh://far:22x/eth1",   "ssh://[::1/eth1",
        "ssh://[::1]x/eth1", "ssh://@far/eth1",      "ssh://a/ssh://b/eth1", "ssh://"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(pks_remote_port_parse(names[i], &error));
        g_assert_error(error, PKS_ERROR, PKS_ERROR_INPUT);
    }
}

static void test_greeting(void)
{
    json_auto_t *greeting = pks_greeting_new();
    g_assert_true(pks_is_greeting(greeting) && pks_greeting_check(greeting, NULL));
    json_object_set_new(greeting, "pktsmith", json_string("0.1\033[2J"));
    g_assert_true(pks_greeting_check(greeting, NULL));
    json_object_set_new(greeting, "protocol", json_integer(2));
    g_autoptr(GError) error = NULL;
    g_assert_false(pks_greeting_check(greeting, &error));
    g_assert_nonnull(strstr(error->message, "version 0.1 [2J (protocol 2) there and " PKS_VERSION));
}

static json_t *through_text(json_t *message)
{
    g_autofree char *line = json_dumps(message, JSON_COMPACT);
    json_decref(message);
    return pks_message_parse(line, strlen(line), NULL);
}

static pks_plan *odd_plan(void)
{
    pks_plan *plan = pks_plan_new();
    pks_entries_set(plan->options, "seed", "7");
    pks_entries_set(pks_plan_add_stream(plan, "a\"\n", "caf\xe9 %41.pcap")->settings, "payload",
                    "text:\xff\\");
    return plan;
}

static void test_plans_keep_every_byte(void)
{
    g_autoptr(pks_plan) plan = odd_plan();
    json_auto_t *packed = through_text(pks_plan_pack(plan));
    g_autoptr(pks_plan) copy = pks_plan_unpack(packed, NULL);
    const pks_stream *stream = copy->streams->pdata[0];
    g_assert_null(copy->base_dir);
    g_assert_cmpstr(pks_entries_get(copy->options, "seed"), ==, "7");
    g_assert_cmpstr(stream->name, ==, "a\"\n");
    g_assert_cmpstr(stream->source, ==, "caf\xe9 %41.pcap");
    g_assert_cmpstr(pks_entries_get(stream->settings, "payload"), ==, "text:\xff\\");
}

static void test_totals_keep_every_bit(void)
{
    g_autofree pks_tx_totals *totals = pks_tx_totals_new(2);
    totals->total = totals->streams[1] = (pks_tx_counts){UINT64_MAX, (UINT64_C(1) << 53) + 1, 3, 4, 5};
    totals->caught_up_ns = 7;
    totals->port_full_ns = 8;
    totals->behind_ns = 5;
    totals->longest_stall_ns = 6;
    totals->was_stopped = true;
    json_auto_t *packed = through_text(pks_tx_totals_pack(totals));
    g_autofree pks_tx_totals *copy = pks_tx_totals_unpack(packed, 2, NULL);
    g_assert_true(memcmp(&copy->streams[1], &totals->total, sizeof totals->total) == 0);
    g_assert_true(copy->behind_ns == 5 && copy->longest_stall_ns == 6 && copy->was_stopped);
    g_assert_true(copy->caught_up_ns == 7 && copy->port_full_ns == 8);
    g_assert_null(pks_tx_totals_unpack(packed, 3, NULL));
}

/* Every reader either gives a value or says why not. */
static void read_every_way(json_t *message)
{
    g_autoptr(GError) plan_error = NULL, totals_error = NULL, info_error = NULL;
    g_autoptr(GStringChunk) strings = g_string_chunk_new(64);
    g_autoptr(pks_plan) plan = pks_plan_unpack(message, &plan_error);
    g_autofree pks_tx_totals *totals = pks_tx_totals_unpack(message, 1, &totals_error);
    pks_port_info info;
    bool has_info = pks_port_info_unpack(message, strings, &info, &info_error);
    g_assert_true(!plan != !plan_error && !totals != !totals_error && has_info == !info_error);
}

static void test_damaged_messages(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1564);
    g_autoptr(pks_plan) plan = odd_plan();
    g_autofree pks_tx_totals *totals = pks_tx_totals_new(1);
    json_auto_t *samples = json_pack("[o, o, o]", pks_plan_pack(plan), pks_tx_totals_pack(totals),
                                     pks_port_info_pack(&(pks_port_info){0}));
    unsigned parsed = 0;
    for (size_t round = 0; round < 9000; round++) {
        g_autofree char *line = json_dumps(json_array_get(samples, round % 3), JSON_COMPACT);
        static const char marks[] = "{}[]\",:-09e.%a ";
        gint32 length = (gint32)strlen(line);
        line[g_rand_int_range(random, 0, length)] = marks[g_rand_int_range(random, 0, sizeof marks - 1)];
        json_auto_t *message = pks_message_parse(line, (size_t)length, NULL);
        parsed += message != NULL;
        read_every_way(message);
    }
    g_assert_cmpuint(parsed, >, 1000);
}

static void test_requests_out_of_turn(void)
{
    static const char *const verbs[] = {"configure", "start",  "update", "stop",
                                        "snapshot",  "attach", "dance"};
    g_autoptr(pks_server) server = pks_server_new(NULL);
    for (size_t i = 0; i < 3 * G_N_ELEMENTS(verbs); i++) {
        json_auto_t *request = json_pack("{s:s, s:i, s:i}", "do", verbs[i / 3], "step", i % 3, "duty", i % 3);
        json_auto_t *reply = pks_server_answer(server, request);
        g_assert_false(pks_reply_check(reply, NULL));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/remote/ssh-commands", test_ssh_commands);
    g_test_add_func("/remote/refused-names", test_refused_names);
    g_test_add_func("/messages/greeting", test_greeting);
    g_test_add_func("/messages/plans-keep-every-byte", test_plans_keep_every_byte);
    g_test_add_func("/messages/totals-keep-every-bit", test_totals_keep_every_bit);
    g_test_add_func("/messages/damaged", test_damaged_messages);
    g_test_add_func("/agent/requests-out-of-turn", test_requests_out_of_turn);
    return g_test_run();
}
