/* Finds the highest load (a rate, or a burst's length) that a link carries without loss. It starts at the
 * top. What got through an overload says about where the limit is, so it steps out from there in growing
 * strides until it has a clean trial and one that is not, and then halves the gap between them. */
#pragma once

#include <stdbool.h>

typedef enum {
    PKS_LIMIT_NONE, /* the top was clean */
    PKS_LIMIT_LINK,
    PKS_LIMIT_TESTER,
} pks_limit;

typedef struct {
    pks_limit limit; /* PKS_LIMIT_NONE: the load was offered and carried */
    double offered;  /* what the tester really gave */
    double carried;  /* what of that got through */
    bool lost_nothing;
} pks_search_outcome;

typedef struct {
    double top, floor;
    double resolution; /* as a share of the result */
    double step;       /* loads are multiples of it, unless it is 0 */

    /* The result so far. */
    double best;     /* the highest clean load; 0: none */
    pks_limit limit; /* what spoilt the lowest load that was not clean */

    double ceiling; /* that load */
    double next, stride;
    unsigned shortfalls;
    bool is_over;
} pks_search;

pks_search pks_search_begin(double top, double floor, double resolution, double step);

/* The outcome of a trial at search->next, which then moves on unless search->is_over. */
void pks_search_record(pks_search *search, pks_search_outcome outcome);

/* Takes an ended search up again at its result, for longer trials to confirm or lower. */
void pks_search_confirm(pks_search *search);
