/* A link aggregation control message (IEEE 802.1AX, section 6.4.2). */
#include "base/units.h"
#include "proto/table.h"

enum {
    SUBTYPE = 1,
    ACTOR = 2,
    PARTNER = 22,
    COLLECTOR = 42,
    MESSAGE_BYTES = 110,
};

/* clang-format off */
#define PARTY(name, label, at, number, priority, state, ...) \
    PKS_NUMBER(name ".sys_priority", label " system priority", ((at) + 2) * 8, 16, .default_text = (priority)), \
    PKS_MAC(name ".sysid", label " system", ((at) + 4) * 8, __VA_ARGS__), \
    PKS_NUMBER(name ".key", label " key", ((at) + 10) * 8, 16, .default_text = (number)), \
    PKS_NUMBER(name ".port_priority", label " port priority", ((at) + 12) * 8, 16, .default_text = (priority)), \
    PKS_NUMBER(name ".port", label " port", ((at) + 14) * 8, 16, .default_text = (number)), \
    PKS_HEX(name ".state", label " state", ((at) + 16) * 8, 8, .default_text = (state), .named_values = states)
/* clang-format on */

static const pks_named_value states[] = {
    {"active", 0x01},    {"fast", 0x02},       {"aggregation", 0x04},
    {"in-sync", 0x08},   {"collecting", 0x10}, {"distributing", 0x20},
    {"defaulted", 0x40}, {"expired", 0x80},    {NULL, 0},
};

static const pks_field fields[] = {
    PKS_HEX("lacp.version", "Version", 8, 8, .default_text = "0x01"),
    PARTY("lacp.actor", "Actor's", ACTOR, "1", "32768", "0x45", .default_from = "eth.src"),
    PARTY("lacp.partner", "Partner's", PARTNER, NULL, NULL, NULL),
    PKS_NUMBER("lacp.collector.max_delay", "Collector's longest delay (10 us each)", (COLLECTOR + 2) * 8, 16),
};

static GBytes *compose(void)
{
    static const uint8_t message[MESSAGE_BYTES] = {
        SUBTYPE, 1, [ACTOR] = 1, 20,   0x80,          0,  [ACTOR + 11] = 1, 0x80,
        0,       0, 1,           0x45, [PARTNER] = 2, 20, [COLLECTOR] = 3,  16,
    };
    return g_bytes_new_static(message, sizeof message);
}

/* Other slow protocols share its EtherType. */
static bool read_header(const uint8_t *at, uint32_t available G_GNUC_UNUSED, pks_header *header G_GNUC_UNUSED)
{
    return at[0] == SUBTYPE;
}

static void summarise(const uint8_t *header, uint32_t size G_GNUC_UNUSED, char *text, size_t text_size)
{
    snprintf(text, text_size, "system %s, port %u, state 0x%02x", pks_format_mac(header + ACTOR + 4).text,
             pks_load16(header + ACTOR + 14), header[ACTOR + 16]);
}

const pks_proto pks_proto_lacp = {
    .name = "lacp",
    .label = "LACP",
    PKS_FIELDS(fields),
    .header_bytes = MESSAGE_BYTES,
    .is_message = true,
    .read = read_header,
    .compose = compose,
    .outer_defaults = PKS_DEFAULTS("eth.dst", "01:80:c2:00:00:02"),
    .summarise = summarise,
};
