/* The values of the tests' options that are not plain quantities. */
#pragma once

#include "base/units.h"

/* How much may be lost: a number of frames, or a share of those sent. */
typedef struct {
    uint64_t frames;
    double share; /* 0 to 1 */
} pks_loss_limit;

bool pks_parse_share(const char *text, double *share, GError **error);              /* 0.5% */
bool pks_parse_loss_limit(const char *text, pks_loss_limit *limit, GError **error); /* 0, 10, 0.01% */

enum {
    PKS_FRAME_SIZE_JUMBO = 0, /* the largest frame that both ports carry */
    PKS_MAX_FRAME_SIZES = 64,
};

/* 64,1518,jumbo as an array of uint32_t. The sizes include the FCS. */
GArray *pks_parse_frame_sizes(const char *text, GError **error);

typedef enum {
    PKS_PART_THROUGHPUT = 1 << 0,
    PKS_PART_LATENCY = 1 << 1,
    PKS_PART_LOSS = 1 << 2,
    PKS_PART_BACK_TO_BACK = 1 << 3,
    PKS_PART_RECOVERY = 1 << 4,
    PKS_PART_RESET = 1 << 5, /* it takes an operator, so `all` leaves it out */
    PKS_PART_CIR = 1 << 6,
    PKS_PART_EIR = 1 << 7,
    PKS_PART_POLICING = 1 << 8,
    PKS_PART_PERFORMANCE = 1 << 9,
    PKS_PART_BURST = 1 << 10,
    PKS_PART_CONTROL = 1 << 11, /* a switch may shut its port at a BPDU, so `all` leaves it out */
    PKS_PARTS_RFC2544 = 0x03f,
    PKS_PARTS_Y1564 = 0xfc0,
} pks_test_part;

/* In the order of their bits. */
extern const char *const pks_test_part_names[];

/* A list such as throughput,latency, or `all`, as a set of pks_test_part from among `allowed`. */
bool pks_parse_test_parts(const char *text, unsigned allowed, unsigned *parts, GError **error);

/* For option tables. */
bool pks_check_share(const char *text, GError **error);
bool pks_check_loss_limit(const char *text, GError **error);
