/* Quantities as people type and read them: any letter case, an optional space before the unit, no locale.
 * An error quotes the text and says what would do; the caller prefixes the key. */
#pragma once

#include "base/bits.h"
#include "base/error.h"

/* Nanoseconds with 64 fractional bits, so that adding a period never builds up an error. */
typedef pks_u128 pks_fine_ns;

#define PKS_FINE_NS(whole_ns) ((pks_fine_ns)(whole_ns) << 64)

/* Rounded up, so that a multiple that should be a whole nanosecond is not cut to the one before. */
pks_fine_ns pks_fine_ratio(pks_u128 numerator_ns, pks_u128 denominator);

typedef enum {
    PKS_RATE_BITS,    /* bit/s */
    PKS_RATE_FRAMES,  /* frames/s */
    PKS_RATE_PERCENT, /* of link speed */
    PKS_RATE_MAX,
} pks_rate_unit;

#define PKS_RATE_SCALE UINT64_C(1000000)

typedef struct {
    pks_rate_unit unit;
    uint64_t millionths; /* of the unit; above 0 unless the unit is PKS_RATE_MAX */
} pks_rate;

bool pks_parse_count(const char *text, uint64_t *count, GError **error);      /* 1000, 1e6, 10k, 0x10 */
bool pks_parse_bytes(const char *text, uint64_t *bytes, GError **error);      /* 128, 100MB, 1GiB */
bool pks_parse_number(const char *text, double *number, GError **error);      /* 0.5, 1e-6; not negative */
bool pks_parse_flag(const char *text, bool *flag, GError **error);            /* yes, no, true, off, 1 */
bool pks_parse_duration(const char *text, uint64_t *time_ns, GError **error); /* 7us, 1.5h; bare: seconds */
bool pks_parse_gap(const char *text, pks_fine_ns *gap, GError **error);       /* 16.8ns; needs its unit */
bool pks_parse_rate(const char *text, pks_rate *rate, GError **error);        /* 40G, 100%, 100kpps, max */
bool pks_parse_bit_rate(const char *text, uint64_t *bps, GError **error);     /* 40G, 9.28Gbit/s */

/* A bare number under a million, which is more likely meant as frames or megabits than as bits. It is
 * refused. */
bool pks_rate_is_ambiguous(const char *text);

/* Returned by value, so `pks_format_bps(x).text` can be a printf argument. */
typedef struct {
    char text[40];
} pks_text;

pks_text pks_format_bps(double bps);          /* 40.000 Gbit/s */
pks_text pks_format_pps(double pps);          /* 59.524 Mpps */
pks_text pks_format_duration(double time_ns); /* 20.0 us, 1.50 s, 2 h 05 min */
pks_text pks_format_count(uint64_t count);    /* 1,000,003 */
pks_text pks_format_mac(const uint8_t *mac);  /* 02:00:00:00:00:01 */
pks_text pks_format_utc(uint64_t utc_ns);     /* 2026-01-01T00:00:00.000000Z */
