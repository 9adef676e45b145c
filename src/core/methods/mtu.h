/* The largest frame that each stream's path carries, and what it does with larger ones. */
#pragma once

#include "methods/procedure.h"

/* A search for the largest size that passes. */
typedef struct {
    uint32_t passed, failed; /* the largest and the smallest so far; `failed` starts above the top */
    uint32_t guesses[8], guess_count;
} pks_size_search;

/* A likely answer, which is tried before halving. Once there are eight, more are passed over. */
void pks_size_search_guess(pks_size_search *search, uint32_t bytes);

/* 0 once the two sizes are neighbours. */
uint32_t pks_size_search_next(const pks_size_search *search);

typedef enum {
    PKS_MTU_UNKNOWN,
    PKS_MTU_OF_LINK,
    PKS_MTU_OF_TESTER,
    PKS_MTU_OF_OPTION,
} pks_mtu_limit;

/* Of a frame that is one byte too large. */
typedef enum {
    PKS_FATE_UNTRIED,
    PKS_FATE_BLACK_HOLE,
    PKS_FATE_UNHEARD, /* a router dropped it, and had no address to answer */
    PKS_FATE_ANSWERED,
    PKS_FATE_FRAGMENTED,
    PKS_FATE_DAMAGED,
} pks_frame_fate;

typedef struct {
    const pks_stream_config *stream;
    const pks_end *from;
    uint32_t header_bytes;           /* Ethernet's, with its tags */
    uint32_t least_bytes, top_bytes; /* of the sizes that can be tried */
    const pks_end *narrowest;        /* the port that sets the top; NULL if --up-to does */
    uint32_t max_frame_bytes;        /* 0 if the limit is unknown */
    pks_mtu_limit limit;
    pks_frame_fate fate;
    bool fragments_if_allowed;
    uint32_t flows, narrow_flows; /* that were tried, and that have this limit */
    char *icmp_error;
    uint32_t icmp_mtu;
    pks_verdict verdict;
} pks_mtu_path;

typedef struct {
    GArray *paths; /* pks_mtu_path */
    pks_procedure procedure;
} pks_mtu;

/* NULL only if nothing was sent. */
pks_mtu *pks_mtu_run(pks_session *session, GError **error);
void pks_mtu_free(pks_mtu *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_mtu, pks_mtu_free)

/* Fills in what a path's probes show, trying `likely_bytes` early. Gives the reason where they show no limit,
 * and NULL also if the procedure must end; the caller frees it. */
char *pks_mtu_measure(pks_procedure *procedure, pks_session *session, pks_mtu_path *path,
                      uint32_t likely_bytes);

/* Adds a reason that points to this method, if the trial lost all of its largest frames and few others. */
void pks_mtu_advise(const pks_session *session, pks_trial *trial);

/* What limits a measured path, as a sentence that the caller frees. */
char *pks_mtu_finding(const pks_mtu_path *path);
