/* The features of an interface (ethtool -k) that change the frames which it receives. */
#pragma once

#include "host/interface.h"

typedef enum {
    PKS_GRO = 1 << 0,
    PKS_HARDWARE_GRO = 1 << 1,
    PKS_LRO = 1 << 2,
    PKS_KEEP_FCS = 1 << 3,
    PKS_STRIP_C_TAG = 1 << 4,
    PKS_STRIP_S_TAG = 1 << 5,
    PKS_FILTER_C_TAG = 1 << 6,
    PKS_FILTER_S_TAG = 1 << 7,
} pks_feature;

enum {
    PKS_FEATURE_COUNT = 8,
};

typedef struct {
    uint32_t active, requested, changeable; /* sets of pks_feature */

    /* Where this kernel keeps them. */
    uint32_t known, word_count;
    uint32_t bits[PKS_FEATURE_COUNT];
} pks_features;

bool pks_features_read(pks_features *features, const pks_interface *interface);

/* Reads the three sets again. */
bool pks_features_refresh(pks_features *features, const pks_interface *interface);

/* Asks for those in `which` to be on if they are also in `on`, and else off. The driver has the last word,
 * and may reset the link. False, with errno, if it may not be asked. */
bool pks_features_request(const pks_features *features, const pks_interface *interface, uint32_t which,
                          uint32_t on);

/* As ethtool -K takes them, each followed by `value`: "gro off lro off". The caller frees it. */
char *pks_features_text(uint32_t which, const char *value);
