#include "host/features.h"

#include "host/ethtool.h"

enum {
    MAX_WORDS = 8, /* the kernel has two */
};

/* In the order of pks_feature. */
static const struct {
    const char *kernel, *ethtool;
} names[PKS_FEATURE_COUNT] = {
    {"rx-gro", "gro"},
    {"rx-gro-hw", "rx-gro-hw"},
    {"rx-lro", "lro"},
    {"rx-fcs", "rx-fcs"},
    {"rx-vlan-hw-parse", "rxvlan"},
    {"rx-vlan-stag-hw-parse", "rx-vlan-stag-hw-parse"},
    {"rx-vlan-filter", "rx-vlan-filter"},
    {"rx-vlan-stag-filter", "rx-vlan-stag-filter"},
};

bool pks_features_read(pks_features *features, const pks_interface *interface)
{
    *features = (pks_features){0};
    g_autofree struct ethtool_gstrings *all = pks_ethtool_names(interface, ETH_SS_FEATURES);
    if (!all || all->len > MAX_WORDS * 32)
        return false;
    features->word_count = (all->len + 31) / 32;
    for (uint32_t bit = 0; bit < all->len; bit++) {
        for (uint32_t i = 0; i < PKS_FEATURE_COUNT; i++) {
            if (pks_ethtool_is_named(all, bit, names[i].kernel)) {
                features->known |= 1U << i;
                features->bits[i] = bit;
            }
        }
    }
    return pks_features_refresh(features, interface);
}

bool pks_features_refresh(pks_features *features, const pks_interface *interface)
{
    struct {
        uint32_t command, word_count;
        struct ethtool_get_features_block words[MAX_WORDS];
    } states = {.command = ETHTOOL_GFEATURES, .word_count = features->word_count};
    if (!pks_interface_ethtool(interface, &states))
        return false;
    features->active = features->requested = features->changeable = 0;
    for (uint32_t i = 0; i < PKS_FEATURE_COUNT; i++) {
        const struct ethtool_get_features_block *word = &states.words[features->bits[i] / 32];
        uint32_t mask = 1U << features->bits[i] % 32, feature = features->known & 1U << i;
        features->active |= word->active & mask ? feature : 0;
        features->requested |= word->requested & mask ? feature : 0;
        features->changeable |= word->available & mask ? feature : 0;
    }
    return true;
}

bool pks_features_request(const pks_features *features, const pks_interface *interface, uint32_t which,
                          uint32_t on)
{
    struct {
        uint32_t command, word_count;
        struct ethtool_set_features_block words[MAX_WORDS];
    } request = {.command = ETHTOOL_SFEATURES, .word_count = features->word_count};
    for (uint32_t i = 0; i < PKS_FEATURE_COUNT; i++) {
        struct ethtool_set_features_block *word = &request.words[features->bits[i] / 32];
        uint32_t mask = which & features->known & 1U << i ? 1U << features->bits[i] % 32 : 0;
        word->valid |= mask;
        word->requested |= on & 1U << i ? mask : 0;
    }
    return pks_interface_ethtool(interface, &request);
}

char *pks_features_text(uint32_t which, const char *value)
{
    GString *text = g_string_new(NULL);
    for (uint32_t i = 0; i < PKS_FEATURE_COUNT; i++)
        if (which & 1U << i)
            g_string_append_printf(text, "%s%s %s", text->len ? " " : "", names[i].ethtool, value);
    return g_string_free(text, false);
}
