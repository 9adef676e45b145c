/* The expect. settings: what a stream's headers may look like when they arrive. */
#pragma once

#include "frame/layout.h"

#define PKS_EXPECT_PREFIX "expect."

typedef enum {
    PKS_EXPECT_ANY,
    PKS_EXPECT_SAME,
    PKS_EXPECT_VALUE, /* fields only */
    PKS_EXPECT_NONE,  /* layers only */
} pks_expected;

typedef struct {
    enum {
        PKS_OF_FIELD,
        PKS_OF_LAYER, /* every layer of one kind */
        PKS_OF_HEADERS,
    } subject;
    pks_field_ref ref; /* counted in the frame as it arrives */
    const pks_proto *proto;
    pks_expected expected;
    pks_u128 value;
} pks_expectation;

/* `key` starts with the prefix. With a NULL `value` only the key is read. */
bool pks_expectation_parse(const char *key, const char *value, pks_expectation *expectation, GError **error);
