#include "engine/neighbour.h"
#include "host/privilege.h"
#include "listening.h"
#include "report/json.h"

enum {
    MAX_VLAN_ID = 4095,
    CUSTOMER_TAG = 0x8100,
    SERVICE_TAG = 0x88a8,
};

/* An id with an S in front is a service tag (802.1ad). */
static bool parse_vlans(const char *text, pks_vlans *vlans, GError **error)
{
    *vlans = (pks_vlans){0};
    g_auto(GStrv) words = g_strsplit(text ? text : "", ",", -1);
    for (char **word = words; *word; word++) {
        bool is_service = g_ascii_tolower(*g_strstrip(*word)) == 's';
        guint64 id;
        if (vlans->count == PKS_MAX_VLAN_TAGS ||
            !g_ascii_string_to_unsigned(*word + is_service, 10, 0, MAX_VLAN_ID, &id, NULL))
            return pks_fail_input(error, "'%s' is not up to %d VLAN ids from 0 to %d; write 100, or s10,100",
                                  text, PKS_MAX_VLAN_TAGS, MAX_VLAN_ID);
        vlans->tags[vlans->count++] =
            (uint32_t)(is_service ? SERVICE_TAG : CUSTOMER_TAG) << 16 | (uint32_t)id;
    }
    return true;
}

static bool check_vlans(const char *text, GError **error)
{
    return parse_vlans(text, &(pks_vlans){0}, error);
}

static bool check_address(const char *text, GError **error)
{
    return pks_address_parse(text, &(pks_address){0}, error);
}

static bool resolve(const pks_plan *plan, const char *const *words, uint8_t mac[6], GError **error)
{
    if (!words[0] || words[1])
        return pks_fail_input(error, "give one IP address, as in pktsmith resolve -i eth1 198.18.0.254");
    const char *source_text = pks_plan_text(plan, "tx-address");
    pks_address target, source = {0};
    pks_vlans vlans;
    if (!pks_address_parse(words[0], &target, error) ||
        !parse_vlans(pks_plan_text(plan, "vlan"), &vlans, error) ||
        (source_text && !pks_address_parse(source_text, &source, error)))
        return false;

    if (!pks_plan_text(plan, "interface"))
        return pks_refuse_no_port(error);
    pks_port_needs needs = {.is_slow = true};
    pks_neighbour_add_port_needs(&needs);
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(pks_port) port = pks_port_open(pks_plan_text(plan, "interface"), 0, error);
    bool is_started = port && pks_port_start(port, &needs, warnings, error);
    cli_print_warnings(warnings, &(guint){0});
    pks_privilege_drop();
    return is_started && pks_neighbour_resolve(port, &vlans, &source, &target,
                                               pks_plan_whole(plan, "timeout"), mac, &(bool){false}, error);
}

static cli_exit run_resolve(const pks_plan *plan, const char *const *words)
{
    g_autoptr(GError) error = NULL;
    uint8_t mac[6];
    if (!resolve(plan, words, mac, &error))
        return cli_fail(error);

    pks_text text = pks_format_mac(mac);
    json_auto_t *report =
        json_pack("{si so ss ss}", "version", PKS_REPORT_VERSION, "port",
                  pks_json_text(pks_plan_text(plan, "interface")), "address", words[0], "mac", text.text);
    cli_say("%s\n", text.text);
    cli_emit_report(report);
    return CLI_EXIT_OK;
}

static const pks_option options[] = {
    {"interface", 'i', PKS_VALUE_PORT, 0, "PORT", NULL, "Port",
     "where to ask: eth1, raw:eth1, xdp:eth1 or dpdk:DEVICE", NULL},
    {"vlan", 0, PKS_VALUE_TEXT, 0, "ID,...", NULL, "VLANs",
     "ask with these tags, the outermost first; s10 is an 802.1ad tag", check_vlans},
    {"tx-address", 0, PKS_VALUE_TEXT, 0, "ADDRESS", NULL, "Own address",
     "ask from this IP address, for a router that answers only its own subnet", check_address},
    {"timeout", 0, PKS_VALUE_DURATION, 0, "TIME", "3s", "Timeout", "how long to go on asking",
     cli_check_listen_time},
    {"json", 0, PKS_VALUE_FLAG, 0, NULL, NULL, "JSON", "print the answer as one JSON document", NULL},
    {"json-lines", 0, PKS_VALUE_FLAG, 0, NULL, NULL, "JSON lines", "print the answer as one line of JSON",
     NULL},
    {0},
};

const cli_command cli_command_resolve = {
    .name = "resolve",
    .arguments = "-i PORT ADDRESS",
    .summary = "find a next hop's MAC, by ARP or neighbour discovery",
    .description = "The port needs no IP address of its own. send and the tests do this for --gateway.\n\n"
                   "  pktsmith resolve -i eth1 --vlan 100 198.18.0.254",
    .options = options,
    .run = run_resolve,
};
