#include "host/transceiver.h"

#include <linux/ethtool.h>
#include <math.h>

#include "base/bits.h"
#include "host/privilege.h"

enum {
    PAGE_BYTES = 256,
    MEMORY_BYTES = 2 * PAGE_BYTES, /* an SFP's diagnostics follow its identity */
    TEXT_BYTES = 16,
    QSFP_LANES = 4,
};

/* A standard that a module meets if a byte, under the mask, has the value. */
typedef struct {
    uint8_t offset, mask, value;
    const char *name;
} compliance;

typedef struct {
    uint8_t vendor, part, serial;
    const compliance *standards;
    void (*add_readings)(json_t *module, const uint8_t *memory, size_t size);
} memory_map;

static void set_text(json_t *module, const char *key, const uint8_t *bytes)
{
    g_autofree char *text = g_strstrip(g_strndup((const char *)bytes, TEXT_BYTES));
    for (char *at = text; *at; at++)
        *at = g_ascii_isprint(*at) ? *at : '?';
    if (*text)
        json_object_set_new(module, key, json_string(text));
}

/* From tenths of a microwatt. No light at all reads as the least step, -40 dBm. */
static json_t *dbm_json(double power)
{
    return json_real(round(1000 * log10(isfinite(power) ? fmax(power, 1) : 1) - 4000) / 100);
}

static void set_temperature(json_t *module, double in_256ths)
{
    json_object_set_new(module, "temperature_c", json_real(round(in_256ths / 25.6) / 10));
}

/* SFF-8472, 9.3: a slope in 256ths, then an offset. */
static double on_line(const uint8_t *constants, double reading)
{
    return pks_load16(constants) / 256.0 * reading + (int16_t)pks_load16(constants + 2);
}

/* Likewise, five floats from the fourth power down. */
static double on_curve(const uint8_t *constants, double reading)
{
    double sum = 0;
    for (int i = 0; i < 5; i++) {
        uint32_t bits = pks_load32(constants + 4 * i);
        float factor;
        memcpy(&factor, &bits, sizeof factor);
        sum = sum * reading + factor;
    }
    return sum;
}

static void add_sfp_readings(json_t *module, const uint8_t *memory, size_t size)
{
    bool is_cable = memory[8] & 0x0c, has_monitors = memory[92] & 0x40, is_raw = memory[92] & 0x10;
    if (!is_cable && pks_load16(memory + 60))
        json_object_set_new(module, "wavelength_nm", json_integer(pks_load16(memory + 60)));
    const uint8_t *monitors = memory + PAGE_BYTES;
    if (!has_monitors || size < MEMORY_BYTES)
        return;
    double heat = (int16_t)pks_load16(monitors + 96), tx = pks_load16(monitors + 102),
           rx = pks_load16(monitors + 104);
    set_temperature(module, is_raw ? on_line(monitors + 84, heat) : heat);
    json_object_set_new(module, "lanes",
                        json_pack("[{s:i, s:o, s:o}]", "lane", 1, "tx_dbm",
                                  dbm_json(is_raw ? on_line(monitors + 80, tx) : tx), "rx_dbm",
                                  dbm_json(is_raw ? on_curve(monitors + 56, rx) : rx)));
}

static void add_qsfp_readings(json_t *module, const uint8_t *memory, G_GNUC_UNUSED size_t size)
{
    bool is_copper = memory[147] >= 0xa0;
    if (!is_copper && pks_load16(memory + 186))
        json_object_set_new(module, "wavelength_nm", json_real(pks_load16(memory + 186) / 20.0));
    /* No flag says that there are monitors; a module without them has no temperature. */
    uint16_t heat = pks_load16(memory + 22);
    if (heat == 0 || heat == UINT16_MAX)
        return;
    set_temperature(module, (int16_t)heat);
    json_t *lanes = json_array();
    for (int i = 0; i < QSFP_LANES && !is_copper; i++) {
        uint16_t tx = pks_load16(memory + 50 + 2 * i), rx = pks_load16(memory + 34 + 2 * i);
        bool measures_tx = memory[220] & 0x04 || tx; /* SFF-8436 had no flag for it */
        json_array_append_new(lanes, json_pack("{s:i, s:o*, s:o}", "lane", i + 1, "tx_dbm",
                                               measures_tx ? dbm_json(tx) : NULL, "rx_dbm", dbm_json(rx)));
    }
    json_object_set_new(module, "lanes", lanes);
}

