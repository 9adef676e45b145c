#include "plan/control_protocols.h"

/* Of the worst bridge that there can be, so that it wins no election. */
#define BPDU "0000 00 00 00 f000feffffffffff 00000000 f000feffffffffff 8001 0000 1400 0200 0f00"
#define CISCO_SNAP "aaaa03 00000c"

/* The signature follows. An 802.3 length covers it, and Cisco's messages hold it in a TLV of no known type.
 */
const pks_control_protocol pks_control_protocols[] = {
    {"stp", 0x0180c2000000, "0038 424203" BPDU, 0},
    {"provider-stp", 0x0180c2000008, "0038 424203" BPDU, 0},
    {"pvst", 0x01000ccccccd, "0048" CISCO_SNAP "010b" BPDU "00 0000 0002 0001 00ff 0012", 0},
    {"lacp", 0x0180c2000002,
     "8809 01 01 0114 ffff feffffffffff 0001 ffff 0001 00 000000 0214 0000 000000000000 0000 0000 0000 00 "
     "000000 0310",
     112},
    {"link-oam", 0x0180c2000002, "8809 03 0008 00", 0},
    {"esmc", 0x0180c2000002, "8809 0a 0019a7 0001 10 000000 01 0004 0f", 0},
    {"802.1x", 0x0180c2000003, "888e 02 00 0004 04 00 0004", 0},
    {"e-lmi", 0x0180c2000007, "88ee 01 75 010101 02020100 03050000000000", 0},
    {"lldp", 0x0180c200000e, "88cc 0207 04 feffffffffff 0407 03 feffffffffff 0602 0000 0000", 0},
    {"ptp-peer-delay", 0x0180c200000e, "88f7 02 02 0036", 56},
    {"mmrp", 0x0180c2000020, "88f6 00 0000", 0},
    {"mvrp", 0x0180c2000021, "88f5 00 0000", 0},
    {"cdp", 0x01000ccccccc, "002e" CISCO_SNAP "2000 02 00 8c6a 0001 0006 7073 00ff 001c", 30},
};

static bool refuse(const char *name, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < PKS_CONTROL_PROTOCOLS; i++)
        g_string_append_printf(names, "%s, ", pks_control_protocols[i].name);
    return pks_fail_input(error, "'%s' is not a control protocol; choose from %sor all", name, names->str);
}

bool pks_parse_control_protocols(const char *text, unsigned *set, GError **error)
{
    g_auto(GStrv) words = g_strsplit(text ?: "", ",", -1);
    *set = 0;
    for (char **word = words; *word; word++) {
        bool is_all = g_ascii_strcasecmp(g_strstrip(*word), "all") == 0;
        unsigned named = 0;
        for (unsigned i = 0; i < PKS_CONTROL_PROTOCOLS; i++)
            named |= is_all || g_ascii_strcasecmp(*word, pks_control_protocols[i].name) == 0 ? 1U << i : 0;
        if (!named)
            return refuse(*word, error);
        *set |= named;
    }
    return true;
}
