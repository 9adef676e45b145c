/* A line from the other end of an ssh connection, given to every reader of messages. */
#include "agent/remote/message.h"
#include "agent/remote/mirror.h"
#include "agent/remote/transfer.h"
#include "agent/tcp/service.h"
#include "fuzz.h"
#include "plan/remote_port.h"

static void read_into_testbed(json_t *message)
{
    g_autoptr(pks_plan) plan = pks_plan_new();
    pks_entries_set(plan->options, "command", "test");
    pks_entries_set(plan->options, "tx", "a");
    pks_entries_set(plan->options, "rx", "b");
    pks_plan_add_stream(plan, NULL, "eth/ip/udp");
    g_autoptr(pks_config) config = pks_config_new(plan, NULL);
    pks_testbed bed;
    pks_testbed_init(&bed, config, NULL);
    pks_run run = {0};
    if (pks_facts_unpack(json_object_get(message, "facts"), &bed, 3, NULL) &&
        pks_run_unpack(json_object_get(message, "run"), &bed, 3, &run, NULL))
        pks_snapshots_unpack(json_object_get(message, "snapshots"), &run, 3, NULL);
    pks_run_clear(&run);
    pks_testbed_clear(&bed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup((const char *)data, size);
    pks_remote_port_free(pks_remote_port_parse(text, NULL));

    json_auto_t *message = pks_message_parse((const char *)data, size, NULL);
    if (pks_is_greeting(message))
        pks_greeting_check(message, NULL);
    pks_reply_check(message, NULL);
    g_autoptr(GStringChunk) strings = g_string_chunk_new(64);
    pks_port_info info;
    pks_port_info_unpack(json_object_get(message, "info"), strings, &info, NULL);
    g_free(pks_tx_totals_unpack(json_object_get(message, "tx"), 1, NULL));
    g_autoptr(pks_plan) plan = pks_plan_unpack(json_object_get(message, "plan"), NULL);
    g_autoptr(pks_sent) sent = pks_sent_unpack(json_object_get(message, "sent"), NULL);
    pks_rx_setup_unpack(json_object_get(message, "setup"), &(pks_rx_setup){0}, NULL);
    g_autoptr(pks_rx_results) results = pks_rx_results_unpack(json_object_get(message, "rx"), NULL);
    pks_tcp_counts counts[PKS_TCP_ROLES];
    pks_tcp_counts_unpack(json_object_get(message, "counts"), counts, NULL);
    read_into_testbed(message);
    return 0;
}