static const compliance sfp_standards[] = {
    {8, 0x04, 0x04, "passive cable"},
    {8, 0x08, 0x08, "active cable"},
    {36, 0xff, 0x02, "25GBASE-SR"},
    {36, 0xff, 0x03, "25GBASE-LR"},
    {36, 0xff, 0x04, "25GBASE-ER"},
    {3, 0x10, 0x10, "10GBASE-SR"},
    {3, 0x20, 0x20, "10GBASE-LR"},
    {3, 0x40, 0x40, "10GBASE-LRM"},
    {3, 0x80, 0x80, "10GBASE-ER"},
    {6, 0x01, 0x01, "1000BASE-SX"},
    {6, 0x02, 0x02, "1000BASE-LX"},
    {6, 0x08, 0x08, "1000BASE-T"},
    {0},
};

static const compliance qsfp_standards[] = {
    {192, 0xff, 0x01, "100G active cable"}, {192, 0xff, 0x02, "100GBASE-SR4"},
    {192, 0xff, 0x03, "100GBASE-LR4"},      {192, 0xff, 0x04, "100GBASE-ER4"},
    {192, 0xff, 0x06, "100G CWDM4"},        {192, 0xff, 0x07, "100G PSM4"},
    {192, 0xff, 0x0b, "100GBASE-CR4"},      {131, 0x01, 0x01, "40G active cable"},
    {131, 0x02, 0x02, "40GBASE-LR4"},       {131, 0x04, 0x04, "40GBASE-SR4"},
    {131, 0x08, 0x08, "40GBASE-CR4"},       {0},
};

static const memory_map sfp = {20, 40, 68, sfp_standards, add_sfp_readings};
static const memory_map qsfp = {148, 168, 196, qsfp_standards, add_qsfp_readings};
static const memory_map cmis = {129, 148, 166, (const compliance[]){{0}}, NULL};

/* SFF-8024, table 4-1. */
static const struct {
    uint8_t identifier;
    const char *name;
    const memory_map *map;
} forms[] = {{0x03, "SFP", &sfp},      {0x0c, "QSFP", &qsfp}, {0x0d, "QSFP+", &qsfp}, {0x11, "QSFP28", &qsfp},
             {0x18, "QSFP-DD", &cmis}, {0x19, "OSFP", &cmis}, {0x1e, "QSFP", &cmis}};

static json_t *decode(const char *form, const memory_map *map, const uint8_t *memory, size_t size)
{
    const compliance *standard = map->standards;
    while (standard->name && (memory[standard->offset] & standard->mask) != standard->value)
        standard++;
    g_autofree char *type = g_strjoin(" ", form, standard->name, NULL);
    json_t *module = json_pack("{s:s}", "type", type);
    set_text(module, "vendor", memory + map->vendor);
    set_text(module, "part", memory + map->part);
    set_text(module, "serial", memory + map->serial);
    if (map->add_readings)
        map->add_readings(module, memory, size);
    return module;
}

json_t *pks_transceiver_read(const pks_interface *interface)
{
    g_auto(pks_privilege_scope) privilege = pks_privilege_use(true);
    struct ethtool_modinfo info = {.cmd = ETHTOOL_GMODULEINFO};
    if (!pks_interface_ethtool(interface, &info) || info.eeprom_len < PAGE_BYTES)
        return NULL;
    g_autofree struct ethtool_eeprom *memory = g_malloc0(sizeof *memory + MEMORY_BYTES);
    memory->cmd = ETHTOOL_GMODULEEEPROM;
    memory->len = info.type == ETH_MODULE_SFF_8472 ? MIN(info.eeprom_len, MEMORY_BYTES) : PAGE_BYTES;
    if (!pks_interface_ethtool(interface, memory))
        return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++)
        if (forms[i].identifier == memory->data[0])
            return decode(forms[i].name, forms[i].map, memory->data, memory->len);
    return NULL;
}
